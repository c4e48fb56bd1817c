"""Charts of Zipf's, Heaps's and Benford's laws."""

from typing import Any

import numpy as np

from fastlm._base.errors import SettingError
from fastlm.io.files import PathLike
from fastlm.laws import BenfordTest, HeapsFit, ZipfFit
from fastlm.plots.style import chart_format, new_figure, save_figure

_DATA_COLOUR = "#0072b2"
_LAW_COLOUR = "#d55e00"
_BASELINE_COLOUR = "#999999"
_MAX_POINTS = 2000
_MAX_BARS = 100
_MAX_TICKS = 19


def plot_laws(
    path: PathLike,
    *,
    zipf: ZipfFit | None = None,
    heaps: HeapsFit | None = None,
    benford: BenfordTest | None = None,
    baseline: ZipfFit | None = None,
) -> None:
    """Draw a chart of each given result, side by side.

    Args:
        path: a file that ends in .png, .svg or .pdf.
        zipf: what `fit_zipf` returns.
        heaps: what `fit_heaps` returns.
        benford: what `benford_test` returns.
        baseline: the Zipf fit of random typing, to show beside `zipf`.

    Raises:
        SettingError: if the file has another suffix, or no result is given.
        MissingExtraError: if the `plot` extra is not installed.
    """
    chart_format(path)
    count = sum(result is not None for result in (zipf, heaps, benford))
    if not count:
        raise SettingError("there is no law to draw: none was fitted")
    figure = new_figure(figsize=(5 * count, 4.2), dpi=120, layout="constrained")
    panels = iter(figure.subplots(1, count, squeeze=False)[0])
    if zipf is not None:
        _draw_zipf(next(panels), zipf, baseline)
    if heaps is not None:
        _draw_heaps(next(panels), heaps)
    if benford is not None:
        _draw_benford(next(panels), benford)
    for axes in figure.axes:
        axes.legend(frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
    save_figure(figure, path)


def _draw_zipf(axes: Any, fit: ZipfFit, baseline: ZipfFit | None) -> None:
    def draw_counts(of: ZipfFit, **style: Any) -> None:
        ranks = np.unique(np.geomspace(1, len(of.counts), _MAX_POINTS).astype(int))
        axes.loglog(ranks, of.counts[ranks - 1] / of.counts.sum(), **style)

    draw_counts(fit, color=_DATA_COLOUR, linewidth=2.5, label="text")
    ends = np.array([fit.min_rank, fit.max_rank], float)
    frequencies = fit.constant / ends**fit.exponent / fit.counts.sum()
    axes.loglog(ends, frequencies, "--", color=_LAW_COLOUR, label=f"fit, s = {fit.exponent:.2f}")
    if baseline is not None:
        label = f"random typing, s = {baseline.exponent:.2f}"
        draw_counts(baseline, color=_BASELINE_COLOUR, zorder=1, label=label)
    axes.set(title="Zipf's law", xlabel="rank", ylabel="relative frequency")


def _draw_heaps(axes: Any, fit: HeapsFit) -> None:
    axes.loglog(fit.tokens, fit.types, "o", color=_DATA_COLOUR, markersize=4, label="text")
    label = f"fit, K = {fit.constant:.1f}, b = {fit.exponent:.2f}"
    expected = fit.constant * fit.tokens**fit.exponent
    axes.loglog(fit.tokens, expected, "--", color=_LAW_COLOUR, label=label)
    axes.set(title="Heaps's law", xlabel="tokens", ylabel="types (distinct words)")


def _draw_benford(axes: Any, test: BenfordTest) -> None:
    label = f"{test.count:,} numbers"
    if len(test.leading) <= _MAX_BARS:
        axes.bar(test.leading, test.observed, color=_DATA_COLOUR, label=label)
    else:
        axes.plot(
            test.leading, test.observed, color=_DATA_COLOUR, drawstyle="steps-mid", label=label
        )
    few = len(test.leading) <= _MAX_TICKS
    axes.plot(
        test.leading, test.expected, "o--" if few else "--", color=_LAW_COLOUR, label="expected"
    )
    if few:
        axes.set_xticks(test.leading)
    digits = "leading digit" if test.digits == 1 else f"first {test.digits} digits"
    base = "" if test.base == 10 else f" in base {test.base}, as a decimal number"
    axes.set(title="Benford's law", xlabel=digits + base, ylabel="proportion of numbers")

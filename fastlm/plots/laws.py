"""Charts of Zipf's, Heaps's and Benford's laws."""

from typing import Any

import numpy as np

from fastlm._base.errors import SettingError
from fastlm._base.extras import import_extra
from fastlm.io.files import PathLike, write_bytes
from fastlm.laws import BenfordTest, HeapsFit, ZipfFit
from fastlm.plots.style import chart_format

_DATA, _LAW, _BASELINE = "#0072b2", "#d55e00", "#999999"
_MOST_POINTS = 2000
_MOST_BARS = 100


def plot_laws(
    path: PathLike,
    *,
    zipf: ZipfFit | None = None,
    heaps: HeapsFit | None = None,
    benford: BenfordTest | None = None,
    baseline: ZipfFit | None = None,
) -> None:
    """Draw a chart of each given result, side by side, in a .png, .svg or .pdf file.

    `baseline` is the Zipf fit of random typing, to show beside `zipf`.
    """
    form = chart_format(path)
    if not (panels := sum(result is not None for result in (zipf, heaps, benford))):
        raise SettingError("there is no law to draw: none was fitted")
    # Without pyplot there is no window, and no global state to disturb.
    figure = import_extra("matplotlib.figure", "plot").Figure(
        figsize=(5 * panels, 4.2), dpi=120, layout="constrained"
    )
    free = iter(figure.subplots(1, panels, squeeze=False)[0])
    if zipf is not None:
        _draw_zipf(next(free), zipf, baseline)
    if heaps is not None:
        _draw_heaps(next(free), heaps)
    if benford is not None:
        _draw_benford(next(free), benford)
    for axes in figure.axes:
        axes.legend(frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
    with write_bytes(path) as file:
        figure.savefig(file, format=form)


def _draw_zipf(axes: Any, fit: ZipfFit, baseline: ZipfFit | None) -> None:
    def draw_counts(of: ZipfFit, **style: Any) -> None:
        ranks = np.unique(np.geomspace(1, len(of.counts), _MOST_POINTS).astype(int))
        axes.loglog(ranks, of.counts[ranks - 1] / of.counts.sum(), **style)

    draw_counts(fit, color=_DATA, linewidth=2.5, label="text")
    ends = np.array([fit.min_rank, fit.max_rank], float)
    shares = fit.constant / ends**fit.exponent / fit.counts.sum()
    axes.loglog(ends, shares, "--", color=_LAW, label=f"fit, s = {fit.exponent:.2f}")
    if baseline is not None:
        label = f"random typing, s = {baseline.exponent:.2f}"
        draw_counts(baseline, color=_BASELINE, zorder=1, label=label)
    axes.set(title="Zipf's law", xlabel="rank", ylabel="share of tokens")


def _draw_heaps(axes: Any, fit: HeapsFit) -> None:
    axes.loglog(fit.tokens, fit.types, "o", color=_DATA, markersize=4, label="text")
    label = f"fit, K = {fit.constant:.1f}, b = {fit.exponent:.2f}"
    axes.loglog(fit.tokens, fit.constant * fit.tokens**fit.exponent, "--", color=_LAW, label=label)
    axes.set(title="Heaps's law", xlabel="tokens", ylabel="distinct words")


def _draw_benford(axes: Any, test: BenfordTest) -> None:
    label = f"{test.count:,} numbers"
    if len(test.leading) <= _MOST_BARS:
        axes.bar(test.leading, test.observed, color=_DATA, label=label)
    else:
        axes.plot(test.leading, test.observed, color=_DATA, drawstyle="steps-mid", label=label)
    few = len(test.leading) < 20
    axes.plot(test.leading, test.expected, "o--" if few else "--", color=_LAW, label="law")
    if few:
        axes.set_xticks(test.leading)
    digits = "leading digit" if test.digits == 1 else f"first {test.digits} digits"
    base = "" if test.base == 10 else f" in base {test.base}, as a decimal number"
    axes.set(title="Benford's law", xlabel=digits + base, ylabel="share of numbers")

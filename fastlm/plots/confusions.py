"""Which labels a classifier takes for which."""

from typing import Any

import numpy as np

from fastlm._base.arrays import Int64s
from fastlm._base.errors import WrongTypeError
from fastlm._base.extras import import_extra
from fastlm.io.files import PathLike, write_bytes
from fastlm.models.classifier.scores import ClassifierScores
from fastlm.plots.fonts import families_for
from fastlm.plots.image import plain_text
from fastlm.plots.style import chart_format, label

MAX_LABELS = 30  # more cannot be read
_CELL_INCHES = 0.4


def plot_confusions(path: PathLike, scores: ClassifierScores) -> None:
    """Draw true labels against predicted ones, in a .png, .svg or .pdf file.

    Of over 30 labels, it shows those with the most mistakes, and pools the others.
    """
    form = chart_format(path)
    if not isinstance(scores, ClassifierScores):
        raise WrongTypeError(
            f"expected what a classifier's evaluate returns, not {type(scores).__name__}"
        )
    counts, rows, columns = tabulate(scores)
    title = f"{scores.texts:,} texts: precision {scores.precision:.3f}, recall {scores.recall:.3f}"
    font = {"family": families_for("".join(columns)), "size": 9}
    with plain_text():
        side = max(3.5, _CELL_INCHES * len(columns))
        figure = import_extra("matplotlib.figure", "plot").Figure((side, side), 120)
        axes = figure.add_axes((0, 0, 1, 1), xlabel="Predicted", ylabel="True", title=title)
        _draw_cells(axes, counts)
        axes.set_yticks(range(len(rows)), rows, **font)
        slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(range(len(columns)), columns, **slanted, **font)
        with write_bytes(path) as file:
            figure.savefig(file, format=form, bbox_inches="tight")


def tabulate(scores: ClassifierScores) -> tuple[Int64s, list[str], list[str]]:
    """Return the counts, and the names of their rows and columns."""
    seen = {name: s for name, s in scores.labels.items() if s.support or s.predicted}
    mistakes = {name: (s.support + s.predicted - 2 * s.hits, s.support) for name, s in seen.items()}
    shown = sorted(sorted(seen, key=mistakes.__getitem__, reverse=True)[:MAX_LABELS])
    rows = [label(name, 28) for name in shown]
    if len(seen) > len(shown):
        rows.append(f"({len(seen) - len(shown):,} others)")
    places = {None: len(rows), **{name: place for place, name in enumerate(shown)}}
    counts = np.zeros((len(rows), len(rows) + 1), np.int64)
    for (true, predicted), count in scores.confusions.items():
        counts[places.get(true, len(shown)), places.get(predicted, len(shown))] += count
    return (
        (counts, rows, [*rows, "(none)"]) if counts[:, -1].any() else (counts[:, :-1], rows, rows)
    )


def _draw_cells(axes: Any, counts: Int64s) -> None:
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    # On a linear scale, the mistakes of a good classifier would all be white.
    scale = import_extra("matplotlib.colors", "plot").PowerNorm(0.5, 0, 1)
    image = axes.imshow(shares, cmap="Blues", norm=scale, interpolation="nearest")
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.4 else "black"
        count = _short(counts[row, column])
        axes.text(column, row, count, color=colour, size=8, ha="center", va="center")
    bar = axes.inset_axes((1.03, 0.2, 0.03, 0.6))
    ticks = {"ticks": [0, 0.01, 0.1, 0.25, 0.5, 1], "format": "{x:.0%}"}
    axes.figure.colorbar(image, bar, label="Share of the true label", **ticks)


def _short(count: int) -> str:
    if count >= 999_500:
        return f"{count / 1e6:.3g}M"
    return f"{count / 1e3:.0f}k" if count >= 10_000 else str(count)

"""A classifier's confusion matrix as a heat map."""

from typing import Any

import numpy as np

from fastlm._base.arrays import Int64s
from fastlm._base.checks import check_type
from fastlm._base.extras import import_extra
from fastlm.io.files import PathLike
from fastlm.models.classifier.scores import ClassifierScores
from fastlm.plots import style

MAX_LABELS = 30  # more cannot be read
_CELL_INCHES = 0.4
_DARK_FRACTION = 0.4  # a cell above it gets white text


def plot_confusions(path: PathLike, scores: ClassifierScores) -> None:
    """Draw a classifier's confusion matrix, with a row for each true label.

    Of over 30 labels, it shows those with the most mistakes, and pools the others.

    Args:
        path: a file that ends in .png, .svg or .pdf.
        scores: what `Classifier.evaluate` returns.

    Raises:
        SettingError: if the file has another suffix.
        WrongTypeError: if `scores` is something else.
        MissingExtraError: if the `plot` extra is not installed.
    """
    style.chart_format(path)
    check_type("scores", scores, ClassifierScores)
    counts, rows, columns = confusion_matrix(scores)
    title = f"{scores.texts:,} texts: precision {scores.precision:.3f}, recall {scores.recall:.3f}"
    font = {"family": style.font_families("".join(columns)), "size": 9}
    with style.plain_text():
        side = max(3.5, _CELL_INCHES * len(columns))
        figure = style.new_figure(figsize=(side, side), dpi=120)
        axes = figure.add_axes((0, 0, 1, 1), xlabel="Predicted", ylabel="True", title=title)
        _draw_cells(axes, counts)
        axes.set_yticks(range(len(rows)), rows, **font)
        slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(range(len(columns)), columns, **slanted, **font)
        style.save_figure(figure, path, bbox_inches="tight")


def confusion_matrix(scores: ClassifierScores) -> tuple[Int64s, list[str], list[str]]:
    """Return the counts, and the names of their rows and columns."""
    seen = {name: s for name, s in scores.labels.items() if s.support or s.predicted}
    mistakes = {name: (s.support + s.predicted - 2 * s.hits, s.support) for name, s in seen.items()}
    worst = sorted(seen, key=mistakes.__getitem__, reverse=True)[:MAX_LABELS]
    shown = sorted(worst, key=lambda name: (isinstance(name, str), name))
    rows = [style.label(name, max_length=28) for name in shown]
    if len(seen) > len(shown):
        rows.append(f"({len(seen) - len(shown):,} others)")
    indices = {None: len(rows), **{name: index for index, name in enumerate(shown)}}
    counts = np.zeros((len(rows), len(rows) + 1), np.int64)
    for (true, predicted), count in scores.confusions.items():
        counts[indices.get(true, len(shown)), indices.get(predicted, len(shown))] += count
    if counts[:, -1].any():
        return counts, rows, [*rows, "(none)"]
    return counts[:, :-1], rows, rows


def _draw_cells(axes: Any, counts: Int64s) -> None:
    fractions = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    # On a linear scale, the mistakes of a good classifier would all be white.
    scale = import_extra("matplotlib.colors", "plot").PowerNorm(0.5, 0, 1)
    image = axes.imshow(fractions, cmap="Blues", norm=scale, interpolation="nearest")
    for row, column in np.argwhere(counts):
        colour = "white" if fractions[row, column] > _DARK_FRACTION else "black"
        count = _abbreviate(counts[row, column])
        axes.text(column, row, count, color=colour, size=8, ha="center", va="center")
    bar = axes.inset_axes((1.03, 0.2, 0.03, 0.6))
    ticks = {"ticks": [0, 0.01, 0.1, 0.25, 0.5, 1], "format": "{x:.0%}"}
    axes.figure.colorbar(image, bar, label="Fraction of the true label", **ticks)


def _abbreviate(count: int) -> str:
    if count >= 999_500:
        return f"{count / 1e6:.3g}M"
    return f"{count / 1e3:.0f}k" if count >= 10_000 else str(count)

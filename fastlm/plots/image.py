"""A word map as a picture, by matplotlib. It leaves pyplot's state and backend alone."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastlm._base.extras import import_extra
from fastlm.plots.fonts import families_for
from fastlm.plots.style import MAX_LEGEND, PlacedWords, colour, label

MAX_LABELS = 600  # more never fit
_DPI = 150
_GAPS = np.array([7, 22, 40])  # pixels from a point to its label; a line bridges the wider ones
_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)])


@contextmanager
def plain_text() -> Iterator[None]:
    """Keep "$x$" a word, and leave missing glyphs to our one warning."""
    settings = {"text.parse_math": False, "text.usetex": False}
    with import_extra("matplotlib", "plot").rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def render(word_map: PlacedWords, form: str) -> bytes:
    figure, data = draw(word_map), io.BytesIO()
    with plain_text():
        figure.savefig(data, format=form, dpi=_DPI, bbox_inches="tight")
    return data.getvalue()


def draw(word_map: PlacedWords) -> Any:
    leaders = np.unique(word_map.groups, return_index=True)[1].tolist()
    order = list(dict.fromkeys([*leaders, *range(len(word_map.words))]))[:MAX_LABELS]
    labels = {row: label(word_map.words[row]) for row in order}
    legend = list(map(label, word_map.legend))
    families = families_for("".join([*labels.values(), *legend, word_map.title]))
    with plain_text():
        figure = import_extra("matplotlib.figure", "plot").Figure((12, 9), _DPI)
        axes = figure.add_axes((0.01, 0.07, 0.98, 0.88), xticks=[], yticks=[])
        axes.set_title(word_map.title, family=families)
        axes.spines[:].set_color("#cccccc")
        axes.margins(0.07)
        dots = [
            axes.scatter(*word_map.points[word_map.groups == group].T, 12, color=colour(group))
            for group in range(len(legend))
        ]
        if 1 < len(legend) <= MAX_LEGEND:
            font = {"family": families, "size": 10}
            figure.legend(dots, legend, loc="lower center", ncols=5, frameon=False, prop=font)
        axes.autoscale_view()
        _place_labels(axes, word_map, labels, set(leaders), families)
    return figure


def _place_labels(
    axes: Any, word_map: PlacedWords, labels: dict[int, str], leaders: set[int], families: list[str]
) -> None:
    """Put each label by its point, covering no earlier label and, if possible, no point."""
    canvas = import_extra("matplotlib.backends.backend_agg", "plot").FigureCanvasAgg(axes.figure)
    pixels, taken = axes.transData.transform(word_map.points), np.empty((0, 4))
    for row, name in labels.items():
        text = axes.annotate(
            name,
            word_map.points[row],
            (0, 0),
            textcoords="offset points",
            color=colour(word_map.groups[row]),
            family=families,
            size=12 if row in leaders else 9,
            # Few fallback fonts have a bold face.
            weight="bold" if row in leaders and len(families) == 1 else "normal",
            va="bottom",
        )
        size = text.get_window_extent(canvas.get_renderer()).size
        offsets = (_SIDES * (size / 2 + _GAPS[:, None, None]) - size / 2).reshape(-1, 2)
        low = (pixels[row] + offsets)[:, None]
        high = low + size
        inside = ((low >= axes.bbox.min) & (high <= axes.bbox.max)).all((1, 2))
        free = inside & ~((low < taken[:, 2:]) & (high > taken[:, :2])).all(2).any(1)
        if not free.any():
            text.remove()
            continue
        hides_points = ((low - 3 < pixels) & (high + 3 > pixels)).all(2).any(1)
        best = int(np.argmax(free * (2 - hides_points)))
        text.set_position(offsets[best] * 72 / _DPI)
        taken = np.vstack([taken, [*low[best, 0] - (5, 0), *high[best, 0] + (5, 0)]])  # a space
        if best >= len(_SIDES):
            ends = [pixels[row], pixels[row].clip(low[best, 0], high[best, 0])]
            line = axes.transData.inverted().transform(ends).T
            axes.plot(*line, color=text.get_color(), linewidth=0.5, scalex=False, scaley=False)

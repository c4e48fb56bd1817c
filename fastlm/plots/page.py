"""A word map as one HTML page, by plotly."""

import html
from typing import Any

import numpy as np

from fastlm._base.extras import import_extra
from fastlm.plots.style import MAX_LEGEND, PlacedWords, colour, label

MAX_LABELS = 500  # later words show on hover


def _text(word: object, most: int = 40) -> str:
    """Plotly reads tags in a label and, where MathJax is loaded, dollars."""
    return html.escape(label(word, most), quote=False).replace("$", "&#36;")


def draw(word_map: PlacedWords) -> Any:
    plotly = import_extra("plotly.graph_objects", "plot")
    figure = plotly.Figure()
    for group, name in enumerate(word_map.legend):
        rows = np.flatnonzero(word_map.groups == group)
        labels = [_text(word_map.words[row]) if row < MAX_LABELS else "" for row in rows]
        figure.add_scatter(
            x=word_map.points[rows, 0],
            y=word_map.points[rows, 1],
            name=_text(name),
            mode="markers+text",
            text=[f"<b>{_text(word_map.words[rows[0]])}</b>", *labels[1:]],
            textposition="top center",
            textfont_color=colour(group),
            marker_color=colour(group),
            hovertext=[_text(word_map.words[row], 200) for row in rows],
            hoverinfo="text",
        )
    return figure.update_layout(
        title=_text(word_map.title, 200),
        template="plotly_white",
        showlegend=1 < len(word_map.legend) <= MAX_LEGEND,
        xaxis_visible=False,
        yaxis_visible=False,
        dragmode="pan",
        hovermode="closest",
    )


def render(word_map: PlacedWords) -> bytes:
    config = {"scrollZoom": True, "displaylogo": False}
    return draw(word_map).to_html(config, include_plotlyjs=True, div_id="map").encode()

"""Draws quality against seconds from the tables of Word2Vec and GloVe in docs/benchmarks.md."""

from pathlib import Path

import matplotlib
import page
from matplotlib.axes import Axes
from matplotlib.figure import Figure

TITLES = {"skipgram": "Skip-gram", "cbow": "CBOW", "glove": "GloVe"}
PEER_COLOUR, EQUAL_COLOUR, DEFAULTS_COLOUR = "#5f5f5f", "#1f77b4", "#2a8c2a"
SECONDS = [3, 10, 30, 100, 300]


def point(row: page.Row) -> tuple[float, float]:
    return float(row["Whole job, s"]), float(row["Analogy, rho"].partition(",")[0])


def draw_panel(axes: Axes, rows: list[page.Row]) -> None:
    series = {
        "gensim, or Stanford's GloVe": (PEER_COLOUR, lambda side: not side.startswith("fastlm")),
        "fastlm, at the peer's settings": (EQUAL_COLOUR, lambda side: side == "fastlm"),
        "fastlm's defaults (Word2Vec: 1, 2, 5 epochs)": (
            DEFAULTS_COLOUR,
            lambda s: "defaults" in s,
        ),
    }
    for label, (colour, belongs) in series.items():
        points = [point(row) for row in rows if belongs(row["Side"])]
        axes.plot(*zip(*points, strict=True), "o-", color=colour, label=label)
    axes.set_xscale("log")
    axes.set_xticks(SECONDS, map(str, SECONDS))
    axes.margins(0.1)
    axes.spines[["top", "right"]].set_visible(False)


def draw(text: str, path: Path) -> None:
    """Write an SVG that is the same for the same figures, from the text of the page."""
    rows = page.rows_under(text, "Word2Vec") + page.rows_under(text, "GloVe")
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "fastlm"})
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    panels = figure.subplots(1, len(TITLES), sharex=True, sharey=True)
    for axes, (mode, title) in zip(panels, TITLES.items(), strict=True):
        draw_panel(axes, [row for row in rows if row.get("Mode", "glove") == mode])
        axes.set_title(title)
    panels[0].set_ylabel("analogy accuracy, %")
    panels[1].set_xlabel("seconds for the whole job, on a log scale")
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=len(TITLES), frameon=False)
    figure.savefig(path, format="svg", metadata={"Date": None, "Creator": None})

"""Draws quality against seconds from the tables of Word2Vec and GloVe in docs/benchmarks.md.

python bench/chart.py [OUTPUT]     by default docs/speed.svg
"""

import sys
from collections import defaultdict
from itertools import takewhile
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"
TITLES = {"skipgram": "Skip-gram", "cbow": "CBOW", "glove": "GloVe"}
PEER_COLOUR, OWN_COLOURS = "#5f5f5f", ["#1f77b4", "#2a8c2a"]
COLOURS = dict(zip(["fastlm", "fastlm, own defaults"], OWN_COLOURS, strict=True))


def new_figure() -> Figure:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "fastlm"})
    return Figure(figsize=(9, 3), layout="constrained")


def save(figure: Figure, path: str | Path) -> None:
    """Write an SVG that is the same for the same figures."""
    figure.savefig(path, format="svg", metadata={"Date": None, "Creator": None})


def table_under(heading: str) -> list[dict[str, str]]:
    text = (DOCS / "benchmarks.md").read_text("utf-8").partition(f"## {heading}\n")[2]
    lines = takewhile(bool, text[text.index("\n|") + 1 :].splitlines())
    header, _, *rows = ([cell.strip(" *") for cell in line.split("|")] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows]


def main() -> None:
    points = defaultdict(list)
    for row in table_under("Word2Vec") + table_under("GloVe"):
        seconds, accuracy = row["whole job, s"].split()[0], row["analogy, rho"].split(",")[0]
        if not row["side"].endswith("MB"):
            points[row.get("mode", "glove")].append((row["side"], float(seconds), float(accuracy)))

    figure = new_figure()
    panels = figure.subplots(1, len(TITLES), sharex=True, sharey=True)
    for axes, (mode, title) in zip(panels, TITLES.items(), strict=True):
        for side, seconds, accuracy in points[mode]:
            colour, ours = COLOURS.get(side, PEER_COLOUR), side in COLOURS
            axes.plot(seconds, accuracy, "o", color=colour)
            place = {
                "xytext": (7 if ours else 0, -3 if ours else -14),
                "ha": "left" if ours else "center",
            }
            axes.annotate(
                side, (seconds, accuracy), textcoords="offset points", color=colour, **place
            )
        axes.set(title=title, xscale="log", xlim=(2, 800), ylim=(20, 55))
        axes.set_xticks([3, 10, 30, 100, 300], ["3", "10", "30", "100", "300"])
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("analogy accuracy, %")
    panels[1].set_xlabel("seconds for the whole job, on a log scale")
    save(figure, sys.argv[1] if sys.argv[1:] else DOCS / "speed.svg")


if __name__ == "__main__":
    main()

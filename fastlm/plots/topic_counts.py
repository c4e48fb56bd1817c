"""The scores of topic models against their numbers of topics."""

from collections.abc import Mapping, Sequence

from fastlm.io.files import PathLike
from fastlm.plots import style

_PANEL_INCHES = 3.2


def plot_topic_counts(
    path: PathLike, counts: Sequence[int], scores: Sequence[Mapping[str, float]]
) -> None:
    """Draw a panel for each measure. `scores` has all of them for each of the `counts`."""
    measures = list(scores[0])
    size = _PANEL_INCHES * len(measures), _PANEL_INCHES
    figure = style.new_figure(figsize=size, dpi=120, layout="constrained")
    for axes, measure in zip(figure.subplots(1, len(measures)), measures, strict=True):
        axes.plot(counts, [row[measure] for row in scores], marker="o")
        axes.set(title=measure, xlabel="Topics", xticks=counts)
        axes.grid(alpha=0.3)
    figure.supylabel("Higher is better", size="medium")
    style.save_figure(figure, path)

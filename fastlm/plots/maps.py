"""Word maps: vectors projected to a plane by PCA or t-SNE, and drawn as a picture or a page."""

import html
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fastlm._base.arrays import Float32s, Float64s, Int64s
from fastlm._base.checks import check_choice, check_int, check_type
from fastlm._base.errors import InputError
from fastlm._base.extras import import_extra
from fastlm.io.files import PathLike, write_bytes
from fastlm.plots import style
from fastlm.text.vocab.vocabulary import Word
from fastlm.vectors.search.exact import normalize_rows
from fastlm.vectors.word_vectors import WordVectors

METHODS = {"pca": "PCA", "tsne": "t-SNE"}

DEFAULT_CLUSTERS = 8

# Tableau's ten, darkened where text in them would be faint on white.
_COLOURS = (
    *("#1f77b4", "#d95f02", "#2a8c2a", "#d62728", "#8456b8"),
    *("#8c564b", "#c9449f", "#5f5f5f", "#8a8a10", "#0f8f9c"),
)
_MAX_PICTURE_LABELS = 600  # more never fit
_MAX_PAGE_LABELS = 500  # later words show on hover
_DPI = 150
_POINTS_PER_INCH = 72
_GAPS = np.array([7, 22, 40])  # pixels from a point to its label; a line bridges the wider ones
_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)])
_DOT_RADIUS = 3  # in pixels
_WORD_SPACE = (5, 0)  # pixels between neighbouring labels
_MAX_SINGLE_THREAD_POINTS = 2000
_MAX_PERPLEXITY = 30
_TSNE_START_SCALE = 1e-4  # as scikit-learn scales its own start from PCA
_MAX_SEED = 2**32 - 1  # what scikit-learn takes
_LEGEND_WORDS = 3  # that name a cluster


@dataclass(frozen=True, eq=False)
class WordMap:
    """Words as points in a plane, in coloured groups. The first word of each group is bold.

    Attributes:
        words: the words.
        points: x and y of each word.
        groups: the group of each word, as an index into `legend`.
        legend: the name of each group.
        title: the title of the picture.

    Example:
        >>> import fastlm
        >>> vectors = fastlm.WordVectors(["cat", "dog", "car"], [[1, 0], [1, 0.2], [0, 1]])
        >>> word_map = fastlm.plots.map_neighbours(vectors, "cat", topn=1)
        >>> word_map.words, word_map.points.shape
        (['cat', 'dog'], (2, 2))
    """

    words: list[Word]
    points: Float64s
    groups: Int64s
    legend: list[str]
    title: str

    def save(self, path: PathLike) -> None:
        """Write a picture, or one page that needs no network.

        Args:
            path: a file that ends in .png, .svg, .pdf or .html.

        Raises:
            SettingError: if the file has another suffix.
            MissingExtraError: if the `plot` extra is not installed.
        """
        if map_format(path) != "html":
            figure = self.to_matplotlib()
            with style.plain_text():
                style.save_figure(figure, path, dpi=_DPI, bbox_inches="tight")
            return
        config = {"scrollZoom": True, "displaylogo": False}
        page = self.to_plotly().to_html(config, include_plotlyjs=True, div_id="map")
        with write_bytes(path) as file:
            file.write(page.encode())

    def to_plotly(self) -> Any:
        """Draw the map with plotly, with zoom and hover.

        Returns:
            A `plotly.graph_objects.Figure`.

        Raises:
            MissingExtraError: if the `plot` extra is not installed.
        """
        figure = import_extra("plotly.graph_objects", "plot").Figure()
        for group, name in enumerate(self.legend):
            rows = np.flatnonzero(self.groups == group)
            labels = [_html(self.words[row]) if row < _MAX_PAGE_LABELS else "" for row in rows]
            figure.add_scatter(
                x=self.points[rows, 0],
                y=self.points[rows, 1],
                name=_html(name),
                mode="markers+text",
                text=[f"<b>{_html(self.words[rows[0]])}</b>", *labels[1:]],
                textposition="top center",
                textfont_color=_colour(group),
                marker_color=_colour(group),
                hovertext=[_html(self.words[row], max_length=200) for row in rows],
                hoverinfo="text",
            )
        return figure.update_layout(
            title=_html(self.title, max_length=200),
            template="plotly_white",
            showlegend=self._shows_legend(),
            xaxis_visible=False,
            yaxis_visible=False,
            dragmode="pan",
            hovermode="closest",
        )

    def to_matplotlib(self) -> Any:
        """Draw the map with matplotlib. A label for which there is no room is left out.

        Returns:
            A `matplotlib.figure.Figure`.

        Raises:
            MissingExtraError: if the `plot` extra is not installed.
        """
        bold_rows = np.unique(self.groups, return_index=True)[1].tolist()
        order = list(dict.fromkeys([*bold_rows, *range(len(self.words))]))[:_MAX_PICTURE_LABELS]
        labels = {row: style.label(self.words[row]) for row in order}
        legend = list(map(style.label, self.legend))
        families = style.font_families("".join([*labels.values(), *legend, self.title]))
        with style.plain_text():
            figure = style.new_figure(figsize=(12, 9), dpi=_DPI)
            axes = figure.add_axes((0.01, 0.07, 0.98, 0.88), xticks=[], yticks=[])
            axes.set_title(self.title, family=families)
            axes.spines[:].set_color("#cccccc")
            axes.margins(0.07)
            dots = [
                axes.scatter(*self.points[self.groups == group].T, s=12, color=_colour(group))
                for group in range(len(legend))
            ]
            if self._shows_legend():
                font = {"family": families, "size": 10}
                figure.legend(dots, legend, loc="lower center", ncols=5, frameon=False, prop=font)
            axes.autoscale_view()
            self._place_labels(axes, labels, set(bold_rows), families)
        return figure

    def _shows_legend(self) -> bool:
        return 1 < len(self.legend) <= len(_COLOURS)  # past that, a colour has several groups

    def _place_labels(
        self, axes: Any, labels: dict[int, str], bold_rows: set[int], families: list[str]
    ) -> None:
        """Greedily put each label by its point, over no earlier label and, if possible, no dot."""
        backend = import_extra("matplotlib.backends.backend_agg", "plot")
        renderer = backend.FigureCanvasAgg(axes.figure).get_renderer()
        pixels = axes.transData.transform(self.points)
        boxes = np.empty((0, 4))  # of the labels so far: left, bottom, right, top
        for row, name in labels.items():
            text = axes.annotate(
                name,
                self.points[row],
                (0, 0),
                textcoords="offset points",
                color=_colour(self.groups[row]),
                family=families,
                size=12 if row in bold_rows else 9,
                # Few fallback fonts have a bold face.
                weight="bold" if row in bold_rows and len(families) == 1 else "normal",
                va="bottom",
            )
            size = text.get_window_extent(renderer).size
            offsets = (_SIDES * (size / 2 + _GAPS[:, None, None]) - size / 2).reshape(-1, 2)
            low = (pixels[row] + offsets)[:, None]
            high = low + size
            inside = ((low >= axes.bbox.min) & (high <= axes.bbox.max)).all((1, 2))
            free = inside & ~((low < boxes[:, 2:]) & (high > boxes[:, :2])).all(2).any(1)
            if not free.any():
                text.remove()
                continue
            covered = (low - _DOT_RADIUS < pixels) & (high + _DOT_RADIUS > pixels)
            best = int(np.argmax(free * (2 - covered.all(2).any(1))))
            text.set_position(offsets[best] * _POINTS_PER_INCH / _DPI)
            boxes = np.vstack([boxes, [*low[best, 0] - _WORD_SPACE, *high[best, 0] + _WORD_SPACE]])
            if best >= len(_SIDES):
                ends = [pixels[row], pixels[row].clip(low[best, 0], high[best, 0])]
                line = axes.transData.inverted().transform(ends).T
                axes.plot(*line, color=text.get_color(), linewidth=0.5, scalex=False, scaley=False)


def _colour(group: int) -> str:
    return _COLOURS[group % len(_COLOURS)]


def _html(word: object, **length: int) -> str:
    """Plotly reads tags in a label and, where MathJax is loaded, dollars."""
    return html.escape(style.label(word, **length), quote=False).replace("$", "&#36;")


def map_format(path: PathLike) -> str:
    return style.check_format(path, (*style.PICTURE_FORMATS, "html"))


def map_neighbours(
    vectors: WordVectors,
    words: Word | Iterable[Word],
    *,
    topn: int = 10,
    method: str = "pca",
    seed: int = 1,
) -> WordMap:
    """Project words and their nearest neighbours to a plane, with a colour for each word.

    A neighbour of several of the words takes the colour of the nearest.

    Args:
        vectors: the word vectors.
        words: one word, or several.
        topn: the number of neighbours of each word.
        method: "pca" keeps the large distances. "tsne" keeps neighbourhoods, and is slower.
        seed: the random seed of t-SNE.

    Returns:
        The map, which can be saved or drawn.

    Raises:
        InputError: if there are no `words`.
        UnknownWordError: if a word has no vector.
    """
    _check(vectors, method, seed)
    listed = list(words) if isinstance(words, Iterable) and not isinstance(words, str) else [words]
    rows = vectors.table.look_up(listed, vectors.tokenizer)[1]
    names = (w if row < 0 else vectors.words[row] for w, row in zip(listed, rows, strict=True))
    chosen = list(dict.fromkeys(names))
    if not chosen:
        raise InputError("there is nothing to draw: give a word")
    groups = {word: group for group, word in enumerate(chosen)}
    found = vectors.most_similar_batch(chosen, topn=topn)
    hits = [(word, score, group) for group, near in enumerate(found) for word, score in near]
    for word, _, group in sorted(hits, key=lambda hit: -hit[1]):  # a shared one joins the nearest
        groups.setdefault(word, group)
    points = _project(vectors[groups], method, seed)
    title = f"{'Words and their neighbours' if topn else 'Words'}, by {METHODS[method]}"
    return WordMap(list(groups), points, np.array([*groups.values()]), [*map(str, chosen)], title)


def map_frequent_words(
    vectors: WordVectors,
    *,
    topn: int = 300,
    clusters: int | None = None,
    method: str = "pca",
    seed: int = 1,
) -> WordMap:
    """Project the most frequent words to a plane, coloured by their k-means clusters.

    Args:
        vectors: the word vectors.
        topn: the number of words, from the start of the vocabulary.
        clusters: the number of clusters. By default it is 8, or that of the words if fewer.
            Above 10, colours repeat and there is no legend.
        method: "pca" keeps the large distances. "tsne" keeps neighbourhoods, and is slower.
        seed: the random seed of k-means and t-SNE.

    Returns:
        The map, which can be saved or drawn.

    Raises:
        InputError: if the vectors have no word.
        SettingError: if there are more `clusters` than words.
    """
    _check(vectors, method, seed)
    check_int("topn", topn, 1)
    if not len(vectors):
        raise InputError("there is nothing to draw: the vectors have no word")
    shown = vectors.subset(vectors.words[:topn])
    count = min(DEFAULT_CLUSTERS, len(shown)) if clusters is None else clusters
    groups = shown.cluster(count, seed=seed)
    legend = [
        ", ".join(str(shown.words[row]) for row in np.flatnonzero(groups == group)[:_LEGEND_WORDS])
        for group in range(groups.max() + 1)
    ]
    title = f"The {len(shown):,} most frequent words, by {METHODS[method]}"
    return WordMap(shown.words, _project(shown.matrix, method, seed), groups, legend, title)


def _check(vectors: WordVectors, method: str, seed: int) -> None:
    check_type("vectors", vectors, WordVectors)
    check_choice("method", method, METHODS)
    check_int("seed", seed, 0, _MAX_SEED)


def _project(matrix: Float32s, method: str, seed: int) -> Float64s:
    """Project unit vectors, whose distances rank as the cosines of the queries do."""
    rows = normalize_rows(matrix).astype(np.float64)
    rows -= rows.mean(axis=0)
    axes = np.linalg.svd(rows, full_matrices=False)[2][:2]
    points = np.zeros((len(rows), 2))
    points[:, : len(axes)] = rows @ axes.T
    points *= np.where(points[0] > 0, -1, 1)  # an axis's sign depends on the LAPACK in use
    if method == "pca" or len(rows) <= 3 or not np.ptp(points):  # three points fit a plane exactly
        return points
    tsne = import_extra("sklearn.manifold", "plot").TSNE(
        perplexity=min(_MAX_PERPLEXITY, (len(rows) - 1) / 3),
        init=points / points.std() * _TSNE_START_SCALE,
        random_state=seed,
    )
    # Its threads synchronise at every step. With few points, on a busy machine, they only wait.
    with threadpool_limits(1 if len(rows) <= _MAX_SINGLE_THREAD_POINTS else None, "openmp"):
        return tsne.fit_transform(np.pad(rows, [(0, 0), (0, 1)])).astype(float)  # needs 2 columns

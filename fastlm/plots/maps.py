"""Chooses words, and lays them out in a plane."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from fastlm._base.checks import check_choice, check_int, check_type
from fastlm._base.errors import InputError
from fastlm._base.extras import import_extra
from fastlm.io.files import PathLike, write_bytes
from fastlm.plots import image, page
from fastlm.plots.style import PICTURES, PlacedWords, format_among
from fastlm.text.vocab.vocabulary import Word
from fastlm.vectors.search.exact import Matrix, unit
from fastlm.vectors.word_vectors import WordVectors

METHODS = {"pca": "PCA", "tsne": "t-SNE"}

DEFAULT_CLUSTERS = 8
_FEW_POINTS = 2000


@dataclass(frozen=True, eq=False)
class WordMap(PlacedWords):
    """Words in a plane. Word i stands at `points[i]`, in the group `legend[groups[i]]`.

    The first word of a group leads it, and is drawn in bold.
    """

    def to_matplotlib(self) -> Any:
        """Return a matplotlib figure. A label for which there is no room is left out."""
        return image.draw(self)

    def to_plotly(self) -> Any:
        """Return a plotly figure, with zoom and hover."""
        return page.draw(self)

    def save(self, path: PathLike) -> None:
        """Write a .png, .svg or .pdf picture, or one .html page that needs no network."""
        form = map_format(path)
        data = page.render(self) if form == "html" else image.render(self, form)
        with write_bytes(path) as file:
            file.write(data)


def map_format(path: PathLike) -> str:
    return format_among(path, (*PICTURES, "html"))


def map_neighbours(
    vectors: WordVectors,
    words: Word | Iterable[Word],
    *,
    topn: int = 10,
    method: str = "pca",
    seed: int = 1,
) -> WordMap:
    """Lay out `words`, each with its `topn` neighbours in its colour, by "pca" or "tsne"."""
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
    """Lay out the first `topn` words by "pca" or "tsne", coloured by up to 8 or by `clusters`."""
    _check(vectors, method, seed)
    check_int("topn", topn, 1)
    if not len(vectors):
        raise InputError("there is nothing to draw: the vectors hold no word")
    shown = vectors.subset(vectors.words[:topn])
    groups = shown.cluster(
        min(DEFAULT_CLUSTERS, len(shown)) if clusters is None else clusters, seed=seed
    )
    legend = [
        ", ".join(str(shown.words[row]) for row in np.flatnonzero(groups == group)[:3])
        for group in range(groups.max() + 1)
    ]
    title = f"The {len(shown):,} most frequent words, by {METHODS[method]}"
    return WordMap(shown.words, _project(shown.matrix, method, seed), groups, legend, title)


def _check(vectors: WordVectors, method: str, seed: int) -> None:
    check_type("vectors", vectors, WordVectors)
    check_choice("method", method, METHODS)
    check_int("seed", seed, 0, 2**32 - 1)


def _project(matrix: Matrix, method: str, seed: int) -> NDArray[np.float64]:
    """Project unit vectors, whose distances rank as the cosines of the queries do."""
    rows = unit(matrix).astype(np.float64)
    rows -= rows.mean(axis=0)
    axes = np.linalg.svd(rows, full_matrices=False)[2][:2]
    points = np.zeros((len(rows), 2))
    points[:, : len(axes)] = rows @ axes.T
    points *= np.where(points[0] > 0, -1, 1)  # an axis's sign depends on the LAPACK in use
    if method == "pca" or len(rows) <= 3 or not np.ptp(points):  # three points fit a plane exactly
        return points
    tsne = import_extra("sklearn.manifold", "plot").TSNE(
        perplexity=min(30, (len(rows) - 1) / 3),
        init=points / points.std() * 1e-4,
        random_state=seed,
    )
    # Its threads meet at every step. With few points, on a busy machine, they only wait.
    with threadpool_limits(1 if len(rows) <= _FEW_POINTS else None, "openmp"):
        return tsne.fit_transform(np.pad(rows, [(0, 0), (0, 1)])).astype(float)  # needs 2 columns

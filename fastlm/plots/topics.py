"""A model's topics as one page: their map, their words and their most typical documents.

Words are ranked by the relevance of LDAvis (Sievert and Shirley, 2014). Topics are laid out by
classical multidimensional scaling of their Hellinger distances.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np

from fastlm._base.arrays import Float64s, Int64s
from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, WrongTypeError
from fastlm.io.files import PathLike, write_bytes
from fastlm.models.lda.model import LDA
from fastlm.models.lsa.model import LSA
from fastlm.plots.style import check_format, label
from fastlm.text.bags import find_counts
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.count_matrix import largest_first
from fastlm.text.sources.reader import Source, as_texts

_RELEVANCE_STEPS = 10  # of the slider
_RANKED_MASS = 0.95
_SHOWN_DOCUMENTS = 5
_SHOWN_CHARACTERS = 400
_FILLED_AREA = 0.3  # the fraction of the map that circles cover
_MIN_RELATIVE_SIZE = 0.2  # of the mean, so that the smallest circle can be clicked
_SPACING = 1.1  # the least distance of two centres, over the sum of the radii
_GRID_EXTENT = 0.8  # from the middle, which leaves room for every circle
_START_EXTENT = 0.8  # the side of the square that the centres start in
_MIN_DIVISOR = 1e-300
_MIN_PROBABILITY = 1e-30
_UNSEEN_WORD_PENALTY = 1e3  # ranks a word that the topic never had below all others
_MIN_GRID_STEPS = 200
_GRID_STEPS_PER_CIRCLE = 12  # along one side of a square of circles


@dataclass(frozen=True, eq=False)
class TopicMap:
    """A model's topics, ready to be written as an interactive page.

    Attributes:
        method: "LDA" or "LSA".
        topics: each topic's size, circle, words, rankings by relevance and typical documents, as
            plain data.

    Example:
        >>> import fastlm
        >>> texts = ["cat dog pet"] * 10 + ["car bus road"] * 10
        >>> model = fastlm.LDA(topic_count=2, sweeps=20, workers=1).fit(texts)
        >>> topic_map = fastlm.plots.map_topics(model, texts)
        >>> topic_map.method, len(topic_map.topics)
        ('LDA', 2)
        >>> topic_map.save("topics.html")
    """

    method: str
    topics: list[dict[str, Any]]

    def save(self, path: PathLike) -> None:
        """Write one page that needs no network.

        Args:
            path: a file that ends in .html.

        Raises:
            SettingError: if the file has another suffix.
        """
        check_page_name(path)
        data = json.dumps(vars(self), separators=(",", ":")).replace("<", "\\u003c")
        page = files(__package__).joinpath("topics.html").read_text("utf-8")
        with write_bytes(path) as file:
            file.write(page.replace("{{data}}", data).encode())


def check_page_name(path: PathLike) -> None:
    check_format(path, ("html", "htm"))


def map_topics(
    model: LDA | LSA,
    documents: Source | None = None,
    *,
    texts: Sequence[str] | Corpus | None = None,
    topn: int = 20,
) -> TopicMap:
    """Lay out a model's topics in a plane, each with its words and its most typical documents.

    Args:
        model: a fitted `LDA` or `LSA`.
        documents: those to choose the typical ones from, in any form that the model transforms.
        texts: what is shown of each document. By default that is its own text or tokens.
        topn: the number of words for each topic.

    Returns:
        The map, which can be saved as a page.

    Raises:
        InputError: if the numbers of `documents` and `texts` differ.
        WrongTypeError: if `model` is another kind of model.
    """
    if not isinstance(model, LDA | LSA):
        raise WrongTypeError(f"expected an LDA or an LSA model, not {type(model).__name__}")
    check_int("topn", topn, 1)
    words = model.vocabulary.words
    sizes = model.topic_sizes
    if isinstance(model, LDA):
        values = probabilities = model.topic_words
    else:  # the squares of a column of V sum to 1, so they serve as its probabilities
        values = model.vectors.matrix[: len(words)].T / model.singular_values[:, None]
        probabilities = values**2
    typical = None if documents is None else _typical_documents(model, documents, texts)
    marginal = sizes @ probabilities  # p(word)
    topics = []
    for topic, circle in enumerate(layout_circles(probabilities, sizes)):
        rankings = _by_relevance(probabilities[topic], marginal, topn)
        shown, indices = np.unique(rankings, return_inverse=True)
        joint = sizes[topic] * probabilities[topic, shown]
        exclusivity = joint / np.maximum(marginal[shown], _MIN_DIVISOR)  # p(topic | word)
        columns = _rounded(values[topic, shown]), _rounded(exclusivity)
        rows = list(zip((label(words[word]) for word in shown), *columns, strict=True))
        entry = {
            "size": float(sizes[topic]),
            "circle": _rounded(circle),
            "words": rows,
            "rankings": indices.reshape(rankings.shape).tolist(),
            "documents": typical[topic] if typical else [],
        }
        topics.append(entry)
    return TopicMap(type(model).kind.upper(), topics)


def layout_circles(probabilities: Float64s, sizes: Float64s) -> Float64s:
    """Return x, y and radius in the unit square. Area is proportional to size, above a minimum.

    The centres start from the principal components of the probabilities' square roots. Then
    they move apart, so that no circles overlap.
    """
    count = len(sizes)
    roots = np.sqrt(probabilities, dtype=np.float32)
    roots -= roots.mean(axis=0)
    eigenvalues, axes = np.linalg.eigh((roots @ roots.T).astype(np.float64))
    points = np.zeros((count, 2))
    points[:, :count] = (axes * np.sqrt(np.abs(eigenvalues)))[:, :-3:-1]
    points *= np.where(points[0] > 0, -1, 1)  # an axis's sign depends on the LAPACK in use
    radii = np.sqrt(_FILLED_AREA / np.pi * np.maximum(sizes, _MIN_RELATIVE_SIZE / count))
    points = _centred(points, np.zeros(count)) * _START_EXTENT
    points = _without_overlaps(points, _SPACING * radii)
    low, high = _bounds(points, radii)
    return np.column_stack([_centred(points, radii) + 0.5, radii / np.max(high - low)])


def _without_overlaps(points: Float64s, radii: Float64s) -> Float64s:
    """Move each circle, the largest first, to the nearest point of a grid where it has room."""
    steps = max(_MIN_GRID_STEPS, int(_GRID_STEPS_PER_CIRCLE * np.sqrt(len(radii))))
    axis = np.linspace(-_GRID_EXTENT, _GRID_EXTENT, steps)
    room = np.full((steps, steps), np.inf)  # each point's distance from the circles placed so far

    def distances_from(x: float, y: float) -> Float64s:
        return np.sqrt((axis[:, None] - x) ** 2 + (axis - y) ** 2)

    centres = np.empty_like(points)
    for circle in np.argsort(-radii, kind="stable"):
        moves = np.where(room >= radii[circle], distances_from(*points[circle]), np.inf)
        centres[circle] = axis[list(np.unravel_index(moves.argmin(), moves.shape))]
        np.minimum(room, distances_from(*centres[circle]) - radii[circle], out=room)
    return centres


def _bounds(points: Float64s, radii: Float64s) -> tuple[Float64s, Float64s]:
    """Return two corners of the rectangle around the circles."""
    return (points - radii[:, None]).min(axis=0), (points + radii[:, None]).max(axis=0)


def _centred(points: Float64s, radii: Float64s) -> Float64s:
    """Fit circles into a square of side 1 around the origin."""
    low, high = _bounds(points, radii)
    return (points - (low + high) / 2) / (np.max(high - low) or 1)


def _by_relevance(probabilities: Float64s, marginal: Float64s, topn: int) -> Int64s:
    """Rank by log p(word | topic) - (1 - lambda) log p(word), for each lambda from 0 to 1.

    Only the words that make up 95% of the topic take part: by itself, the lift favours noise.
    """
    order = np.argsort(-probabilities, kind="stable")
    order = order[: max(topn, int(np.searchsorted(np.cumsum(probabilities[order]), _RANKED_MASS)))]
    log_p, log_marginal = (
        np.log(np.maximum(p[order], _MIN_PROBABILITY)) for p in (probabilities, marginal)
    )
    scores = log_p - np.linspace(1, 0, _RELEVANCE_STEPS + 1)[:, None] * log_marginal
    scores[:, probabilities[order] <= probabilities.min()] -= _UNSEEN_WORD_PENALTY
    return order[np.argsort(-scores, kind="stable")[:, :topn]]


def _typical_documents(model: LDA | LSA, documents: Any, texts: Any) -> list[list[Any]]:
    """List each topic's documents as their number from 1, their score and their text."""
    counted, documents = find_counts(documents)
    if counted is not None:
        documents = counted
    else:
        is_sequence = isinstance(documents, list | tuple) or getattr(documents, "ndim", 0) == 1
        if texts is None and is_sequence and all(isinstance(text, str) for text in documents):
            texts = documents
        tokenizer = model._lexicon.tokenizer
        documents = Corpus.of(as_texts(documents), tokenizer=tokenizer, workers=model.workers)
        texts = documents if texts is None else texts
    scores = np.asarray(model.transform(documents))
    texts = None if texts is None else _as_sequence(texts)
    if texts is not None and len(texts) != len(scores):
        raise InputError(f"there are {len(scores):,} documents and {len(texts):,} `texts`")
    found = []
    for column, empty in zip(scores.T, np.asarray(model.transform([[]]))[0], strict=True):
        best = largest_first(column, 4 * _SHOWN_DOCUMENTS) if len(column) else np.zeros(0, int)
        distinct: dict[object, Any] = {}
        for row in best[column[best] > empty].tolist():
            text = "" if texts is None else _excerpt(texts, row)
            distinct.setdefault(text or row, [row + 1, round(float(column[row]), 3), text])
        found.append(list(distinct.values())[:_SHOWN_DOCUMENTS])
    return found


def _as_sequence(texts: Any) -> Any:
    if isinstance(texts, str | Mapping | set) or not np.iterable(texts):
        raise WrongTypeError(f"`texts` must be a list, not {type(texts).__name__}")
    return texts if isinstance(texts, Corpus) else list(texts)


def _excerpt(texts: Sequence[str] | Corpus, row: int) -> str:
    if isinstance(texts, Corpus):
        ids = texts.ids[texts.offsets[row] : texts.offsets[row + 1]][:_SHOWN_CHARACTERS]
        tokens = texts.vocabulary.take(ids).words
    else:
        tokens = str(texts[row]).split(maxsplit=_SHOWN_CHARACTERS)
    return label(" ".join(map(str, tokens)), _SHOWN_CHARACTERS)


def _rounded(values: Float64s) -> list[float]:
    return [float(f"{value:.4g}") for value in values]

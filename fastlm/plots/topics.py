"""A model's topics as one page: their map, their words and their most typical documents."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np
from scipy.sparse import issparse

from fastlm._base.arrays import Float64s, Int64s
from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, WrongTypeError
from fastlm.io.files import PathLike, write_bytes
from fastlm.models.lda.model import LDA
from fastlm.models.lsa.model import LSA
from fastlm.plots.bubbles import place_bubbles
from fastlm.plots.style import format_among, label
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.count_matrix import largest_first
from fastlm.text.sources.reader import Source, as_texts

_STEPS = 10  # of the slider for relevance
_DOCUMENTS, _CHARACTERS = 5, 400


@dataclass(frozen=True, eq=False)
class TopicMap:
    """What the page shows. `topics` holds each one's circle, words and documents as plain data."""

    method: str
    topics: list[dict[str, Any]]

    def save(self, path: PathLike) -> None:
        """Write one .html page that needs no network."""
        check_page_name(path)
        data = json.dumps(vars(self), separators=(",", ":")).replace("<", "\\u003c")
        page = files(__package__).joinpath("topics.html").read_text("utf-8")
        with write_bytes(path) as file:
            file.write(page.replace("{{data}}", data).encode())


def check_page_name(path: PathLike) -> None:
    format_among(path, ("html", "htm"))


def map_topics(
    model: LDA | LSA,
    documents: Source | None = None,
    *,
    texts: Sequence[str] | Corpus | None = None,
    topn: int = 20,
) -> TopicMap:
    """Lay out a model's topics, each with `topn` words and its most typical `documents`.

    `texts` are what is shown of the documents. By default that is their own text or tokens.
    """
    if not isinstance(model, LDA | LSA):
        raise WrongTypeError(f"expected an LDA or an LSA model, not {type(model).__name__}")
    check_int("topn", topn, 1)
    words, sizes = model.vocabulary.words, model.topic_sizes
    if isinstance(model, LDA):
        values = chances = model.topic_words
    else:  # the squares of a column of V sum to 1, so they serve as its chances
        values = model.vectors.matrix[: len(words)].T / model.singular_values[:, None]
        chances = values**2
    typical = [[]] * len(sizes) if documents is None else _typical(model, documents, texts)
    overall, topics = sizes @ chances, []
    for topic, circle in enumerate(place_bubbles(chances, sizes)):
        rankings = _by_relevance(chances[topic], overall, topn)
        shown, places = np.unique(rankings, return_inverse=True)
        own = sizes[topic] * chances[topic, shown] / np.maximum(overall[shown], 1e-300)
        figures = (_rounded(column) for column in (values[topic, shown], own))
        topics.append(
            {
                "size": float(sizes[topic]),
                "circle": _rounded(circle),
                "words": list(zip((label(words[word]) for word in shown), *figures, strict=True)),
                "rankings": places.reshape(rankings.shape).tolist(),
                "documents": typical[topic],
            }
        )
    return TopicMap(type(model).kind.upper(), topics)


def _by_relevance(chances: Float64s, overall: Float64s, topn: int) -> Int64s:
    """Rank by log p(word | topic) - (1 - w) log p(word), for each weight w from 0 to 1.

    Only the words that make up 95% of the topic take part: by itself, the ratio favours noise.
    """
    order = np.argsort(-chances, kind="stable")
    order = order[: max(topn, int(np.searchsorted(np.cumsum(chances[order]), 0.95)))]
    own, common = (np.log(np.maximum(values[order], 1e-30)) for values in (chances, overall))
    scores = own - np.linspace(1, 0, _STEPS + 1)[:, None] * common
    scores[:, chances[order] <= chances.min()] -= 1e3  # words that the topic never had
    return order[np.argsort(-scores, kind="stable")[:, :topn]]


def _typical(model: LDA | LSA, documents: Any, texts: Any) -> list[list[Any]]:
    """List each topic's documents as their number from 1, their score and their text."""
    if not issparse(documents):
        is_held = isinstance(documents, list | tuple) or getattr(documents, "ndim", 0) == 1
        if texts is None and is_held and all(isinstance(text, str) for text in documents):
            texts = documents
        tokenizer = model._lexicon.tokenizer
        documents = Corpus.of(as_texts(documents), tokenizer=tokenizer, workers=model.workers)
        texts = documents if texts is None else texts
    scores = np.asarray(model.transform(documents))
    if texts is not None and len(texts := _indexed(texts)) != len(scores):
        raise InputError(f"there are {len(scores):,} documents and {len(texts):,} `texts`")
    found = []
    for column, empty in zip(scores.T, np.asarray(model.transform([[]]))[0], strict=True):
        best = largest_first(column, 4 * _DOCUMENTS) if len(column) else np.zeros(0, int)
        distinct: dict[object, Any] = {}
        for row in best[column[best] > empty].tolist():
            text = "" if texts is None else _excerpt(texts, row)
            distinct.setdefault(text or row, [row + 1, round(float(column[row]), 3), text])
        found.append(list(distinct.values())[:_DOCUMENTS])
    return found


def _indexed(texts: Any) -> Any:
    if isinstance(texts, str | Mapping | set) or not np.iterable(texts):
        raise WrongTypeError(f"`texts` must be a list, not {type(texts).__name__}")
    return texts if isinstance(texts, Corpus) else list(texts)


def _excerpt(texts: Sequence[str] | Corpus, row: int) -> str:
    if isinstance(texts, Corpus):
        ids = texts.ids[texts.offsets[row] : texts.offsets[row + 1]][:_CHARACTERS]
        tokens = texts.vocabulary.take(ids).words
    else:
        tokens = str(texts[row]).split(maxsplit=_CHARACTERS)
    return label(" ".join(map(str, tokens)), _CHARACTERS)


def _rounded(values: Float64s) -> list[float]:
    return [float(f"{value:.4g}") for value in values]

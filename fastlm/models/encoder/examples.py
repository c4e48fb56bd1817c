"""The encoder's training data: documents that are cut into passages, perhaps with queries."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fastlm._base.arrays import Int32s, Int64s, offsets_of
from fastlm._base.errors import InputError
from fastlm._native.encoder.records import Passages
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import Encoded
from fastlm.text.count_matrix import count_matrix
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.vocab.vocabulary import Vocabulary

if TYPE_CHECKING:  # SciPy is slow to import, and only training needs it
    from scipy.sparse import csr_matrix

MAX_PASSAGE_TOKENS = 512  # so that a long document gives examples in proportion to its length
MIN_SPLIT_TOKENS = 4  # a shorter passage cannot be split into a query and a positive
MIN_PASSAGES = 2  # so that each query has a negative


@dataclass(frozen=True)
class TrainingTexts:
    """Documents as they were read. If they are answers, query i is answered by document i."""

    documents: Corpus
    queries: Corpus | None = None

    def __post_init__(self) -> None:
        if self.queries is not None and not _are_paired(self.queries, self.documents):
            raise InputError(
                f"there are {len(self.queries):,} queries and {len(self.documents):,} answers: "
                "give one answer for each query"
            )
        self.documents.require_tokens()

    @property
    def types(self) -> Vocabulary:
        """The distinct tokens, the most frequent first."""
        types = self.documents.vocabulary
        if self.queries is None:
            return types
        return types.plus(self.queries.vocabulary)._sorted_by_count()

    @property
    def fingerprint(self) -> str:
        of_queries = "" if self.queries is None else self.queries.fingerprint
        return of_queries + self.documents.fingerprint


class Examples:
    """The passages of some texts, in a model's ids. Each has the query of its document, if any."""

    def __init__(self, texts: TrainingTexts, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._ids, document_offsets = _known_ids(texts.documents, lexicon)
        self._offsets, self._documents = _cut_into_passages(document_offsets)
        self._queries = None
        if texts.queries is not None:
            self._queries = _openings(*_known_ids(texts.queries, lexicon))
        if not len(self):
            raise InputError("the documents have no word of the model's vocabulary")

    def __len__(self) -> int:
        return len(self._documents)

    @property
    def has_queries(self) -> bool:
        return self._queries is not None

    def counts(self, workers: int) -> "csr_matrix":
        """Count the words of each passage together with those of its query."""
        counts = self._count(self._ids, self._offsets, workers)
        if self._queries is not None:
            counts += self._count(*self._queries, workers)[self._documents]
        return counts

    def _count(self, ids: Int32s, offsets: Int64s, workers: int) -> "csr_matrix":
        words = self._lexicon.vocabulary
        corpus = Corpus._of_encoded(Encoded(ids, offsets, words), self._lexicon.tokenizer)
        return count_matrix(corpus, words, np.float32, workers, np.arange(len(words), dtype="i4"))

    def trainable(self) -> Passages:
        """Return the passages that have a query, or are long enough to give one."""
        ids = self._ids
        bounds = np.zeros((len(self), 4), np.int64)
        bounds[:, 0], bounds[:, 1] = self._offsets[:-1], self._offsets[1:]
        if self._queries is not None:
            query_ids, query_offsets = self._queries
            bounds[:, 2] = len(ids) + query_offsets[self._documents]
            bounds[:, 3] = len(ids) + query_offsets[self._documents + 1]
            ids = np.concatenate([ids, query_ids])
        can_split = np.diff(self._offsets) >= MIN_SPLIT_TOKENS
        has_query = bounds[:, 3] > bounds[:, 2]
        return Passages(ids, bounds[can_split | has_query])


def _are_paired(queries: Corpus, answers: Corpus) -> bool:
    """Say if they are equally many, but for empty lines at the end of a file."""
    shorter, longer = sorted([queries, answers], key=len)
    return bool(longer.offsets[len(shorter)] == longer.offsets[-1])


def _known_ids(corpus: Corpus, lexicon: Lexicon) -> tuple[Int32s, Int64s]:
    """Return the ids of the tokens that the model knows, and the offsets of the texts."""
    ids = lexicon.ids_of_types(corpus.vocabulary)[corpus.ids]
    unknown = np.flatnonzero(ids < 0)
    offsets = corpus.offsets - np.searchsorted(unknown, corpus.offsets)
    return np.delete(ids, unknown) if len(unknown) else ids, offsets


def _openings(ids: Int32s, offsets: Int64s) -> tuple[Int32s, Int64s]:
    """Keep the start of each query, since it is repeated for each passage of its answer."""
    lengths = np.diff(offsets)
    positions = np.arange(len(ids)) - np.repeat(offsets[:-1], lengths)
    kept_lengths = np.minimum(lengths, MAX_PASSAGE_TOKENS)
    return ids[positions < MAX_PASSAGE_TOKENS], offsets_of(kept_lengths)


def _cut_into_passages(offsets: Int64s) -> tuple[Int64s, Int64s]:
    """Cut each document into equal parts. Return their offsets, and the document of each."""
    lengths = np.diff(offsets)
    parts = -(-lengths // MAX_PASSAGE_TOKENS)  # none for an empty document
    documents = np.repeat(np.arange(len(lengths)), parts)
    numbers = np.arange(len(documents)) - (np.cumsum(parts) - parts)[documents]
    starts = offsets[documents] + numbers * lengths[documents] // parts[documents]
    return np.append(starts, offsets[-1]), documents

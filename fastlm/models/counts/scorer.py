"""Ranking by BM25 (Robertson and Zaragoza, 2009), or by the cosine of TF-IDF rows.

Every posting's weight is computed once, so a score is a sum of query weights x posting weights.
The kernel finds the largest of those sums without computing most of them.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Float64s, Int64s, offsets_of
from fastlm._base.pages import is_mapped
from fastlm._native.search.max_score import WeightedPostings
from fastlm.models.counts.postings import Postings
from fastlm.models.counts.tfidf import TfIdfSettings, TfIdfWeighting
from fastlm.text.tokenization.unsegmented import find_pairs
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.weighting import bm25_idf, bm25_length_norm

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

Mask = NDArray[np.bool_]
Ranked = tuple[list[int], list[float]]  # documents and their scores, the best first

_MAX_PAIRS_OF_WORD = 6  # an unspaced query with more is a sentence, which ranks best by all tokens
_FIRST_UNSPACED_BYTE = 0xE0  # in UTF-8, the letters of all unspaced scripts start at or above it


class Formula(NamedTuple):
    """The settings that the weights depend on."""

    method: str
    k1: float
    b: float
    tf: str
    idf: str
    log_base: float | None


class Queries(NamedTuple):
    """The counts of terms in queries, as CSR rows."""

    counts: Float64s
    terms: Int64s
    offsets: Sequence[int]

    @staticmethod
    def of(counts: "csr_matrix") -> "Queries":
        return Queries(counts.data, counts.indices.astype(np.int64), counts.indptr.tolist())

    def part(self, rows: slice) -> "Queries":
        offsets = self.offsets[rows.start : rows.stop + 1]
        span = slice(offsets[0], offsets[-1])
        return Queries(self.counts[span], self.terms[span], [at - span.start for at in offsets])


class Scorer:
    """Ranks the documents of an index by one formula, whose `weights` may come from a file."""

    def __init__(
        self,
        formula: Formula,
        postings: Postings,
        lexicon: Lexicon,
        workers: int,
        weights: Float32s | None = None,
    ) -> None:
        self.formula = formula
        self._postings = postings
        self._vocabulary = words = lexicon.vocabulary
        if weights is None:
            is_bm25 = formula.method == "bm25"
            weights = self._bm25_weights() if is_bm25 else self._tfidf_weights(workers)
        self.weights = weights
        self._lists = WeightedPostings(postings.offsets, postings.documents, weights, postings.size)
        if not is_mapped(weights):
            self._lists.prepare_all()
        may_be_unspaced = words.text[words.offsets[:-1]] >= _FIRST_UNSPACED_BYTE
        has_pairs = lexicon.tokenizer._makes_pairs and may_be_unspaced.any()
        self._may_be_unspaced = may_be_unspaced if has_pairs else None

    def _bm25_weights(self) -> Float32s:
        """A posting with the count c weighs idf x c / (c + k1 (1 - b + b length / mean length))."""
        _, documents, counts, size = self._postings
        frequencies = self._postings.frequencies
        lengths = self._postings.matrix() @ np.ones(len(frequencies), np.float32)
        norms = bm25_length_norm(lengths.astype(np.float64), self.formula.k1, self.formula.b)
        weights = norms.astype(np.float32)[documents]
        weights += counts
        np.divide(counts, weights, out=weights)
        weights *= np.repeat(bm25_idf(frequencies, size).astype(np.float32), frequencies)
        return weights

    def _tfidf_weights(self, workers: int) -> Float32s:
        """An idf may be negative, but then it is so in the query too, and the signs cancel."""
        rows = self._weighting.weigh_in_place(self._postings.matrix().tocsr(), workers)
        return np.abs(rows.tocsc().data)

    @cached_property
    def _weighting(self) -> TfIdfWeighting:
        formula, postings = self.formula, self._postings
        settings = TfIdfSettings(tf=formula.tf, idf=formula.idf, log_base=formula.log_base)
        return TfIdfWeighting(settings, self._vocabulary, postings.frequencies, postings.size)

    def top(self, queries: Queries, k: int) -> list[Ranked]:
        """Return each query's `k` best documents among those that score above 0."""
        return self._lists.top(*self._weighted(queries), k)

    def scores(self, query: Queries, documents: Int64s) -> Float32s:
        """Score some documents for one query."""
        terms, weights, is_pair, _ = self._weighted(query)
        return self._lists.scores(terms, weights, is_pair, documents)

    def _weighted(self, queries: Queries) -> tuple[Int64s, Float64s, Mask | None, Sequence[int]]:
        """Return the terms, their weights, which of them are coordinated, and the offsets."""
        is_pair = None
        unspaced = self._may_be_unspaced
        if unspaced is not None and np.count_nonzero(unspaced.take(queries.terms)):
            queries, is_pair = self._favour_pairs(queries)
        weights, terms, offsets = queries
        if self.formula.method == "tfidf":
            weights = np.abs(self._weighting.weigh(weights, terms, np.asarray(offsets)))
        return terms, weights, is_pair, offsets

    def _favour_pairs(self, queries: Queries) -> tuple[Queries, Mask]:
        """Search for an unspaced word by its pairs, since its characters would match other words.

        The pairs are coordinated: a document with all of them beats one that repeats one of them.
        """
        counts, terms, offsets = queries
        words = self._vocabulary.take(terms).words
        is_pair = np.zeros(len(terms), bool)
        is_kept = np.ones(len(terms), bool)
        for start, stop in pairwise(offsets):
            pairs, is_paired = find_pairs(words[start:stop])
            if 0 < np.count_nonzero(pairs) <= _MAX_PAIRS_OF_WORD:
                is_pair[start:stop] = pairs
                is_kept[start:stop] = ~is_paired
        kept_offsets = offsets_of(is_kept)[list(offsets)].tolist()
        return Queries(counts[is_kept], terms[is_kept], kept_offsets), is_pair[is_kept]

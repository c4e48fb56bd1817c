"""The inverted index: the count matrix by column."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_matrix

from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.settings import document_settings, setting
from fastlm._base.threads import count_threads, map_in_threads
from fastlm._native.algebra.ranking import TopK
from fastlm._native.counts.documents import add_postings
from fastlm.io.container import Contents
from fastlm.models.counts.boolean import Mask, evaluate_query
from fastlm.models.counts.catalogue import Catalogue, Hit, Id
from fastlm.models.counts.terms import TermModel, Text
from fastlm.models.counts.weigher import Scheme, TermWeighting, Weigher
from fastlm.text.sources.reader import Source
from fastlm.text.vocab.vocabulary import Word
from fastlm.text.weighting import Floats, bm25_damping, bm25_idf

_MAX_DOCUMENTS = 2**31 - 1
_QUERIES_AT_ONCE = 16


class Pruning(NamedTuple):
    """What leaving out `terms` saves: so many `postings`, which are this `share` of them all."""

    terms: list[Word]
    postings: int
    share: float


class _Ranker(NamedTuple):
    """The weight of each posting under some settings."""

    settings: tuple[Any, ...]
    weights: NDArray[np.float32]
    query_weigher: Weigher | None
    ones: NDArray[np.float32]  # `TopK` wants a scale for each document


@document_settings
@dataclass(kw_only=True, eq=False)
class InvertedIndex(TermWeighting, TermModel):
    """For each term, the documents that hold it. Searches them by rank or by AND, OR and NOT.

    The index keeps counts, so `set_params` changes the ranking without another `fit`.
    """

    kind = "index"

    tf: str = "log"
    method: str = setting(
        "bm25", "Rank by BM25, or by the cosine of TF-IDF rows.", choices=("bm25", "tfidf")
    )
    k1: float = setting(1.5, "BM25's saturation: higher values let repeats count more.", high=1e6)
    b: float = setting(0.75, "BM25's document length normalisation, from 0 (none) to 1.", high=1)

    def fit(
        self,
        source: Source,
        *,
        ids: Iterable[Id] | None = None,
        texts: Iterable[str] | None = None,
        progress: bool = False,
    ) -> "InvertedIndex":
        """Index a `Corpus`, or anything that one is made from.

        Args:
            ids: a distinct name for each document. By default they are numbered from 0.
            texts: what a hit shows of each document. They are saved with the index.
        """
        corpus = self._read(source, progress)
        if len(corpus) > _MAX_DOCUMENTS:
            raise InputError(f"an index holds up to {_MAX_DOCUMENTS:,} documents")
        catalogue = Catalogue.of(len(corpus), ids, texts)
        lexicon, counts = self._learn_terms(corpus, np.float32)
        columns = counts.tocsc()
        documents = columns.indices.astype(np.int32, copy=False)
        self._offsets, self._documents = columns.indptr.astype(np.int64), documents
        self._catalogue, self._counts = catalogue, columns.data
        self._ranker: _Ranker | None = None
        self._set_fitted(lexicon)
        return self

    @property
    def document_count(self) -> int:
        """How many documents were indexed, with the empty ones."""
        self._require_fitted()
        return self._catalogue.size

    @property
    def posting_count(self) -> int:
        """How many pairs of a term and a document the index holds."""
        self._require_fitted()
        return len(self._documents)

    def _span(self, term: int) -> slice:
        return slice(0) if term < 0 else slice(self._offsets[term], self._offsets[term + 1])

    def postings(self, term: Word) -> dict[Id, int]:
        """Return the id of each document that holds a term, in order, with the term's count."""
        if not isinstance(term, str | int | np.integer):
            raise WrongTypeError(f"a term is a string or an integer, not {type(term).__name__}")
        column = self._lexicon.find(term)
        span = self._span(-1 if column is None else column)
        counts = self._counts[span].astype(np.int64).tolist()
        return dict(zip(self._catalogue.names(self._documents[span]), counts, strict=True))

    def match(self, query: str) -> list[Hit]:
        """Return, in order and with the score 1, the documents that satisfy a Boolean query.

        For example "cat AND (rat OR NOT fat)". Operators are in capitals.
        """
        self._require_fitted()
        rows = np.flatnonzero(evaluate_query(query, self._holding))
        return self._catalogue.hits(rows, np.ones(len(rows)))

    def _holding(self, word: str) -> Mask:
        """Mark the documents with all of the tokens that a word is cut into."""
        if self._lexicon.tokenizer._normalize(word) in self._lexicon.stopped:
            raise InputError(f"{word!r} is among the `stop_words`, so the index cannot match it")
        is_number = self.vocabulary.integer and word.removeprefix("-").isdecimal()
        terms = set(self._terms_of([int(word)] if is_number else word)) or {-1}
        held = np.concatenate([self._documents[self._span(term)] for term in terms])
        return np.bincount(held, minlength=self.document_count) == len(terms)

    def pruning(self, terms: int) -> Pruning:
        """Say what it would save to leave out so many terms, those in the most documents."""
        check_int("terms", terms, 0)
        words, frequencies = self.vocabulary.words, np.diff(self._offsets)
        head = np.argsort(-frequencies, kind="stable")[:terms]
        saved = int(frequencies[head].sum())
        return Pruning([words[term] for term in head], saved, saved / self.posting_count)

    def search(self, query: Text, topn: int = 10) -> list[Hit]:
        """Return the best documents for one text or list of tokens. Only those above 0 are hits."""
        check_int("topn", topn, 1)
        counts, terms = self._count_one(query)
        return self._rank(self._current_ranker(), counts, terms, topn)

    def search_batch(self, queries: Source, topn: int = 10) -> list[list[Hit]]:
        """Search for each text of a source, on all threads."""
        check_int("topn", topn, 1)
        counts, ranker = self._count(queries, np.float64), self._current_ranker()

        def rank(start: int) -> list[list[Hit]]:
            cuts = counts.indptr[start : start + _QUERIES_AT_ONCE + 1]
            spans = map(slice, cuts, cuts[1:])
            return [self._rank(ranker, counts.data[s], counts.indices[s], topn) for s in spans]

        starts = range(0, counts.shape[0], _QUERIES_AT_ONCE)
        batches = map_in_threads(rank, starts, count_threads(self.workers))
        return [hits for batch in batches for hits in batch]

    def _rank(self, ranker: _Ranker, factors: Floats, terms: NDArray[Any], topn: int) -> list[Hit]:
        if ranker.query_weigher is not None:
            factors = ranker.query_weigher.weigh_one(factors, terms)
        scores = np.zeros(self.document_count, np.float32)
        for span, factor in zip(map(self._span, terms.tolist()), factors.tolist(), strict=True):
            add_postings(scores, self._documents[span], ranker.weights[span], factor)
        best = TopK(1, min(topn, len(scores)))
        best.push(scores[None], ranker.ones, 0)
        rows, top = best.result()
        return self._catalogue.hits(rows[top > 0], top[top > 0])

    def _current_ranker(self) -> _Ranker:
        settings = self.method, self.k1, self.b, self.tf, self.idf, self.log_base
        if self._ranker is None or self._ranker.settings != settings:
            self._check()
            weights, weigher = self._tfidf() if self.method == "tfidf" else (self._bm25(), None)
            ones = np.ones(self.document_count, np.float32)
            self._ranker = _Ranker(settings, weights, weigher, ones)
        return self._ranker

    def _bm25(self) -> NDArray[np.float32]:
        size, frequencies = self.document_count, np.diff(self._offsets)
        damping = bm25_damping(np.bincount(self._documents, self._counts, size), self.k1, self.b)
        weights = self._counts / (self._counts + damping.astype(np.float32)[self._documents])
        weights *= np.repeat(bm25_idf(frequencies, size).astype(np.float32), frequencies)
        return weights

    def _tfidf(self) -> tuple[NDArray[np.float32], Weigher]:
        shape = self.document_count, len(self.vocabulary)
        counts = csc_matrix((self._counts, self._documents, self._offsets), shape).tocsr()
        scheme = Scheme(tf=self.tf, idf=self.idf, log_base=self.log_base)
        weigher = Weigher(scheme, self.vocabulary, np.diff(self._offsets), shape[0])
        return weigher.weigh(counts, self.workers).tocsc().data, weigher

    def _store(self, contents: Contents) -> None:
        self._catalogue.store(contents)
        contents.arrays.update(
            posting_offsets=self._offsets,
            posting_documents=self._documents,
            posting_counts=self._counts,
        )

    def _restore(self, contents: Contents) -> None:
        self._catalogue, self._ranker = Catalogue.restore(contents), None
        self._documents = contents.array("posting_documents", np.int32, None)
        self._counts = contents.array("posting_counts", np.float32, len(self._documents))
        self._offsets = contents.offsets("posting_offsets", len(self._documents))
        if len(self._offsets) != len(self.vocabulary) + 1 or not np.diff(self._offsets).all():
            raise ValueError("a term has no postings")
        if not self._documents.view(np.uint32).max() < self.document_count <= _MAX_DOCUMENTS:
            raise ValueError("a posting is outside the documents")
        rising = self._documents[1:] > self._documents[:-1]
        rising[self._offsets[1:-1] - 1] = True
        if not (rising.all() and self._counts.min() >= 1 and self._counts.max() < np.inf):
            raise ValueError("postings are out of order, or their counts out of range")

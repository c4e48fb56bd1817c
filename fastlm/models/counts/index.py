"""The inverted index, with BM25 (Robertson and Zaragoza, 2009) and TF-IDF ranking.

The index is the document-term matrix in CSC form: each term has a posting list of the documents
that contain it, with its counts. Every posting's weight is computed once, so term-at-a-time scoring
only adds a query's posting lists into one accumulator for each document.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_matrix

from fastlm._base.arrays import Float32s, Float64s, Int64s
from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.settings import document_settings, setting
from fastlm._base.threads import count_threads, map_slices
from fastlm._native.algebra.ranking import TopK
from fastlm._native.counts.documents import add_postings
from fastlm.io.container import Contents
from fastlm.models.counts.boolean import Mask, evaluate_query
from fastlm.models.counts.document_store import DocumentStore, Hit, Id
from fastlm.models.counts.terms import TermModel, Text
from fastlm.models.counts.tfidf import TfIdfSettings, TfIdfWeighting, WeightSettings
from fastlm.text.sources.reader import Source
from fastlm.text.tokenization.unsegmented import find_pairs, has_unspaced_words
from fastlm.text.vocab.vocabulary import Word
from fastlm.text.weighting import bm25_idf, bm25_length_norm

_MAX_DOCUMENTS = 2**31 - 1
_QUERIES_AT_ONCE = 16
_MAX_PAIRS_OF_WORD = 6  # an unspaced query with more is a sentence, which ranks best by all tokens


class Pruning(NamedTuple):
    """What an index would save without its commonest terms: the result of `InvertedIndex.pruning`.

    Attributes:
        terms: the terms that are in the most documents.
        postings: the number of their postings.
        share: that number as a fraction of all postings.

    Example:
        >>> import fastlm
        >>> fastlm.InvertedIndex().fit(["fat cat", "fat rat"]).pruning(1)
        Pruning(terms=['fat'], postings=2, share=0.5)
    """

    terms: list[Word]
    postings: int
    share: float


class _Scorer(NamedTuple):
    """The weight of each posting, cached for some values of the ranking settings."""

    settings: tuple[object, ...]
    weights: Float32s
    query_weighting: TfIdfWeighting | None  # BM25 weighs a query's terms by their counts
    ones: Float32s  # `TopK` needs a scale for each document
    has_pairs: bool  # of unspaced characters, among the terms


@document_settings
@dataclass(kw_only=True, eq=False)
class InvertedIndex(WeightSettings, TermModel):
    """A search index: for each term, the documents that contain it.

    `search` ranks documents by BM25 or by the cosine of TF-IDF rows, and `match` answers Boolean
    queries. The index keeps raw counts, so `set_params` changes the ranking without another `fit`.

    Raises:
        SettingError: if a setting is out of range.
        WrongTypeError: if a setting has the wrong type.

    Example:
        >>> import fastlm
        >>> texts = ["fat cat rat", "fat cat", "fat"]
        >>> index = fastlm.InvertedIndex().fit(texts, ids=["a", "b", "c"])
        >>> [hit.id for hit in index.search("rat cat")]
        ['a', 'b']
        >>> [hit.id for hit in index.match("fat AND NOT rat")]
        ['b', 'c']
    """

    kind = "index"
    _count_type = np.float32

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
        """Index documents.

        Args:
            source: a `Corpus`, or anything that one is made from.
            ids: a distinct string or integer for each document. By default they count from 0.
            texts: what a hit shows of each document. They are saved with the index.
            progress: show a progress bar on stderr.

        Returns:
            The index itself.

        Raises:
            InputError: if no term is left, or `ids` or `texts` do not match the documents.
        """
        corpus = self._read(source, progress)
        if len(corpus) > _MAX_DOCUMENTS:
            raise InputError(f"an index takes up to {_MAX_DOCUMENTS:,} documents")
        doc_store = DocumentStore.of(len(corpus), ids, texts)
        lexicon, counts = self._learn_terms(corpus)
        postings = counts.tocsc()
        self._offsets = postings.indptr.astype(np.int64)
        self._documents = postings.indices.astype(np.int32, copy=False)
        self._counts = postings.data
        self._doc_store = doc_store
        self._scorer: _Scorer | None = None
        self._set_fitted(lexicon)
        return self

    @property
    def document_count(self) -> int:
        """The number of indexed documents, including empty ones."""
        self._require_fitted()
        return self._doc_store.size

    @property
    def posting_count(self) -> int:
        """The number of postings: pairs of a term and a document that contains it."""
        self._require_fitted()
        return len(self._documents)

    def _posting_list(self, term: int) -> slice:
        return slice(0) if term < 0 else slice(self._offsets[term], self._offsets[term + 1])

    def postings(self, term: Word) -> dict[Id, int]:
        """Return the posting list of a term.

        Args:
            term: a string, or an integer token.

        Returns:
            The term's count in each document that contains it, by id. It is empty for an unknown
            term.

        Raises:
            WrongTypeError: if `term` is neither a string nor an integer.
        """
        if not isinstance(term, str | int | np.integer):
            raise WrongTypeError(f"a term is a string or an integer, not {type(term).__name__}")
        column = self._lexicon.find(term)
        span = self._posting_list(-1 if column is None else column)
        counts = self._counts[span].astype(np.int64).tolist()
        return dict(zip(self._doc_store.ids_of(self._documents[span]), counts, strict=True))

    def match(self, query: str) -> list[Hit]:
        """Find the documents that satisfy a Boolean query.

        Args:
            query: words, brackets and operators in capitals, as in "cat AND (rat OR NOT fat)".

        Returns:
            The matching documents in their order, each with the score 1.

        Raises:
            InputError: if the query is malformed, or has a stop word.
        """
        self._require_fitted()
        rows = np.flatnonzero(evaluate_query(query, self._documents_with))
        return self._doc_store.hits(rows, np.ones(len(rows)))

    def _documents_with(self, word: str) -> Mask:
        """Return a mask of the documents that contain all the tokens of a query's word."""
        if self._lexicon.tokenizer._normalize(word) in self._lexicon.stopped:
            raise InputError(f"{word!r} is among the `stop_words`, so the index cannot match it")
        is_number = self.vocabulary.integer and word.removeprefix("-").isdecimal()
        terms = set(self._columns_of([int(word)] if is_number else word)) or {-1}
        found = np.concatenate([self._documents[self._posting_list(term)] for term in terms])
        return np.bincount(found, minlength=self.document_count) == len(terms)

    def pruning(self, terms: int) -> Pruning:
        """Measure what leaving out the commonest terms would save. The index is not changed.

        Args:
            terms: how many terms to leave out, starting with that in the most documents.

        Returns:
            Those terms, and the number and the fraction of postings that are theirs.
        """
        check_int("terms", terms, 0)
        words, frequencies = self.vocabulary.words, np.diff(self._offsets)
        commonest = np.argsort(-frequencies, kind="stable")[:terms]
        saved = int(frequencies[commonest].sum())
        return Pruning([words[term] for term in commonest], saved, saved / self.posting_count)

    def search(self, query: Text, topn: int = 10) -> list[Hit]:
        """Rank the documents for one query.

        Args:
            query: a text, or a list of tokens. Unknown words are ignored.
            topn: the most hits to return.

        Returns:
            The documents that score above 0, the best first.
        """
        check_int("topn", topn, 1)
        counts, terms = self._count_one(query)
        return self._rank(self._current_scorer(), counts, terms, topn)

    def search_batch(self, queries: Source, topn: int = 10) -> list[list[Hit]]:
        """Rank the documents for many queries, on all threads.

        Args:
            queries: a `Corpus`, or anything that one is made from.
            topn: the most hits for each query.

        Returns:
            What `search` gives for each query.
        """
        check_int("topn", topn, 1)
        counts = self._count(queries, np.float64)
        scorer = self._current_scorer()

        def rank(rows: slice) -> list[list[Hit]]:
            offsets = counts.indptr[rows.start : rows.stop + 1]
            spans = map(slice, offsets, offsets[1:])
            return [self._rank(scorer, counts.data[s], counts.indices[s], topn) for s in spans]

        batches = map_slices(rank, counts.shape[0], _QUERIES_AT_ONCE, count_threads(self.workers))
        return [hits for batch in batches for hits in batch]

    def _rank(self, scorer: _Scorer, query: Float64s, terms: Int64s, topn: int) -> list[Hit]:
        """Term-at-a-time scoring of a query, which is given as the counts of its `terms`."""
        pairs = None
        if scorer.has_pairs:
            is_pair, is_paired = find_pairs([self.vocabulary.words[term] for term in terms])
            if 0 < is_pair.sum() <= _MAX_PAIRS_OF_WORD:  # its characters would match other words
                pairs = terms[is_pair]
                query, terms = query[~is_paired], terms[~is_paired]
        if scorer.query_weighting is not None:
            query = scorer.query_weighting.weigh(query, terms)
        scores = np.zeros(self.document_count, np.float32)
        for term, weight in zip(terms.tolist(), query.tolist(), strict=True):
            span = self._posting_list(term)
            add_postings(scores, self._documents[span], scorer.weights[span], weight)
        if pairs is not None:
            scores *= self._coordination(pairs)
        best = TopK(1, min(topn, len(scores)))
        best.push(scores[None], scorer.ones, 0)
        rows, top = best.result()
        return self._doc_store.hits(rows[top > 0], top[top > 0])

    def _coordination(self, pairs: Int64s) -> Float32s:
        """Favour documents with all pairs of a long word over those that repeat one of them."""
        found = np.concatenate([self._documents[self._posting_list(term)] for term in pairs])
        matched = np.bincount(found, minlength=self.document_count)
        return (np.maximum(matched, 1) / len(pairs)).astype(np.float32)

    def _current_scorer(self) -> _Scorer:
        settings = self.method, self.k1, self.b, self.tf, self.idf, self.log_base
        if self._scorer is None or self._scorer.settings != settings:
            self._check()
            weights, weighting = self._tfidf() if self.method == "tfidf" else (self._bm25(), None)
            ones = np.ones(self.document_count, np.float32)
            has_pairs = self._lexicon.tokenizer._makes_pairs and has_unspaced_words(self.vocabulary)
            self._scorer = _Scorer(settings, weights, weighting, ones, has_pairs)
        return self._scorer

    def _bm25(self) -> Float32s:
        """A posting with the count c weighs idf x c / (c + k1 (1 - b + b length / mean length))."""
        size, frequencies = self.document_count, np.diff(self._offsets)
        norms = bm25_length_norm(np.bincount(self._documents, self._counts, size), self.k1, self.b)
        weights = self._counts / (self._counts + norms.astype(np.float32)[self._documents])
        weights *= np.repeat(bm25_idf(frequencies, size).astype(np.float32), frequencies)
        return weights

    def _tfidf(self) -> tuple[Float32s, TfIdfWeighting]:
        shape = self.document_count, len(self.vocabulary)
        counts = csc_matrix((self._counts, self._documents, self._offsets), shape).tocsr()
        settings = TfIdfSettings(tf=self.tf, idf=self.idf, log_base=self.log_base)
        weighting = TfIdfWeighting(settings, self.vocabulary, np.diff(self._offsets), shape[0])
        return weighting.weigh_in_place(counts, self.workers).tocsc().data, weighting

    def _store(self, contents: Contents) -> None:
        self._doc_store.store(contents)
        contents.arrays["posting_offsets"] = self._offsets
        contents.arrays.update(posting_documents=self._documents, posting_counts=self._counts)

    def _restore(self, contents: Contents) -> None:
        self._doc_store = DocumentStore.restore(contents)
        self._scorer = None
        self._documents = contents.array("posting_documents", np.int32, None)
        self._counts = contents.array("posting_counts", np.float32, len(self._documents))
        self._offsets = contents.offsets("posting_offsets", len(self._documents))
        if len(self._offsets) != len(self.vocabulary) + 1 or not np.diff(self._offsets).all():
            raise ValueError("a term has no postings")
        if not self._documents.view(np.uint32).max() < self.document_count <= _MAX_DOCUMENTS:
            raise ValueError("a posting is outside the documents")
        ascending = self._documents[1:] > self._documents[:-1]
        ascending[self._offsets[1:-1] - 1] = True  # where one list ends and the next begins
        if not (ascending.all() and self._counts.min() >= 1 and self._counts.max() < np.inf):
            raise ValueError("postings are out of order, or their counts out of range")

"""Semantic and hybrid search: an inverted index, with a text encoder and its documents' vectors."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastlm._base.arrays import Float32s, Int64s
from fastlm._base.checks import check_number
from fastlm._base.errors import SettingError, WrongTypeError
from fastlm._base.settings import document_settings
from fastlm._base.threads import map_slices
from fastlm.io.container import Contents
from fastlm.models.counts.collection import with_beir_ids
from fastlm.models.counts.document_store import DocumentStore, Id
from fastlm.models.counts.index import InvertedIndex
from fastlm.models.counts.scorer import Formula, Queries, Ranked
from fastlm.models.counts.terms import Text
from fastlm.models.encoder.model import TextEncoder
from fastlm.models.semantic.document_vectors import DocumentVectors
from fastlm.models.semantic.fusion import best_first, cosines, hybrid_scores
from fastlm.models.semantic.settings import SemanticSettings
from fastlm.text.bags import ColumnWords
from fastlm.text.batches import plain_texts
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.counted import column_words
from fastlm.text.sources.reader import Source, as_texts
from fastlm.text.weighting import bm25_idf

_MIN_CANDIDATES = 100  # from each kind of search, however few hits are asked for
_QUERIES_AT_ONCE = 2048
_LEXICAL_METHODS = ("bm25", "tfidf")
_TRAINING_SETTINGS = ("vector_size", "epochs")
_ENCODER_SETTINGS = (
    *_TRAINING_SETTINGS,
    "seed",
    "stemmer",
    "stop_words",
    "min_count",
    "max_vocab",
    "workers",
)


@document_settings
@dataclass(kw_only=True, eq=False)
class SemanticIndex(SemanticSettings, InvertedIndex):
    """A search index that also finds documents without the query's words.

    It is an `InvertedIndex` with a `TextEncoder`, which it learns from the documents, and their
    vectors. `set_params` changes the method without another `fit`. With 50,000 documents or more,
    the vectors are searched through a `VectorIndex` if faiss is installed, and otherwise exactly.

    Raises:
        SettingError: if a setting is out of range.
        WrongTypeError: if a setting has the wrong type.

    Example:
        >>> import fastlm
        >>> texts = ["elk and deer graze in the forest", "tea with buns and jam is served at four"]
        >>> index = fastlm.SemanticIndex().fit(texts, ids=["elk", "tea"])
        >>> index.search("a bun")[0].id
        'tea'
        >>> index.add(["deer, deer"], ids=["deer"]).search("deer")[0].id
        'deer'
    """

    kind = "semantic_index"

    def fit(
        self,
        source: Source,
        *,
        ids: Iterable[Id] | None = None,
        texts: Iterable[str] | None = None,
        encoder: TextEncoder | None = None,
        words: ColumnWords = None,
        progress: bool = False,
    ) -> "SemanticIndex":
        """Train an encoder on documents, and index them.

        Args:
            source: a `Corpus`, anything that one is made from, or a folder in BEIR's layout; or
                counts, as a sparse matrix, bags of (id, count) or a Matrix Market file.
            ids: a distinct string or integer for each document. By default they count from 0.
            texts: what a hit shows of each document. They are saved with the index.
            encoder: a fitted one to use as it is, such as one trained on pairs. The documents are
                then split and stemmed as it does.
            words: the word of each column of counts, as a list or a mapping. By default it is the
                column's index.
            progress: show progress bars on stderr.

        Returns:
            The index itself.

        Raises:
            InputError: if no term is left, or `ids` or `texts` do not match the documents.
            NotFittedError: if `encoder` has not been fitted.
            SettingError: if `encoder` is given beside a setting of its training.
        """
        source, ids, texts = with_beir_ids(source, ids, texts)
        columns = column_words(words)
        if encoder is None:
            corpus = self._read(self._first_documents(source, columns), progress)
        else:
            encoder = self._copy_encoder(encoder)
            columns = encoder._column_words if columns is None else columns
            documents = encoder._new_documents(source, words)
            if isinstance(documents, Corpus) and documents is not source:  # it was counts
                self._refuse_order()
            corpus = encoder._read_new(documents, progress)
        doc_store = DocumentStore.of(len(corpus), ids, texts)
        encoder = encoder or self._new_encoder().fit(corpus, progress=progress)
        lexicon, counts = replace(self, stemmer=encoder._lexicon.stemmer)._learn_terms(corpus)
        vectors = DocumentVectors.of(np.asarray(encoder.transform(corpus)), self, progress)
        self._index(lexicon, counts, doc_store)
        self._column_words = columns
        self._encoder = encoder
        self._vectors = vectors
        return self

    def _new_encoder(self) -> TextEncoder:
        """What the user has not set is left to the encoder's own defaults."""
        given = self._given_settings()
        return TextEncoder(**{name: given[name] for name in _ENCODER_SETTINGS if name in given})

    def _given_settings(self) -> dict[str, Any]:
        defaults = type(self)().get_params()
        settings = self.get_params().items()
        return {
            name: value for name, value in settings if not np.array_equal(value, defaults[name])
        }

    def _copy_encoder(self, encoder: TextEncoder) -> TextEncoder:
        """Copy an encoder, so that further training of it leaves the vectors right."""
        self._check()
        if not isinstance(encoder, TextEncoder):
            raise WrongTypeError(f"`encoder` must be a TextEncoder, not {type(encoder).__name__}")
        for name in (*_TRAINING_SETTINGS, "tokenizer", "stemmer"):
            if name in self._given_settings():
                raise SettingError(f"`{name}` cannot apply: the `encoder` is used as it is")
        return copy(encoder).set_params(workers=self.workers)

    @property
    def encoder(self) -> TextEncoder:
        """A copy of the encoder. Training it does not change the index."""
        self._require_fitted()
        return copy(self._encoder)

    def _clear_caches(self) -> None:
        super()._clear_caches()
        if self._is_fitted:
            self._encoder = copy(self._encoder).set_params(workers=self.workers)

    def _append(self, corpus: Corpus, doc_store: DocumentStore, progress: bool) -> None:
        matrix = np.asarray(self._encoder.transform(corpus))
        vectors = self._vectors.plus(matrix, self, progress)
        super()._append(corpus, doc_store, progress)
        self._vectors = vectors

    @property
    def _formula(self) -> Formula:
        formula = super()._formula
        is_by_vectors = self.method in ("hybrid", "semantic")
        return formula._replace(method="bm25") if is_by_vectors else formula

    def _rank_one(self, query: Text, k: int) -> Ranked:
        if self.method in _LEXICAL_METHODS:
            return super()._rank_one(query, k)
        if not isinstance(query, str | bytes) and np.iterable(query):
            query = list(query)  # it is read twice
        counts, terms = self._count_one(query)
        words = Queries(counts, terms, (0, len(terms)))
        return self._rank_encoded(words, self._encoder.infer(query)[None], k)[0]

    def _rank_all(self, queries: Source, k: int) -> list[Ranked]:
        if self.method in _LEXICAL_METHODS:
            return super()._rank_all(queries, k)
        queries = plain_texts(queries) or self._read_new(as_texts(queries))  # they are read twice
        words = Queries.of(self._count(queries, np.float64))
        vectors = np.asarray(self._encoder.transform(queries))

        def rank(rows: slice) -> list[Ranked]:
            return self._rank_encoded(words.part(rows), vectors[rows], k)

        batches = map_slices(rank, len(vectors), _QUERIES_AT_ONCE, 1)  # the search has its threads
        return [ranked for batch in batches for ranked in batch]

    def _rank_encoded(self, words: Queries, vectors: Float32s, k: int) -> list[Ranked]:
        """Rank for queries that are given both as their terms and as their vectors."""
        check_number("bm25_weight", self.bm25_weight, 0, 1)  # it may have been assigned
        nearest = self._vectors.nearest(vectors, max(k, _MIN_CANDIDATES), self.exact)
        return [
            self._rank_candidates(words.part(slice(i, i + 1)), vector, rows[rows >= 0], k)
            for i, (vector, rows) in enumerate(zip(vectors, nearest, strict=True))
        ]

    def _rank_candidates(self, words: Queries, vector: Float32s, nearest: Int64s, k: int) -> Ranked:
        scorer = self._current_scorer()
        if self.method == "semantic":
            rows = np.sort(nearest)
            scores = cosines(vector, self._vectors.take(rows))
        else:
            matching, _ = scorer.top(words, max(k, _MIN_CANDIDATES))[0]
            rows = np.union1d(nearest, np.array(matching, np.int64))
            bm25 = scorer.scores(words, rows)
            weight = 1 - (1 - self.bm25_weight) * self._encoder_coverage(words)
            scores = hybrid_scores(vector, self._vectors.take(rows), bm25, weight)
        best = best_first(scores, k)
        return rows[best].tolist(), scores[best].tolist()

    def _encoder_coverage(self, query: Queries) -> float:
        """Return how much of a query the encoder knows, by idf. It lacks added documents' words."""
        if self._has_ngrams or not len(query.terms):
            return 1
        words = self.vocabulary.take(query.terms)
        offsets = self._postings.offsets
        is_known = self._encoder.vocabulary._table.find_all(words.text, words.offsets) >= 0
        idf = bm25_idf(offsets[query.terms + 1] - offsets[query.terms], self.document_count)
        return float(idf[is_known].sum() / idf.sum())

    def _store(self, contents: Contents) -> None:
        super()._store(contents)
        _nest(contents, "encoder", self._encoder._contents())
        _nest(contents, "nearest", self._vectors.contents())

    def _restore(self, contents: Contents) -> None:
        super()._restore(contents)
        tokenizer = self._custom_tokenizer()
        self._encoder = TextEncoder._from_contents(_nested(contents, "encoder"), tokenizer)
        shape = self.document_count, self._encoder.vector_size
        self._vectors = DocumentVectors.restore(_nested(contents, "nearest"), *shape)


def _nest(contents: Contents, name: str, part: Contents) -> None:
    contents.facts[name] = {"kind": part.kind, "facts": part.facts}
    contents.arrays.update({f"{name}.{key}": array for key, array in part.arrays.items()})


def _nested(contents: Contents, name: str) -> Contents:
    prefix = f"{name}."
    own = {key: array for key, array in contents.arrays.items() if key.startswith(prefix)}
    arrays = {key.removeprefix(prefix): array for key, array in own.items()}
    return Contents(**contents.facts[name], arrays=arrays)

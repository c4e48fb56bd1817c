"""Latent semantic analysis (Deerwester et al., 1990): the truncated SVD X = U S V' of TF-IDF."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from fastlm._base.arrays import Float32s, Float64s
from fastlm._base.checks import check_int
from fastlm._base.readonly import read_only
from fastlm._base.settings import document_settings
from fastlm._base.threads import count_threads
from fastlm.io.container import Contents
from fastlm.models.counts.document_search import DocumentSearch
from fastlm.models.counts.document_store import DocumentStore, Hit, Id
from fastlm.models.counts.terms import Text
from fastlm.models.counts.tfidf import TfIdfSettings, TfIdfWeighting
from fastlm.models.lsa.settings import LSASettings
from fastlm.models.lsa.svd import NEGLIGIBLE, orient, truncated_svd
from fastlm.text.bags import ColumnWords
from fastlm.text.count_matrix import csr_rows, largest_first, map_row_blocks, row_arrays
from fastlm.text.sources.reader import Source
from fastlm.text.vocab.vocabulary import Word
from fastlm.text.weighting import SparseRows
from fastlm.vectors.word_vectors import WordVectors

_ENTRIES_AT_ONCE = 1 << 18


@document_settings
@dataclass(kw_only=True, eq=False)
class LSA(LSASettings):
    """Latent semantic analysis: terms and documents as vectors in one space of a few topics.

    It is the truncated SVD X = U S V' of the TF-IDF matrix, which has a row for each document.
    `transform` folds new documents in, as the float32 rows of X V. `search` also finds documents
    that lack a query's own words.

    Raises:
        SettingError: if a setting is out of range.
        WrongTypeError: if a setting has the wrong type.

    Example:
        >>> import fastlm
        >>> texts = ["ox elk", "elk deer", "tea jam", "jam bun jam"]
        >>> model = fastlm.LSA(vector_size=2).fit(texts)
        >>> sorted(hit.id for hit in model.search("ox", topn=2))
        [0, 1]
    """

    kind = "lsa"
    _fixed_by_fit = (*LSASettings._fixed_by_fit, "vector_size")
    _count_type = np.float32

    def fit(
        self,
        source: Source,
        y: object = None,
        *,
        words: ColumnWords = None,
        ids: Iterable[Id] | None = None,
        texts: Iterable[str] | None = None,
        progress: bool = False,
    ) -> "LSA":
        """Weigh the terms of documents, and decompose their matrix.

        Args:
            source: a `Corpus`, or anything that one is made from; or counts, as a sparse matrix,
                bags of (id, count) or a Matrix Market file.
            y: ignored. scikit-learn passes it.
            words: the word of each column of counts, as a list or a mapping. By default it is the
                column's index.
            ids: a distinct string or integer for each document. By default they count from 0.
            texts: what a hit shows of each document. They are saved with the model.
            progress: show progress bars on stderr.

        Returns:
            The model itself.

        Raises:
            InputError: if no term is left, or `ids` or `texts` do not match the documents.
            SettingError: if `vector_size` is above the rank of the matrix.
            MemoryLimitError: if the SVD would not fit in memory.
        """
        lexicon, counts, columns = self._learn(source, progress, words)
        doc_store = DocumentStore.of(counts.shape[0], ids, texts)
        weighting = TfIdfWeighting.fit(TfIdfSettings._of(self), lexicon.vocabulary, counts)
        weights = weighting.weigh_in_place(counts, self.workers)
        values, terms = truncated_svd(weights, self, count_threads(self.workers), progress)
        orient(terms)
        self._set_factors(values, terms, _fold_in(weights, values, terms, self.workers))
        self._doc_store = doc_store
        self._weighting = weighting
        self._columns = columns
        self._set_fitted(lexicon)
        return self

    def add(
        self,
        source: Source,
        *,
        ids: Iterable[Id] | None = None,
        texts: Iterable[str] | None = None,
        progress: bool = False,
    ) -> "LSA":
        """Fold documents in, so that `search` finds them. The terms and topics stay as they are.

        Args:
            source: a `Corpus`, or anything that one is made from, or counts as for `fit`.
            ids: a new one for each document, if `fit` was given ids. Otherwise they count on.
            texts: what a hit shows of each document.
            progress: show a progress bar on stderr.

        Returns:
            The model itself.

        Raises:
            InputError: if an id is in use, or `ids` or `texts` do not match the documents.
            NotFittedError: before `fit`.
        """
        added = self._features(self._count(self._read_more(source, progress)))
        doc_store = self._doc_store.plus(len(added), ids, texts)
        self._set_factors(self._values, self._terms, np.concatenate([self._documents, added]))
        self._doc_store = doc_store
        return self

    def _set_factors(self, values: Float64s, terms: Float32s, documents: Float32s) -> None:
        self._values = values  # S
        self._terms = terms  # V S
        self._documents = documents  # U S
        self._search = DocumentSearch(documents)
        self._vectors: WordVectors | None = None

    def fit_transform(
        self, source: Source, y: object = None, *, words: ColumnWords = None, progress: bool = False
    ) -> Any:
        self.fit(source, words=words, progress=progress)
        return self._output(self.document_vectors.copy(), source)

    def _features(self, counts: csr_matrix) -> Float32s:
        weights = self._weighting.weigh_in_place(counts, self.workers)
        return _fold_in(weights, self._values, self._terms, self.workers)

    def _feature_names(self) -> Iterable[str]:
        return (f"lsa{topic}" for topic in range(len(self._values)))

    @property
    def vectors(self) -> WordVectors:
        """The term vectors: the rows of V S."""
        vocabulary, tokenizer, *_ = self._lexicon
        if self._vectors is None:  # a copy, since `WordVectors.add` may change it
            self._vectors = WordVectors(vocabulary, self._terms, tokenizer=tokenizer)
        return self._vectors

    @property
    def document_vectors(self) -> Float32s:
        """The fitted documents' vectors: the rows of U S. They are read-only."""
        self._require_fitted()
        return read_only(self._documents)

    @property
    def singular_values(self) -> Float64s:
        """The diagonal of S, which weighs the topics, the largest first."""
        self._require_fitted()
        return self._values.copy()

    @property
    def topic_sizes(self) -> Float64s:
        """Each topic's fraction of the sum of the squared singular values."""
        squares = self.singular_values**2
        return squares / squares.sum()

    def topics(self, topn: int = 10) -> list[list[tuple[Word, float]]]:
        """List the terms with the largest loadings, of either sign, in each topic.

        Args:
            topn: how many terms for each topic.

        Returns:
            For each column of V, pairs of a term and its entry there. The largest is positive.
        """
        check_int("topn", topn, 1)
        words = self.vocabulary.words
        return [
            [(words[i], float(column[i] / value)) for i in largest_first(np.abs(column), topn)]
            for column, value in zip(self._terms.T, self._values, strict=True)
        ]

    def search(self, query: Text, topn: int = 10) -> list[Hit]:
        """Rank the fitted documents by their cosine with one query.

        Args:
            query: a text, or a list of tokens. Unknown words are ignored.
            topn: the most hits to return.

        Returns:
            The nearest documents, the best first. A query with a zero vector has none.
        """
        weights, terms = self._weigh_one(query)
        offsets = np.array([0, len(terms)], np.int64)
        row = csr_rows(
            weights.astype(np.float32), terms.astype(np.int32), offsets, len(self._terms)
        )
        return self._nearest(_project(row, self._values, self._terms), topn)[0]

    def search_batch(self, queries: Source, topn: int = 10) -> list[list[Hit]]:
        """Rank the fitted documents for many queries.

        Args:
            queries: a `Corpus`, or anything that one is made from.
            topn: the most hits for each query.

        Returns:
            What `search` gives for each query.
        """
        return self._nearest(self._features(self._count(queries)), topn)

    def _nearest(self, queries: Float32s, topn: int) -> list[list[Hit]]:
        check_int("topn", topn, 1)
        return [self._doc_store.hits(*found) for found in self._search.nearest(queries, topn)]

    def _store(self, contents: Contents) -> None:
        super()._store(contents)
        self._doc_store.store(contents)
        contents.arrays.update(vectors=self._terms, singular_values=self._values)
        contents.arrays["document_vectors"] = self._documents

    def _restore(self, contents: Contents) -> None:
        super()._restore(contents)
        self._doc_store = DocumentStore.restore(contents)
        values = contents.array("singular_values", np.float64, None)
        terms = contents.array("vectors", np.float32, len(self.vocabulary), len(values))
        rows = contents.array("document_vectors", np.float32, self._doc_store.size, len(values))
        if not (all(np.isfinite(a).all() for a in (values, terms, rows)) and values.min() > 0):
            raise ValueError("a vector or a singular value is out of range")
        self._set_factors(values, terms, rows)


def _fold_in(weights: csr_matrix, values: Float64s, terms: Float32s, workers: int) -> Float32s:
    vectors = np.empty((weights.shape[0], len(values)), np.float32)
    everything = slice(0, len(vectors))

    def project(rows: slice) -> None:
        block = weights if rows == everything else csr_rows(*row_arrays(weights, rows), len(terms))
        vectors[rows] = _project(block, values, terms)

    map_row_blocks(project, weights.indptr, _ENTRIES_AT_ONCE, workers)
    return vectors


def _project(weights: csr_matrix, values: Float64s, terms: Float32s) -> Float32s:
    """Return X V. A row that is orthogonal to all topics gives zeros, and not rounding noise."""
    rows = (weights @ terms) / values.astype(np.float32)
    squared_lengths = SparseRows(weights.indptr).reduce(np.add, weights.data**2)
    rows[(rows * rows).sum(axis=1) <= NEGLIGIBLE**2 * squared_lengths] = 0
    return rows

"""Latent semantic analysis: the truncated SVD X = U S V' of the TF-IDF matrix."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from fastlm._base.checks import check_int
from fastlm._base.progress import progress_bar
from fastlm._base.readonly import read_only
from fastlm._base.settings import MAX_SEED, document_settings, setting
from fastlm._base.threads import count_threads, map_in_threads
from fastlm.io.container import Contents
from fastlm.models.counts.catalogue import Catalogue, Hit, Id
from fastlm.models.counts.terms import Text
from fastlm.models.counts.tfidf import WeightedModel
from fastlm.models.lsa import svd
from fastlm.text.count_matrix import cut_evenly, largest_first
from fastlm.text.sources.reader import Source
from fastlm.text.vocab.vocabulary import Word
from fastlm.text.weighting import DocumentCuts, Floats
from fastlm.vectors.search.exact import Matrix, inverse_norms, rank_rows, unit
from fastlm.vectors.word_vectors import WordVectors

_ENTRIES_AT_ONCE = 1 << 18


@document_settings
@dataclass(kw_only=True, eq=False)
class LSA(WeightedModel):
    """Terms and documents as vectors over a few topics, from the SVD of their TF-IDF matrix."""

    kind = "lsa"
    _fixed_by_fit = (*WeightedModel._fixed_by_fit, "vector_size")

    tf: str = "log"
    vector_size: int = setting(100, "The rank of the SVD, which is the number of topics.", low=1)
    solver: str = setting(
        "auto",
        "How the SVD is computed. auto is exact where that is quick.",
        choices=("auto", "exact", "randomized"),
    )
    iterations: int = setting(
        6, "Power iterations of the randomised solver. More improve the last singular values."
    )
    seed: int = setting(1, "The random seed of the solver.", high=MAX_SEED)

    def fit(
        self,
        source: Source,
        y: object = None,
        *,
        ids: Iterable[Id] | None = None,
        texts: Iterable[str] | None = None,
        progress: bool = False,
    ) -> "LSA":
        """Learn from a `Corpus`, or from anything that one is made from. `y` is ignored.

        Args:
            ids: a distinct name for each document. By default they are numbered from 0.
            texts: what a hit shows of each document. They are saved with the model.
        """
        corpus = self._read(source, progress)
        catalogue = Catalogue.of(len(corpus), ids, texts)
        lexicon, weigher, counts = self._learn_weights(corpus, np.float32)
        weights = weigher.weigh(counts, self.workers)
        values, terms = self._decompose(weights, progress)
        # A topic's sign is arbitrary, so let its heaviest term be positive.
        terms *= np.where(terms.max(0) >= -terms.min(0), 1, -1).astype("f4")
        self._hold(self._fold_in(weights, values, terms))
        self._catalogue, self._weigher, self._values, self._terms = (
            catalogue,
            weigher,
            values,
            terms,
        )
        self._set_fitted(lexicon)
        return self

    def _decompose(self, weights: csr_matrix, progress: bool) -> svd.Factors:
        rank, threads = int(self.vector_size), count_threads(self.workers)
        if self.solver == "exact":
            return svd.exact_svd(weights, rank, self.seed, threads)
        if self.solver == "auto" and (
            exact := svd.exact_if_cheap(weights, rank, self.seed, threads)
        ):
            return exact
        with progress_bar("SVD", total=self.iterations + 1, unit="passes", show=progress) as bar:
            return svd.randomized_svd(weights, rank, self.iterations, self.seed, threads, bar)

    def _hold(self, documents: Matrix) -> None:
        scales, self._documents = inverse_norms(documents), documents
        self._vectors: WordVectors | None = None
        self._scales = np.where(scales > 0, scales, np.float32("nan"))  # NaN wins no comparison

    def _fold_in(self, weights: csr_matrix, values: Floats, terms: Matrix) -> Matrix:
        folded = np.empty((weights.shape[0], len(values)), np.float32)

        def fold(part: slice) -> None:
            folded[part] = _project(weights[part], values, terms)

        parts = cut_evenly(weights.indptr, _ENTRIES_AT_ONCE)
        list(map_in_threads(fold, parts, count_threads(self.workers)))
        return folded

    def fit_transform(self, source: Source, y: object = None, *, progress: bool = False) -> Matrix:
        """Fit, and return the documents' vectors. The source is read once."""
        return self._output(self.fit(source, progress=progress).document_vectors.copy(), source)

    def transform(self, source: Source) -> Matrix:
        """Fold documents in: return their float32 vectors, with the fitted weights and topics."""
        return self._output(self._vectors_of(source), source)

    def _vectors_of(self, source: Source) -> Matrix:
        weights = self._weigh(self._count(source, np.float32))
        return self._fold_in(weights, self._values, self._terms)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        """Return the name of each column."""
        return np.array([f"lsa{topic}" for topic in range(len(self.singular_values))], object)

    @property
    def vectors(self) -> WordVectors:
        """The term vectors: the rows of V S."""
        vocabulary = self.vocabulary
        if self._vectors is None:  # a copy, since `WordVectors.add` may change it
            self._vectors = WordVectors(vocabulary, self._terms, tokenizer=self._lexicon.tokenizer)
        return self._vectors

    @property
    def document_vectors(self) -> Matrix:
        """The fitted documents' vectors: the rows of U S. They are read-only."""
        self._require_fitted()
        return read_only(self._documents)

    @property
    def singular_values(self) -> Floats:
        """The weight of each topic, the largest first."""
        self._require_fitted()
        return self._values.copy()

    @property
    def topic_sizes(self) -> Floats:
        """Each topic's share of the squared singular values."""
        squares = self.singular_values**2
        return squares / squares.sum()

    def topics(self, topn: int = 10) -> list[list[tuple[Word, float]]]:
        """Return each topic's heaviest terms, of either sign, with their entries in V."""
        check_int("topn", topn, 1)
        words, topics = self.vocabulary.words, []
        for column, value in zip(self._terms.T, self._values, strict=True):
            best = largest_first(np.abs(column), topn)
            topics.append([(words[term], float(column[term] / value)) for term in best])
        return topics

    def search(self, query: Text, topn: int = 10) -> list[Hit]:
        """Return the fitted documents nearest to one text or list of tokens, by cosine."""
        weights, terms = self._weigh_one(query)
        shape = 1, len(self.vocabulary)
        row = csr_matrix((weights.astype(np.float32), terms, [0, len(terms)]), shape)
        return self._nearest(_project(row, self._values, self._terms), topn)[0]

    def search_batch(self, queries: Source, topn: int = 10) -> list[list[Hit]]:
        """Search for each text of a source."""
        return self._nearest(self._vectors_of(queries), topn)

    def _nearest(self, queries: Matrix, topn: int) -> list[list[Hit]]:
        check_int("topn", topn, 1)
        rows, scores = rank_rows(unit(queries), self._documents, self._scales, topn)
        found = (rows >= 0) & queries.any(axis=1, keepdims=True)
        return [
            self._catalogue.hits(r[f], s[f]) for r, s, f in zip(rows, scores, found, strict=True)
        ]

    def _store(self, contents: Contents) -> None:
        super()._store(contents)
        self._catalogue.store(contents)
        contents.arrays.update(
            vectors=self._terms, singular_values=self._values, document_vectors=self._documents
        )

    def _restore(self, contents: Contents) -> None:
        super()._restore(contents)
        self._catalogue = Catalogue.restore(contents)
        self._values = contents.array("singular_values", np.float64, None)
        rank = len(self._values)
        self._terms = contents.array("vectors", np.float32, len(self.vocabulary), rank)
        documents = contents.array("document_vectors", np.float32, self._catalogue.size, rank)
        finite = all(np.isfinite(array).all() for array in (self._values, self._terms, documents))
        if not (finite and self._values.min() > 0):
            raise ValueError("a vector or a singular value is out of range")
        self._hold(documents)


def _project(weights: csr_matrix, values: Floats, terms: Matrix) -> Matrix:
    """Return X V. A row that lies outside all topics gives zeros, and not rounding noise."""
    rows = (weights @ terms) / values.astype(np.float32)
    lengths = np.sqrt(DocumentCuts(weights.indptr).reduce(np.add, weights.data**2))
    rows[np.linalg.norm(rows, axis=1) <= svd.NEGLIGIBLE * lengths] = 0
    return rows

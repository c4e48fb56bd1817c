"""TF-IDF."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_matrix

from fastlm._base.checks import check_int
from fastlm._base.settings import document_settings
from fastlm.io.container import Contents
from fastlm.models.counts.terms import Text, Vectorizer
from fastlm.models.counts.weigher import Scheme, Weigher
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.sources.reader import Source
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.vocab.vocabulary import Word
from fastlm.text.weighting import Floats


@dataclass(kw_only=True, eq=False)
class WeightedModel(Scheme, Vectorizer):
    """A model that starts from TF-IDF weights. They stay as fitted until the next `fit`."""

    def _learn_weights(
        self, corpus: Corpus, dtype: DTypeLike
    ) -> tuple[Lexicon, Weigher, csr_matrix]:
        """Choose and weigh the terms, and return their counts too."""
        lexicon, counts = self._learn_terms(corpus, dtype)
        return lexicon, Weigher.fit(Scheme._of(self), lexicon.vocabulary, counts), counts

    def _weigh(self, counts: csr_matrix) -> csr_matrix:
        return self._weigher.weigh(counts, self.workers)

    def _weigh_one(self, text: Text) -> tuple[Floats, NDArray[np.int64]]:
        counts, terms = self._count_one(text)
        return self._weigher.weigh_one(counts, terms), terms

    @property
    def document_frequencies(self) -> NDArray[np.int64]:
        """How many of the fitted documents hold each term."""
        self._require_fitted()
        return self._weigher.frequencies.copy()

    @property
    def idf_weights(self) -> Floats:
        """The idf of each term."""
        self._require_fitted()
        return self._weigher.idf.copy()

    def _store(self, contents: Contents) -> None:
        self._weigher.store(contents)

    def _restore(self, contents: Contents) -> None:
        self._weigher = Weigher.restore(contents, self.vocabulary)


@document_settings
@dataclass(kw_only=True, eq=False)
class TfIdf(WeightedModel):
    """Documents as rows of tf x idf / norm. The default formulas are scikit-learn's."""

    kind = "tfidf"

    def fit(self, source: Source, y: object = None, *, progress: bool = False) -> "TfIdf":
        """Learn from a `Corpus`, or from anything that one is made from. `y` is ignored."""
        self._fit(source, progress)
        return self

    def fit_transform(
        self, source: Source, y: object = None, *, progress: bool = False
    ) -> csr_matrix:
        """Fit, and return the documents' rows. The source is read once."""
        return self._output(self._weigh(self._fit(source, progress)), source)

    def _fit(self, source: Source, progress: bool) -> csr_matrix:
        corpus = self._read(source, progress)
        lexicon, self._weigher, counts = self._learn_weights(corpus, np.float64)
        self._set_fitted(lexicon)
        return counts

    def transform(self, source: Source) -> csr_matrix:
        """Return a float64 row for each document. Unknown words are left out."""
        return self._output(self._weigh(self._count(source, np.float64)), source)

    def top_terms(self, text: Text, topn: int = 10) -> list[tuple[Word, float]]:
        """Return the heaviest terms of one text or list of tokens, with their weights."""
        check_int("topn", topn, 1)
        weights, terms = self._weigh_one(text)
        best = np.argsort(-weights, kind="stable")[:topn]
        return [(self.vocabulary.words[terms[i]], float(weights[i])) for i in best]

    def similarity(self, first: Text, second: Text) -> float:
        """Return the cosine of two texts' rows. It is 0 if either is a zero row."""
        (a, a_terms), (b, b_terms) = self._weigh_one(first), self._weigh_one(second)
        _, in_a, in_b = np.intersect1d(a_terms, b_terms, return_indices=True)
        lengths = np.linalg.norm(a) * np.linalg.norm(b)
        return min(float(a[in_a] @ b[in_b] / lengths), 1.0) if lengths else 0.0

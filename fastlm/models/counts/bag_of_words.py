"""One-hot rows and the bag of words."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from fastlm._base.settings import document_settings, setting
from fastlm.models.counts.terms import Text, Vectorizer
from fastlm.text.sources.reader import Source


@document_settings
@dataclass(kw_only=True, eq=False)
class BagOfWords(Vectorizer):
    """Documents as rows of term counts. Columns are in the order of `vocabulary`."""

    kind = "bag_of_words"

    binary: bool = setting(False, "Give 1 for a term that is present, instead of its count.")

    def fit(self, source: Source, y: object = None, *, progress: bool = False) -> "BagOfWords":
        """Learn the terms of a `Corpus`, or of anything that one is made from. `y` is ignored."""
        self._fit(source, progress)
        return self

    def fit_transform(
        self, source: Source, y: object = None, *, progress: bool = False
    ) -> csr_matrix:
        """Fit, and return the documents' rows. The source is read once."""
        return self._finish(self._fit(source, progress), source)

    def _fit(self, source: Source, progress: bool) -> csr_matrix:
        lexicon, counts = self._learn_terms(self._read(source, progress), np.int64)
        self._set_fitted(lexicon)
        return counts

    def transform(self, source: Source) -> csr_matrix:
        """Return an int64 row for each document. Unknown words are left out."""
        return self._finish(self._count(source, np.int64), source)

    def _finish(self, counts: csr_matrix, source: Source) -> csr_matrix:
        if self.binary:
            counts.data.fill(1)
        return self._output(counts, source)

    def one_hot(self, text: Text) -> csr_matrix:
        """Return a row for each token of one text, with a 1 in its column unless it is unknown."""
        terms = np.array(self._terms_of(text), np.int64)
        rows = np.flatnonzero(terms >= 0)
        shape = len(terms), len(self.vocabulary)
        return csr_matrix((np.ones_like(rows), (rows, terms[rows])), shape)

"""One-hot rows and the bag of words."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from fastlm._base.checks import check_flag
from fastlm.models.counts.terms import Text, Vectorizer
from fastlm.text.sources.reader import Source


@dataclass(kw_only=True, eq=False)
class BagOfWords(Vectorizer):
    """Documents as rows of term counts. Columns are in the order of `vocabulary`.

    Args:
        binary: give 1 for a term that is present, in place of its count.
        min_df, max_df: keep the terms that so many documents hold. A float is a share of them.
        word_ngrams: the longest run of words that is a term. 0 leaves only character n-grams.
        min_n, max_n: the lengths of character n-grams. A `max_n` of 0 turns them off.
    """

    kind = "bag_of_words"

    binary: bool = False

    def _check_settings(self) -> None:
        super()._check_settings()
        check_flag("binary", self.binary)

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
        self._adopt(lexicon)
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

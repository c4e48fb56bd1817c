"""Finds the documents nearest to queries."""

from collections.abc import Iterator

import numpy as np

from fastlm._base.arrays import Float32s, Int64s
from fastlm.vectors.search.exact import inverse_norms, rank_rows, unit

_ENOUGH_FOR_A_MEAN = 20


class Finder:
    """All vectors share a large part, which hides their topics. So it is taken off first."""

    def __init__(self, documents: Float32s) -> None:
        has_words = documents.any(axis=1)
        self._mean = np.zeros(documents.shape[1], np.float32)
        if (count := np.count_nonzero(has_words)) >= _ENOUGH_FOR_A_MEAN:
            self._mean[:] = documents.sum(0, np.float64) / count
        self._rows = documents - self._mean
        # NaN wins no comparison.
        self._scales = np.where(has_words, inverse_norms(self._rows), np.float32("nan"))

    def nearest(self, queries: Float32s, topn: int) -> Iterator[tuple[Int64s, Float32s]]:
        """Yield the rows and cosines for each query. One of zeros has none."""
        rows, scores = rank_rows(unit(queries - self._mean), self._rows, self._scales, topn)
        found = (rows >= 0) & queries.any(axis=1, keepdims=True)
        return ((r[f], s[f]) for r, s, f in zip(rows, scores, found, strict=True))

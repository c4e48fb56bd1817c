"""Finds the documents nearest to inferred vectors."""

from collections.abc import Iterator

import numpy as np

from fastlm._base.arrays import Float32s, Int64s
from fastlm.vectors.search.exact import inverse_norms, normalize_rows, top_k_rows

_MIN_CENTERED = 20  # documents; the mean of fewer is too noisy to subtract


class DocumentSearch:
    """Ranks by the cosine of centred vectors: their mean is large, and would hide their topics."""

    def __init__(self, documents: Float32s) -> None:
        has_words = documents.any(axis=1)
        count = np.count_nonzero(has_words)
        self._mean = np.zeros(documents.shape[1], np.float32)
        if count >= _MIN_CENTERED:
            self._mean[:] = documents.sum(0, np.float64) / count
        self._rows = documents - self._mean
        # An empty document is never found, since NaN wins no comparison.
        self._scales = np.where(has_words, inverse_norms(self._rows), np.float32("nan"))

    def nearest(self, queries: Float32s, topn: int) -> Iterator[tuple[Int64s, Float32s]]:
        """Yield the rows and cosines for each query. A query of zeros has none."""
        directions = normalize_rows(queries - self._mean)
        rows, scores = top_k_rows(directions, self._rows, self._scales, topn)
        found = (rows >= 0) & queries.any(axis=1, keepdims=True)
        return ((r[f], s[f]) for r, s, f in zip(rows, scores, found, strict=True))

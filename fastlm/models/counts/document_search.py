"""Finds the documents whose dense vectors are nearest to those of queries."""

import numpy as np

from fastlm._base.arrays import Float32s, Int64s
from fastlm.vectors.search.exact import inverse_norms, normalize_rows, top_k_rows


class DocumentSearch:
    """Ranks by cosine, after subtracting any `mean`. A vector of zeros matches nothing."""

    def __init__(self, documents: Float32s, mean: Float32s | None = None) -> None:
        self._mean = mean
        self._rows = self._centered(documents)
        scales = inverse_norms(self._rows)
        has_words = scales > 0 if mean is None else documents.any(axis=1)
        self._scales = np.where(has_words, scales, np.float32("nan"))  # NaN wins no comparison

    def _centered(self, vectors: Float32s) -> Float32s:
        return vectors if self._mean is None else vectors - self._mean

    def nearest(self, queries: Float32s, topn: int) -> list[tuple[Int64s, Float32s]]:
        """Return the rows and cosines for each query."""
        directions = normalize_rows(self._centered(queries))
        rows, scores = top_k_rows(directions, self._rows, self._scales, topn)
        found = (rows >= 0) & queries.any(axis=1, keepdims=True)
        return [(rows[i][mask], scores[i][mask]) for i, mask in enumerate(found)]

"""The hybrid score of a query's candidates: BM25 and cosines together.

It is a convex combination of the two, each divided by its largest value (Bruch, Gai and Ingber,
2023). The mean of the first hits is then added to the query's vector, and the candidates are
scored again: that is pseudo-relevance feedback (Rocchio, 1971).
"""

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s

_FEEDBACK_HITS = 10  # each of which weighs 1 / its rank


def cosines(query: Float32s, documents: Float32s) -> Float32s:
    """Unlike BLAS, einsum gives a row the same bits wherever it is, so equal documents tie."""
    return np.einsum("ij,j->i", documents, query)


def hybrid_scores(query: Float32s, documents: Float32s, bm25: Float32s, weight: float) -> Float32s:
    """Score documents from 0 to 1, given their unit vectors and their BM25 scores."""
    lexical = weight * _scaled(bm25)
    scores = lexical + (1 - weight) * _scaled(cosines(query, documents))
    best = best_first(scores, _FEEDBACK_HITS)
    if not (len(best) and query.any()):  # the encoder knows none of the query's words
        return scores
    shares = 1 / np.arange(1, len(best) + 1, dtype=np.float32)
    moved = query + (shares / shares.sum()) @ documents[best]
    return lexical + (1 - weight) * _scaled(cosines(moved, documents))


def best_first(scores: Float32s, k: int) -> NDArray[np.intp]:
    """Return the indices of the `k` highest scores above 0. Of equal ones, the first wins."""
    best = np.argsort(-scores, kind="stable")[:k]
    return best[scores[best] > 0]


def _scaled(scores: Float32s) -> Float32s:
    """Divide by the largest. A negative cosine counts as none."""
    positive: Float32s = np.maximum(scores, 0)
    if positive.any():
        positive /= positive.max()
    return positive

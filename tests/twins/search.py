"""Ranking by a full scan, term at a time, in float32."""

import numpy as np


def top(weights, terms, query_weights, coordinated, k):
    """Return the best documents and their scores. `weights` has a dense row for each term."""
    scores = np.zeros(weights.shape[1], np.float32)
    for term, query_weight in zip(terms, query_weights, strict=True):
        scores += np.float32(query_weight) * weights[term]
    if len(coordinated):
        matched = np.count_nonzero(weights[coordinated], axis=0)
        scores *= (np.maximum(matched, 1) / len(coordinated)).astype(np.float32)
    best = np.argsort(-scores, kind="stable")[:k]
    best = best[scores[best] > 0]
    return best.tolist(), scores[best].tolist()


def bm25_weights(counts, k1, b):
    """`counts` has a dense row for each term."""
    frequencies = np.count_nonzero(counts, axis=1)[:, None]
    idf = np.log(1 + (counts.shape[1] - frequencies + 0.5) / (frequencies + 0.5))
    lengths = counts.sum(0)
    norms = k1 * (1 - b + b * lengths / lengths.mean())
    return idf * np.divide(counts, counts + norms, out=np.zeros(counts.shape), where=counts > 0)

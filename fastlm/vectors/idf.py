"""Inverse document frequencies, estimated from the counts of words alone.

SIF weighting (Arora, Liang and Ma, 2017) has the same aim, and another formula.
"""

import numpy as np

from fastlm._base.arrays import Float32s, Int64s

_TOKENS_PER_DOCUMENT = 100


def frequency_idf(counts: Int64s) -> tuple[Float32s, float]:
    """Return each word's idf in documents drawn from the counts, and that of an unseen word.

    If all counts are 0, the words are taken to be in the order of frequency.
    """
    if not len(counts):
        return np.ones(0, np.float32), 1
    estimates = counts if counts.any() else 1 / np.arange(1, len(counts) + 1)  # Zipf's law
    rarest = estimates[estimates > 0].min()  # stands in for words that were never counted
    frequencies = np.maximum(np.append(estimates, 0), rarest) / estimates.sum(dtype=np.float64)
    idf = (1 - np.log(-np.expm1(-_TOKENS_PER_DOCUMENT * frequencies))).astype(np.float32)
    return idf[:-1], float(idf[-1])

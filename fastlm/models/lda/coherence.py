"""How well each topic's first words go together in documents."""

import numpy as np
from scipy.sparse import csr_matrix

from fastlm._base.arrays import Float64s, Int64s


def mean_npmi(counts: csr_matrix, topics: Int64s) -> Float64s:
    """For each row of words, return the mean normalised pointwise mutual information of its pairs.

    Words that never meet score -1. A pair with a word that no document has, or that all have,
    scores 0: those documents say nothing about it.
    """
    words, places = np.unique(topics, return_inverse=True)
    holds = (counts[:, words] > 0).astype(np.int64).tocsc()
    first, second = np.triu_indices(topics.shape[1], 1)
    means = []
    for own in places.reshape(topics.shape):
        shares = (holds[:, own].T @ holds[:, own]).toarray() / counts.shape[0]
        both, apart = shares[first, second], shares[first, first] * shares[second, second]
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = np.log(apart) / np.log(both) - 1
        means.append(np.where((apart > 0) & (apart < 1), scores, 0).mean())
    return np.array(means)

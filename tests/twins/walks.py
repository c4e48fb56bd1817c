"""The probabilities of node2vec's steps, straight from the paper."""

import numpy as np


def step_probabilities(weights, p, q):
    """From a dense adjacency matrix, return P[previous, node, target]."""
    size = len(weights)
    result = np.zeros((size, size, size))
    for previous, node in zip(*np.nonzero(weights), strict=True):
        for target in range(size):
            bias = 1 / p if target == previous else 1 if weights[previous, target] else 1 / q
            result[previous, node, target] = weights[node, target] * bias
        result[previous, node] /= result[previous, node].sum() or 1
    return result

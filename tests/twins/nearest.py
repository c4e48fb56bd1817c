"""The search for one query's neighbours, and the scalar quantisation, in float64."""

import numpy as np


def unit_rows(matrix):
    lengths = np.linalg.norm(matrix.astype(float), axis=1, keepdims=True)
    return matrix / np.where(lengths, lengths, 1)


def nearest(query, matrix, k):
    scores = (unit_rows(matrix) * query).sum(1)
    rows = np.argsort(-scores, kind="stable")[:k]
    return rows, scores[rows]


def quantise(matrix):
    """Return the codes, steps and errors."""
    rows = unit_rows(matrix)
    steps = abs(rows).max(1) / 127
    codes = np.rint(rows / steps[:, None])
    return codes, steps, np.linalg.norm(rows - steps[:, None] * codes, axis=1)

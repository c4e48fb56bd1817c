"""Sorts rows into lists around centres, so that a query need read only the nearest lists."""

import numpy as np

from fastlm._base.arrays import Float32s, Int32s
from fastlm._base.threads import blas_threads, map_slices
from fastlm.vectors.compression.matrices import Rows
from fastlm.vectors.search.exact import unit

LEVELS = 16  # of a coordinate of a centre, since faiss scans codes of 4 bits fastest

_SAMPLE_FOR_A_LIST = 32
_ROUNDS = 6
_RUNNERS_UP = 3
_ROWS_AT_ONCE = 256
_ALIKE_PENALTY = 1.5


def grid_of(centres: Float32s) -> Float32s:
    """Return the `LEVELS` values that each coordinate of a centre may have."""
    return np.linspace(centres.min(0), centres.max(0), LEVELS, dtype=np.float32).T


def find_centres(rows: Rows, count: int, random: np.random.Generator, threads: int) -> Float32s:
    """Run a few rounds of k-means on a sample, by the cosine, and move the centres to the grid."""
    from scipy.sparse import csr_matrix  # slow to import

    sample = unit(rows[random.permutation(len(rows))[: _SAMPLE_FOR_A_LIST * count]])
    centres, places = sample[:count], np.arange(len(sample))
    for _ in range(_ROUNDS):
        nearest = _nearest(sample, centres, threads)
        members = csr_matrix((np.ones_like(places, "f4"), (nearest, places)), (count, len(sample)))
        centres = unit(members @ sample)
        empty = np.flatnonzero(~centres.any(1))
        centres[empty] = sample[random.integers(len(sample), size=len(empty))]
    grid = grid_of(centres)
    steps = np.maximum(grid[:, 1] - grid[:, 0], 1e-20)
    levels = np.rint((centres - grid[:, 0]) / steps).clip(0, LEVELS - 1).astype(np.intp)
    return np.ascontiguousarray(grid[np.arange(len(grid)), levels])


def _nearest(sample: Float32s, centres: Float32s, threads: int) -> Int32s:
    def nearest(block: slice) -> Int32s:
        return (sample[block] @ centres.T).argmax(1)

    with blas_threads(1):
        return np.concatenate(map_slices(nearest, len(sample), _ROWS_AT_ONCE, threads))


def choose_lists(rows: Float32s, centres: Float32s) -> Int32s:
    """Return two lists for each unit row: the nearest, and one that errs in another direction.

    A query that misses the first is then likely to find the second.
    """
    every = np.arange(len(rows))
    nearest = np.empty((len(rows), 1 + _RUNNERS_UP), np.int32)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        scores = rows[block] @ centres.T
        for rank in range(nearest.shape[1]):
            nearest[block, rank] = scores.argmax(1)
            scores[every[: len(scores)], nearest[block, rank]] = -np.inf
    errors = rows[:, None] - centres[nearest]
    first, others = unit(errors[:, 0]), errors[:, 1:]
    alike = np.einsum("ijk,ik->ij", others, first)
    losses = np.einsum("ijk,ijk->ij", others, others) + _ALIKE_PENALTY * alike**2
    return np.stack([nearest[:, 0], nearest[every, 1 + losses.argmin(1)]], 1)

"""Exact nearest neighbours: matrix products in blocks that fit in cache, and a heap per query."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.errors import InputError
from fastlm._base.threads import blas_threads, map_in_threads, usable_cores
from fastlm._native.algebra.ranking import TopK
from fastlm.vectors.compression.matrices import CodedRows, Rows

Matrix = NDArray[np.float32]
Ranking = tuple[NDArray[np.int64], Matrix]
# Given queries, a block of rows and their inverse norms: scores, and a scale for each column.
Scorer = Callable[[Matrix, Matrix, Matrix], tuple[Matrix, Matrix]]

QUERIES_AT_ONCE = 512
ANALOGIES_AT_ONCE = 2048
SCORES_AT_ONCE = 1 << 18


def inverse_norms(matrix: Matrix) -> Matrix:
    """Return 1 / length for each row, and 0 for a zero row, whose cosine with anything is 0."""
    squares = np.einsum("...j,...j->...", matrix, matrix)
    if squares.size == 1 and 1e-28 < squares.item() < 1e28:  # a query, where each call counts
        return np.reciprocal(np.sqrt(squares))  # 1 / x is a float64 before NumPy 2
    norms = np.atleast_1d(np.sqrt(squares))
    if (extreme := ~((norms > 1e-15) & (norms < 1e15))).any():  # squares that float32 cannot hold
        exact = np.linalg.norm(np.atleast_2d(matrix)[extreme].astype(np.float64), axis=-1)
        if not (exact < 3e38).all():
            raise InputError("a vector's length is not finite: the vectors are damaged or diverged")
        norms[extreme] = exact
    return np.divide(1, norms, out=np.zeros_like(norms), where=norms > 1e-38).reshape(squares.shape)


def unit(matrix: Matrix) -> Matrix:
    return matrix * inverse_norms(matrix)[..., None]


def by_cosine(queries: Matrix, rows: Matrix, scales: Matrix) -> tuple[Matrix, Matrix]:
    """Score unit queries."""
    return queries @ rows.T, scales


def by_product(positives: int) -> Scorer:
    """Score by 3CosMul. A query is a stack of unit vectors, the first `positives` wanted."""

    def score(queries: Matrix, rows: Matrix, scales: Matrix) -> tuple[Matrix, Matrix]:
        closeness = queries.reshape(-1, rows.shape[1]) @ rows.T
        closeness *= scales / 2
        closeness += 0.5
        closeness = closeness.reshape(*queries.shape[:2], -1)
        wanted, unwanted = closeness[:, :positives].prod(1), closeness[:, positives:].prod(1)
        return wanted / (unwanted + np.float32(1e-6)), np.ones_like(scales)

    return score


def rank_rows(
    queries: Matrix, matrix: Rows, scales: Matrix, k: int, scorer: Scorer = by_cosine
) -> Ranking:
    """Return the `k` best rows of `matrix` for each query, and their scores."""
    k = min(k, len(matrix))
    if k == 0 or len(queries) == 0:
        return np.empty((len(queries), k), np.int64), np.empty((len(queries), k), np.float32)

    def rank(batch: Matrix) -> Ranking:
        best = TopK(len(batch), k)
        step = _within_cache(SCORES_AT_ONCE // len(batch), matrix)
        for start in range(0, len(matrix), step):
            block = slice(start, start + step)
            best.push(*scorer(batch, matrix[block], scales[block]), start)
        return best.result()

    if len(queries) == 1 and scorer is by_cosine and isinstance(matrix, CodedRows):
        (best := TopK(1, k)).push(matrix.dots(queries[0])[None], scales, 0)
        return best.result()
    if len(queries) <= 16:  # bound by reading the matrix, which BLAS does on all cores
        return rank(queries)
    return _in_batches(rank, queries, QUERIES_AT_ONCE)


def rank_analogies(
    terms: Matrix, triples: NDArray[np.int64], matrix: Rows, scales: Matrix, k: int
) -> NDArray[np.int64]:
    """Return the `k` best rows by 3CosAdd for each triple (a, b, c) of unit `terms`.

    A set asks many questions about few words, so take each word's cosines once and add those.
    """

    def rank(batch: NDArray[np.int64]) -> Ranking:
        rows, places = np.unique(batch.ravel(), return_inverse=True)
        asked, best = terms[rows], TopK(len(batch), min(k, len(matrix)))
        step = _within_cache(max(256, SCORES_AT_ONCE // 2 // len(rows)), matrix)
        for start in range(0, len(matrix), step):
            block = slice(start, start + step)
            best.push_sums(asked @ matrix[block].T, places.reshape(-1, 3), scales[block], start)
        return best.result()

    return _in_batches(rank, triples, ANALOGIES_AT_ONCE)[0]


def _within_cache(step: int, matrix: Rows) -> int:
    """A block of an array is a view, but one of coded rows takes memory."""
    is_coded = isinstance(matrix, CodedRows)
    return min(step, max(1, SCORES_AT_ONCE // matrix.shape[1])) if is_coded else step


def _in_batches(rank: Callable[[Any], Ranking], queries: NDArray[Any], most: int) -> Ranking:
    threads = usable_cores()
    size = max(16, min(most, -(-len(queries) // threads)))
    batches = (queries[start : start + size] for start in range(0, len(queries), size))
    with blas_threads(1):
        rows, scores = zip(*map_in_threads(rank, batches, threads), strict=True)
    return np.concatenate(rows), np.concatenate(scores)

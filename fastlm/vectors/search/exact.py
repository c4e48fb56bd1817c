"""Exact nearest neighbours by brute force: a blocked GEMM, and a top-k heap for each query.

The scores are the cosine, or the analogy objectives 3CosAdd and 3CosMul (Levy and Goldberg,
"Linguistic regularities in sparse and explicit word representations", 2014). Rows are never
normalised in place: their dot products are multiplied by their inverse norms.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Int64s, slices
from fastlm._base.threads import blas_threads, map_slices, usable_cores
from fastlm._native.algebra.ranking import TopK
from fastlm._native.algebra.unit_vectors import inverse_norms as inverse_norms
from fastlm._native.algebra.unit_vectors import normalize_rows as normalize_rows
from fastlm.vectors.compression.matrices import CompressedRows, Rows

Ranking = tuple[Int64s, Float32s]  # for each query, rows and their scores, best first
# Given queries, a block of rows and their inverse norms: scores, and a factor for each column.
Scorer = Callable[[Float32s, Float32s, Float32s], tuple[Float32s, Float32s]]

SCORES_PER_BLOCK = 1 << 18  # they stay in cache until the heaps have seen them

_CACHED_VALUES = 1 << 20
_QUERIES_PER_BATCH = 512
_ANALOGIES_PER_BATCH = 2048
_MIN_BATCH = 16  # fewer queries are bound by reading the matrix, which BLAS does on all cores
_MIN_BLOCK_ROWS = 256
_COSMUL_EPSILON = np.float32(1e-6)


def cosine_scorer(
    queries: Float32s, rows: Float32s, inv_norms: Float32s
) -> tuple[Float32s, Float32s]:
    """Score unit queries."""
    return queries @ rows.T, inv_norms


def cosmul_scorer(positives: int) -> Scorer:
    """Score by 3CosMul. A query is a stack of unit vectors, the positive ones first."""

    def score(queries: Float32s, rows: Float32s, inv_norms: Float32s) -> tuple[Float32s, Float32s]:
        terms = queries.reshape(-1, rows.shape[1])
        # For one query's few terms, a product with each beats a GEMM, which first packs the rows.
        shifted = (rows @ terms[..., None])[..., 0] if len(queries) == 1 else terms @ rows.T
        shifted *= inv_norms
        shifted += 1
        shifted *= 0.5
        by_term = shifted.reshape(*queries.shape[:2], -1).swapaxes(0, 1)
        scores = reduce(np.multiply, by_term[:positives]) if positives else np.ones_like(by_term[0])
        denominators = reduce(np.multiply, by_term[positives:], np.float32(1)) + _COSMUL_EPSILON
        return scores / denominators, np.ones_like(inv_norms)

    return score


def top_k_rows(
    queries: Float32s, matrix: Rows, inv_norms: Float32s, k: int, scorer: Scorer = cosine_scorer
) -> Ranking:
    """Return the `k` best rows of `matrix` for each query, and their scores."""
    k = min(k, len(matrix))
    if k == 0 or len(queries) == 0:
        return np.empty((len(queries), k), np.int64), np.empty((len(queries), k), np.float32)

    def rank(batch: Float32s) -> Ranking:
        top = TopK(len(batch), k)
        if len(queries) == 1 and scorer is cosine_scorer and isinstance(matrix, CompressedRows):
            top.push(matrix.dots(batch[0])[None], inv_norms, 0)
        else:
            step = SCORES_PER_BLOCK // len(batch)
            if len(queries) == 1:  # each of its terms reads the block
                step = max(1, _CACHED_VALUES // matrix.shape[1])
            for block in _blocks(matrix, step):
                top.push(*scorer(batch, matrix[block], inv_norms[block]), block.start)
        return top.result()

    if len(queries) <= _MIN_BATCH:
        return rank(queries)
    return _rank_in_batches(rank, queries, _QUERIES_PER_BATCH)


def top_k_scores(scores: Float32s, k: int) -> Ranking:
    """Return where the `k` highest of one query's scores are, and those scores."""
    top = TopK(1, min(k, len(scores)))
    if k and len(scores):
        top.push(scores[None], np.ones_like(scores), 0)
    return top.result()


def top_k_analogies(
    terms: Float32s, triples: Int64s, matrix: Rows, inv_norms: Float32s, k: int
) -> Int64s:
    """Return the `k` best rows by 3CosAdd for each triple (a, b, c) of indices into unit `terms`.

    A set asks many questions about few words, so each word's cosines are computed once.
    """

    def rank(batch: Int64s) -> Ranking:
        used, indices = np.unique(batch.ravel(), return_inverse=True)
        used_terms = terms[used]
        top = TopK(len(batch), min(k, len(matrix)))
        for block in _blocks(matrix, max(_MIN_BLOCK_ROWS, SCORES_PER_BLOCK // 2 // len(used))):
            dots = used_terms @ matrix[block].T
            top.push_sums(dots, indices.reshape(-1, 3), inv_norms[block], block.start)
        return top.result()

    return _rank_in_batches(rank, triples, _ANALOGIES_PER_BATCH)[0]


def concatenate_rankings(rankings: list[Ranking]) -> Ranking:
    rows, scores = zip(*rankings, strict=True)
    return np.concatenate(rows), np.concatenate(scores)


def _blocks(matrix: Rows, step: int) -> list[slice]:
    if isinstance(matrix, CompressedRows):  # a block of an array is a view, but this takes memory
        step = min(step, max(1, SCORES_PER_BLOCK // matrix.shape[1]))
    return slices(len(matrix), step)


def _rank_in_batches(
    rank: Callable[[NDArray[Any]], Ranking], queries: NDArray[Any], max_batch: int
) -> Ranking:
    threads = usable_cores()
    size = max(_MIN_BATCH, min(max_batch, -(-len(queries) // threads)))
    with blas_threads(1):
        rankings = map_slices(lambda batch: rank(queries[batch]), len(queries), size, threads)
    return concatenate_rankings(rankings)

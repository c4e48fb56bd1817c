"""The truncated SVD X = U S V' of a sparse matrix. Solvers return S, and the rows of V S."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh
from threadpoolctl import threadpool_limits

from fastlm._base.errors import SettingError
from fastlm._base.memory import aligned_zeros, padded, require_memory
from fastlm._base.threads import affordable_threads, blas_threads, map_in_threads, usable_cores
from fastlm._native.isa import kernels
from fastlm.text.count_matrix import cut_evenly
from fastlm.text.weighting import Floats, inverse

Matrix = NDArray[np.float32]
Factors = tuple[Floats, Matrix]

NEGLIGIBLE = 1e-5  # of the largest singular value: float32 cannot tell less from rounding
_DENSE_SIDE = 1500
_EXACT_WORK = 5e7  # entries x rank; ARPACK takes a few seconds for this
_RESTARTS = 25  # text needs a few; where values lie close, the need grows with the matrix
_WORK_AT_ONCE = 1 << 18
_ROW_WORK = 64  # a row's dense work, in entries


def exact_if_cheap(matrix: csr_matrix, rank: int, seed: int, threads: int) -> Factors | None:
    """Give up where the exact solver would be slow, or turns out to be."""
    if _is_dense(min(matrix.shape), rank) or matrix.nnz * rank <= _EXACT_WORK:
        with suppress(ArpackError):
            return exact_svd(matrix, rank, seed, threads, _RESTARTS)
    return None


def _is_dense(side: int, rank: int) -> bool:
    return side <= max(_DENSE_SIDE, 2 * rank + 1)


def _require_rank(matrix: csr_matrix, rank: int, largest: int) -> None:
    if rank > largest:
        advice = "lower it" if largest else "every weight is 0, so choose another `idf`"
        raise SettingError(
            f"`vector_size` is {rank:,}, but the largest rank that these {matrix.shape[0]:,} "
            f"documents and {matrix.shape[1]:,} terms allow is {largest:,}: {advice}"
        )


def _require_room(matrix: csr_matrix, rank: int, size: int) -> None:
    """Refuse, before any work, what cannot succeed. A small matrix gets its true rank named."""
    if not matrix.data.any():
        _require_rank(matrix, rank, 0)
    if min(matrix.shape) > _DENSE_SIDE:
        _require_rank(matrix, rank, min(matrix.shape))
    require_memory(size, "the SVD", "lower `vector_size` or `max_vocab`")


def _descending(squares: Floats, vectors: Floats) -> tuple[Floats, Floats]:
    """Turn the eigenpairs of X'X into singular values, with 0 for the negligible ones."""
    order = np.argsort(-squares, kind="stable")
    values = np.sqrt(np.maximum(squares[order], 0))
    return np.where(values > NEGLIGIBLE * values[0], values, 0), vectors[:, order]


def exact_svd(
    matrix: csr_matrix, rank: int, seed: int, threads: int, restarts: int | None = None
) -> Factors:
    """Decompose the smaller of X'X and XX' in float64: whole if it is small, or else by ARPACK."""
    side, is_tall = min(matrix.shape), matrix.shape[0] >= matrix.shape[1]
    wanted, is_dense = min(rank, side), _is_dense(side, rank)
    _require_room(matrix, rank, 40 * side * side * is_dense + 24 * sum(matrix.shape) * wanted)
    tall = (matrix if is_tall else matrix.T).astype(np.float64)
    threads = affordable_threads(min(threads, usable_cores()))  # BLAS aborts if it gets fewer
    # In a small problem, BLAS's threads mostly wait for each other. ARPACK uses SciPy's own BLAS,
    # which `blas_threads` may not know.
    with threadpool_limits(threads if is_dense and side > _DENSE_SIDE else 1, "blas"):
        if is_dense:
            # Asking LAPACK for a subset can fail where many values are equal.
            pairs: Any = np.linalg.eigh((tall.T @ tall).toarray())
        else:
            gram = LinearOperator((side, side), lambda x: tall.T @ (tall @ x), dtype=np.float64)
            start = np.random.default_rng(seed).standard_normal(side)
            # With a low rank, a restart takes few steps.
            most = restarts and restarts * max(1, 50 // rank)
            pairs = eigsh(gram, rank, v0=start, maxiter=most)
    values, vectors = _descending(*pairs)
    _require_rank(matrix, rank, int(np.count_nonzero(values)))
    values, vectors = values[:rank], vectors[:, :rank]
    return values, (vectors * values if is_tall else tall @ vectors).astype(np.float32, order="C")


class _Operator:
    """A sparse matrix, cut into parts for the threads."""

    def __init__(self, matrix: csr_matrix, threads: int) -> None:
        self.offsets = matrix.indptr.astype(np.int64)
        self.columns = matrix.indices.astype(np.int32, copy=False)
        self.values = matrix.data.astype(np.float32, copy=False)
        work = self.offsets + _ROW_WORK * np.arange(len(self.offsets))
        self.parts, self.threads = cut_evenly(work, _WORK_AT_ONCE), threads

    def orthonormal_product(self, dense: Matrix, out: Matrix) -> Floats:
        """Set `out` to the left singular vectors of the product, and return its singular values.

        They come from the small Gram matrix, which threads can sum and a QR could not share.
        """
        product = kernels().sparse_product

        def multiply(part: slice) -> Floats:
            offsets = self.offsets[part.start : part.stop + 1]
            product(offsets, self.columns, self.values, dense, out[part])
            block = out[part].astype(np.float64)  # since the Gram matrix squares the condition
            return block.T @ block

        gram = sum(map_in_threads(multiply, self.parts, self.threads))
        values, vectors = _descending(*np.linalg.eigh(gram))
        rotation = (vectors * inverse(values)).astype(np.float32)

        def rotate(part: slice) -> None:
            out[part] = out[part] @ rotation

        list(map_in_threads(rotate, self.parts, self.threads))
        return values


def randomized_svd(
    matrix: csr_matrix, rank: int, iterations: int, seed: int, threads: int, bar: Any
) -> Factors:
    """Subspace iteration (Halko, Martinsson and Tropp) in float32, from a random start."""
    # Spare columns speed up the last values, and those that fill a cache line are free.
    width = padded(min(rank + max(10, rank // 5), *matrix.shape))
    _require_room(matrix, rank, 4 * width * (2 * sum(matrix.shape) + 8 * width))
    forward, backward = _Operator(matrix, threads), _Operator(matrix.T.tocsr(), threads)
    documents, terms = (aligned_zeros(size, width) for size in matrix.shape)
    np.random.default_rng(seed).random(dtype=np.float32, out=terms)
    terms -= 0.5
    with blas_threads(1):
        for _ in range(iterations + 1):
            forward.orthonormal_product(terms, documents)
            values = backward.orthonormal_product(documents, terms)
            bar.update(1)
    _require_rank(matrix, rank, int(np.count_nonzero(values)))
    return values[:rank], terms[:, :rank] * values[:rank].astype(np.float32)

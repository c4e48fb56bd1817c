"""The truncated SVD X = U S V' of a sparse matrix. Solvers return S, and the rows of V S.

The exact solver is an eigendecomposition of the Gram matrix, by LAPACK or ARPACK. The other is the
randomised SVD, by subspace iteration (Halko, Martinsson and Tropp, 2011). From either, a matrix of
a lower rank gives fewer columns.
"""

from contextlib import suppress

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh
from threadpoolctl import threadpool_limits

from fastlm._base.arrays import Float32s, Float64s, aligned_zeros, padded
from fastlm._base.errors import SettingError
from fastlm._base.memory import require_memory
from fastlm._base.progress import progress_bar
from fastlm._base.threads import affordable_threads, blas_threads, map_in_threads, usable_cores
from fastlm._native.isa import kernels
from fastlm.models.lsa.settings import LSASettings
from fastlm.text.count_matrix import row_blocks
from fastlm.text.weighting import inverse

Factors = tuple[Float64s, Float32s]

NEGLIGIBLE = 1e-5  # of the largest singular value: float32 cannot tell less from rounding
_DENSE_SIDE = 1500  # a Gram matrix up to this size is decomposed whole
_EXACT_WORK = 5e7  # entries x rank; ARPACK takes a few seconds for this
_RESTARTS = 25  # of ARPACK; text needs a few, but close singular values need ever more
_RESTART_RANK = 50  # a restart at a lower rank takes fewer steps, so more are allowed
_MIN_OVERSAMPLING = 10
_WORK_AT_ONCE = 1 << 18
_ROW_WORK = 64  # a row's dense work, in entries


def truncated_svd(matrix: csr_matrix, settings: LSASettings, threads: int, show: bool) -> Factors:
    values, terms = _solve(matrix, settings, threads, show)
    _require_rank(matrix, int(settings.vector_size), len(values))
    return values, terms


def _solve(matrix: csr_matrix, settings: LSASettings, threads: int, show: bool) -> Factors:
    """The auto solver gives up on the exact SVD where that would be slow, or turns out to be."""
    rank = int(settings.vector_size)
    seed = settings.seed
    if settings.solver == "exact":
        return exact_svd(matrix, rank, seed, threads)
    is_cheap = _is_dense(min(matrix.shape), rank) or matrix.nnz * rank <= _EXACT_WORK
    if settings.solver == "auto" and is_cheap:
        with suppress(ArpackError):
            return exact_svd(matrix, rank, seed, threads, _RESTARTS * max(1, _RESTART_RANK // rank))
    return randomized_svd(matrix, rank, settings.iterations, seed, threads, show)


def orient(terms: Float32s) -> None:
    """A singular vector's sign is arbitrary, so make its largest entry positive."""
    terms *= np.where(terms.max(0) >= -terms.min(0), 1, -1).astype("f4")


def _is_dense(side: int, rank: int) -> bool:
    return side <= max(_DENSE_SIDE, 2 * rank + 1)


def _require_rank(matrix: csr_matrix, rank: int, largest: int) -> None:
    if rank > largest:
        advice = "lower it" if largest else "every weight is 0, so choose another `idf`"
        raise SettingError(
            f"`vector_size` is {rank:,}, but the largest rank for this {matrix.shape[0]:,} by "
            f"{matrix.shape[1]:,} matrix of documents and terms is {largest:,}: {advice}"
        )


def _require_feasible(matrix: csr_matrix, rank: int, size: int) -> None:
    """Refuse, before any work, what cannot succeed. A small matrix gets its true rank named."""
    if not matrix.data.any():
        _require_rank(matrix, rank, 0)
    if min(matrix.shape) > _DENSE_SIDE:
        _require_rank(matrix, rank, min(matrix.shape))
    require_memory(size, "the SVD", "lower `vector_size` or `max_vocab`")


def _singular_pairs(squares: Float64s, vectors: Float64s) -> tuple[Float64s, Float64s]:
    """Turn the eigenpairs of X'X into singular values, with 0 for the negligible ones."""
    order = np.argsort(-squares, kind="stable")
    values = np.sqrt(np.maximum(squares[order], 0))
    return np.where(values > NEGLIGIBLE * values[0], values, 0), vectors[:, order]


def exact_svd(
    matrix: csr_matrix, rank: int, seed: int, threads: int, restarts: int | None = None
) -> Factors:
    """Decompose the smaller of X'X and XX' in float64: whole if it is small, or else by ARPACK."""
    side = min(matrix.shape)
    is_tall = matrix.shape[1] == side
    is_dense = _is_dense(side, rank)
    # LAPACK needs about five copies of the Gram matrix, and the factors about three.
    floats = 5 * side * side * is_dense + 3 * sum(matrix.shape) * min(rank, side)
    _require_feasible(matrix, rank, 8 * floats)
    tall = (matrix if is_tall else matrix.T).astype(np.float64)
    threads = affordable_threads(min(threads, usable_cores()))  # BLAS aborts if it gets fewer
    # In a small problem, BLAS's threads mostly wait for each other. ARPACK uses SciPy's own BLAS,
    # which `blas_threads` may not know.
    with threadpool_limits(threads if is_dense and side > _DENSE_SIDE else 1, "blas"):
        if is_dense:
            # Asking LAPACK for a subset can fail where many values are equal.
            squares, vectors = np.linalg.eigh((tall.T @ tall).toarray())
        else:
            gram = LinearOperator((side, side), lambda x: tall.T @ (tall @ x), dtype=np.float64)
            start = np.random.default_rng(seed).standard_normal(side)
            squares, vectors = eigsh(gram, rank, v0=start, maxiter=restarts)
    values, vectors = _singular_pairs(squares, vectors)
    rank = min(rank, int(np.count_nonzero(values)))
    values, vectors = values[:rank], vectors[:, :rank]
    return values, (vectors * values if is_tall else tall @ vectors).astype(np.float32, order="C")


class _SparseOperator:
    """A sparse matrix, split into blocks of rows for the threads."""

    def __init__(self, matrix: csr_matrix, threads: int) -> None:
        self.offsets = matrix.indptr.astype(np.int64)
        self.columns = matrix.indices.astype(np.int32, copy=False)
        self.values = matrix.data.astype(np.float32, copy=False)
        work = self.offsets + _ROW_WORK * np.arange(len(self.offsets))
        self.blocks = row_blocks(work, _WORK_AT_ONCE)
        self.threads = threads

    def orthonormal_product(self, dense: Float32s, out: Float32s) -> Float64s:
        """Set `out` to the left singular vectors of the product, and return its singular values.

        They come from the small Gram matrix, which threads can sum in parallel, unlike a QR.
        """

        def multiply(rows: slice) -> Float64s:
            offsets = self.offsets[rows.start : rows.stop + 1]
            kernels().sparse_product(offsets, self.columns, self.values, dense, out[rows])
            block = out[rows].astype(np.float64)  # since the Gram matrix squares the condition
            return block.T @ block

        gram = sum(map_in_threads(multiply, self.blocks, self.threads))
        values, vectors = _singular_pairs(*np.linalg.eigh(gram))
        rotation = (vectors * inverse(values)).astype(np.float32)

        def rotate(rows: slice) -> None:
            out[rows] = out[rows] @ rotation

        list(map_in_threads(rotate, self.blocks, self.threads))
        return values


def randomized_svd(
    matrix: csr_matrix, rank: int, iterations: int, seed: int, threads: int, show: bool
) -> Factors:
    """Randomised subspace iteration in float32: multiply by X and X', and orthonormalise."""
    # Oversampling speeds up the last values, and columns that fill up a cache line are free.
    width = padded(min(rank + max(_MIN_OVERSAMPLING, rank // 5), *matrix.shape))
    _require_feasible(matrix, rank, 4 * width * (2 * sum(matrix.shape) + 8 * width))
    forward = _SparseOperator(matrix, threads)
    backward = _SparseOperator(matrix.T.tocsr(), threads)
    documents, terms = (aligned_zeros(size, width) for size in matrix.shape)
    np.random.default_rng(seed).random(dtype=np.float32, out=terms)
    terms -= 0.5
    bar = progress_bar("SVD", total=iterations + 1, unit="passes", show=show)
    with bar, blas_threads(1):
        for _ in range(iterations + 1):
            forward.orthonormal_product(terms, documents)
            values = backward.orthonormal_product(documents, terms)
            bar.update(1)
    rank = min(rank, int(np.count_nonzero(values)))
    return values[:rank], terms[:, :rank] * values[:rank].astype(np.float32)

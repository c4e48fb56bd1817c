"""Exact nearest neighbours of one query at a time, where reading the matrix is the whole cost.

A copy of the rows in 8 bits (scalar quantisation) gives an upper bound on each cosine. Only rows
whose bound reaches the top k are re-ranked in float32. The kernel is _native/algebra/nearest.h.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, aligned_zeros
from fastlm._base.memory import usable_memory
from fastlm._base.pages import is_mapped
from fastlm._base.threads import map_slices, usable_cores
from fastlm._native.algebra.unit_vectors import not_finite
from fastlm._native.isa import kernels
from fastlm.vectors.search.exact import Ranking, concatenate_rankings

Result = TypeVar("Result")

SCANS_BEFORE_QUANTISING = 16  # together they cost about as much
# Where the rows all point much the same way, the bound rules out too few to pay for itself.
MAX_RERANKED_FRACTION = 0.3
SCANS_AFTER_LOOSE_BOUND = 16
MAX_BYTES_IF_MAPPED = 64 << 20  # whoever maps a file does not want it in each process's memory
BYTES_PER_THREAD = 16 << 20  # for less, a thread is not worth starting
# The layout of the 8-bit codes, as in nearest.h.
BLOCK_ROWS = 64
GROUP_COLUMNS = 4


class Int8Rows(NamedTuple):
    """A unit row is its step times its codes, plus a residual whose norm is its error."""

    codes: NDArray[np.int8]  # blocks x groups x BLOCK_ROWS x GROUP_COLUMNS
    steps: Float32s
    errors: Float32s

    def part(self, rows: slice) -> "Int8Rows":
        """The rows must start a block."""
        if rows.start == 0:  # the kernel reads only as many as the matrix has
            return self
        return Int8Rows(self.codes[rows.start // BLOCK_ROWS :], self.steps[rows], self.errors[rows])


class SingleQuerySearch:
    """Searches a matrix. Its answers have the same bits with the `quantised` rows as without.

    The rows of its matrix may be padded, but the values of each must be adjacent.
    """

    def __init__(self, matrix: Float32s) -> None:
        self.matrix = matrix
        self.quantised: Int8Rows | None = None
        self._kernels = kernels()
        self._rows_until_quantising: float = SCANS_BEFORE_QUANTISING * len(matrix)
        self._scans_without_bound = 0

    def cosines(self, query: Float32s, rows: slice) -> Float32s:
        """Return the cosine of a unit query with each of these rows."""
        matrix = self.matrix[rows]
        cosines = np.empty(len(matrix), np.float32)

        def scan(part: slice) -> None:
            if not self._kernels.row_cosines(query, matrix[part], cosines[part]):
                raise not_finite()

        self._map_parts(scan, len(matrix), value_bytes=4)
        return cosines

    def nearest(self, query: Float32s, k: int, limit: int | None) -> Ranking:
        """Return the `k` best of the first `limit` rows by their cosine with a unit query."""
        count = len(self.matrix[:limit])
        if k == 0 or count == 0:
            return np.empty((1, 0), np.int64), np.empty((1, 0), np.float32)
        if self._rows_until_quantising <= 0:
            self._rows_until_quantising = np.inf
            self.quantised = self._quantise()
        self._rows_until_quantising -= count
        query = np.ascontiguousarray(query, np.float32)
        quantised = None if self._scans_without_bound > 0 else self.quantised
        self._scans_without_bound -= 1
        reranked: list[int] = []

        def scan(part: slice) -> Ranking:
            rows = np.empty(min(k, part.stop - part.start), np.int64)
            scores = np.empty(len(rows), np.float32)
            codes = quantised and quantised.part(part)
            matrix = self.matrix[part]
            reranked.append(self._kernels.nearest_rows(query, matrix, codes, rows, scores))
            return rows + part.start if part.start else rows, scores

        rankings = self._map_parts(scan, count, value_bytes=1 if quantised else 4)
        if -1 in reranked:
            raise not_finite()
        if sum(reranked) > MAX_RERANKED_FRACTION * count:
            self._scans_without_bound = SCANS_AFTER_LOOSE_BOUND
        if len(rankings) == 1:
            rows, scores = rankings[0]
            return rows[None], scores[None]
        rows, scores = concatenate_rankings(rankings)
        best = np.argsort(-scores, kind="stable")[:k]
        return rows[None, best], scores[None, best]

    def _quantise(self) -> Int8Rows | None:
        count, size = self.matrix.shape
        cap = MAX_BYTES_IF_MAPPED if is_mapped(self.matrix) else np.inf
        if count * (size + 8) > min(cap, usable_memory() // 8):  # bytes, and two floats a row
            return None
        blocks = -(-count // BLOCK_ROWS)
        groups = -(-size // GROUP_COLUMNS)
        floats = aligned_zeros(blocks, groups * BLOCK_ROWS)  # each has the bytes of a group
        codes = floats.view(np.int8).reshape(blocks, groups, BLOCK_ROWS, GROUP_COLUMNS)
        quantised = Int8Rows(codes, *np.empty((2, count), np.float32))

        def fill(part: slice) -> None:
            self._kernels.quantise_rows(self.matrix[part], quantised.part(part))

        self._map_parts(fill, count, value_bytes=4)
        return quantised

    def _map_parts(
        self, function: Callable[[slice], Result], count: int, value_bytes: int
    ) -> list[Result]:
        """Share so many rows among threads, if there are enough. Each part starts a block."""
        block_bytes = BLOCK_ROWS * self.matrix.shape[1] * value_bytes
        step = max(1, BYTES_PER_THREAD // block_bytes) * BLOCK_ROWS
        if 0 < count <= step:
            return [function(slice(0, count))]
        return map_slices(function, count, step, usable_cores())

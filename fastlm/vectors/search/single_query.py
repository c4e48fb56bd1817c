"""Exact nearest neighbours of one query at a time, where reading the matrix is the whole cost.

A copy of the rows in 8 bits (scalar quantisation) gives an upper bound on each cosine. Only rows
whose bound reaches the top k are re-ranked in float32. The kernel is _native/algebra/nearest.h.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, aligned_zeros
from fastlm._base.memory import usable_memory
from fastlm._base.pages import is_mapped
from fastlm._base.threads import map_slices, usable_cores
from fastlm._native.isa import kernels
from fastlm.vectors.search.exact import Ranking, concatenate_rankings

SCANS_BEFORE_QUANTISING = 16  # together they cost about as much
MAX_BYTES_IF_MAPPED = 64 << 20  # whoever maps a file does not want it in each process's memory
BYTES_PER_THREAD = 16 << 20  # for less, a thread is not worth starting
BLOCK_ROWS, GROUP_COLUMNS = 64, 4  # as in nearest.h


class Int8Rows(NamedTuple):
    """A unit row is its step times its codes, plus a residual whose norm is its error."""

    codes: NDArray[np.int8]  # blocks x groups x BLOCK_ROWS x GROUP_COLUMNS
    steps: Float32s
    errors: Float32s

    def part(self, rows: slice) -> "Int8Rows":
        """The rows must start a block."""
        return Int8Rows(self.codes[rows.start // BLOCK_ROWS :], self.steps[rows], self.errors[rows])


class SingleQuerySearch:
    """Its answers have the same bits with the `quantised` rows as without."""

    def __init__(self, matrix: Float32s, inv_norms: Float32s) -> None:
        self.matrix = matrix
        self.inv_norms = inv_norms
        self.quantised: Int8Rows | None = None
        self._kernels = kernels()
        self._rows_until_quantising: float = SCANS_BEFORE_QUANTISING * len(matrix)

    def nearest(self, query: Float32s, k: int, limit: int | None) -> Ranking:
        """Return the `k` best of the first `limit` rows by their cosine with a unit query."""
        count = len(self.inv_norms[:limit])
        if k == 0 or count == 0:
            return np.empty((1, 0), np.int64), np.empty((1, 0), np.float32)
        if self._rows_until_quantising <= 0:
            self._rows_until_quantising = np.inf
            self.quantised = self._quantise()
        self._rows_until_quantising -= count
        query = np.ascontiguousarray(query, np.float32)

        def scan(part: slice) -> Ranking:
            rows = np.empty(min(k, part.stop - part.start), np.int64)
            scores = np.empty(len(rows), np.float32)
            codes = self.quantised and self.quantised.part(part)
            matrix = self.matrix[part]
            self._kernels.nearest_rows(query, matrix, self.inv_norms[part], codes, rows, scores)
            return np.where(rows < 0, rows, rows + part.start) if part.start else rows, scores

        step = self._rows_per_thread(value_bytes=1 if self.quantised else 4)
        if count <= step:
            rows, scores = scan(slice(0, count))
            return rows[None], scores[None]
        rows, scores = concatenate_rankings(map_slices(scan, count, step, usable_cores()))
        best = np.argsort(-scores, kind="stable")[:k]
        return rows[None, best], scores[None, best]

    def _quantise(self) -> Int8Rows | None:
        count, size = self.matrix.shape
        cap = MAX_BYTES_IF_MAPPED if is_mapped(self.matrix) else np.inf
        if count * (size + 8) > min(cap, usable_memory() // 8):  # bytes, and two floats a row
            return None
        blocks, groups = -(-count // BLOCK_ROWS), -(-size // GROUP_COLUMNS)
        floats = aligned_zeros(blocks, groups * BLOCK_ROWS)  # each has the bytes of a group
        codes = floats.view(np.int8).reshape(blocks, groups, BLOCK_ROWS, GROUP_COLUMNS)
        quantised = Int8Rows(codes, *np.empty((2, count), np.float32))

        def fill(part: slice) -> None:
            out = quantised.part(part)
            self._kernels.quantise_rows(self.matrix[part], self.inv_norms[part], out)

        map_slices(fill, count, self._rows_per_thread(value_bytes=4), usable_cores())
        return quantised

    def _rows_per_thread(self, value_bytes: int) -> int:
        block_bytes = BLOCK_ROWS * self.matrix.shape[1] * value_bytes
        return max(1, BYTES_PER_THREAD // block_bytes) * BLOCK_ROWS

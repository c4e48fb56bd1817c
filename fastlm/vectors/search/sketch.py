"""The neighbours of one query at a time. A sketch of the rows in 8 bits spares reading most."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.memory import aligned_zeros, is_mapped, spare_memory
from fastlm._base.threads import map_slices, usable_cores
from fastlm._native.isa import kernels
from fastlm.vectors.search.exact import Matrix, Ranking

SCANS_BEFORE_SKETCH = 16  # together they cost about as much as making it
MAPPED_SKETCH_BYTES = 64 << 20  # whoever maps a file does not want it in each process's memory
PART_BYTES = 16 << 20  # for less, a thread is not worth starting
STRETCH, GROUP = 64, 4  # as in nearest.h


class Sketch(NamedTuple):
    """A row at unit length is its step times its codes, plus a rest as long as its error."""

    codes: NDArray[np.int8]  # by stretch, group of columns, row in the one and column in the other
    steps: Matrix
    errors: Matrix

    def of(self, rows: slice) -> "Sketch":
        """The rows must start a stretch."""
        return Sketch(self.codes[rows.start // STRETCH :], self.steps[rows], self.errors[rows])


class Scanner:
    """Its answers have the same bits with the sketch as without."""

    def __init__(self, matrix: Matrix, scales: Matrix) -> None:
        self.matrix, self.scales = matrix, scales
        self.sketch: Sketch | None = None
        self._kernels = kernels()
        self._rows_until_sketch: float = SCANS_BEFORE_SKETCH * len(matrix)

    def nearest(self, query: Matrix, k: int, among: int | None) -> Ranking:
        """Return the `k` best of the first `among` rows by their cosine with a unit query."""
        count = len(self.scales[:among])
        if k == 0 or count == 0:
            return np.empty((1, 0), np.int64), np.empty((1, 0), np.float32)
        if self._rows_until_sketch <= 0:
            self._rows_until_sketch = np.inf
            self.sketch = self._sketched()
        self._rows_until_sketch -= count
        query, sketch = np.ascontiguousarray(query, np.float32), self.sketch

        def scan(part: slice) -> Ranking:
            room = min(k, part.stop - part.start)
            rows, scores = np.empty(room, np.int64), np.empty(room, np.float32)
            self._kernels.nearest_rows(
                query,
                self.matrix[part],
                self.scales[part],
                sketch and sketch.of(part),
                rows,
                scores,
            )
            return np.where(rows < 0, rows, rows + part.start) if part.start else rows, scores

        step = self._part_rows(1 if sketch else 4)
        if count <= step:
            rows, scores = scan(slice(0, count))
            return rows[None], scores[None]
        found = map_slices(scan, count, step, usable_cores())
        rows, scores = map(np.concatenate, zip(*found, strict=True))
        best = np.argsort(-scores, kind="stable")[:k]
        return rows[None, best], scores[None, best]

    def _sketched(self) -> Sketch | None:
        count, size = self.matrix.shape
        room = min(spare_memory() // 8, MAPPED_SKETCH_BYTES if is_mapped(self.matrix) else np.inf)
        if count * (size + 8) > room:
            return None
        stretches, groups = -(-count // STRETCH), -(-size // GROUP)
        lanes = aligned_zeros(stretches, groups * STRETCH)  # a float has the room of a group
        codes = lanes.view(np.int8).reshape(stretches, groups, STRETCH, GROUP)
        sketch = Sketch(codes, *np.empty((2, count), np.float32))

        def fill(part: slice) -> None:
            self._kernels.sketch_rows(self.matrix[part], self.scales[part], sketch.of(part))

        map_slices(fill, count, self._part_rows(4), usable_cores())
        return sketch

    def _part_rows(self, value_bytes: int) -> int:
        return max(1, PART_BYTES // (STRETCH * self.matrix.shape[1] * value_bytes)) * STRETCH

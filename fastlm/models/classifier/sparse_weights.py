"""The SVMs' weights: a sparse matrix of features by labels, in one byte for each value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Bytes, Float32s, Int32s, Int64s, offsets_of
from fastlm._base.memory import require_memory
from fastlm._native.classifier.sparse_rows import bytes_per_entry, read_codes, write_codes
from fastlm.io.container import Contents

_MAX_CODE = 127
_PADDING = 4  # bytes after the last row, since an entry is read as 32 bits
# A full row is added by SIMD instructions, which in a long row is worth some zeros.
_LONG_ROW = 64
_ENTRIES_AS_SLOW_AS_FULL_ROW = 1 / 8  # of its length


class Weights(NamedTuple):
    """The weights that are not 0, as coordinates in any order."""

    rows: Int32s
    labels: Int32s
    values: Float32s

    def take(self, indices: Int64s) -> "Weights":
        return Weights(self.rows[indices], self.labels[indices], self.values[indices])


@dataclass(frozen=True, eq=False)
class SparseWeights:
    """Holds `SparseRows`."""

    data: Bytes
    offsets: Int64s
    scales: Float32s
    is_compressed: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets) - 1, len(self.scales)

    @staticmethod
    def of(parts: Sequence[Weights], row_count: int, label_count: int) -> "SparseWeights":
        """Quantise weights that come in parts, so that no copy of them all is needed."""
        largest = np.full(label_count, np.finfo(np.float16).tiny, np.float32)
        counts = np.zeros(row_count, np.int64)
        for part in parts:
            np.maximum.at(largest, part.labels, np.abs(part.values))
            np.add.at(counts, part.rows, 1)
        scales = largest / np.float32(_MAX_CODE)
        offsets = offsets_of(row_sizes(counts, label_count))
        data = np.zeros(offsets[-1] + _PADDING, np.uint8)
        ends = offsets.copy()
        for rows, labels, values in parts:
            codes = np.rint(values / scales[labels]).astype(np.int8)
            write_codes(data, offsets, ends, label_count, rows, labels, codes)
        return SparseWeights(data, offsets, scales)

    def coordinates(self) -> Weights:
        rows, labels, codes = read_codes(self.data, self.offsets, len(self.scales))
        return Weights(rows, labels, codes * self.scales[labels])

    def decode(self) -> Float32s:
        size = 4 * self.shape[0] * self.shape[1]
        require_memory(size, "the weights as a dense matrix", "use `compress` or `explain`")
        matrix = np.zeros(self.shape, np.float32)
        rows, labels, values = self.coordinates()
        matrix[rows, labels] = values
        return matrix

    def without_empty_rows(self, kept: Int64s) -> "SparseWeights":
        """Keep these rows, in ascending order. All the others must be empty."""
        offsets = np.append(self.offsets[kept], self.offsets[-1])
        return SparseWeights(self.data, offsets, self.scales, self.is_compressed)

    def store(self, contents: Contents) -> None:
        contents.arrays["sparse_data"] = self.data
        contents.arrays["sparse_sizes"] = np.diff(self.offsets).astype(np.uint32)
        contents.arrays["sparse_scales"] = self.scales
        contents.facts["is_compressed"] = self.is_compressed

    @staticmethod
    def restore(contents: Contents, row_count: int, label_count: int) -> "SparseWeights":
        offsets = offsets_of(contents.array("sparse_sizes", np.uint32, row_count))
        data = contents.array("sparse_data", np.uint8, int(offsets[-1]) + _PADDING)
        scales = contents.array("sparse_scales", np.float32, label_count)
        return SparseWeights(data, offsets, scales, bool(contents.facts["is_compressed"]))


def row_sizes(counts: Int64s, label_count: int) -> Int64s:
    """Return the bytes of rows that have so many weights."""
    sizes = np.minimum(counts * bytes_per_entry(label_count), label_count)
    if label_count >= _LONG_ROW:
        sizes[counts > _ENTRIES_AS_SLOW_AS_FULL_ROW * label_count] = label_count
    return sizes

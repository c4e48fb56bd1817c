"""Names for the common types of array, and the aligned matrices that the kernels train."""

import mmap
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlm._base.errors import MemoryLimitError

Bytes = NDArray[np.uint8]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
Float32s = NDArray[np.float32]
Float64s = NDArray[np.float64]

_CACHE_LINE_FLOATS = 16  # also the widest SIMD vector


def has_shape(array: NDArray[Any], shape: tuple[int | None, ...]) -> bool:
    """Say if an array has this shape, in which `None` stands for any length."""
    pairs = zip(shape, array.shape, strict=True)
    return array.ndim == len(shape) and all(wanted in (None, found) for wanted, found in pairs)


def offsets_of(lengths: ArrayLike) -> Int64s:
    """Return where consecutive pieces of these lengths start, and where the last ends."""
    offsets = np.zeros(np.size(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def row_ids(offsets: NDArray[np.integer]) -> Int64s:
    """Return the row that each entry of compressed sparse rows (CSR) belongs to."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def select_rows(offsets: Int64s, rows: NDArray[np.integer]) -> tuple[Int64s, Int64s]:
    """Return the indices of the entries of these CSR rows in turn, and the rows' new offsets."""
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    new_offsets = offsets_of(lengths)
    return np.arange(new_offsets[-1]) + np.repeat(starts - new_offsets[:-1], lengths), new_offsets


def slices(size: int, step: int) -> list[slice]:
    """Split `range(size)` into consecutive slices of `step` items. The last may be shorter."""
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def padded(columns: int) -> int:
    """Round a row's length up to whole cache lines."""
    return -(-columns // _CACHE_LINE_FLOATS) * _CACHE_LINE_FLOATS


def aligned_zeros(rows: int, columns: int) -> Float32s:
    """Return zeros whose rows start on a cache line and are padded to whole lines."""
    stride = padded(columns)
    private = {"flags": mmap.MAP_PRIVATE} if hasattr(mmap, "MAP_PRIVATE") else {}
    try:
        memory = mmap.mmap(-1, max(1, rows * stride * 4), **private)
    except OSError as error:
        raise MemoryLimitError(
            f"there is no memory left for {rows:,} rows of {columns:,} values: "
            "lower `vector_size`, `max_vocab` or `workers`"
        ) from error
    # Rows are visited at random, and huge pages save most of the TLB misses.
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, np.float32, rows * stride).reshape(rows, stride)

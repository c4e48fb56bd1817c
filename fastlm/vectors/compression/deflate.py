"""Deflates the words and n-grams in a file. Beside compressed rows they would be much of it."""

import zlib
from typing import Any

import numpy as np

from fastlm.io.container import Contents

# Each tensor's type, and whether it changes so slowly that its differences are kept.
_TENSORS: dict[str, tuple[Any, bool]] = {
    "word_bytes": (np.uint8, False),
    "word_offsets": (np.int64, True),
    "word_counts": (np.int64, True),
    "ngram_hashes": (np.uint32, True),
    "ngram_rows": (np.int32, True),
}


def deflate(contents: Contents) -> None:
    for name, (dtype, by_differences) in _TENSORS.items():
        if (array := contents.arrays.pop(name, None)) is not None:
            array = np.diff(array, prepend=dtype(0)) if by_differences else array
            # The first bytes of all numbers come first, so that the high ones form runs.
            planes = np.ascontiguousarray(array).view(np.uint8).reshape(-1, array.itemsize).T
            packed = zlib.compress(planes.tobytes())
            contents.arrays[f"{name}_deflated"] = np.frombuffer(packed, np.uint8)


def inflate(contents: Contents) -> None:
    for name, (dtype, by_differences) in _TENSORS.items():
        if (packed := contents.arrays.pop(f"{name}_deflated", None)) is not None:
            try:
                planes = np.frombuffer(zlib.decompress(packed.data), np.uint8)
            except zlib.error as error:
                raise ValueError(f"{name} does not inflate") from error
            array = planes.reshape(dtype().itemsize, -1).T.ravel().view(dtype)
            contents.arrays[name] = array.cumsum(dtype=dtype) if by_differences else array

"""Deflates the words and n-grams, which would take much of a file of compressed vectors.

Numbers are delta-encoded, as they change slowly, and byte-shuffled, so that zeros lie together.
"""

import zlib
from typing import Any

import numpy as np

from fastlm.io.container import Contents

_DTYPES: dict[str, Any] = {
    "word_bytes": np.uint8,
    "word_offsets": np.int64,
    "word_counts": np.int64,
    "ngram_hashes": np.uint32,
    "ngram_rows": np.int32,
}


def deflate(contents: Contents) -> None:
    for name, dtype in _DTYPES.items():
        if (array := contents.arrays.pop(name, None)) is not None:
            deltas = array if name == "word_bytes" else np.diff(array, prepend=dtype(0))
            shuffled = np.ascontiguousarray(deltas).view(np.uint8).reshape(-1, array.itemsize).T
            packed = zlib.compress(shuffled.tobytes())
            contents.arrays[f"{name}_deflated"] = np.frombuffer(packed, np.uint8)


def inflate(contents: Contents) -> None:
    for name, dtype in _DTYPES.items():
        if (packed := contents.arrays.pop(f"{name}_deflated", None)) is not None:
            try:
                shuffled = np.frombuffer(zlib.decompress(packed.data), np.uint8)
            except zlib.error as error:
                raise ValueError(f"{name} does not inflate") from error
            deltas = shuffled.reshape(dtype().itemsize, -1).T.ravel().view(dtype)
            contents.arrays[name] = deltas if name == "word_bytes" else deltas.cumsum(dtype=dtype)

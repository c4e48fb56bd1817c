"""Deflates the words and n-grams, which would take much of a file of compressed vectors.

Numbers are delta-encoded, as they change slowly, and byte-shuffled, so that zeros lie together.
"""

import zlib
from typing import Any, NamedTuple

import numpy as np

from fastlm.io.container import Contents


class Deflated(NamedTuple):
    dtype: Any
    as_deltas: bool


WORDS = {
    "word_bytes": Deflated(np.uint8, as_deltas=False),
    "word_offsets": Deflated(np.int64, as_deltas=True),
    "word_counts": Deflated(np.int64, as_deltas=True),
}
_WORDS_AND_NGRAMS = WORDS | {
    "ngram_hashes": Deflated(np.uint32, as_deltas=True),
    "ngram_rows": Deflated(np.int32, as_deltas=True),
}


def deflate(contents: Contents, arrays: dict[str, Deflated] = _WORDS_AND_NGRAMS) -> None:
    for name, (dtype, as_deltas) in arrays.items():
        if (array := contents.arrays.pop(name, None)) is not None:
            values = np.diff(array, prepend=dtype(0)) if as_deltas else array
            shuffled = np.ascontiguousarray(values).view(np.uint8).reshape(-1, array.itemsize).T
            packed = zlib.compress(shuffled.tobytes())
            contents.arrays[f"{name}_deflated"] = np.frombuffer(packed, np.uint8)


def inflate(contents: Contents, arrays: dict[str, Deflated] = _WORDS_AND_NGRAMS) -> None:
    for name, (dtype, as_deltas) in arrays.items():
        if (packed := contents.arrays.pop(f"{name}_deflated", None)) is not None:
            try:
                shuffled = np.frombuffer(zlib.decompress(packed.data), np.uint8)
            except zlib.error as error:
                raise ValueError(f"{name} does not inflate") from error
            values = shuffled.reshape(dtype().itemsize, -1).T.ravel().view(dtype)
            contents.arrays[name] = values.cumsum(dtype=dtype) if as_deltas else values

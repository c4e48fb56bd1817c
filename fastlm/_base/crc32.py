"""The CRC-32 of a large array, from those of its parts."""

import zlib
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.threads import map_slices

PART_BYTES = 8 << 20

# Polynomials over GF(2) as zlib writes them: the top bit is x^0.
_MODULUS, _ONE, _X = 0xEDB88320, 1 << 31, 1 << 30


def crc32(array: NDArray[Any], threads: int) -> int:
    """Return what `zlib.crc32` does: crc(a + b) is crc(a) x^(bits of b) + crc(b)."""
    data, total = array.reshape(-1).view(np.uint8), 0

    def of_part(part: slice) -> tuple[int, int]:
        return zlib.crc32(data[part].data), 8 * len(data[part])

    for checksum, bits in map_slices(of_part, len(data), PART_BYTES, threads):
        total = checksum ^ (_times(total, _x_to(bits)) if total else 0)
    return total


def _times(a: int, b: int) -> int:
    product = 0
    for power in range(32):
        product ^= b if a & _ONE >> power else 0
        b = b >> 1 ^ (_MODULUS if b & 1 else 0)
    return product


@lru_cache
def _x_to(power: int) -> int:
    if power == 0:
        return _ONE
    root = _x_to(power // 2)
    return _times(_times(root, root), _X if power % 2 else _ONE)

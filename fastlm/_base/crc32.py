"""The CRC-32 of a large array on many threads, combined from its parts as by `crc32_combine`."""

import zlib
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.pages import release_pages
from fastlm._base.threads import map_slices

PART_BYTES = 8 << 20

# Polynomials over GF(2) as zlib writes them: the top bit is x^0.
_MODULUS = 0xEDB88320
_ONE = 1 << 31
_X = 1 << 30


def crc32(array: NDArray[Any], threads: int, release: bool = False) -> int:
    """Return what `zlib.crc32` does. With `release`, a mapped array does not stay resident."""
    data = array.reshape(-1).view(np.uint8)

    def checksum_part(span: slice) -> tuple[int, int]:
        checksum = zlib.crc32(data[span].data)
        if release and len(data) > PART_BYTES:
            release_pages(data)
        return checksum, 8 * len(data[span])

    total = 0
    for checksum, bits in map_slices(checksum_part, len(data), PART_BYTES, threads):
        # crc(a + b) = crc(a) x^(bits of b) + crc(b)
        total = checksum ^ (_multiply(total, _power_of_x(bits)) if total else 0)
    return total


def _multiply(a: int, b: int) -> int:
    product = 0
    for power in range(32):
        product ^= b if a & _ONE >> power else 0
        b = b >> 1 ^ (_MODULUS if b & 1 else 0)
    return product


@lru_cache
def _power_of_x(exponent: int) -> int:
    if exponent == 0:
        return _ONE
    root = _power_of_x(exponent // 2)
    return _multiply(_multiply(root, root), _X if exponent % 2 else _ONE)

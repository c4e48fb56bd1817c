"""Reads compressed rows: the codes of product quantisation, and float16."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

import numpy as np


cdef enum:
    CENTROIDS = 256


def decode(
    const uint8_t[:, ::1] codes, const float[:, ::1] centroids, const int64_t[::1] subspace_of
):
    """Return the rows that `codes` stand for. Column j belongs to `subspace_of[j]`."""
    decoded = np.empty((codes.shape[0], centroids.shape[1]), np.float32)
    cdef float[:, ::1] out = decoded
    cdef Py_ssize_t row, j
    with nogil:
        for row in range(out.shape[0]):
            for j in range(out.shape[1]):
                out[row, j] = centroids[codes[row, subspace_of[j]], j]
    return decoded


def sum_lookups(const uint8_t[:, ::1] codes, const float[:, ::1] tables):
    """Asymmetric distance computation: return each row's sum of `tables[subspace, code]`."""
    sums = np.empty(codes.shape[0], np.float32)
    cdef float[::1] out = sums
    cdef Py_ssize_t row, j, subspaces = codes.shape[1], whole = subspaces - subspaces % 4
    cdef const uint8_t* code
    cdef const float* table
    cdef float a, b, c, d  # four chains, so that no addition waits for the last
    with nogil:
        for row in range(out.shape[0]):
            code = &codes[row, 0]
            table = &tables[0, 0]
            a = b = c = d = 0
            for j in range(0, whole, 4):
                a += table[code[j]]
                b += table[CENTROIDS + code[j + 1]]
                c += table[2 * CENTROIDS + code[j + 2]]
                d += table[3 * CENTROIDS + code[j + 3]]
                table += 4 * CENTROIDS
            for j in range(whole, subspaces):
                a += table[code[j]]
                table += CENTROIDS
            out[row] = (a + b) + (c + d)
    return sums


def float16_to_float32(const uint16_t[::1] halves):
    """Turn the bits of finite float16 into float32, several times faster than NumPy does."""
    floats = np.empty(halves.shape[0], np.float32)
    cdef float[::1] out = floats
    cdef Py_ssize_t i
    cdef uint32_t bits
    cdef float value, rebias = 2.0 ** 112  # the exponents are biased by 127 and 15
    with nogil:
        for i in range(out.shape[0]):
            bits = <uint32_t>(halves[i] & 0x8000) << 16 | <uint32_t>(halves[i] & 0x7FFF) << 13
            memcpy(&value, &bits, 4)
            out[i] = value * rebias
    return floats

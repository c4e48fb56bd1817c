"""Reads compressed rows: a byte for each slice of a row, or 16 bits for each value."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

import numpy as np


def decode(const uint8_t[:, ::1] codes, const float[:, ::1] centroids, const int64_t[::1] owners):
    """Return the rows that `codes` stand for. Column j belongs to the slice `owners[j]`."""
    decoded = np.empty((codes.shape[0], centroids.shape[1]), np.float32)
    cdef float[:, ::1] out = decoded
    cdef Py_ssize_t row, j
    with nogil:
        for row in range(out.shape[0]):
            for j in range(out.shape[1]):
                out[row, j] = centroids[codes[row, owners[j]], j]
    return decoded


def add_up(const uint8_t[:, ::1] codes, const float[:, ::1] tables):
    """Return each row's sum of `tables[slice, code]`."""
    sums = np.empty(codes.shape[0], np.float32)
    cdef float[::1] out = sums
    cdef Py_ssize_t row, j, slices = codes.shape[1], whole = slices - slices % 4
    cdef const uint8_t* code
    cdef const float* table
    cdef float a, b, c, d  # four chains, so that no addition waits for the last
    with nogil:
        for row in range(out.shape[0]):
            code, table = &codes[row, 0], &tables[0, 0]
            a = b = c = d = 0
            for j in range(0, whole, 4):
                a += table[code[j]]
                b += table[256 + code[j + 1]]
                c += table[512 + code[j + 2]]
                d += table[768 + code[j + 3]]
                table += 1024
            for j in range(whole, slices):
                a += table[code[j]]
                table += 256
            out[row] = (a + b) + (c + d)
    return sums


def widen(const uint16_t[::1] halves):
    """Turn the bits of finite float16 into float32, several times faster than NumPy does."""
    floats = np.empty(halves.shape[0], np.float32)
    cdef float[::1] out = floats
    cdef Py_ssize_t i
    cdef uint32_t bits
    cdef float value, rebias = 2.0 ** 112
    with nogil:
        for i in range(out.shape[0]):
            bits = <uint32_t>(halves[i] & 0x8000) << 16 | <uint32_t>(halves[i] & 0x7FFF) << 13
            memcpy(&value, &bits, 4)
            out[i] = value * rebias
    return floats

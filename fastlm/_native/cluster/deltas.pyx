"""Packs and merges the changes of replicas. `fastlm.distributed.averaging` explains the rule.

A change travels as the upper half of each float, which has the same range and 8 bits of precision.
"""

from libc.stdint cimport int32_t, uint16_t, uint32_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

import numpy as np


cdef enum:
    LANES = 8


cdef inline uint16_t narrow(float value) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &value, 4)
    return (bits + 0x8000u) >> 16


cdef inline float widen(uint16_t half) noexcept nogil:
    cdef uint32_t bits = <uint32_t>half << 16
    cdef float value
    memcpy(&value, &bits, 4)
    return value


cdef inline float square(const float* row, int size) noexcept nogil:
    """The row ends with zeros, up to whole lanes. One sum alone would wait for each addition."""
    cdef float[LANES] sums = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef int block, j
    for block in range((size + LANES - 1) // LANES):
        for j in range(LANES):
            sums[j] += row[block * LANES + j] * row[block * LANES + j]
    return sums[0] + sums[1] + sums[2] + sums[3] + (sums[4] + sums[5] + sums[6] + sums[7])


def pack(copies, const int32_t[::1] rows, float kept):
    """Return how the own `rows` differ from the agreed ones, and leave them the share `kept`."""
    cdef float[:, :] own = copies.own
    cdef const float[:, ::1] agreed = copies.agreed
    cdef int j, size = agreed.shape[1]
    cdef uint16_t[:, ::1] packed = np.empty((rows.shape[0], size), np.uint16)
    cdef Py_ssize_t i
    cdef float* mine
    cdef const float* base
    cdef uint16_t* change
    cdef float taken = 1 - kept
    with nogil:
        for i in range(rows.shape[0]):
            mine, base, change = &own[rows[i], 0], &agreed[rows[i], 0], &packed[i, 0]
            for j in range(size):
                change[j] = narrow(mine[j] - base[j])
                mine[j] -= taken * widen(change[j])
    return np.asarray(packed)


def merge(copies, const int32_t[::1] rows, packs, int part, float kept, float release):
    """Move `rows` by what all replicas have packed, in place of what `part` kept of its own."""
    cdef float[:, :] own = copies.own
    cdef float[:, ::1] agreed = copies.agreed, waiting = copies.waiting
    cdef const float[::1] gains = copies.gains
    cdef int j, size = agreed.shape[1]
    cdef const uint16_t[:, ::1] packed
    cdef vector[const uint16_t*] starts
    for packed in packs:
        if packed.shape[0] != rows.shape[0] or packed.shape[1] != size:
            raise ValueError("the replicas have packed different rows")
        starts.push_back(&packed[0, 0])

    cdef vector[float] scratch = vector[float](2 * (size + LANES))
    cdef float* total = &scratch[0]
    cdef float* one = &scratch[size + LANES]
    cdef float* mine
    cdef float* base
    cdef float* rest
    cdef const uint16_t* change
    cdef float apart, together, gain, share, left
    cdef Py_ssize_t i
    cdef size_t replica
    with nogil:
        for i in range(rows.shape[0]):
            apart = 0
            for j in range(size):
                total[j] = 0
            for replica in range(starts.size()):
                change = starts[replica] + i * size
                for j in range(size):
                    one[j] = widen(change[j])
                    total[j] += one[j]
                apart += square(one, size)
            together = square(total, size)
            gain = gains[rows[i]]
            share = apart / together if apart < gain * together else gain
            mine, base, rest = &own[rows[i], 0], &agreed[rows[i], 0], &waiting[rows[i], 0]
            change = starts[part] + i * size
            for j in range(size):
                left = rest[j] + (gain - share) * total[j]
                rest[j], total[j] = left - release * left, share * total[j] + release * left
            for j in range(size):
                base[j] += total[j]
                mine[j] += total[j] - kept * widen(change[j])

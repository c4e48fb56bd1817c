"""Packs and merges the deltas of replicas. `fastlm.distributed.averaging` explains the rule.

A delta is sent as bfloat16, the upper half of a float: the same range, and 8 bits of precision.
"""

from libc.stdint cimport int32_t, uint16_t, uint32_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

import numpy as np


cdef enum:
    LANES = 8


cdef inline uint16_t to_bfloat16(float value) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &value, 4)
    return (bits + 0x8000u) >> 16  # rounds to nearest


cdef inline float from_bfloat16(uint16_t half) noexcept nogil:
    cdef uint32_t bits = <uint32_t>half << 16
    cdef float value
    memcpy(&value, &bits, 4)
    return value


cdef inline float squared_norm(const float* row, int size) noexcept nogil:
    """The row is padded with zeros to whole lanes. One accumulator would serialise the sum."""
    cdef float[LANES] sums = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef int block, j
    for block in range((size + LANES - 1) // LANES):
        for j in range(LANES):
            sums[j] += row[block * LANES + j] * row[block * LANES + j]
    return sums[0] + sums[1] + sums[2] + sums[3] + (sums[4] + sums[5] + sums[6] + sums[7])


def pack(matrix, const int32_t[::1] rows, float retained):
    """Return the deltas of `rows`. The local rows keep only the fraction `retained` of them."""
    cdef float[:, :] local_rows = matrix.local_rows
    cdef const float[:, ::1] global_rows = matrix.global_rows
    cdef int j, size = global_rows.shape[1]
    cdef uint16_t[:, ::1] packed = np.empty((rows.shape[0], size), np.uint16)
    cdef Py_ssize_t i
    cdef float* local_row
    cdef const float* global_row
    cdef uint16_t* delta
    cdef float removed = 1 - retained
    with nogil:
        for i in range(rows.shape[0]):
            local_row, global_row = &local_rows[rows[i], 0], &global_rows[rows[i], 0]
            delta = &packed[i, 0]
            for j in range(size):
                delta[j] = to_bfloat16(local_row[j] - global_row[j])
                local_row[j] -= removed * from_bfloat16(delta[j])
    return np.asarray(packed)


def merge(matrix, const int32_t[::1] rows, received, int shard, float retained, float release):
    """Move `rows` by the deltas of all replicas, in place of what `shard` retained of its own.

    `release` is the fraction of the momentum that is applied.
    """
    cdef float[:, :] local_rows = matrix.local_rows
    cdef float[:, ::1] global_rows = matrix.global_rows, momenta = matrix.momentum
    cdef const float[::1] gains = matrix.gains
    cdef int j, size = global_rows.shape[1]
    cdef const uint16_t[:, ::1] packed
    cdef vector[const uint16_t*] deltas
    for packed in received:
        if packed.shape[0] != rows.shape[0] or packed.shape[1] != size:
            raise ValueError("the replicas have packed different rows")
        deltas.push_back(&packed[0, 0])

    cdef vector[float] scratch = vector[float](2 * (size + LANES))
    cdef float* step = &scratch[0]  # at first, the sum of the deltas
    cdef float* unpacked = &scratch[size + LANES]
    cdef float* local_row
    cdef float* global_row
    cdef float* momentum
    cdef const uint16_t* delta
    cdef float sum_of_squares, square_of_sum, gain, fraction, deferred
    cdef Py_ssize_t i
    cdef size_t replica
    with nogil:
        for i in range(rows.shape[0]):
            sum_of_squares = 0
            for j in range(size):
                step[j] = 0
            for replica in range(deltas.size()):
                delta = deltas[replica] + i * size
                for j in range(size):
                    unpacked[j] = from_bfloat16(delta[j])
                    step[j] += unpacked[j]
                sum_of_squares += squared_norm(unpacked, size)
            square_of_sum = squared_norm(step, size)
            gain = fraction = gains[rows[i]]
            if sum_of_squares < gain * square_of_sum:
                fraction = sum_of_squares / square_of_sum
            local_row, global_row = &local_rows[rows[i], 0], &global_rows[rows[i], 0]
            momentum = &momenta[rows[i], 0]
            delta = deltas[shard] + i * size
            for j in range(size):
                deferred = momentum[j] + (gain - fraction) * step[j]
                step[j] = fraction * step[j] + release * deferred
                momentum[j] = deferred - release * deferred
            for j in range(size):
                global_row[j] += step[j]
                local_row[j] += step[j] - retained * from_bfloat16(delta[j])

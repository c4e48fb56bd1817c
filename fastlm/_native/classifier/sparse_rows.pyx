"""Writes and reads the rows of `SparseWeights`, whose layout is in sparse_rows.pxd."""

from libc.stdint cimport int32_t

import numpy as np


def bytes_per_entry(int label_count):
    return entry_bytes(label_count)


def write_codes(
    uint8_t[::1] data, const int64_t[::1] offsets, int64_t[::1] ends, int label_count,
    const int32_t[::1] rows, const int32_t[::1] labels, const int8_t[::1] codes,
):
    """Put codes in their rows. `ends` has where each row's next entry goes, and is advanced."""
    cdef int step = entry_bytes(label_count)
    cdef Py_ssize_t i, row
    cdef uint32_t entry
    with nogil:
        for i in range(rows.shape[0]):
            row = rows[i]
            if offsets[row + 1] - offsets[row] == label_count:
                data[offsets[row] + labels[i]] = codes[i]
            else:
                entry = <uint32_t>labels[i] << 8 | <uint8_t>codes[i]
                memcpy(&data[ends[row]], &entry, step)
                ends[row] += step


def read_codes(const uint8_t[::1] data, const int64_t[::1] offsets, int label_count):
    """Return the rows, labels and values of the codes that are not 0."""
    cdef int32_t[::1] rows = np.empty(data.shape[0], np.int32), labels = np.empty_like(rows)
    cdef int8_t[::1] codes = np.empty(data.shape[0], np.int8)
    cdef Py_ssize_t row, i, size, step, count = 0
    cdef uint32_t entry
    with nogil:
        for row in range(offsets.shape[0] - 1):
            size = offsets[row + 1] - offsets[row]
            step = 1 if size == label_count else entry_bytes(label_count)
            for i in range(size // step):
                entry = 0
                memcpy(&entry, &data[offsets[row] + i * step], step)
                rows[count] = row
                labels[count] = i if step == 1 else min(entry >> 8, <uint32_t>label_count - 1)
                codes[count] = <int8_t>entry
                count += codes[count] != 0
    return np.asarray(rows[:count]), np.asarray(labels[:count]), np.asarray(codes[:count])

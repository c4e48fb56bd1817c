"""The n-gram lines of ARPA files, to and from arrays."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

import numpy as np


cdef extern from "files/floats.h" nogil:
    const int FLOAT_CHARACTERS
    char* write_float(char* at, float value)
    bint read_float(const char* first, const char* last, float* value)


cdef inline char* write_log(char* at, double value) noexcept nogil:
    return write_float(at, -99 if value == -INFINITY else value)  # the format's log of 0


def format_entries(
    const uint8_t[::1] text,
    const int64_t[::1] offsets,
    const int32_t[:, ::1] ngrams,
    const double[::1] log_probs,
    const double[::1] backoffs,
):
    """Return a line for each row of word ids. `backoffs` may be empty."""
    cdef Py_ssize_t i, j, length, size = ngrams.shape[0] * (2 * FLOAT_CHARACTERS + 2)
    with nogil:
        for i in range(ngrams.shape[0]):
            for j in range(ngrams.shape[1]):
                size += offsets[ngrams[i, j] + 1] - offsets[ngrams[i, j]] + 1
    lines = np.empty(size + 1, np.uint8)
    cdef uint8_t[::1] view = lines
    cdef char* start = <char*>&view[0]
    cdef char* at = start
    with nogil:
        for i in range(ngrams.shape[0]):
            at = write_log(at, log_probs[i])
            for j in range(ngrams.shape[1]):
                length = offsets[ngrams[i, j] + 1] - offsets[ngrams[i, j]]
                at[0] = c" " if j else c"\t"
                memcpy(at + 1, &text[offsets[ngrams[i, j]]], length)
                at += 1 + length
            if backoffs.shape[0] and backoffs[i] != 0:
                at[0] = c"\t"
                at = write_log(at + 1, backoffs[i])
            at[0] = c"\n"
            at += 1
    return lines[:at - start]


cdef inline const char* skip_spaces(const char* at) noexcept nogil:
    while at[0] == c" " or at[0] == c"\t":
        at += 1
    return at


cdef inline const char* skip_field(const char* at, const char* limit) noexcept nogil:
    cdef uint64_t word, low
    while at + 8 <= limit:  # SWAR: find the first of eight bytes that is a space or less
        memcpy(&word, at, 8)
        low = (word - 0x2121212121212121ULL) & ~word & 0x8080808080808080ULL
        if low:
            at += ((low & (0 - low)) >> 7) * 0x0001020304050607ULL >> 56
            break
        at += 8
    while at[0] != c" " and at[0] != c"\t" and at[0] != c"\n":
        at += 1
    return at


cdef inline const char* read_log(const char* at, const char* limit, float* value) noexcept nogil:
    """Read one field. Return where the next one starts, or NULL."""
    cdef const char* end = skip_field(at, limit)
    if not read_float(at, end, value):
        if end - at != 4 or memcmp(at, b"-inf", 4) != 0:
            return NULL
        value[0] = -INFINITY
    return skip_spaces(end)


cdef const char* parse_entry(
    const char* start, const char* at, const char* limit, int order, float* values, int64_t* spans
) noexcept nogil:
    """Store a line's numbers, and its words as offsets from `start`. Return its end, or NULL."""
    cdef const char* end
    cdef int i
    at = read_log(at, limit, values)
    if at == NULL:
        return NULL
    for i in range(order):
        end = skip_field(at, limit)
        if end == at:
            return NULL
        spans[2 * i], spans[2 * i + 1] = at - start, end - start
        at = skip_spaces(end)
    values[1] = 0
    if at[0] != c"\n":
        at = read_log(at, limit, values + 1)
    return at if at != NULL and at[0] == c"\n" else NULL


def parse_entries(const uint8_t[::1] lines, int order):
    """Parse up to the first line that is neither blank nor an n-gram of this order.

    Return the start and stop of each word, each entry's log probability and back-off, and how many
    lines and bytes were taken.
    """
    if not lines.shape[0] or lines[lines.shape[0] - 1] != c"\n":
        raise ValueError("the scan relies on a line's end to stop it")
    cdef const char* start = <const char*>&lines[0]
    cdef const char* at = start
    cdef const char* limit = start + lines.shape[0]
    cdef const char* end
    cdef Py_ssize_t count = 0, line = 0, capacity = lines.shape[0] // (2 * order + 2) + 1
    spans, values = np.empty((capacity * order, 2), np.int64), np.empty((capacity, 2), np.float32)
    cdef int64_t[:, ::1] span_view = spans
    cdef float[:, ::1] value_view = values
    with nogil:
        while at < limit:
            end = skip_spaces(at)
            if end[0] != c"\n":
                end = parse_entry(
                    start, end, limit, order, &value_view[count, 0], &span_view[count * order, 0]
                )
                if end == NULL:
                    break
                count += 1
            at = end + 1
            line += 1
    return spans[:count * order], values[:count].copy(), line, at - start

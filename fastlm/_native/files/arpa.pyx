"""The n-gram lines of ARPA files, to and from arrays."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memchr, memcmp, memcpy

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
    const int32_t[:, ::1] grams,
    const double[::1] logs,
    const double[::1] backoffs,
):
    """Return a line for each row of ids in the packed words. `backoffs` may be empty."""
    cdef Py_ssize_t i, j, length, size = grams.shape[0] * (2 * FLOAT_CHARACTERS + 2)
    with nogil:
        for i in range(grams.shape[0]):
            for j in range(grams.shape[1]):
                size += offsets[grams[i, j] + 1] - offsets[grams[i, j]] + 1
    lines = np.empty(size + 1, np.uint8)
    cdef uint8_t[::1] view = lines
    cdef char* start = <char*>&view[0]
    cdef char* at = start
    with nogil:
        for i in range(grams.shape[0]):
            at = write_log(at, logs[i])
            for j in range(grams.shape[1]):
                length = offsets[grams[i, j] + 1] - offsets[grams[i, j]]
                at[0] = c" " if j else c"\t"
                memcpy(at + 1, &text[offsets[grams[i, j]]], length)
                at += 1 + length
            if backoffs.shape[0] and backoffs[i] != 0:
                at[0] = c"\t"
                at = write_log(at + 1, backoffs[i])
            at[0] = c"\n"
            at += 1
    return lines[:at - start]


cdef inline const char* past_gap(const char* at) noexcept nogil:
    while at[0] == c" " or at[0] == c"\t":
        at += 1
    return at


cdef inline const char* past_field(const char* at) noexcept nogil:
    while at[0] != c" " and at[0] != c"\t" and at[0] != c"\n":
        at += 1
    return at


cdef inline const char* read_log(const char* at, float* value) noexcept nogil:
    """Read one field. Return where the next one starts, or NULL."""
    cdef const char* end = past_field(at)
    if end - at == 4 and memcmp(at, b"-inf", 4) == 0:
        value[0] = -INFINITY
    elif not read_float(at, end, value):
        return NULL
    return past_gap(end)


cdef char* parse_entry(const char* at, int order, float* values, char* words) noexcept nogil:
    """Copy a line's words, each with a space after it. Return the copy's end, or NULL."""
    cdef const char* end
    at = read_log(at, values)
    if at == NULL:
        return NULL
    for _ in range(order):
        end = past_field(at)
        if end == at:
            return NULL
        memcpy(words, at, end - at)
        words[end - at] = c" "
        words += end - at + 1
        at = past_gap(end)
    values[1] = 0
    if at[0] != c"\n":
        at = read_log(at, values + 1)
    return words if at != NULL and at[0] == c"\n" else NULL


def parse_entries(bytes lines, Py_ssize_t offset, int order):
    """Parse from `offset` up to the first line that is neither blank nor an n-gram of this order.

    Return the words between spaces, each entry's log probability and back-off, the line of each
    (from 0), how many lines were taken, and the offset after them.
    """
    if not lines.endswith(b"\n"):
        raise ValueError("the scan relies on a line's end to stop it")
    cdef const char* start = lines
    cdef const char* at = start + offset
    cdef const char* end = start + len(lines)
    cdef Py_ssize_t count = 0, line = 0, most = (end - at) // (2 * order + 2) + 1
    text = np.empty(end - at + 1, np.uint8)
    values, numbers = np.empty((most, 2), np.float32), np.empty(most, np.int64)
    cdef uint8_t[::1] text_view = text
    cdef float[:, ::1] value_view = values
    cdef int64_t[::1] number_view = numbers
    cdef char* first_word = <char*>&text_view[0]
    cdef char* words = first_word
    cdef char* after
    with nogil:
        while at < end:
            at = past_gap(at)
            if at[0] != c"\n":
                after = parse_entry(at, order, &value_view[count, 0], words)
                if after == NULL:
                    break
                words = after
                number_view[count] = line
                count += 1
            at = <const char*>memchr(at, c"\n", end - at) + 1
            line += 1
    return text[:words - first_word], values[:count].copy(), numbers[:count], line, at - start

"""The rows of word2vec files, text and binary, to and from arrays."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcpy
from libcpp.vector cimport vector

import numpy as np


cdef extern from "files/floats.h" nogil:
    const int FLOAT_CHARACTERS
    char* write_float(char* at, float value)
    bint read_float(const char* first, const char* last, float* value)


def format_rows(
    const uint8_t[::1] text, const int64_t[::1] offsets, const float[:, ::1] matrix, bint binary
):
    """Return a line for each packed word and its row."""
    cdef Py_ssize_t i, j, length, size = matrix.shape[1]
    cdef Py_ssize_t row_bytes = size * (4 if binary else FLOAT_CHARACTERS + 1) + 2
    lines = np.empty(text.shape[0] + matrix.shape[0] * row_bytes, np.uint8)
    cdef uint8_t[::1] view = lines
    cdef char* start = <char*>&view[0]
    cdef char* at = start
    with nogil:
        for i in range(matrix.shape[0]):
            length = offsets[i + 1] - offsets[i]
            memcpy(at, &text[offsets[i]], length)
            at += length
            if binary:
                at[0] = c" "
                memcpy(at + 1, &matrix[i, 0], 4 * size)
                at += 1 + 4 * size
            else:
                for j in range(size):
                    at[0] = c" "
                    at = write_float(at + 1, matrix[i, j])
            at[0] = c"\n"
            at += 1
    return lines[:at - start]


cdef inline bint is_blank(char c) noexcept nogil:
    return c == c" " or c == c"\t"


cdef inline const char* trimmed(const char* first, const char* last) noexcept nogil:
    while last > first and is_blank((last - 1)[0]):
        last -= 1
    return last


cdef const char* parse_values(
    const char* first, const char* last, float* row, Py_ssize_t size
) noexcept nogil:
    """Read a line's values from its end, as a key may hold spaces. Return the key's end or NULL."""
    cdef const char* field
    cdef Py_ssize_t j
    for j in range(size - 1, -1, -1):
        field = last
        while field > first and not is_blank((field - 1)[0]):
            field -= 1
        if not read_float(field, last, row + j):
            return NULL
        last = trimmed(first, field)
    return last


def parse_text_rows(bytes lines, Py_ssize_t size):
    """Parse whole lines, up to the first bad one. Blank lines are skipped, and a key may be empty.

    Return the keys, their rows, the line of each, how many lines were fine, and whether all were.
    """
    cdef const char* start = lines
    cdef const char* at = start
    cdef const char* end = start + len(lines)
    cdef const char* line_end
    cdef const char* last
    cdef vector[int64_t] key_starts, key_ends, numbers
    cdef Py_ssize_t i, line = 0
    cdef bint indented
    matrix = np.empty((len(lines) // (2 * size) + 1, size), np.float32)
    cdef float[:, ::1] rows = matrix
    with nogil:
        while at < end:
            line_end = <const char*>memchr(at, c"\n", end - at)
            last = trimmed(at, line_end)
            if last > at:
                indented = is_blank(at[0])
                while is_blank(at[0]):
                    at += 1
                last = parse_values(at, last, &rows[numbers.size(), 0], size)
                if last == NULL or (last == at and not indented):
                    break
                key_starts.push_back(at - start)
                key_ends.push_back(last - start)
                numbers.push_back(line)
            at = line_end + 1
            line += 1
    keys = [start[key_starts[i]:key_ends[i]].decode() for i in range(<Py_ssize_t>numbers.size())]
    return keys, matrix[:len(keys)], numbers, line, at == end


def parse_binary_rows(bytes data, Py_ssize_t size, Py_ssize_t max_rows):
    """Parse at most `max_rows` whole rows. Return their keys, the rows, and the bytes used."""
    cdef const char* start = data
    cdef const char* at = start
    cdef const char* end = start + len(data)
    cdef const char* space
    matrix = np.empty((min(max_rows, len(data) // (4 * size + 1)), size), np.float32)
    cdef float[:, ::1] rows = matrix
    keys = []
    while len(keys) < rows.shape[0]:
        space = <const char*>memchr(at, c" ", end - at)
        if space == NULL or end - space <= 4 * size:
            break
        while at[0] == c"\n" or at[0] == c"\r":  # some writers end a row with a newline
            at += 1
        if at == space and space[1] == c" ":  # the key is itself a space
            space += 1
            if end - space <= 4 * size:
                break
        memcpy(&rows[len(keys), 0], space + 1, 4 * size)
        keys.append(PyBytes_FromStringAndSize(at, 0 if at[0] == c" " else space - at))
        at = space + 1 + 4 * size
    return keys, matrix[:len(keys)], at - start

"""Cuts the cells of an edge list out of its lines."""

from libc.stdint cimport int64_t, uint8_t

import numpy as np


cdef inline bint is_blank(uint8_t byte, uint8_t delimiter) noexcept nogil:
    """Say if it is white space around a cell. A tab may be the delimiter instead."""
    return byte == c" " or (byte == c"\t" and delimiter != c"\t")


cdef inline bint ends_cell(uint8_t byte, uint8_t delimiter) noexcept nogil:
    return byte == delimiter or byte == c"\n" or (byte == c"\t" and delimiter == c" ")


cdef inline const uint8_t* copy_cell(
    const uint8_t* p, uint8_t delimiter, uint8_t* out, int64_t* size
) noexcept nogil:
    """Append the cell at `p` to `out`, without quotes and outer blanks. Return its end, or NULL."""
    cdef int64_t start = size[0], end = start
    while is_blank(p[0], delimiter):
        p += 1
    if p[0] == c'"':
        p += 1
        while p[0] != c'"' or p[1] == c'"':
            if p[0] == c"\n":
                return NULL
            out[end] = p[0]
            end += 1
            p += 2 if p[0] == c'"' else 1
        p += 1
    while not ends_cell(p[0], delimiter):
        out[end] = p[0]
        end += 1
        p += 1
    while end > start and is_blank(out[end - 1], delimiter):
        end -= 1
    size[0] = end
    return p


def split_cells(const uint8_t[::1] lines, uint8_t delimiter, int width):
    """Split whole lines into rows of `width` cells, which empty cells fill up.

    A space as the delimiter stands for any white space. Lines without a filled cell are left out.

    Returns:
        The packed cells, their offsets, the index of each row's line, and that of the line at which
        it stopped for having too many cells or an open quote, or -1.
    """
    cdef int64_t line_count = np.count_nonzero(np.asarray(lines) == c"\n")
    text = np.empty(lines.shape[0], np.uint8)
    offsets = np.zeros(line_count * width + 1, np.int64)
    row_lines = np.empty(line_count, np.int64)
    cdef uint8_t[::1] out = text
    cdef int64_t[::1] ends = offsets[1:], line_of = row_lines
    cdef const uint8_t* p = &lines[0]
    cdef int64_t line, row_start, size = 0, rows = 0, bad_line = -1
    cdef int column
    with nogil:
        for line in range(line_count):
            row_start = size
            for column in range(width):
                if p != NULL:
                    p = copy_cell(p + (column > 0 and p[0] != c"\n"), delimiter, &out[0], &size)
                ends[rows * width + column] = size
            while p != NULL and (p[0] == delimiter or is_blank(p[0], delimiter)):
                p += 1
            if p == NULL or p[0] != c"\n":
                bad_line = line
                break
            p += 1
            line_of[rows] = line
            rows += size > row_start
    return text, offsets[:rows * width + 1], row_lines[:rows], bad_line

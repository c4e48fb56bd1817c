"""Takes the texts out of the regular records of a table, without the GIL.

A record is regular if it is well formed and its texts need no decision. Any other is left to the
rules in Python, which also give every error. A block of lines may start inside a record, so each
line that no regular record covers is tried as the start of one.
"""

cimport cython
from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy
from libcpp.string cimport string
from libcpp.vector cimport vector

from fastlm._native.text cimport utf8
from fastlm._native.text.utf8 cimport EACH_BYTE

import numpy as np


cdef extern from "Python.h" nogil:  # it only reads a table
    bint is_space "Py_UNICODE_ISSPACE"(uint32_t code)


cdef enum:
    MAX_RECORD_BYTES = 4 << 20  # a longer text is cut up, for several threads
    WORD_BYTES = 8  # strings are copied a word at a time


cdef enum Outcome:
    IRREGULAR
    REGULAR
    BLANK  # a line that is no record


cdef struct Cell:
    const uint8_t* start
    size_t size


cdef struct Record:
    const uint8_t* p  # moves from its start to the end of its last line
    const uint8_t* end  # of the block, which ends with a line's end
    uint8_t* spare  # moves on as cells are unescaped there
    Cell* cells  # those that have the text


cdef class RecordParser:
    """Threads may share one."""

    cdef size_t cell_count

    cdef Outcome parse(self, Record* record) noexcept nogil:
        return IRREGULAR

    def extract(self, const uint8_t[::1] data, const int64_t[::1] offsets, int64_t min_run):
        """Return a line of text for each regular record of valid UTF-8, and two arrays.

        For each line at `offsets`, the first says where its text would start. If regular records
        of `min_run` bytes or more start there, the second has the line at which they stop, else 0.
        """
        cdef Py_ssize_t count = offsets.shape[0] - 1
        arrays = np.empty(data.shape[0], np.uint8), *np.zeros((2, count + 1), np.int64)
        cdef uint8_t[::1] texts = arrays[0]
        cdef int64_t[::1] starts = arrays[1], stops = arrays[2]
        cdef uint8_t[::1] spare = np.empty(data.shape[0] + WORD_BYTES, np.uint8)
        cdef vector[Cell] cells = vector[Cell](self.cell_count)
        cdef Py_ssize_t following, line = 0, run_start = 0
        cdef const uint8_t* end = &data[0] + data.shape[0]
        cdef uint8_t* out = &texts[0]
        cdef Record record
        cdef Outcome outcome
        with nogil:
            while line < count:
                record = Record(&data[offsets[line]], end, &spare[0], &cells[0])
                outcome = self.parse(&record)
                following = line
                while outcome != IRREGULAR and offsets[following] <= record.p - &data[0]:
                    if has_byte_order_mark(&data[offsets[following]]):
                        outcome = IRREGULAR
                    following += 1
                if offsets[following] - offsets[line] > MAX_RECORD_BYTES:
                    outcome = IRREGULAR
                if outcome == REGULAR and may_be_printed_list(cells):
                    outcome = IRREGULAR
                if outcome == IRREGULAR:
                    end_run(&offsets[0], &stops[0], run_start, line, min_run)
                    following = run_start = line + 1
                else:
                    stops[line] = following
                if outcome == REGULAR:
                    out = write_line(cells, out)
                line = following
                starts[line] = out - &texts[0]
            end_run(&offsets[0], &stops[0], run_start, count, min_run)
        return arrays


cdef void end_run(
    const int64_t* offsets, int64_t* stops, int64_t line, int64_t stop, int64_t min_run
) noexcept nogil:
    """Point each record of a run, which so far points to the next one, to the run's end."""
    cdef int64_t following
    while line < stop:
        following = stops[line]
        stops[line] = stop if offsets[stop] - offsets[line] >= min_run else 0
        line = following


cdef inline bint has_byte_order_mark(const uint8_t* line) noexcept nogil:
    return line[0] == 0xEF and line[1] == 0xBB and line[2] == 0xBF


cdef uint8_t* write_line(vector[Cell]& cells, uint8_t* out) noexcept nogil:
    cdef Cell cell
    cdef size_t i
    for cell in cells:
        for i in range(cell.size):
            out[i] = c" " if cell.start[i] == c"\n" else cell.start[i]
        out[cell.size] = c" "
        out += cell.size + 1
    (out - 1)[0] = c"\n"
    return out


cdef Cell stripped(Cell cell) noexcept nogil:
    cdef const uint8_t* p = cell.start
    cdef const uint8_t* end = p + cell.size
    cdef int width
    while p < end and is_space(utf8.decode(p, &width)):
        p += width
    while p < end and is_space(utf8.decode(utf8.previous(end), &width)):
        end -= width
    return Cell(p, end - p)


cdef inline bint is_between(Cell cell, uint8_t first, uint8_t last) noexcept nogil:
    return cell.size > 1 and cell.start[0] == first and cell.start[cell.size - 1] == last


cdef bint may_be_printed_list(vector[Cell]& cells) noexcept nogil:
    """Say if the text is in brackets, and is no remark such as [deleted]."""
    cdef Cell cell
    if cells.size() > 1:
        return may_join_to_list(cells)
    cell = cells[0]
    if not is_between(cell, c"[", c"]"):
        return False
    cell = Cell(cell.start + 1, cell.size - 2)
    if not cell.size or stripped(cell).size < cell.size:
        return True
    return has(cell, c",") or has(cell, c"'") or has(cell, c'"')


cdef bint may_join_to_list(vector[Cell]& cells) noexcept nogil:
    cdef Cell cell
    cdef int first = -1, last = -1
    for cell in cells:
        cell = stripped(cell)
        if cell.size:
            first = cell.start[0] if first < 0 else first
            last = cell.start[cell.size - 1]
    return first == c"[" and last == c"]"


cdef inline bint has(Cell cell, uint8_t byte) noexcept nogil:
    return memchr(cell.start, byte, cell.size) != NULL


cdef inline bint equals(Cell cell, string& text) noexcept nogil:
    return cell.size == text.size() and memcmp(cell.start, text.data(), cell.size) == 0


cdef inline const uint8_t* find(const uint8_t* p, const uint8_t* end, uint8_t byte) noexcept nogil:
    """Return the next such byte, or `end`."""
    p = <const uint8_t*>memchr(p, byte, end - p)
    return p if p else end


include "delimited.pxi"
include "json_lines.pxi"

"""Counts, numbers and moves the rows that bags name."""

cimport cython
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from fastlm._native.simd cimport prefetch, prefetch_row

import numpy as np


cdef enum:
    ENTRIES_AT_ONCE = 2048
    HOLES = 16


cdef struct Hole:
    int32_t row, source


def count_rows(const int32_t[:, ::1] entries, uint32_t[::1] counts):
    """Count the row of each entry."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(entries.shape[0]):
            counts[entries[i, 0]] += 1


def number_new_rows(int32_t[:, ::1] entries, int32_t[::1] numbers, int32_t count):
    """Give the next number to each row r that `numbers` still has as ~r. Return the new count.

    Entries that are negative are looked up again.
    """
    cdef int32_t* negative[ENTRIES_AT_ONCE]
    cdef Py_ssize_t i, found, start = 0, size = entries.shape[0]
    cdef int32_t row, is_new
    with nogil:  # and with no branch, which would mispredict
        while start < size:
            found = 0
            for i in range(start, min(start + ENTRIES_AT_ONCE, size)):
                negative[found] = &entries[i, 0]
                found += entries[i, 0] < 0
            for i in range(found):
                row = ~negative[i][0]
                is_new = numbers[row] < 0
                numbers[row] ^= -is_new & (numbers[row] ^ count)
                negative[i][0], count = numbers[row], count + is_new
            start += ENTRIES_AT_ONCE
    return count


@cython.final
cdef class Shuffled:
    """A matrix whose row i lies at `places[i]`, unless it `is_in_order`.

    A move and its note are one call, so that Ctrl-C cannot come between them.
    """

    cdef:
        float[:, ::1] matrix
        const int32_t[::1] places
        readonly bint is_in_order

    def __init__(self, matrix, places):
        self.matrix, self.places = matrix, places

    def put_in_order(self):
        if not self.is_in_order:
            self.gather(np.array(self.places))
            self.is_in_order = True

    def shuffle_again(self):
        if self.is_in_order:
            sources = np.empty(len(self.places), np.int32)
            sources[self.places] = np.arange(len(sources), dtype=np.int32)
            self.gather(sources)
            self.is_in_order = False

    cdef int gather(self, int32_t[::1] sources) except -1:
        """Fill each row from its source, with no second matrix.

        Lifting a row out leaves a hole, which moves on to the source that fills it, until that is
        a lifted row. Several holes take turns, so that their cache misses overlap.
        """
        cdef int width = self.matrix.shape[1], turn, count = 0
        cdef float[:, ::1] lifted = np.empty((HOLES, width), np.float32)
        cdef vector[int32_t] unused = range(HOLES)  # of `lifted`
        cdef int32_t onward, start = 0
        cdef Hole holes[HOLES]
        cdef Hole hole
        with nogil:
            while count or start < sources.shape[0]:
                while count < HOLES and start < sources.shape[0]:
                    if 0 <= sources[start] != start:
                        holes[count] = Hole(start, sources[start])
                        memcpy(&lifted[unused.back(), 0], &self.matrix[start, 0], 4 * width)
                        sources[start], count = ~unused.back(), count + 1
                        unused.pop_back()
                    start += 1
                for turn in range(count - 1, -1, -1):
                    hole = holes[turn]
                    onward, sources[hole.source] = sources[hole.source], hole.source
                    if onward < 0:
                        memcpy(&self.matrix[hole.row, 0], &lifted[~onward, 0], 4 * width)
                        unused.push_back(~onward)
                        count -= 1
                        holes[turn] = holes[count]
                    else:
                        memcpy(&self.matrix[hole.row, 0], &self.matrix[hole.source, 0], 4 * width)
                        holes[turn] = Hole(hole.source, onward)
                        prefetch(&sources[onward])
                        prefetch_row(&self.matrix[onward, 0], width)
        return 0

"""Counts the rows that bags use, renumbers them by first use, and permutes a matrix to match."""

cimport cython
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from fastlm._native.simd cimport prefetch, prefetch_row

import numpy as np


cdef enum:
    ENTRIES_PER_GROUP = 2048
    MAX_HOLES = 16


cdef struct Hole:
    int32_t row, source


def count_rows(const int32_t[:, ::1] entries, uint32_t[::1] counts):
    """Add 1 to the count of each entry's row."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(entries.shape[0]):
            counts[entries[i, 0]] += 1


def renumber_new_rows(int32_t[:, ::1] entries, int32_t[::1] renumbering, int32_t count):
    """Renumber the rows that occur for the first time, from `count` on. Return the new count.

    A row r that has no number yet is ~r, both in `entries` and in `renumbering`.
    """
    cdef int32_t* negative[ENTRIES_PER_GROUP]
    cdef Py_ssize_t i, found, start = 0, size = entries.shape[0]
    cdef int32_t row, is_new
    with nogil:  # branch-free, since these branches would mispredict
        while start < size:
            found = 0
            for i in range(start, min(start + ENTRIES_PER_GROUP, size)):
                negative[found] = &entries[i, 0]
                found += entries[i, 0] < 0
            for i in range(found):
                row = ~negative[i][0]
                is_new = renumbering[row] < 0
                renumbering[row] ^= -is_new & (renumbering[row] ^ count)
                negative[i][0] = renumbering[row]
                count += is_new
            start += ENTRIES_PER_GROUP
    return count


@cython.final
cdef class PermutedRows:
    """A matrix whose row i lies at `positions[i]`, unless it `is_in_order`.

    One native call both moves the rows and sets the flag, so that Ctrl-C cannot come between.
    """

    cdef:
        float[:, ::1] matrix
        const int32_t[::1] positions
        readonly bint is_in_order

    def __init__(self, matrix, positions):
        self.matrix, self.positions = matrix, positions

    def restore_order(self):
        if not self.is_in_order:
            self.gather(np.array(self.positions))
            self.is_in_order = True

    def permute(self):
        if self.is_in_order:
            sources = np.empty(len(self.positions), np.int32)
            sources[self.positions] = np.arange(len(sources), dtype=np.int32)
            self.gather(sources)
            self.is_in_order = False

    cdef int gather(self, int32_t[::1] sources) except -1:
        """Replace row i by row `sources[i]`, in place, by following the permutation's cycles.

        Saving a row leaves a hole, which moves on to the source that fills it, until that is a
        saved row. Several holes are interleaved, so that their cache misses overlap.
        """
        cdef int width = self.matrix.shape[1], i, count = 0
        cdef float[:, ::1] saved = np.empty((MAX_HOLES, width), np.float32)
        cdef vector[int32_t] unused = range(MAX_HOLES)  # of `saved`
        cdef int32_t next_source, start = 0
        cdef Hole holes[MAX_HOLES]
        cdef Hole hole
        with nogil:
            while count or start < sources.shape[0]:
                while count < MAX_HOLES and start < sources.shape[0]:
                    if 0 <= sources[start] != start:
                        holes[count] = Hole(start, sources[start])
                        memcpy(&saved[unused.back(), 0], &self.matrix[start, 0], 4 * width)
                        sources[start] = ~unused.back()
                        count += 1
                        unused.pop_back()
                    start += 1
                for i in range(count - 1, -1, -1):
                    hole = holes[i]
                    next_source = sources[hole.source]
                    sources[hole.source] = hole.source
                    if next_source < 0:
                        memcpy(&self.matrix[hole.row, 0], &saved[~next_source, 0], 4 * width)
                        unused.push_back(~next_source)
                        count -= 1
                        holes[i] = holes[count]
                    else:
                        memcpy(&self.matrix[hole.row, 0], &self.matrix[hole.source, 0], 4 * width)
                        holes[i] = Hole(hole.source, next_source)
                        prefetch(&sources[next_source])
                        prefetch_row(&self.matrix[next_source, 0], width)
        return 0

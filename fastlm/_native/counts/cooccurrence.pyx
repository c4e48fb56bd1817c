"""Counts co-occurrences one matrix row at a time.

A segment of the corpus gets a positional inverted index. The contexts of one word are then added
up in a sparse accumulator (a dense array and a list of the touched columns), which stays in cache,
so no pair is hashed or sorted. Of B row bands, band b is the rows b, b + B, b + 2B and so on.
"""

cimport cython
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport upper_bound
from libcpp.vector cimport vector

from fastlm._native cimport simd
from fastlm._native.counts.cell cimport Cell, Sum
from fastlm._native.simd.draws cimport below, random_bits

import numpy as np


cdef enum:
    BOUNDARY = -1  # between two sentences
    PREFETCH_DISTANCE = 12  # in occurrences of a word
    HALF_LINE = 8  # tokens in half a cache line


@cython.final
cdef class Segment:
    """The known words among tokens [start, end), with a window's margin, and where each occurs."""

    cdef:
        int32_t[::1] words
        uint32_t[::1] positions  # of word w: positions[starts[w]:starts[w + 1]]
        int64_t[::1] starts

    def __init__(
        self,
        const int32_t[::1] ids,
        const int64_t[::1] offsets,
        const int32_t[::1] rows,
        int64_t start,
        int64_t end,
        int window,
        int size,
    ):
        cdef const int64_t* first = &offsets[0]
        cdef const int64_t* ends = upper_bound(first, first + offsets.shape[0], start)
        cdef int64_t position = start, n = 1, centres_start, centres_end
        cdef int margin = 0
        # Untouched pages cost nothing, so there is room for a boundary after each token.
        self.words = np.empty(2 * (end - start + window) + 2, np.int32)
        cdef int32_t* words = &self.words[0]
        with nogil:
            words[0] = BOUNDARY
            while position > (ends - 1)[0] and margin < window:
                position -= 1
                margin += rows[ids[position]] >= 0
            centres_start = 1 + margin
            while position < end:
                if position == ends[0]:
                    words[n] = BOUNDARY
                    n += 1
                    ends = upper_bound(ends, first + offsets.shape[0], position)
                words[n] = rows[ids[position]]
                n += words[n] >= 0
                position += 1
            centres_end = n
            while position < ends[0] and n < centres_end + window:
                words[n] = rows[ids[position]]
                n += words[n] >= 0
                position += 1
            words[n] = BOUNDARY
        self.index(centres_start, centres_end, size)

    cdef index(self, int64_t start, int64_t end, int size):
        cdef int64_t at
        cdef int32_t word
        self.starts = np.zeros(size + 2, np.int64)
        self.positions = np.empty(end - start + 1, np.uint32)
        with nogil:
            for at in range(start, end):
                if self.words[at] != BOUNDARY:
                    self.starts[self.words[at] + 2] += 1
            for word in range(size):
                self.starts[word + 2] += self.starts[word + 1]
            for at in range(start, end):
                word = self.words[at]
                if word != BOUNDARY:
                    self.positions[self.starts[word + 1]] = at
                    self.starts[word + 1] += 1


@cython.final
cdef class PairCounter:
    """One thread's state. A pair at distance d adds `weights[d - 1]`, which must be positive."""

    cdef:
        const int64_t[::1] weights
        bint symmetric
        int size, bands
        vector[int64_t] totals  # of the current row
        vector[int32_t] touched
        vector[Sum] sums

    def __init__(self, int size, int bands, const int64_t[::1] weights, bint symmetric):
        self.size = size
        self.bands = bands
        self.weights = weights
        self.symmetric = symmetric
        self.totals.resize(size)
        self.touched.resize(size + 1)

    def count(self, Segment segment, int band):
        """Return the sums of a band, in the order of its rows."""
        cdef int64_t at, n, row = band, last = segment.positions.shape[0] - 1
        cdef const int32_t* words = &segment.words[0]
        cdef const int32_t* ahead
        with nogil:
            while row < self.size:
                n = 0
                for at in range(segment.starts[row], segment.starts[row + 1]):
                    ahead = words + segment.positions[min(at + PREFETCH_DISTANCE, last)]
                    simd.prefetch(ahead - HALF_LINE)
                    simd.prefetch(ahead + HALF_LINE)
                    n = self.add_contexts(words + segment.positions[at], 1, n)
                    if self.symmetric:
                        n = self.add_contexts(words + segment.positions[at], -1, n)
                self.end_row(row, n)
                row += self.bands
        return self.take_sums()

    cdef inline int64_t add_contexts(self, const int32_t* word, int step, int64_t n) noexcept nogil:
        cdef const int64_t* weights = &self.weights[0]
        cdef int64_t* totals = self.totals.data()
        cdef int32_t* touched = self.touched.data()
        cdef Py_ssize_t distance
        cdef int32_t column
        for distance in range(self.weights.shape[0]):
            word += step
            column = word[0]
            if column == BOUNDARY:
                break
            touched[n] = column
            n += totals[column] == 0
            totals[column] += weights[distance]
        return n

    def merge(self, const uint8_t[:, ::1] parts, const int64_t[::1] offsets, int band):
        """Add up the sums of a band from several segments, which start at `offsets` in `parts`."""
        cdef const Sum* sums = <const Sum*>&parts[0, 0] if parts.shape[0] else NULL
        cdef int64_t[::1] cursors = np.array(offsets)
        cdef int64_t part, at, n, row = band
        with nogil:
            while row < self.size:
                n = 0
                for part in range(offsets.shape[0] - 1):
                    at = cursors[part]
                    while at < offsets[part + 1] and sums[at].row == row:
                        if sums[at].total > INT64_MAX - self.totals[sums[at].column]:
                            raise OverflowError
                        self.touched[n] = sums[at].column
                        n += self.totals[sums[at].column] == 0
                        self.totals[sums[at].column] += sums[at].total
                        at += 1
                    cursors[part] = at
                self.end_row(row, n)
                row += self.bands
        return self.take_sums()

    cdef int end_row(self, int row, int64_t touched) except -1 nogil:
        cdef int64_t i, done = self.sums.size()
        self.sums.resize(done + touched)
        for i in range(touched):
            self.sums[done + i] = Sum(row, self.touched[i], self.totals[self.touched[i]])
            self.totals[self.touched[i]] = 0
        return 0

    cdef take_sums(self):
        array = np.empty((self.sums.size(), sizeof(Sum)), np.uint8)
        cdef uint8_t[:, ::1] view = array
        if not self.sums.empty():
            with nogil:
                memcpy(&view[0, 0], self.sums.data(), self.sums.size() * sizeof(Sum))
        self.sums.clear()
        return array


def arrange_tiles(const uint8_t[:, ::1] band, const int32_t[::1] tiles, uint64_t key):
    """Return a band's cells tile by tile, shuffled within each. `tiles` maps columns to them."""
    cdef const Cell* cells = <const Cell*>&band[0, 0] if band.shape[0] else NULL
    cdef int64_t[::1] starts = np.zeros(np.max(tiles) + 2, np.int64)
    cdef int64_t[::1] filled = np.zeros(starts.shape[0], np.int64)
    array = np.empty((band.shape[0], sizeof(Cell)), np.uint8)
    cdef uint8_t[:, ::1] view = array
    cdef Cell* tile
    cdef int64_t i, t, slot
    with nogil:
        for i in range(band.shape[0]):
            starts[tiles[cells[i].column] + 1] += 1
        for t in range(1, starts.shape[0]):
            starts[t] += starts[t - 1]
        for i in range(band.shape[0]):
            t = tiles[cells[i].column]
            tile = <Cell*>&view[starts[t], 0]
            slot = below(random_bits(key, i), filled[t] + 1)  # inside-out Fisher-Yates shuffle
            tile[filled[t]] = tile[slot]
            tile[slot] = cells[i]
            filled[t] += 1
    return array

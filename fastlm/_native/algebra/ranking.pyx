"""The k best columns of each row of a score matrix that arrives in blocks."""

cimport cython
from libc.stdint cimport int64_t

import numpy as np


cdef enum:
    STRETCH = 64  # scores that are checked at once, in a loop that the compiler vectorises


@cython.final
cdef class TopK:
    """Keeps a heap for each row, the worst on top. Of equal scores, the first column is better."""

    cdef:
        float[:, ::1] scores
        int64_t[:, ::1] columns

    def __init__(self, Py_ssize_t rows, Py_ssize_t k):
        self.scores = np.full((rows, k), -np.inf, np.float32)
        self.columns = np.full((rows, k), -1, np.int64)

    def push(self, const float[:, ::1] block, const float[::1] scales, int64_t first_column):
        """Offer `block * scales`, the scores of the columns from `first_column` on."""
        cdef Py_ssize_t row
        with nogil:
            for row in range(block.shape[0]):
                self.offer(row, &block[row, 0], &scales[0], block.shape[1], first_column)

    def push_sums(
        self,
        const float[:, ::1] dots,
        const int64_t[:, ::1] triples,
        const float[::1] scales,
        int64_t first_column,
    ):
        """Offer `(dots[b] - dots[a] + dots[c]) * scales` for each row (a, b, c) of `triples`."""
        cdef Py_ssize_t row, j, width = dots.shape[1]
        cdef float[::1] scratch = np.empty(width, np.float32)
        cdef float* sums = &scratch[0]
        cdef const float* a
        cdef const float* b
        cdef const float* c
        with nogil:
            for row in range(triples.shape[0]):
                a = &dots[triples[row, 0], 0]
                b = &dots[triples[row, 1], 0]
                c = &dots[triples[row, 2], 0]
                for j in range(width):
                    sums[j] = b[j] - a[j] + c[j]
                self.offer(row, sums, &scales[0], width, first_column)

    cdef void offer(
        self,
        Py_ssize_t row,
        const float* scores,
        const float* scale,
        Py_ssize_t width,
        int64_t first_column,
    ) noexcept nogil:
        cdef Py_ssize_t start, j, stop = 0
        cdef float worst
        cdef int better
        while stop < width:
            start, stop = stop, min(stop + STRETCH, width)
            worst, better = self.scores[row, 0], 0
            for j in range(start, stop):
                better += scores[j] * scale[j] > worst
            if not better:
                continue
            for j in range(start, stop):
                if scores[j] * scale[j] > self.scores[row, 0]:
                    self.replace_worst(row, scores[j] * scale[j], first_column + j)

    cdef void replace_worst(self, Py_ssize_t row, float score, int64_t column) noexcept nogil:
        cdef float* scores = &self.scores[row, 0]
        cdef int64_t* columns = &self.columns[row, 0]
        cdef Py_ssize_t at = 0, child = 1, k = self.scores.shape[1]
        while child < k:
            if child + 1 < k and (
                scores[child + 1] < scores[child]
                or (scores[child + 1] == scores[child] and columns[child + 1] > columns[child])
            ):
                child += 1
            if scores[child] >= score:
                break
            scores[at], columns[at] = scores[child], columns[child]
            at, child = child, 2 * child + 1
        scores[at], columns[at] = score, column

    def result(self):
        """Return the columns and their scores, best first. Places that stayed empty hold -1."""
        scores, columns = np.asarray(self.scores), np.asarray(self.columns)
        order = np.lexsort((columns, -scores))
        return np.take_along_axis(columns, order, 1), np.take_along_axis(scores, order, 1)

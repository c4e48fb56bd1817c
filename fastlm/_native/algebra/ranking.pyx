"""Top-k selection: by heaps over a score matrix that arrives in blocks, and within shortlists."""

cimport cython
from libc.stdint cimport int64_t
from libcpp.algorithm cimport sort, unique
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from fastlm._native cimport simd
from fastlm._native.algebra.norms cimport dot

import numpy as np


cdef enum:
    CHUNK = 64  # scores that are checked at once, in a loop that the compiler vectorises
    BELOW_ANY_COSINE = -2  # the score of no row


@cython.final
cdef class TopK:
    """A min-heap of the k best columns for each row. Of equal scores, the first column wins."""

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
        """3CosAdd: offer `(dots[b] - dots[a] + dots[c]) * scales` for each triple (a, b, c)."""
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
            start, stop = stop, min(stop + CHUNK, width)
            worst = self.scores[row, 0]
            better = 0
            for j in range(start, stop):
                better += scores[j] * scale[j] > worst
            if not better:
                continue
            for j in range(start, stop):
                if scores[j] * scale[j] > self.scores[row, 0]:
                    self.replace_worst(row, scores[j] * scale[j], first_column + j)

    cdef void replace_worst(self, Py_ssize_t row, float score, int64_t column) noexcept nogil:
        """Replace the root, and sift down."""
        cdef float* scores = &self.scores[row, 0]
        cdef int64_t* columns = &self.columns[row, 0]
        cdef Py_ssize_t parent = 0, child = 1, k = self.scores.shape[1]
        while child < k:
            if child + 1 < k and (
                scores[child + 1] < scores[child]
                or (scores[child + 1] == scores[child] and columns[child + 1] > columns[child])
            ):
                child += 1
            if scores[child] >= score:
                break
            scores[parent], columns[parent] = scores[child], columns[child]
            parent, child = child, 2 * child + 1
        scores[parent], columns[parent] = score, column

    def result(self):
        """Finish: return the columns and their scores, best first. Columns are padded with -1."""
        cdef vector[pair[float, int64_t]] hits  # the negated score, and the column
        cdef Py_ssize_t row, i, k = self.scores.shape[1]
        hits.resize(k)
        with nogil:
            for row in range(self.scores.shape[0]):
                for i in range(k):
                    hits[i].first, hits[i].second = -self.scores[row, i], self.columns[row, i]
                sort(hits.begin(), hits.end())
                for i in range(k):
                    self.scores[row, i], self.columns[row, i] = -hits[i].first, hits[i].second
        return self.columns.base, self.scores.base


def rank_shortlists(
    const float[:, ::1] queries,
    const int64_t[:, ::1] shortlists,
    const float[:, ::1] matrix,
    const float[::1] inv_norms,
    Py_ssize_t k,
):
    """Re-rank exactly: return the `k` best distinct rows of each shortlist, and their cosines.

    In the shortlists and in the result, -1 is no row. Of equal scores, the first row wins.
    """
    best = np.empty((queries.shape[0], k), np.int64)
    scores = np.empty((queries.shape[0], k), np.float32)
    cdef int64_t[:, ::1] rows_out = best
    cdef float[:, ::1] scores_out = scores
    cdef vector[pair[float, int64_t]] hits  # the negated score, and the row
    cdef Py_ssize_t query, i, count, size = matrix.shape[1]
    cdef int64_t row
    cdef float score
    hits.resize(shortlists.shape[1])
    with nogil:
        for query in range(queries.shape[0]):
            for i in range(shortlists.shape[1]):
                if shortlists[query, i] >= 0:
                    simd.prefetch_row(&matrix[shortlists[query, i], 0], size)
            count = 0
            for i in range(shortlists.shape[1]):
                row = shortlists[query, i]
                if row >= 0:
                    score = dot(&queries[query, 0], &matrix[row, 0], size) * inv_norms[row]
                    if score == score:  # a NaN from a damaged file would derail the sort
                        hits[count].first, hits[count].second = -score, row
                        count += 1
            sort(hits.begin(), hits.begin() + count)
            count = unique(hits.begin(), hits.begin() + count) - hits.begin()
            for i in range(k):
                rows_out[query, i] = hits[i].second if i < count else -1
                scores_out[query, i] = -hits[i].first if i < count else BELOW_ANY_COSINE
    return best, scores

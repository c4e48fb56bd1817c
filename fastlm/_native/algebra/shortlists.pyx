"""Ranks a few rows for each query, wherever in the matrix they lie."""

from libc.stdint cimport int64_t
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from fastlm._native cimport simd

import numpy as np


cdef inline float dot(const float* a, const float* b, Py_ssize_t size) noexcept nogil:
    cdef float lanes[8]  # independent sums, which the compiler vectorises
    cdef Py_ssize_t i, lane, whole = size - size % 8
    cdef float total = 0
    for lane in range(8):
        lanes[lane] = 0
    for i in range(0, whole, 8):
        for lane in range(8):
            lanes[lane] += a[i + lane] * b[i + lane]
    for i in range(whole, size):
        total += a[i] * b[i]
    for lane in range(8):
        total += lanes[lane]
    return total


def rank_shortlists(
    const float[:, ::1] queries,
    const int64_t[:, ::1] shortlists,
    const float[:, ::1] matrix,
    const float[::1] scales,
    Py_ssize_t k,
):
    """Return the `k` best distinct rows of each shortlist, and their scaled products.

    In the shortlists and in the result, -1 is no row. Of equal scores, the first row is better.
    """
    best = np.empty((queries.shape[0], k), np.int64)
    scores = np.empty((queries.shape[0], k), np.float32)
    cdef int64_t[:, ::1] rows_out = best
    cdef float[:, ::1] scores_out = scores
    cdef vector[pair[float, int64_t]] hits  # the negated score, and the row
    cdef Py_ssize_t query, i, kept, count, size = matrix.shape[1]
    cdef int64_t row
    cdef float score
    hits.resize(shortlists.shape[1])
    with nogil:
        for query in range(queries.shape[0]):
            for i in range(shortlists.shape[1]):
                if shortlists[query, i] >= 0:
                    simd.prefetch_row(&matrix[shortlists[query, i], 0], size)
            count = kept = 0
            for i in range(shortlists.shape[1]):
                row = shortlists[query, i]
                if row >= 0:
                    score = dot(&queries[query, 0], &matrix[row, 0], size) * scales[row]
                    if score == score:  # a NaN from a damaged file would derail the sort
                        hits[count].first, hits[count].second = -score, row
                        count += 1
            sort(hits.begin(), hits.begin() + count)
            for i in range(count):
                if kept < k and (i == 0 or hits[i].second != hits[i - 1].second):
                    rows_out[query, kept], scores_out[query, kept] = hits[i].second, -hits[i].first
                    kept += 1
            for i in range(kept, k):
                rows_out[query, i], scores_out[query, i] = -1, -2
    return best, scores

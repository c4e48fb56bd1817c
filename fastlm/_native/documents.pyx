"""The per-token loops of the document models: counting terms, and scoring postings."""

from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort

import numpy as np


def count_terms(
    const int32_t[::1] ids, const int64_t[::1] offsets, const int32_t[::1] terms, int size
):
    """Count the documents that `offsets` cuts. `terms` maps ids to `size` columns, or to -1.

    Return the number of distinct terms in each, and those terms in order with their counts.
    """
    cdef Py_ssize_t documents = offsets.shape[0] - 1
    cdef int64_t most = min(offsets[documents] - offsets[0], documents * <int64_t>size) + 1
    arrays = np.empty(documents, np.int64), np.empty(most, np.int32), np.empty(most, np.int64)
    cdef int64_t[::1] lengths = arrays[0], counts = arrays[2]
    cdef int32_t[::1] columns = arrays[1]
    cdef int64_t[::1] seen = np.zeros(size, np.int64)
    cdef int64_t document, at, first, n = 0
    cdef int32_t term
    with nogil:
        for document in range(documents):
            first = n
            for at in range(offsets[document], offsets[document + 1]):
                term = terms[ids[at]]
                if term >= 0:
                    columns[n] = term
                    n += seen[term] == 0
                    seen[term] += 1
            sort(&columns[0] + first, &columns[0] + n)
            for at in range(first, n):
                counts[at] = seen[columns[at]]
                seen[columns[at]] = 0
            lengths[document] = n - first
    return arrays[0], arrays[1][:n], arrays[2][:n]


def add_postings(
    float[::1] scores, const int32_t[::1] documents, const float[::1] weights, float factor
):
    """Add `factor * weights` to the scores of `documents`."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(documents.shape[0]):
            scores[documents[i]] += factor * weights[i]

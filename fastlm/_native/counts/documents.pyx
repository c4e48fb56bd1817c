"""The per-token loops of the document models: counting terms, and scoring postings."""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset
from libcpp.algorithm cimport sort

import numpy as np


cdef extern from *:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    static int lowest_bit(uint64_t bits) { unsigned long i; _BitScanForward64(&i, bits); return i; }
    #else
    #define lowest_bit __builtin_ctzll
    #endif
    """
    int lowest_bit(uint64_t bits) noexcept nogil


cdef enum:
    COMMON = 64 * 64 * 64  # the terms that three levels of 64-bit words can mark


cdef struct Marks:  # a bit for each term, and one for each word of those bits
    uint64_t terms[64 * 64]
    uint64_t words[64]


cdef void sort_terms(int32_t* terms, int64_t n, Marks* marks) noexcept nogil:
    """Sort distinct terms: the common ones through a bit set, which beats comparing them."""
    cdef int64_t i, rare = n
    cdef uint64_t top = 0, one = 1
    cdef int32_t term, high, word
    for i in reversed(range(n)):
        term = terms[i]
        if term < COMMON:
            marks.terms[term >> 6] |= one << (term & 63)
            marks.words[term >> 12] |= one << (term >> 6 & 63)
            top |= one << (term >> 12)
        else:
            rare -= 1
            terms[rare] = term
    sort(terms + rare, terms + n)
    i = 0
    while top:
        high = take_bit(&top)
        while marks.words[high]:
            word = high << 6 | take_bit(&marks.words[high])
            while marks.terms[word]:
                terms[i] = word << 6 | take_bit(&marks.terms[word])
                i += 1


cdef inline int take_bit(uint64_t* bits) noexcept nogil:
    cdef int place = lowest_bit(bits[0])
    bits[0] &= bits[0] - 1
    return place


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
    cdef Marks marks
    memset(&marks, 0, sizeof(marks))
    with nogil:
        for document in range(documents):
            first = n
            for at in range(offsets[document], offsets[document + 1]):
                term = terms[ids[at]]
                if term >= 0:
                    columns[n] = term
                    n += seen[term] == 0
                    seen[term] += 1
            sort_terms(&columns[first], n - first, &marks)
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

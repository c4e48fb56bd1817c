"""Counts the terms in each document of a corpus, for a document-term matrix."""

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
    BITSET_TERMS = 64 * 64 * 64  # the term ids that a three-level bit set of 64-bit words covers


cdef struct BitSet:  # a bit for each term, and one for each 64-bit word of those bits
    uint64_t terms[64 * 64]
    uint64_t words[64]


cdef void sort_terms(int32_t* terms, int64_t n, BitSet* bitset) noexcept nogil:
    """Sort distinct terms: the common ones through a bit set, which beats comparing them."""
    cdef int64_t i, rare = n
    cdef uint64_t top = 0, one = 1
    cdef int32_t term, high, word
    for i in reversed(range(n)):
        term = terms[i]
        if term < BITSET_TERMS:
            bitset.terms[term >> 6] |= one << (term & 63)
            bitset.words[term >> 12] |= one << (term >> 6 & 63)
            top |= one << (term >> 12)
        else:
            rare -= 1
            terms[rare] = term
    sort(terms + rare, terms + n)
    i = 0
    while top:
        high = pop_lowest_bit(&top)
        while bitset.words[high]:
            word = high << 6 | pop_lowest_bit(&bitset.words[high])
            while bitset.terms[word]:
                terms[i] = word << 6 | pop_lowest_bit(&bitset.terms[word])
                i += 1


cdef inline int pop_lowest_bit(uint64_t* bits) noexcept nogil:
    cdef int index = lowest_bit(bits[0])
    bits[0] &= bits[0] - 1
    return index


def count_terms(
    const int32_t[::1] ids, const int64_t[::1] offsets, const int32_t[::1] terms, int size
):
    """Count the terms of the documents at `offsets`. `terms` maps ids to `size` columns, or to -1.

    Return the number of distinct terms in each, and those terms in order with their counts.
    """
    cdef Py_ssize_t documents = offsets.shape[0] - 1
    cdef int64_t bound = min(offsets[documents] - offsets[0], documents * <int64_t>size) + 1
    arrays = np.empty(documents, np.int64), np.empty(bound, np.int32), np.empty(bound, np.int64)
    cdef int64_t[::1] lengths = arrays[0], counts = arrays[2]
    cdef int32_t[::1] columns = arrays[1]
    cdef int64_t[::1] seen = np.zeros(size, np.int64)
    cdef int64_t document, i, first, n = 0
    cdef int32_t term
    cdef BitSet bitset
    memset(&bitset, 0, sizeof(bitset))
    with nogil:
        for document in range(documents):
            first = n
            for i in range(offsets[document], offsets[document + 1]):
                term = terms[ids[i]]
                if term >= 0:
                    columns[n] = term
                    n += seen[term] == 0
                    seen[term] += 1
            sort_terms(&columns[first], n - first, &bitset)
            for i in range(first, n):
                counts[i] = seen[columns[i]]
                seen[columns[i]] = 0
            lengths[document] = n - first
    return arrays[0], arrays[1][:n], arrays[2][:n]

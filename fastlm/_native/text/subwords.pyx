"""Words as bags of character n-grams, as in fastText (Bojanowski et al., 2017)."""

from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from fastlm._native.text.hashes cimport add_ngram_hashes

import numpy as np


def hash_ngrams(const uint8_t[::1] text, const int64_t[::1] offsets, int min_n, int max_n):
    """Return the hashes of the n-grams of packed words, and each word's offset among them."""
    cdef const uint8_t* start = &text[0] if text.shape[0] else NULL
    cdef int64_t[::1] hash_offsets = np.zeros(offsets.shape[0], np.int64)
    cdef vector[uint32_t] found
    cdef Py_ssize_t i
    with nogil:
        for i in range(offsets.shape[0] - 1):
            add_ngram_hashes(start + offsets[i], offsets[i + 1] - offsets[i], min_n, max_n, &found)
            hash_offsets[i + 1] = found.size()
    cdef uint32_t[::1] hashes = np.empty(found.size(), np.uint32)
    if found.size():
        memcpy(&hashes[0], found.data(), 4 * found.size())
    return np.asarray(hashes), np.asarray(hash_offsets)

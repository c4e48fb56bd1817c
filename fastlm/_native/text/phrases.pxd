cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector


@cython.final
cdef class PhraseMatcher:
    cdef:
        object trie
        vector[int32_t] phrases  # the one that each link of the trie completes, or -1
        vector[int32_t] lengths  # of the phrases

    cdef int32_t phrase_at(
        self, const int32_t* ids, int64_t size, const int32_t* word_ids
    ) noexcept nogil
    cdef size_t join(
        self, int32_t* ids, size_t size, const int32_t* word_ids, const int32_t* phrase_ids
    ) noexcept nogil

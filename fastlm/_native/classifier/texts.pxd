cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libcpp.vector cimport vector

from fastlm._native.text.hashes cimport hash_start, hash_step


cdef struct Word:
    const uint8_t* start
    size_t size


cdef struct Slot:  # of the table of words
    uint32_t hashed
    uint32_t number  # the word's id + 1, or 0 in an empty slot


cdef inline uint32_t hash_word(Word word) noexcept nogil:
    cdef uint32_t hashed = hash_start()
    cdef size_t at
    for at in range(word.size):
        hashed = hash_step(hashed, word.start[at])
    return hashed


cdef class Texts:
    cdef:
        const uint8_t* text
        const int64_t* cuts
        const int32_t* ids
        const int64_t* offsets
        vector[uint8_t] own_text
        vector[int64_t] own_cuts
        object held
        readonly Py_ssize_t count, size  # the latter is roughly in bytes

    cdef void look_ahead(self, const int64_t* coming, Py_ssize_t count) noexcept nogil


@cython.final
cdef class Cutter:
    cdef:
        vector[Word] words
        vector[uint8_t] folded
        bint folds, as_fasttext

    cdef int cut(self, Texts texts, int64_t index) except -1 nogil
    cdef inline int add(self, Word word) except -1 nogil
    cdef int split(self, const uint8_t* p, const uint8_t* end) except -1 nogil
    cdef int fold(self) except -1 nogil

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libcpp.string cimport string
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from fastlm._native.text.hashes cimport hash_start, hash_step
from fastlm._native.text.reader cimport Tokens
from fastlm._native.text.scanner cimport Scanner


cdef enum:
    TEXT_END = -1  # the position after a text's last part


cdef struct Word:
    const uint8_t* start
    size_t size


cdef struct WordSlot:  # of the hash table of words
    uint32_t hashed
    uint32_t number  # the word's id + 1, or 0 in an empty slot


cdef inline uint32_t hash_word(Word word) noexcept nogil:
    cdef uint32_t hashed = hash_start()
    cdef size_t i
    for i in range(word.size):
        hashed = hash_step(hashed, word.start[i])
    return hashed


cdef class TextBatch:
    cdef:
        vector[Word] strings  # or else a corpus:
        const uint8_t* text
        const int64_t* text_offsets  # of its vocabulary
        const int32_t* ids
        const int64_t* offsets  # of its sentences, or NULL for strings
        Tokens tokens  # which hold the corpus, if it comes from a reader
        object owners  # which keeps all other memory alive
        readonly Py_ssize_t count, size  # the latter is roughly in bytes

    cdef void prefetch_next(self, const int64_t* indices, Py_ssize_t count) noexcept nogil


@cython.final
cdef class WordSplitter:
    cdef:
        vector[Word] words
        vector[uint8_t] folded
        bint folds, as_fasttext
        object rules  # of folding
        const uint32_t[::1] characters  # the rules' entry for each code point, or 0 until it is met
        const uint8_t[::1] roles  # which the scanner points to
        Scanner scanner
        unordered_map[string, string] clusters  # those that were met, and what they fold to

    cdef int64_t split(
        self, TextBatch texts, int64_t index, int64_t position, int64_t part_bytes
    ) except -2 nogil
    cdef bint is_blank(self) noexcept nogil
    cdef inline int add(self, Word word) except -1 nogil
    cdef int64_t split_string(self, Word text, int64_t position, int64_t part_bytes) except -2 nogil
    cdef int fold(self) except -1 nogil
    cdef int fold_spelling(self) except -1 nogil
    cdef inline uint32_t read(self, const uint8_t* p, const uint8_t* end, int* width) except 0 nogil
    cdef string* fold_cluster(self, const uint8_t* start, size_t size) except NULL nogil

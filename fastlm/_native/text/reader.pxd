# A fitted model's way from text to ids, for the modules that go on from there to a result.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.vector cimport vector

from fastlm._native.text.rules cimport TokenRules
from fastlm._native.text.scanner cimport Scanner


cdef extern from * namespace "fastlm" nogil:
    """
    #include <cstdint>
    #include <vector>
    namespace fastlm {
    struct Tokens {
        std::vector<int32_t> ids;
        std::vector<int64_t> ends, unknown_ends;
        std::vector<uint8_t> unknown_text;
        bool spells_unknown = false;
    };
    struct Bags {
        std::vector<int32_t> ids;
        std::vector<int64_t> counts, ends;
    };
    }
    """
    cppclass Tokens:  # of texts, one after another
        vector[int32_t] ids  # negative for an unknown token
        vector[int64_t] ends  # of the texts in `ids`
        bint spells_unknown  # if set before reading, `spelling` works
        vector[uint8_t] unknown_text
        vector[int64_t] unknown_ends

    cppclass Bags:  # each text's distinct known ids in ascending order, with their counts
        vector[int32_t] ids
        vector[int64_t] counts, ends


cdef inline const uint8_t* spelling(const Tokens* tokens, int32_t id, size_t* size) noexcept nogil:
    """Return the UTF-8 of the unknown token that has this negative id."""
    cdef size_t number = -1 - id
    cdef int64_t start = tokens.unknown_ends[number - 1] if number else 0
    size[0] = tokens.unknown_ends[number] - start
    return tokens.unknown_text.const_data() + start


cdef int count_ids(const Tokens* tokens, Bags* bags) except -1 nogil
cdef tuple bag_rows(Bags* bags)
cdef object to_array(const void* data, size_t count, dtype)
cdef object to_offsets(const vector[int64_t]& ends)


cdef struct PhrasePass:
    void* matcher
    const int32_t* word_ids  # for each string of the table, its id among the phrases' words plus 1
    const int32_t* phrase_ids  # for each phrase, its id in the table


@cython.final
cdef class Reader:
    cdef:
        object table, prepare, resolve, arrays
        TokenRules rules
        vector[PhrasePass] passes
        const int32_t* model_ids

    cdef int read(self, text, Tokens* out) except -1
    cdef int read_all(self, texts, Tokens* out) except -1
    cpdef int32_t find(self, word) except -2

    cdef object split(self, text)
    cdef int add_listed(self, tokens, Tokens* out) except -1
    cdef int add_text(self, const uint8_t* text, size_t size, Tokens* out) except -1 nogil
    cdef int scan(self, Scanner found, Tokens* out) except -1 nogil
    cdef int end_text(self, Tokens* out) except -1 nogil
    cdef int resolve_unknown(self, Tokens* out, size_t start) except -1

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libcpp.atomic cimport atomic
from libcpp.string cimport string
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from fastlm._native.text.scanner cimport Scanner

ctypedef vector[uint32_t] Codes  # code points


cdef enum:
    PART_BYTES = 1 << 15  # such a part and its folded copy stay in cache


cdef struct Spelling:  # `spelling.SpellingTables` describes these
    const int32_t* lower_offsets
    const uint16_t* flags
    const uint8_t* combining_classes
    unordered_map[uint32_t, Codes] plain_forms, decompositions
    unordered_map[uint64_t, uint32_t] compositions


@cython.final
cdef class TokenRules:
    cdef:
        Scanner scanner, unpaired_scanner
        int edition  # of the spelling, or 0 for none
        Spelling spelling
        atomic[bint] has_spelling
        object make_tables, arrays

    cdef const uint8_t* start(
        self, Scanner* scanner, const uint8_t* text, const uint8_t* end, string& buffer
    ) except NULL nogil
    cdef int load_spelling(self) except -1 with gil
    cdef int lower(
        self, const uint8_t* text, size_t size, string& lowered, vector[size_t]& doubts
    ) except -1 nogil
    cdef int respell(self, string& text, vector[size_t]& doubts) except -1 nogil
    cdef int respell_run(
        self, const uint8_t* start, const uint8_t* end, string& out, Codes& codes, Codes& spare
    ) except -1 nogil

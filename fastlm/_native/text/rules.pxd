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


cdef inline const uint8_t* part_end(const uint8_t* p, const uint8_t* end) noexcept nogil:
    """Return where to cut a long text, so that its parts have the tokens of the whole."""
    p += min(<size_t>(end - p), <size_t>PART_BYTES)
    while p < end and p[0] != ord(" ") and p[0] != ord("\n"):
        p += 1
    return p


@cython.final
cdef class TokenRules:
    cdef:
        Scanner scanner, unpaired_scanner
        int edition  # of the spelling, or 0 for none
        Spelling spelling
        atomic[bint] has_spelling
        object make_tables, arrays

    cdef int start(
        self, Scanner* scanner, const uint8_t* text, size_t size, string& buffer
    ) except -1 nogil
    cdef int load_spelling(self) except -1 with gil
    cdef int lower(
        self, const uint8_t* text, size_t size, string& lowered, vector[size_t]& doubts
    ) except -1 nogil
    cdef int respell(self, string& text, vector[size_t]& doubts) except -1 nogil
    cdef int respell_run(
        self, const uint8_t* start, const uint8_t* end, string& out, Codes& codes, Codes& spare
    ) except -1 nogil

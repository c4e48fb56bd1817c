"""What decoding does to UTF-8, in place and without the GIL."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memchr, memcpy, memmove
from libcpp.vector cimport vector

import numpy as np


# Validation is a shift-based DFA: a state is a bit offset in the byte's row of next states.
cdef enum:
    INVALID = 0
    COMPLETE = 6
    LACKS_ONE = 12
    LACKS_TWO = 18
    LACKS_THREE = 24
    AFTER_E0 = 30  # these four rule out overlong forms, surrogates and codes past U+10FFFF
    AFTER_ED = 36
    AFTER_F0 = 42
    AFTER_F4 = 48
    STATE_MASK = 63


cdef uint64_t next_states[256]
for state, first, last, next_state in (  # table 3-7 of the Unicode Standard
    (COMPLETE, 0x00, 0x7F, COMPLETE),
    (COMPLETE, 0xC2, 0xDF, LACKS_ONE),
    (COMPLETE, 0xE0, 0xE0, AFTER_E0),
    (COMPLETE, 0xE1, 0xEC, LACKS_TWO),
    (COMPLETE, 0xED, 0xED, AFTER_ED),
    (COMPLETE, 0xEE, 0xEF, LACKS_TWO),
    (COMPLETE, 0xF0, 0xF0, AFTER_F0),
    (COMPLETE, 0xF1, 0xF3, LACKS_THREE),
    (COMPLETE, 0xF4, 0xF4, AFTER_F4),
    (LACKS_ONE, 0x80, 0xBF, COMPLETE),
    (LACKS_TWO, 0x80, 0xBF, LACKS_ONE),
    (LACKS_THREE, 0x80, 0xBF, LACKS_TWO),
    (AFTER_E0, 0xA0, 0xBF, LACKS_ONE),
    (AFTER_ED, 0x80, 0x9F, LACKS_ONE),
    (AFTER_F0, 0x90, 0xBF, LACKS_TWO),
    (AFTER_F4, 0x80, 0x8F, LACKS_TWO),
):
    for value in range(first, last + 1):
        next_states[value] |= next_state << state


def is_valid(const uint8_t[::1] text):
    """Say whether Python's strict decoder would take these bytes."""
    cdef Py_ssize_t i, at = 0, size = text.shape[0]
    cdef uint64_t state = COMPLETE
    cdef uint64_t words[2]
    with nogil:
        while at + 16 <= size:
            memcpy(words, &text[at], 16)
            if (words[0] | words[1]) & 0x8080808080808080ULL or state & STATE_MASK != COMPLETE:
                for i in range(16):
                    state = next_states[text[at + i]] >> (state & STATE_MASK)
            at += 16
        for i in range(at, size):
            state = next_states[text[i]] >> (state & STATE_MASK)
    return state & STATE_MASK == COMPLETE


cdef inline Py_ssize_t find(
    const uint8_t* text, Py_ssize_t at, Py_ssize_t size, uint8_t byte
) noexcept nogil:
    """Return the next offset of a byte, or `size`."""
    cdef const uint8_t* found = <const uint8_t*>memchr(text + at, byte, size - at)
    return found - text if found else size


def translate_newlines(uint8_t[::1] text):
    """Turn each CR LF and each lone CR into LF, and return the new length."""
    cdef Py_ssize_t stop, at = 0, kept = 0, size = text.shape[0]
    with nogil:
        while at < size:
            stop = find(&text[0], at, size, c"\r")
            if kept != at:
                memmove(&text[kept], &text[at], stop - at)
            kept += stop - at
            at = stop + 1
            if stop < size and (at == size or text[at] != c"\n"):
                text[kept] = c"\n"
                kept += 1
    return kept


def line_offsets(const uint8_t[::1] text):
    """Return the offset of each line of a text that ends with LF, and then the text's length."""
    cdef vector[int64_t] offsets
    with nogil:
        offsets.push_back(0)
        while offsets.back() < text.shape[0]:
            offsets.push_back(find(&text[0], offsets.back(), text.shape[0], c"\n") + 1)
    return np.frombuffer((<char*>offsets.data())[:8 * offsets.size()], np.int64)

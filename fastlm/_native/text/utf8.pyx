"""What decoding does to UTF-8, in place and without the GIL."""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memchr, memcpy


def is_valid(const uint8_t[::1] text):
    """Say whether Python's strict decoder would take these bytes."""
    cdef Py_ssize_t at = 0, size = text.shape[0], width = 1
    cdef uint64_t word
    with nogil:
        while width and at < size:
            if at + 8 <= size:
                memcpy(&word, &text[at], 8)
                if not word & 0x8080808080808080ULL:
                    at += 8
                    continue
            width = character_width(&text[at], size - at)
            at += width
    return width != 0


cdef inline int character_width(const uint8_t* p, Py_ssize_t left) noexcept nogil:
    """Return 0 for what is cut short, overlong, a surrogate or past U+10FFFF."""
    if p[0] < 0x80:
        return 1
    cdef int i, width = 2 + (p[0] >= 0xE0) + (p[0] >= 0xF0)
    cdef int low = 0xA0 if p[0] == 0xE0 else 0x90 if p[0] == 0xF0 else 0x80
    cdef int high = 0x9F if p[0] == 0xED else 0x8F if p[0] == 0xF4 else 0xBF
    if not 0xC2 <= p[0] <= 0xF4 or left < width or not low <= p[1] <= high:
        return 0
    for i in range(2, width):
        if p[i] & 0xC0 != 0x80:
            return 0
    return width


def translate_newlines(uint8_t[::1] text):
    """Turn each CR LF and each lone CR into LF, and return the new length."""
    cdef Py_ssize_t at, size = text.shape[0], kept = size
    cdef uint8_t byte, before = 0
    with nogil:
        if size and memchr(&text[0], c"\r", size):
            kept = 0
            for at in range(size):
                byte = text[at]
                text[kept] = c"\n" if byte == c"\r" else byte
                kept += not (byte == c"\n" and before == c"\r")
                before = byte
    return kept

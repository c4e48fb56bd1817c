# Single characters of valid UTF-8, and words of 8 bytes of it.

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy


cdef extern from * nogil:
    const uint64_t EACH_BYTE "0x0101010101010101ULL"


cdef enum:
    MAX_WIDTH = 4  # of a character, in bytes


cdef inline uint32_t decode(const uint8_t* p, int* width) noexcept nogil:
    if p[0] < 0x80:
        width[0] = 1
        return p[0]
    if p[0] < 0xE0:
        width[0] = 2
        return (p[0] & 0x1F) << 6 | p[1] & 0x3F
    if p[0] < 0xF0:
        width[0] = 3
        return (p[0] & 0xF) << 12 | (p[1] & 0x3F) << 6 | p[2] & 0x3F
    width[0] = 4
    return (p[0] & 7) << 18 | (p[1] & 0x3F) << 12 | (p[2] & 0x3F) << 6 | p[3] & 0x3F


cdef inline uint8_t* encode(uint32_t code, uint8_t* out) noexcept nogil:
    """Write a character, and return its end."""
    if code < 0x80:
        out[0] = code
        return out + 1
    if code < 0x800:
        out[0] = 0xC0 | code >> 6
        out += 1
    elif code < 0x10000:
        out[0] = 0xE0 | code >> 12
        out[1] = 0x80 | code >> 6 & 0x3F
        out += 2
    else:
        out[0] = 0xF0 | code >> 18
        out[1] = 0x80 | code >> 12 & 0x3F
        out[2] = 0x80 | code >> 6 & 0x3F
        out += 3
    out[0] = 0x80 | code & 0x3F
    return out + 1


cdef inline const uint8_t* previous(const uint8_t* p) noexcept nogil:
    """Return the start of the character that ends at `p`."""
    p -= 1
    while p[0] & 0xC0 == 0x80:
        p -= 1
    return p


cdef inline uint64_t load_word(const uint8_t* p, const uint8_t* end, uint8_t fill) noexcept nogil:
    cdef uint64_t word = fill * EACH_BYTE
    if p + 8 <= end:
        memcpy(&word, p, 8)
    else:
        memcpy(&word, p, end - p)
    return word


cdef inline size_t first_marked(uint64_t top_bits) noexcept nogil:
    """Return the index of the first byte whose top bit is set. It is the product's top byte."""
    return ((top_bits & (~top_bits + 1)) >> 7) * 0x0001020304050607ULL >> 56


cdef inline uint64_t bytes_between(uint64_t ascii, int first, int last) noexcept nogil:
    """Set only the top bit of each byte that is in the range."""
    cdef uint64_t from_first = ascii + (0x80 - first) * EACH_BYTE
    cdef uint64_t past_last = ascii + (0x7F - last) * EACH_BYTE
    return from_first & ~past_last & 0x80 * EACH_BYTE

# Single characters of valid UTF-8.

from libc.stdint cimport uint8_t, uint32_t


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

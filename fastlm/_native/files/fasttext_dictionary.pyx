"""The dictionary of a fastText file. An entry is a word, a zero byte, a count and a type."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcpy
from libcpp.string cimport string as buffer

import numpy as np


cdef enum:
    TAIL = 10  # bytes of an entry after its word: the NUL, an int64 and an int8


def parse_entries(const uint8_t[::1] data, Py_ssize_t limit):
    """Return the packed words, counts and types of up to `limit` entries, and bytes read."""
    cdef Py_ssize_t size = data.shape[0], position = 0, found = 0
    limit = min(limit, size // TAIL)
    cdef int64_t[::1] offsets = np.zeros(limit + 1, np.int64), counts = np.empty(limit, np.int64)
    cdef uint8_t[::1] types = np.empty(limit, np.uint8)
    cdef const uint8_t* end
    cdef buffer text
    with nogil:
        while found < limit and position + TAIL <= size:
            end = <const uint8_t*>memchr(&data[position], 0, size - position - TAIL + 1)
            if end == NULL:
                break
            text.append(<const char*>&data[position], end - &data[position])
            memcpy(&counts[found], end + 1, 8)
            types[found] = end[TAIL - 1]
            found += 1
            offsets[found] = text.size()
            position = end - &data[0] + TAIL
    words = np.frombuffer(<bytes>text, np.uint8), np.asarray(offsets)[: found + 1]
    return words, np.asarray(counts)[:found], np.asarray(types)[:found], position


def format_entries(
    const uint8_t[::1] text, const int64_t[::1] offsets, const int64_t[::1] counts, char kind
):
    """Return the entries of packed words, which are all of one `kind`."""
    cdef buffer out
    cdef Py_ssize_t i
    with nogil:
        for i in range(counts.shape[0]):
            if offsets[i + 1] > offsets[i]:
                out.append(<const char*>&text[offsets[i]], offsets[i + 1] - offsets[i])
            out.push_back(0)
            out.append(<const char*>&counts[i], 8)
            out.push_back(kind)
    return <bytes>out

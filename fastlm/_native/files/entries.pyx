"""The dictionary of a fastText file. An entry is a word, a zero byte, a count and a type."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcpy
from libcpp.string cimport string as buffer

import numpy as np


cdef enum:
    TAIL = 10  # bytes of an entry after its word


def parse_entries(const uint8_t[::1] data, Py_ssize_t most):
    """Return the packed words, counts and types of up to `most` entries, and their bytes."""
    cdef Py_ssize_t size = data.shape[0], at = 0, found = 0
    most = min(most, size // TAIL)
    cdef int64_t[::1] offsets = np.zeros(most + 1, np.int64), counts = np.empty(most, np.int64)
    cdef uint8_t[::1] types = np.empty(most, np.uint8)
    cdef const uint8_t* end
    cdef buffer text
    with nogil:
        while found < most and at + TAIL <= size:
            end = <const uint8_t*>memchr(&data[at], 0, size - at - TAIL + 1)
            if end == NULL:
                break
            text.append(<const char*>&data[at], end - &data[at])
            memcpy(&counts[found], end + 1, 8)
            types[found], offsets[found + 1] = end[9], text.size()
            at, found = end - &data[0] + TAIL, found + 1
    words = np.frombuffer(<bytes>text, np.uint8), np.asarray(offsets)[: found + 1]
    return words, np.asarray(counts)[:found], np.asarray(types)[:found], at


def format_entries(
    const uint8_t[::1] text, const int64_t[::1] offsets, const int64_t[::1] counts, char kind
):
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

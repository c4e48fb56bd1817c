"""Packed strings: the UTF-8 of all of them in one array, and the offset of each in it."""

from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy
from libcpp.string cimport string as buffer

import numpy as np


def pack(strings):
    encoded = [string.encode() for string in strings]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return np.frombuffer(b"".join(encoded), np.uint8), offsets


def unpack(const uint8_t[::1] text, const int64_t[::1] offsets):
    cdef const char* start = <const char*>&text[0] if text.shape[0] else NULL
    cdef Py_ssize_t i
    return [
        PyUnicode_DecodeUTF8(start + offsets[i], offsets[i + 1] - offsets[i], NULL)
        for i in range(offsets.shape[0] - 1)
    ]


def take(const uint8_t[::1] text, const int64_t[::1] offsets, const int64_t[::1] indices):
    """Pack the strings at `indices`."""
    new_offsets = np.empty(indices.shape[0] + 1, np.int64)
    cdef int64_t[::1] starts = new_offsets
    cdef Py_ssize_t i
    starts[0] = 0
    with nogil:
        for i in range(indices.shape[0]):
            if not 0 <= indices[i] < offsets.shape[0] - 1:
                raise IndexError(f"there is no string at {indices[i]}")
            starts[i + 1] = starts[i] + offsets[indices[i] + 1] - offsets[indices[i]]
    new_text = np.empty(starts[indices.shape[0]], np.uint8)
    cdef uint8_t[::1] out = new_text
    with nogil:
        for i in range(indices.shape[0]):
            if starts[i + 1] > starts[i]:
                memcpy(&out[starts[i]], &text[offsets[indices[i]]], starts[i + 1] - starts[i])
    return new_text, new_offsets


def join_lines(
    const uint8_t[::1] text, const int64_t[::1] offsets, const int32_t[::1] ids,
    const int64_t[::1] ends,
):
    """Write the strings at `ids`, with a line's end at each of `ends` and else a space."""
    cdef buffer out
    cdef Py_ssize_t i, line = 0
    with nogil:
        for i in range(ids.shape[0] + 1):
            if i and (line == ends.shape[0] or ends[line] != i):
                out.push_back(b" ")
            while line < ends.shape[0] and ends[line] == i:
                out.push_back(b"\n")
                line += 1
            if i < ids.shape[0]:
                out.append(
                    <const char*>&text[offsets[ids[i]]], offsets[ids[i] + 1] - offsets[ids[i]]
                )
    return <bytes>out

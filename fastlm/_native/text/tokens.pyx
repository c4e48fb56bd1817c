"""Cuts text into tokens and numbers their types. The parts are one module so that they inline."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

import numpy as np

include "types.pxi"
include "blocks.pxi"
include "census.pxi"


cdef extern from * nogil:
    """
    #ifdef __GLIBC__
    #include <malloc.h>
    #else
    #define malloc_trim(pad) ((void)0)
    #endif
    """
    void malloc_trim(size_t pad)


def find_all(text, offsets, among_text, among_offsets):
    """Return the place of each packed string among distinct others, or -1. None may be empty."""
    return Types.of(among_text, among_offsets).find_all(text, offsets)


def hash_all(const uint8_t[::1] text, const int64_t[::1] offsets):
    """Hash packed strings. The bits owe nothing to those that choose a string's slot in a table."""
    cdef Py_ssize_t i, n = offsets.shape[0] - 1
    cdef uint64_t mixed
    hashes = np.empty(n, np.uint64)
    cdef uint64_t[::1] out = hashes
    with nogil:
        for i in range(n):
            mixed = packed(&text[0], &offsets[0], i, n).hash + offsets[i + 1] - offsets[i]
            out[i] = (mixed ^ (mixed >> 29)) * 0x94D049BB133111EBULL
    return hashes


def renumber(int32_t[::1] ids, const int32_t[::1] new_ids):
    """Replace each id by `new_ids[id]`, in place."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(ids.shape[0]):
            ids[i] = new_ids[ids[i]]


def release_memory():
    """Hand freed memory back to the system: glibc would keep each thread's share for itself."""
    with nogil:
        malloc_trim(0)

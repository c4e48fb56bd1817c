"""Splits text into tokens and counts the distinct words. It is one module so that calls inline."""

cimport cython
from cpython.ref cimport PyObject
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy
from libcpp.string cimport string
from libcpp.vector cimport vector

from fastlm._native.text cimport scanner
from fastlm._native.text.rules cimport TokenRules

from operator import index

import numpy as np

include "string_table.pxi"
include "blocks.pxi"
include "word_counter.pxi"


cdef extern from * nogil:
    """
    #ifdef __GLIBC__
    #include <malloc.h>
    #else
    #define malloc_trim(pad) ((void)0)
    #endif
    """
    void malloc_trim(size_t pad)


def hash_all(const uint8_t[::1] text, const int64_t[::1] offsets):
    """Hash packed strings. The bits are independent of those that choose a table's slot."""
    cdef Py_ssize_t i, n = offsets.shape[0] - 1
    cdef Token token
    cdef uint64_t mixed
    hashes = np.empty(n, np.uint64)
    cdef uint64_t[::1] out = hashes
    with nogil:
        for i in range(n):
            token = packed_token(&text[0], &offsets[0], i, n)
            mixed = token.hash + token.size
            out[i] = (mixed ^ (mixed >> 29)) * 0x94D049BB133111EBULL
    return hashes


def renumber(int32_t[::1] ids, const int32_t[::1] new_ids):
    """Replace each id by `new_ids[id]`, in place."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(ids.shape[0]):
            ids[i] = new_ids[ids[i]]


def add_counts(const int32_t[::1] ids, uint32_t first, int64_t[::1] counts):
    """Count each id at `counts[id - first]`. Ids outside that array are skipped."""
    cdef Py_ssize_t i
    cdef uint32_t slot
    with nogil:
        for i in range(ids.shape[0]):
            slot = <uint32_t>ids[i] - first
            if slot < counts.shape[0]:
                counts[slot] += 1


def trim_heap():
    """Hand freed memory back to the system: glibc would keep it in each thread's arena."""
    with nogil:
        malloc_trim(0)

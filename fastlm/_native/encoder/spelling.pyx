"""Spelling correction by symmetric deletion, as in SymSpell.

Two words that are one typo apart become equal when at most one letter is deleted from each. So a
table of the known words' deletions finds the candidates, whatever the alphabet.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from fastlm._native.text cimport utf8

import numpy as np


cdef extern from "Python.h" nogil:
    bint is_digit "Py_UNICODE_ISDIGIT"(Py_UCS4 letter)


cdef enum:
    NONE = -1
    MIN_LETTERS = 5  # of a word to correct. Most shorter ones are one typo away from another word
    MIN_LONG_LETTERS = 8  # from here on, a correct word is seldom one typo away from another
    MAX_LETTERS = 40


cdef double MIN_SLOTS_PER_ENTRY = 1.5
cdef uint64_t FNV_OFFSET_BASIS = 0xCBF29CE484222325ULL
cdef uint64_t FNV_PRIME = 0x100000001B3ULL


cdef struct Word:
    int length
    uint32_t letters[MAX_LETTERS]


cdef bint read_word(const uint8_t* text, const int64_t* bounds, Word* word) noexcept nogil:
    """Say if it can be misspelt. Numbers and codes, such as brca1 and brca2, cannot."""
    cdef int64_t at = bounds[0]
    cdef uint32_t letter
    cdef int width
    word.length = 0
    while at < bounds[1]:
        letter = utf8.decode(text + at, &width)
        if letter < ord("A") or letter == ord("_") or is_digit(letter):
            return False
        if word.length == MAX_LETTERS:
            return False
        word.letters[word.length] = letter
        word.length += 1
        at += width
    return True


cdef inline uint64_t hash_without(const Word* word, int deleted) noexcept nogil:
    """FNV-1a of all letters but one, or of all if `deleted` is the length."""
    cdef uint64_t hashed = FNV_OFFSET_BASIS
    cdef int i
    for i in range(word.length):
        if i != deleted:
            hashed = (hashed ^ word.letters[i]) * FNV_PRIME
    return hashed ^ (hashed >> 32)


cdef bint is_one_typo(const Word* word, const Word* other) noexcept nogil:
    """Say if at most one letter is added, left out, replaced, or swapped with the next."""
    cdef const uint32_t* a = &word.letters[0]
    cdef const uint32_t* b = &other.letters[0]
    cdef int start = 0, a_end = word.length, b_end = other.length
    while start < min(a_end, b_end) and a[start] == b[start]:
        start += 1
    while start < min(a_end, b_end) and a[a_end - 1] == b[b_end - 1]:
        a_end -= 1
        b_end -= 1
    if a_end == b_end == start + 2:
        return a[start] == b[start + 1] and a[start + 1] == b[start]
    return max(a_end, b_end) <= start + 1


@cython.final
cdef class Speller:
    """Finds known words by their misspellings. It never changes, so threads share it."""

    cdef:
        const uint8_t[::1] text
        const int64_t[::1] offsets
        const int32_t[::1] ids
        vector[int32_t] table  # each word's index under its deletions' hashes, by linear probing
        size_t mask

    def __init__(self, text, offsets, ids):
        """Take packed words, and an id for each. One with a negative id is no correction."""
        cdef int32_t index
        self.text = text
        self.offsets = offsets
        self.ids = ids
        max_entries = len(text) + len(ids)
        self.mask = 2 ** int(MIN_SLOTS_PER_ENTRY * max_entries).bit_length() - 1
        self.table.resize(self.mask + 1, NONE)
        with nogil:
            for index in range(self.ids.shape[0]):
                if self.ids[index] >= 0:
                    self.add(index)

    cdef void add(self, int32_t index) noexcept nogil:
        cdef Word word
        cdef size_t slot
        cdef int deleted
        if not self.read_known(index, &word) or word.length < MIN_LETTERS - 1:
            return
        for deleted in range(word.length + 1):
            slot = hash_without(&word, deleted) & self.mask
            while self.table[slot] != NONE:
                slot = (slot + 1) & self.mask
            self.table[slot] = index

    cdef inline bint read_known(self, int32_t index, Word* word) noexcept nogil:
        return read_word(&self.text[0], &self.offsets[index], word)

    def correct(self, const uint8_t[::1] text, const int64_t[::1] offsets):
        """Return for each packed word the lowest id one typo away, or -1; and if it is long."""
        corrections = np.empty(offsets.shape[0] - 1, np.int32)
        are_long = np.zeros(offsets.shape[0] - 1, np.uint8)
        cdef int32_t[::1] out = corrections
        cdef uint8_t[::1] is_long = are_long
        cdef const uint8_t* start = &text[0] if text.shape[0] else NULL
        cdef Word word
        cdef int64_t i
        with nogil:
            for i in range(out.shape[0]):
                out[i] = NONE
                if read_word(start, &offsets[i], &word) and word.length >= MIN_LETTERS:
                    out[i] = self.nearest(&word)
                    is_long[i] = word.length >= MIN_LONG_LETTERS
        return corrections, are_long

    cdef int32_t nearest(self, const Word* word) noexcept nogil:
        cdef int32_t index, best = NONE
        cdef Word known
        cdef size_t slot
        cdef int deleted
        for deleted in range(word.length + 1):
            slot = hash_without(word, deleted) & self.mask
            while self.table[slot] != NONE:
                index = self.table[slot]
                self.read_known(index, &known)
                if is_one_typo(word, &known) and (best == NONE or self.ids[index] < best):
                    best = self.ids[index]
                slot = (slot + 1) & self.mask
        return best


def replace_typos(
    int32_t[::1] ids, const int64_t[::1] offsets, const int32_t[::1] corrections,
    const uint8_t[::1] is_long,
):
    """Correct the texts `ids[offsets[i]:offsets[i + 1]]`, in which unknown word j is -1 - j.

    A short word is corrected only if most of its text's words are known. Otherwise it may as well
    be a correct word of another subject: "river" is no typo of "liver".
    """
    cdef int64_t text, i, known
    cdef bint is_mostly_known
    with nogil:
        for text in range(offsets.shape[0] - 1):
            known = 0
            for i in range(offsets[text], offsets[text + 1]):
                known += ids[i] >= 0
            is_mostly_known = 2 * known > offsets[text + 1] - offsets[text]
            for i in range(offsets[text], offsets[text + 1]):
                if ids[i] < 0 and (is_mostly_known or is_long[~ids[i]]):
                    ids[i] = corrections[~ids[i]]

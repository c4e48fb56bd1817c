"""Spelling correction by symmetric deletion, as in SymSpell.

Two words that are one typo apart become equal when at most one letter is deleted from each. So a
table of the known words' deletions finds the candidates, whatever the alphabet.
"""

cimport cython
from libc.stdint cimport int32_t, uint64_t
from libcpp.vector cimport vector


cdef enum:
    NONE = -1
    MIN_LETTERS = 5  # of a word to correct. Most shorter ones are one typo away from another word
    MAX_LETTERS = 40


cdef inline uint64_t hash_without(str word, Py_ssize_t deleted) noexcept:
    """FNV-1a of all letters but one, or of all if `deleted` is the length."""
    cdef uint64_t hashed = 0xCBF29CE484222325ULL
    cdef Py_ssize_t i
    for i in range(len(word)):
        if i != deleted:
            hashed = (hashed ^ <uint64_t><Py_UCS4>word[i]) * 0x100000001B3ULL
    return hashed ^ (hashed >> 32)


cdef bint is_one_typo(str a, str b) noexcept:
    """Say if at most one letter is added, left out, replaced, or swapped with the next."""
    cdef Py_ssize_t start = 0, a_end = len(a), b_end = len(b)
    while start < min(a_end, b_end) and a[start] == b[start]:
        start += 1
    while start < min(a_end, b_end) and a[a_end - 1] == b[b_end - 1]:
        a_end -= 1
        b_end -= 1
    if a_end == b_end == start + 2:
        return a[start] == b[start + 1] and a[start + 1] == b[start]
    return max(a_end, b_end) <= start + 1


cdef inline bint is_spelt(str word, Py_ssize_t min_letters) except -1:
    """Numbers and codes, such as brca1 and brca2, are no misspellings of each other."""
    return min_letters <= len(word) <= MAX_LETTERS and word.isalpha()


@cython.final
cdef class Speller:
    """Finds known words by their misspellings. It never changes, so threads share it."""

    cdef:
        list words
        const int32_t[::1] ids
        vector[int32_t] table  # indices in `words`, under each deletion's hash, by linear probing
        size_t mask

    def __init__(self, list words, ids):
        """A word with a negative id is no correction."""
        cdef Py_ssize_t deleted
        cdef size_t slot
        cdef int32_t index
        cdef str word
        self.words = words
        self.ids = ids
        max_entries = sum(map(len, words)) + len(words)
        self.mask = (1 << (2 * max_entries).bit_length()) - 1
        self.table.assign(self.mask + 1, NONE)
        for index, word in enumerate(words):
            if self.ids[index] < 0 or not is_spelt(word, MIN_LETTERS - 1):
                continue
            for deleted in range(len(word) + 1):
                slot = hash_without(word, deleted) & self.mask
                while self.table[slot] != NONE:
                    slot = (slot + 1) & self.mask
                self.table[slot] = index

    def correct(self, str word):
        """Return the lowest id of the words that are one typo away, or -1."""
        cdef int32_t index, best = NONE
        cdef Py_ssize_t deleted
        cdef size_t slot
        if not is_spelt(word, MIN_LETTERS):
            return NONE
        for deleted in range(len(word) + 1):
            slot = hash_without(word, deleted) & self.mask
            while self.table[slot] != NONE:
                index = self.table[slot]
                is_better = best == NONE or self.ids[index] < best
                if is_better and is_one_typo(word, self.words[index]):
                    best = self.ids[index]
                slot = (slot + 1) & self.mask
        return best

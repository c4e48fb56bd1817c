# From a text to its bag: the rows of its words, word n-grams and character n-grams, with weights.

cimport cython
from libc.math cimport logf, sqrt
from libc.stdint cimport UINT64_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy
from libcpp.vector cimport vector

from fastlm._native.classifier.texts cimport Cutter, Slot, Texts, Word, hash_word
from fastlm._native.simd cimport bags as bag_ops
from fastlm._native.simd.bags cimport Entry
from fastlm._native.text.hashes cimport add_ngram_hashes

import numpy as np


cdef enum:
    UNKNOWN = -1
    STOPPED = -2


cdef struct Rank:  # of 32 buckets
    uint32_t present, first_row


@cython.final
cdef class Bagger:
    """One thread's view of a `FeatureTable`."""

    cdef:
        const uint8_t[::1] text
        const int64_t[::1] offsets
        const uint32_t[:, ::1] slots, ranks
        const float[::1] idf
        int words, min_n, max_n, word_ngrams
        uint32_t buckets
        uint64_t inverse
        bint is_mean, counts_absent
        Cutter cutter
        vector[uint32_t] word_hashes, hashes, places
        vector[Entry] store  # whose first `size` are the bag
        size_t size
        int64_t absent  # buckets without a row that count in the mean

    def __init__(self, table):
        self.text, self.offsets, self.words = table.text, table.offsets, table.words
        self.slots, self.ranks, self.idf = table.slots, table.ranks, table.idf
        self.is_mean, self.counts_absent = table.idf is None, table.counts_absent
        self.min_n, self.max_n, self.word_ngrams, self.buckets = table.grams[:4]
        if self.buckets:
            self.inverse = UINT64_MAX // self.buckets + 1
        else:
            self.max_n = self.word_ngrams = 0
        self.cutter = Cutter(table.grams.fold, table.grams.as_fasttext)

    def bags(self, Texts texts not None, const int64_t[::1] chosen, bint merged):
        """Return the entries of some texts, as pairs of 32 bits, and the offsets that cut them."""
        cdef int64_t[::1] cuts = np.zeros(chosen.shape[0] + 1, np.int64)
        cdef Py_ssize_t i
        self.size = 0
        with nogil:
            for i in range(chosen.shape[0]):
                self.add_text(texts, chosen[i], merged)
                cuts[i + 1] = self.size
        cdef int32_t[:, ::1] entries = np.empty((self.size, 2), np.int32)
        if self.size:
            with nogil:
                memcpy(&entries[0, 0], self.store.data(), self.size * sizeof(Entry))
        return np.asarray(entries), np.asarray(cuts)

    cdef int begin(self, Texts texts, int64_t index) except -1 nogil:
        self.cutter.cut(texts, index)
        self.cutter.words.push_back(Word(<const uint8_t*>b"</s>", 4))
        self.word_hashes.clear()
        self.hashes.clear()
        self.absent = 0
        return 0

    cdef int add_text(self, Texts texts, int64_t index, bint merged) except -1 nogil:
        """Append a text's bag. The rows of a mean repeat unless they are `merged`."""
        cdef size_t at, first = self.size
        cdef Word word
        self.begin(texts, index)
        for word in self.cutter.words:
            self.add_word(word, hash_word(word))
        self.add_word_ngrams()
        if not self.is_mean:  # or the many character n-grams would drown the words
            self.weigh(first)
            first = self.size
        self.add_character_ngrams()
        if not self.is_mean:
            return self.weigh(first)
        cdef float share = 1.0 / max(1, <int64_t>(self.size - first) + self.absent)
        if merged:
            self.merge(first)
        for at in range(first, self.size):
            self.store[at].weight *= share
        return 0

    cdef inline int find(self, Word word, uint32_t hashed) noexcept nogil:
        cdef const Slot* slots = <const Slot*>&self.slots[0, 0]
        cdef size_t mask = self.slots.shape[0] - 1, at = hashed & mask
        cdef const int64_t* cut
        while slots[at].number:
            if slots[at].hashed == hashed:
                cut = &self.offsets[slots[at].number - 1]
                if <size_t>(cut[1] - cut[0]) == word.size:
                    if memcmp(&self.text[cut[0]], word.start, word.size) == 0:
                        return slots[at].number - 1 if slots[at].number <= self.words else STOPPED
            at = (at + 1) & mask
        return UNKNOWN

    cdef inline int reserve(self, size_t more) except -1 nogil:
        if self.store.size() < self.size + more:
            self.store.resize(2 * (self.size + more))
        return 0

    cdef inline int add_word(self, Word word, uint32_t hashed) except -1 nogil:
        """Append a word's own row, and keep its hashes for the n-grams."""
        cdef int row = self.find(word, hashed)
        if row == STOPPED:
            return 0
        self.reserve(1)
        self.store[self.size] = Entry(row, 1)
        self.size += row != UNKNOWN
        self.word_hashes.push_back(hashed)
        if self.max_n:
            add_ngram_hashes(word.start, word.size, self.min_n, self.max_n, &self.hashes)
        return 0

    cdef inline Entry* put(self, Entry* out, uint32_t bucket) noexcept nogil:
        """Write a bucket's row, and step on if it has one. A branch would mispredict."""
        cdef Rank rank = (<const Rank*>&self.ranks[0, 0])[bucket >> 5]
        cdef uint32_t from_here = rank.present << (31 - (bucket & 31))
        out[0] = Entry(rank.first_row + bag_ops.count_bits(from_here) - 1, 1)
        return out + (from_here >> 31)

    cdef inline void take(self, Entry* end, size_t tried) noexcept nogil:
        cdef size_t found = end - self.store.data() - self.size
        self.size += found
        self.absent += (tried - found) * self.counts_absent

    cdef int add_character_ngrams(self) except -1 nogil:
        cdef uint32_t hashed, buckets = self.buckets
        cdef uint64_t inverse = self.inverse
        self.reserve(self.hashes.size())
        cdef Entry* out = self.store.data() + self.size
        for hashed in self.hashes:
            out = self.put(out, bag_ops.remainder_of(hashed, inverse, buckets))
        self.take(out, self.hashes.size())
        self.hashes.clear()
        return 0

    cdef int add_word_ngrams(self) except -1 nogil:
        cdef size_t i, j, tried = 0, count = self.word_hashes.size()
        cdef const int32_t* hashes = <const int32_t*>self.word_hashes.data()  # fastText's signs
        cdef uint64_t hashed
        self.reserve(count * max(0, self.word_ngrams - 1))
        cdef Entry* out = self.store.data() + self.size
        for i in range(count if self.word_ngrams > 1 else 0):
            hashed = <int64_t>hashes[i]
            for j in range(i + 1, min(count, i + self.word_ngrams)):
                hashed = hashed * 116049371 + <uint64_t><int64_t>hashes[j]
                out = self.put(out, hashed % self.buckets)
                tried += 1
        self.take(out, tried)
        return 0

    cdef int merge(self, size_t first) except -1 nogil:
        """Leave one entry for each row from `first` on, with its count as the weight."""
        cdef Entry* bag = self.store.data() + first
        cdef size_t i, at, kept = 0, count = self.size - first
        cdef int bits = 4
        while (<size_t>1 << bits) < 4 * count:
            bits += 1
        self.places.assign(<size_t>1 << bits, 0)
        cdef uint32_t* places = self.places.data()
        for i in range(count):
            at = (bag[i].row * 0x9E3779B97F4A7C15ULL) >> (64 - bits)
            while places[at] and bag[places[at] - 1].row != bag[i].row:
                at = (at + 1) & ((<size_t>1 << bits) - 1)
            if places[at]:
                bag[places[at] - 1].weight += 1
            else:
                bag[kept] = bag[i]
                kept += 1
                places[at] = kept
        self.size = first + kept
        return 0

    cdef int weigh(self, size_t first) except -1 nogil:
        """Give the entries from `first` on their TF-IDF, with logarithmic counts and length 1."""
        cdef Entry* bag = self.store.data()
        cdef size_t at
        cdef double squares = 0
        self.merge(first)
        for at in range(first, self.size):
            if bag[at].weight > 1:
                bag[at].weight = 1 + logf(bag[at].weight)
            bag[at].weight *= self.idf[bag[at].row]
            squares += bag[at].weight * bag[at].weight
        cdef float share = 1 / sqrt(squares) if squares else 0
        for at in range(first, self.size):
            bag[at].weight *= share
        return 0

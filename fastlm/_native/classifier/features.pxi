# From a text to its bag: the rows of its words, word n-grams and character n-grams, with weights.

cimport cython
from libc.math cimport logf, sqrt
from libc.stdint cimport UINT64_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy
from libcpp.vector cimport vector

from fastlm._native cimport simd
from fastlm._native.classifier.texts cimport Cutter, Slot, Texts, Word, hash_word
from fastlm._native.simd cimport bags as bag_ops
from fastlm._native.simd.bags cimport Entry
from fastlm._native.text.hashes cimport SHORT_NGRAM, add_ngram_hashes, hash_short_ngrams

import numpy as np


cdef enum:
    UNKNOWN = -1
    STOPPED = -2


# With TF-IDF, against words and word n-grams whose weights have the length 1.
cdef float BIAS_WEIGHT = 0.5, CHARACTERS_WEIGHT = 1.6


cdef struct Rank:  # of 32 buckets
    uint32_t present, first_row


cdef inline Word end_word() noexcept nogil:
    return Word(<const uint8_t*>b"</s>", 4)


cdef inline Entry* put(
    Entry* out, const Rank* ranks, uint32_t words, uint32_t bucket
) noexcept nogil:
    """Write a bucket's row, and step on if it has one. A branch on that would mispredict."""
    if ranks == NULL:
        out[0] = Entry(words + bucket, 1)
        return out + 1
    cdef Rank rank = ranks[bucket >> 5]
    cdef uint32_t from_here = rank.present << (31 - (bucket & 31))
    out[0] = Entry(rank.first_row + bag_ops.count_bits(from_here) - 1, 1)
    return out + (from_here >> 31)


@cython.final
cdef class Bagger:
    """One thread's view of a `FeatureTable`."""

    cdef:
        const uint8_t[::1] text
        const int64_t[::1] offsets
        const uint32_t[:, ::1] slots, rank_table
        const Rank* ranks  # or NULL, if every bucket has a row
        const float[::1] idf
        int min_n, max_n, word_ngrams
        uint32_t words, buckets
        uint64_t inverse
        float absent_idf
        int end_row
        bint is_mean, counts_absent
        Cutter cutter
        vector[uint32_t] all_hashes, word_hashes, hashes, places  # `word_hashes` skip stop words
        vector[Entry] store  # whose first `size` are the bag
        size_t size, hash_count
        int64_t absent  # features without a row that count all the same

    def __init__(self, table):
        self.text, self.offsets, self.words = table.text, table.offsets, table.words
        self.slots, self.rank_table, self.idf = table.slots, table.ranks, table.idf
        if table.ranks is not None:
            self.ranks = <const Rank*>&self.rank_table[0, 0]
        self.is_mean, self.counts_absent = table.idf is None, table.counts_absent
        self.absent_idf = table.absent_idf
        self.min_n, self.max_n, self.word_ngrams, self.buckets = table.grams[:4]
        if self.buckets:
            self.inverse = UINT64_MAX // self.buckets + 1
        else:
            self.max_n = self.word_ngrams = 0
        self.end_row = self.find(end_word(), hash_word(end_word()))
        self.cutter = Cutter(table.grams.fold, table.grams.as_fasttext)

    def bags(
        self, Texts texts not None, const int64_t[::1] chosen, bint merged,
        const int32_t[::1] numbers=None,
    ):
        """Return the entries of some texts, and the offsets that cut them. Rows get new `numbers`.

        An entry is a row and the bits of its weight or, in a mean that is not `merged`, a row.
        """
        cdef int64_t[::1] cuts = np.zeros(chosen.shape[0] + 1, np.int64)
        cdef Py_ssize_t i
        self.size = 0
        with nogil:
            for i in range(chosen.shape[0]):
                texts.look_ahead(&chosen[i] + 1, chosen.shape[0] - i - 1)
                self.add_text(texts, chosen[i], merged)
                cuts[i + 1] = self.size
        cdef bint weighted = merged or not self.is_mean
        cdef int32_t[:, ::1] entries = np.empty((self.size, 1 + weighted), np.int32)
        cdef int32_t* out = &entries[0, 0] if self.size else NULL
        cdef const Entry* bags = self.store.data()
        cdef Py_ssize_t last = entries.shape[0] - 1
        with nogil:
            if weighted and self.size:
                memcpy(out, bags, self.size * sizeof(Entry))
            for i in range(entries.shape[0]):
                if numbers is None:
                    out[i << weighted] = bags[i].row
                else:
                    simd.prefetch(&numbers[bags[min(i + 64, last)].row])
                    out[i << weighted] = numbers[bags[i].row]
        return np.asarray(entries), np.asarray(cuts)

    cdef int begin(self, Texts texts, int64_t index) except -1 nogil:
        cdef size_t at
        self.cutter.cut(texts, index)
        self.cutter.words.push_back(end_word())
        self.word_hashes.clear()
        self.all_hashes.resize(self.cutter.words.size())
        for at in range(self.cutter.words.size()):
            self.all_hashes[at] = hash_word(self.cutter.words[at])
            simd.prefetch(&self.slots[self.all_hashes[at] & (self.slots.shape[0] - 1), 0])
        self.absent = self.hash_count = 0
        return 0

    cdef int add_text(self, Texts texts, int64_t index, bint merged) except -1 nogil:
        """Append a text's bag. The rows of a mean repeat unless they are `merged`."""
        cdef size_t at, first = self.size
        self.begin(texts, index)
        self.prefetch_spellings()
        for at in range(self.cutter.words.size()):
            self.add_word(self.cutter.words[at], self.all_hashes[at])
        self.add_word_ngrams()
        if not self.is_mean:  # or the many character n-grams would drown the words
            self.weigh(first, 1)
            for at in range(first, self.size):
                if self.store[at].row == self.end_row:
                    self.store[at].weight = BIAS_WEIGHT
            first = self.size
        self.add_character_ngrams()
        if not self.is_mean:
            return self.weigh(first, CHARACTERS_WEIGHT)
        cdef float share = 1.0 / max(1, <int64_t>(self.size - first) + self.absent)
        if merged:
            self.merge(first)
        for at in range(first, self.size):
            self.store[at].weight *= share
        return 0

    cdef inline void prefetch_spellings(self) noexcept nogil:
        """Follow all words through the table side by side, so that their cache misses overlap."""
        cdef const Slot* slots = <const Slot*>&self.slots[0, 0]
        cdef size_t at, number, mask = self.slots.shape[0] - 1
        for at in range(self.all_hashes.size()):
            number = slots[self.all_hashes[at] & mask].number
            if number:
                simd.prefetch(&self.text[self.offsets[number - 1]])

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
        self.absent += row == UNKNOWN and not self.is_mean
        self.word_hashes.push_back(hashed)
        return self.hash_characters(word) if self.max_n else 0

    cdef inline int hash_characters(self, Word word) except -1 nogil:
        cdef size_t most = self.hash_count + (word.size + 2) * self.max_n + SHORT_NGRAM
        if word.size == 4 and memcmp(word.start, b"</s>", 4) == 0:
            return 0
        if self.max_n > SHORT_NGRAM:
            self.hashes.resize(self.hash_count)
            add_ngram_hashes(word.start, word.size, self.min_n, self.max_n, &self.hashes)
            self.hash_count = self.hashes.size()
            return 0
        if self.hashes.size() < most:
            self.hashes.resize(2 * most)
        self.hash_count += hash_short_ngrams(
            word.start, word.size, self.min_n, self.max_n, &self.hashes[self.hash_count]
        )
        return 0

    cdef inline void take(self, Entry* end, size_t tried) noexcept nogil:
        cdef size_t found = end - self.store.data() - self.size
        self.size += found
        self.absent += (tried - found) * self.counts_absent

    cdef int add_character_ngrams(self) except -1 nogil:
        cdef const uint32_t* hashes = self.hashes.data()
        cdef size_t at, count = self.hash_count
        cdef uint32_t buckets = self.buckets, words = self.words
        cdef uint64_t inverse = self.inverse
        self.reserve(count)
        cdef const Rank* ranks = self.ranks
        cdef Entry* out = self.store.data() + self.size
        for at in range(count):
            out = put(out, ranks, words, bag_ops.remainder_of(hashes[at], inverse, buckets))
        self.take(out, count)
        self.hash_count = 0
        return 0

    cdef int add_word_ngrams(self) except -1 nogil:
        cdef size_t i, j, tried = 0, count = self.word_hashes.size()
        cdef const int32_t* hashes = <const int32_t*>self.word_hashes.data()  # fastText's signs
        cdef uint64_t hashed
        self.reserve(count * max(0, self.word_ngrams - 1))
        cdef const Rank* ranks = self.ranks
        cdef Entry* out = self.store.data() + self.size
        for i in range(count if self.word_ngrams > 1 else 0):
            hashed = <int64_t>hashes[i]
            for j in range(i + 1, min(count, i + self.word_ngrams)):
                hashed = hashed * 116049371 + <uint64_t><int64_t>hashes[j]
                out = put(out, ranks, self.words, hashed % self.buckets)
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

    cdef int weigh(self, size_t first, float length) except -1 nogil:
        """Give the entries from `first` on their TF-IDF, with logarithmic counts and this length.

        Unknown features count in that length, or the few known ones of a new text would swell.
        """
        cdef Entry* bag = self.store.data()
        cdef size_t at
        cdef double squares = self.absent * self.absent_idf * self.absent_idf
        self.absent = 0
        self.merge(first)
        for at in range(first, self.size):
            if bag[at].weight > 1:
                bag[at].weight = 1 + logf(bag[at].weight)
            bag[at].weight *= self.idf[bag[at].row]
            squares += bag[at].weight * bag[at].weight
        cdef float share = length / sqrt(squares) if squares else 0
        for at in range(first, self.size):
            bag[at].weight *= share
        return 0

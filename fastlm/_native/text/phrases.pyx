"""Counts and joins phrases: two words, with any connector words between them."""

cimport cython
from cpython.dict cimport PyDict_GetItemWithError
from cpython.ref cimport PyObject
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libcpp.algorithm cimport fill, reverse
from libcpp.vector cimport vector

from fastlm._native.simd.draws cimport GOLDEN_GAMMA

import numpy as np


cdef enum:
    FIRST_SLOT_BITS = 4


cdef struct Link:
    int32_t parent, word


@cython.final
cdef class Trie:
    """A trie of word sequences. A node below `words` is that word; others extend a parent."""

    cdef:
        int32_t words
        vector[Link] links
        vector[int32_t] slots  # a hash table of indices in `links`, or -1
        int shift

    def __init__(self, int32_t words):
        self.words = words
        self.shift = 64 - FIRST_SLOT_BITS
        self.slots.resize(1 << FIRST_SLOT_BITS, -1)

    cdef inline int32_t* slot(self, int32_t parent, int32_t word) noexcept nogil:
        cdef size_t at = ((<uint64_t>parent << 32 | word) * GOLDEN_GAMMA) >> self.shift
        cdef int32_t link
        while True:
            link = self.slots[at]
            if link < 0 or (self.links[link].parent == parent and self.links[link].word == word):
                return &self.slots[at]
            at = (at + 1) & (self.slots.size() - 1)

    cdef int32_t extend(self, int32_t parent, int32_t word) except -1 nogil:
        cdef int32_t* slot = self.slot(parent, word)
        cdef int32_t link = slot[0]
        cdef size_t i
        if link < 0:
            link = slot[0] = self.links.size()
            if link == INT32_MAX - self.words:
                raise MemoryError
            self.links.push_back(Link(parent, word))
            if 4 * self.links.size() > self.slots.size():
                self.slots.resize(2 * self.slots.size())
                fill(self.slots.begin(), self.slots.end(), -1)
                self.shift -= 1
                for i in range(self.links.size()):
                    self.slot(self.links[i].parent, self.links[i].word)[0] = i
        return self.words + link


include "collocations.pxi"


@cython.final
cdef class PhraseMatcher:
    """Finds phrases. Phrase i is `word_ids[offsets[i]:offsets[i + 1]]`."""

    def __init__(self, int32_t words, const int32_t[::1] word_ids, const int64_t[::1] offsets):
        cdef int64_t phrase, i
        cdef int32_t node
        cdef Trie trie = Trie(words)
        self.trie = trie
        for phrase in range(offsets.shape[0] - 1):
            node = word_ids[offsets[phrase]]
            for i in range(offsets[phrase] + 1, offsets[phrase + 1]):
                node = trie.extend(node, word_ids[i])
            self.phrases.resize(trie.links.size(), -1)
            self.phrases[node - words] = phrase
            self.lengths.push_back(offsets[phrase + 1] - offsets[phrase])

    cdef int32_t phrase_at(
        self, const int32_t* ids, int64_t size, const int32_t* word_ids
    ) noexcept nogil:
        """Return the phrase that some tokens begin with, or -1.

        `word_ids` turns an id into that of the phrases' word plus 1, or into 0. A negative id is in
        no phrase.
        """
        cdef int32_t word, link, node = word_ids[ids[0]] - 1 if ids[0] >= 0 else -1
        cdef int64_t i
        for i in range(1, size):
            word = word_ids[ids[i]] - 1 if ids[i] >= 0 else -1
            if (node | word) < 0:
                break
            link = (<Trie>self.trie).slot(node, word)[0]
            if link < 0:
                break
            if self.phrases[link] >= 0:
                return self.phrases[link]
            node = (<Trie>self.trie).words + link
        return -1

    cdef size_t join(
        self, int32_t* ids, size_t size, const int32_t* word_ids, const int32_t* phrase_ids
    ) noexcept nogil:
        """Replace the phrases of one sentence by their `phrase_ids`, and return its new size.

        With NULL for those, phrase i becomes -1 - i. Of two that overlap, the left one is joined.
        """
        cdef size_t at = 0, joined = 0
        cdef int32_t phrase
        while at < size:
            phrase = self.phrase_at(ids + at, size - at, word_ids)
            if phrase < 0:
                ids[joined] = ids[at]
                at += 1
            else:
                ids[joined] = phrase_ids[phrase] if phrase_ids else -1 - phrase
                at += self.lengths[phrase]
            joined += 1
        return joined

    def join_listed(self, tokens, index, names):
        """Join the phrases of one list of tokens. `index` is a dict of the phrases' words."""
        cdef vector[int32_t] ids
        cdef int32_t id
        listed = list(tokens)
        find_listed(self, listed, index, ids)
        return [listed[id] if id >= 0 else names[-1 - id] for id in ids]

    def phrases_in(self, tokens, index):
        """List the phrases that `join_listed` would join."""
        cdef vector[int32_t] ids
        cdef int32_t id
        find_listed(self, list(tokens), index, ids)
        return [-1 - id for id in ids if id < 0]

    def match(
        self,
        const int32_t[::1] ids,
        const int64_t[::1] offsets,
        const int32_t[::1] word_ids,
        int64_t start,
        int64_t stop,
    ):
        """Return the phrase that begins at each position from `start` to `stop`, or -1."""
        cdef int64_t i, sentence = np.searchsorted(offsets, start, "right")
        found = np.empty(stop - start, np.int32)
        cdef int32_t[::1] out = found
        with nogil:
            for i in range(start, stop):
                while offsets[sentence] <= i:
                    sentence += 1
                out[i - start] = self.phrase_at(&ids[i], offsets[sentence] - i, &word_ids[0])
        return found


cdef int find_listed(PhraseMatcher matcher, list tokens, index, vector[int32_t]& ids) except -1:
    """Fill `ids` with the position of each token that stays, and -1 - i for phrase i."""
    cdef vector[int32_t] word_ids
    cdef PyObject* found
    cdef Py_ssize_t i, size = len(tokens)
    ids.resize(size)
    word_ids.resize(size)
    for i in range(size):
        ids[i] = i
        found = PyDict_GetItemWithError(index, tokens[i])
        if found:
            word_ids[i] = <int32_t><object>found + 1
    ids.resize(matcher.join(ids.data(), size, word_ids.data(), NULL))
    return 0


@cython.final
cdef class PhraseJoiner:
    """Rewrites a corpus from left to right. In its output, phrase i has the id `words + i`."""

    cdef:
        const int32_t[::1] ids
        const int64_t[::1] offsets, lengths  # of the sentences, and of the phrases
        int64_t[::1] counts
        int32_t[::1] seen_ids  # in the order of first occurrence
        int64_t words, seen_count
        int64_t start, at, sentence  # the next chunk, token and sentence of the input

    def __init__(self, ids, offsets, words, lengths, counting):
        self.ids = ids
        self.offsets = offsets
        self.words = words
        self.lengths = lengths
        self.counts = np.zeros(words + len(lengths) + 1 if counting else 0, np.int64)
        self.seen_ids = np.empty(self.counts.shape[0], np.int32)

    def join(self, const int32_t[::1] found):
        """Take the next chunk's matches. Return its ids, and where sentences end among them."""
        cdef int64_t at = self.at, start = self.start, stop = start + found.shape[0]
        cdef int64_t size = 0, ended = 0, end
        cdef int32_t id, phrase
        ids = np.empty(found.shape[0], np.int32)
        ends = np.empty(np.searchsorted(self.offsets, stop, "right") - 1 - self.sentence, np.int64)
        cdef int32_t[::1] out = ids
        cdef int64_t[::1] out_ends = ends
        with nogil:
            while True:
                end = stop if ended == out_ends.shape[0] else self.offsets[self.sentence + 1]
                while at < end:
                    phrase = found[at - start]
                    id = self.ids[at] if phrase < 0 else self.words + phrase
                    at += 1 if phrase < 0 else self.lengths[phrase]
                    if self.counts.shape[0]:
                        if not self.counts[id]:
                            self.seen_ids[self.seen_count] = id
                            self.seen_count += 1
                        self.counts[id] += 1
                    out[size] = id
                    size += 1
                if ended == out_ends.shape[0]:
                    break
                out_ends[ended] = size
                ended += 1
                self.sentence += 1
        self.at = at
        self.start = stop
        return ids[:size], ends

    def seen(self):
        """Return the ids that were written, in the order of first occurrence, and their counts."""
        seen_ids = np.asarray(self.seen_ids)[:self.seen_count]
        return seen_ids, np.asarray(self.counts)[seen_ids]

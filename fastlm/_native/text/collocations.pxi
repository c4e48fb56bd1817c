# Counts pairs: threads deal those of the text into parts, and each part is counted by itself.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libcpp.algorithm cimport reverse
from libcpp.vector cimport vector

import numpy as np


def deal_pairs(
    const int32_t[::1] ids,
    const int64_t[::1] offsets,
    const uint8_t[::1] connector,
    int64_t start,
    int64_t stop,
    uint32_t parts,
):
    """Return the pairs that begin from `start` to `stop`, and the offsets that cut them into parts.

    A pair is written as its words, with ~id for a connector. A hash of its two ends picks its part.
    """
    cuts = np.zeros(parts + 1, np.int64)
    cdef int64_t[::1] places = np.zeros(parts, np.int64)
    cdef int64_t sentence = np.searchsorted(offsets, start, "right")
    cdef const uint8_t* flags = &connector[0] if connector.shape[0] else NULL
    cdef Stretch text = Stretch(&ids[0], &offsets[sentence], flags, start, stop)
    with nogil:
        deal(text, parts, &places[0], NULL)
    np.cumsum(places, out=cuts[1:])
    pairs, places = np.empty(cuts[parts], np.int32), cuts[:parts].copy()
    cdef int32_t[::1] out = pairs
    if out.shape[0]:
        with nogil:
            deal(text, parts, &places[0], &out[0])
    return pairs, cuts


cdef struct Stretch:
    const int32_t* ids
    const int64_t* ends  # of the sentences, from the one at `start` on
    const uint8_t* connector  # or NULL if no word is one
    int64_t start, stop


cdef inline void deal(Stretch text, uint64_t parts, int64_t* places, int32_t* out) noexcept nogil:
    """Move each part's place past its pairs, and write them there if there is an `out`."""
    cdef const int32_t* ids = text.ids
    cdef int64_t i, j, k, at, end, start = text.start
    cdef uint64_t part
    while start < text.stop:
        end = text.ends[0]
        for i in range(start, min(end - 1, text.stop)):
            j = i + 1
            if text.connector:
                if text.connector[ids[i]]:
                    continue
                while j < end and text.connector[ids[j]]:
                    j += 1
                if j == end:
                    break
            part = ((<uint64_t>ids[i] << 32 | ids[j]) * 0xBF58476D1CE4E5B9ULL >> 32) * parts >> 32
            at = places[part]
            places[part] = at + j - i + 1
            if out:
                out[at], out[at + j - i] = ids[i], ids[j]
                for k in range(1, j - i):
                    out[at + k] = ~ids[i + k]
        start, text.ends = end, text.ends + 1


cdef struct Cell:
    uint64_t ends  # first << 32 | last
    int64_t count  # 0 in an empty cell


@cython.final
cdef class PairCounter:
    """Counts one part of the pairs, which is small enough for its table to stay in cache."""

    cdef:
        vector[Cell] cells  # of neighbours
        size_t used
        Trie trie  # of pairs with connectors between them
        vector[int64_t] tally  # of each of its links

    def __init__(self, int32_t words, size_t room):
        self.trie = Trie(words)
        self.cells.resize(2 * room + 2)

    def add(self, const int32_t[::1] pairs):
        """Count pairs as `deal_pairs` wrote them."""
        cdef Py_ssize_t i = 0
        cdef int32_t node
        with nogil:
            while i < pairs.shape[0]:
                node, i = pairs[i], i + 1
                if pairs[i] >= 0:
                    self.used += count_in(self.cells, <uint64_t>node << 32 | pairs[i], 1)
                    if 2 * self.used > self.cells.size():
                        self.grow()
                else:
                    while pairs[i] < 0:
                        node, i = self.trie.extend(node, ~pairs[i]), i + 1
                    node = self.trie.extend(node, pairs[i])
                    self.tally.resize(self.trie.links.size())
                    self.tally[node - self.trie.words] += 1
                i += 1

    cdef int grow(self) except -1 nogil:
        cdef vector[Cell] old
        cdef Cell cell
        old.resize(2 * self.cells.size())
        old.swap(self.cells)
        for cell in old:
            if cell.count:
                count_in(self.cells, cell.ends, cell.count)
        return 0

    def frequent(self, int64_t min_count):
        """Return the frequent pairs' words, lengths and counts, and the number of all pairs."""
        cdef vector[int32_t] parts
        cdef vector[int64_t] lengths, counts
        cdef int64_t distinct = self.used
        cdef size_t link, start
        cdef int32_t node, words = self.trie.words
        cdef Cell cell
        with nogil:
            for cell in self.cells:
                if cell.count >= min_count:
                    parts.push_back(cell.ends >> 32)
                    parts.push_back(<int32_t>cell.ends)
                    lengths.push_back(2)
                    counts.push_back(cell.count)
            for link in range(self.tally.size()):
                distinct += self.tally[link] > 0
                if self.tally[link] < min_count:
                    continue
                node, start = words + link, parts.size()
                while node >= words:
                    parts.push_back(self.trie.links[node - words].word)
                    node = self.trie.links[node - words].parent
                parts.push_back(node)
                reverse(parts.begin() + start, parts.end())
                lengths.push_back(parts.size() - start)
                counts.push_back(self.tally[link])
        if counts.empty():
            return np.empty(0, np.int32), np.empty(0, np.int64), np.empty(0, np.int64), distinct
        return (
            np.array(<int32_t[:parts.size()]>parts.data()),
            np.array(<int64_t[:lengths.size()]>lengths.data()),
            np.array(<int64_t[:counts.size()]>counts.data()),
            distinct,
        )


cdef inline bint count_in(vector[Cell]& cells, uint64_t ends, int64_t count) noexcept nogil:
    """Say if the pair is new. No branch depends on that, as it would be mispredicted."""
    cdef size_t at = (ends * 0x9E3779B97F4A7C15ULL >> 32) * cells.size() >> 32
    while min(cells[at].ends ^ ends, <uint64_t>cells[at].count):
        at = at + 1 if at + 1 < cells.size() else 0
    cells[at].ends = ends
    cells[at].count += count
    return cells[at].count == count

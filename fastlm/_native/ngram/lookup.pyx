"""Queries of the back-off trie, by interleaved branchless binary searches with prefetching.

The n-grams do not fit in cache, so a batch of searches is in flight at once to hide the misses.
The keys of a memory-mapped file are not validated, so no array index is ever computed from one.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np


cdef extern from * nogil:
    """
    #ifndef __GNUC__
    #define __builtin_prefetch(address) ((void)0)
    #endif
    """
    void prefetch "__builtin_prefetch"(const void* address)


cdef enum:
    MAX_ORDER = 6
    BATCH = 256


cdef struct TrieLevel:
    const int64_t* keys
    const double* log_probs
    const double* backoffs
    int64_t size
    const int64_t* starts  # node n's children lie from starts[n >> shift] up to the next entry
    int shift


cdef struct Search:  # for the last key that is at most `key`
    const int64_t* first
    int64_t length, key, query


cdef inline int steps_for(int64_t length) noexcept nogil:
    """Return ceil(log2(length)), the steps of a binary search, from the exponent of a double."""
    cdef double odd = 2 * length - 1
    cdef uint64_t bits
    memcpy(&bits, &odd, 8)
    return (bits >> 52) - 1023


cdef void find_children(
    const TrieLevel* level, int64_t width, const int64_t* parents, const int32_t* words, int size,
    int64_t* nodes,
) noexcept nogil:
    """Set `nodes[i]` to the child of `parents[i]` for `words[i]`, or to -1 if there is none.

    The binary searches take one step each in turn. They are sorted by length and the longest start
    first, so that all end together and no loop has a branch.
    """
    cdef Search[BATCH] unsorted, searches
    cdef Search* search
    cdef int[BATCH] queries, steps
    cdef int[64] ends  # of the searches with each number of steps
    cdef const int64_t* starts
    cdef int i, step, max_steps = 0, total = 0, count = 0
    cdef int64_t half, missing
    for i in range(size):
        nodes[i] = -1
        queries[total] = i
        total += parents[i] >= 0
        prefetch(level.starts + (max(parents[i], 0) >> level.shift))
    for i in queries[:total]:
        starts = level.starts + (parents[i] >> level.shift)
        if starts[1] > starts[0]:
            unsorted[count] = Search(
                level.keys + starts[0], starts[1] - starts[0], parents[i] * width + words[i], i
            )
            steps[count] = steps_for(starts[1] - starts[0])
            max_steps = max(max_steps, steps[count])
            count += 1
    memset(ends, 0, sizeof(ends))
    for i in range(count):
        ends[steps[i]] += 1
    total = 0  # a counting sort by the number of steps
    for step in range(max_steps, -1, -1):
        ends[step], total = total, total + ends[step]
    for i in range(count):
        searches[ends[steps[i]]] = unsorted[i]
        ends[steps[i]] += 1
        prefetch(unsorted[i].first + (unsorted[i].length >> 1))
    for step in range(max_steps, 0, -1):
        for i in range(ends[step]):
            search = &searches[i]
            half = search.length >> 1
            search.first += half & -<int64_t>(search.first[half] <= search.key)
            search.length -= half
            prefetch(search.first + (search.length >> 1))
    for i in range(count):
        search = &searches[i]
        missing = -<int64_t>(search.first[0] != search.key)
        nodes[search.query] = search.first - level.keys | missing


def fill_directory(const int64_t[::1] keys, int64_t step, int64_t first, int64_t[::1] starts):
    """Set `starts[i]` to the index of the first key that is at least (first + i) * step."""
    cdef Py_ssize_t i, at = np.searchsorted(keys, first * step)
    with nogil:
        for i in range(starts.shape[0]):
            while at < keys.shape[0] and keys[at] < (first + i) * step:
                at += 1
            starts[i] = at


@cython.final
cdef class TrieSearcher:
    """Searches the levels of a trie. Each has a directory (`starts`, `shift`) of its parents."""

    cdef:
        TrieLevel[MAX_ORDER] levels
        int top
        bint backs_off
        list arrays

    def __init__(self, levels, directories, bint backs_off):
        cdef const int64_t[::1] keys, starts
        cdef const double[::1] log_probs, backoffs
        cdef int depth, shift
        cdef int64_t parents = 1
        cdef TrieLevel* level
        if not 0 < len(levels) <= MAX_ORDER:
            raise ValueError("no trie has so many levels")
        self.top = len(levels) - 1
        self.backs_off = backs_off
        self.arrays = []  # keeps the pointers valid
        for depth in range(len(levels)):
            keys, log_probs, backoffs = levels[depth]
            starts, shift = directories[depth]
            needed = len(keys), len(keys) * (depth < self.top), (max(parents - 1, 0) >> shift) + 2
            if len(log_probs) < needed[0] or len(backoffs) < needed[1] or len(starts) < needed[2]:
                raise ValueError("an array of the trie is too short")
            self.arrays += [keys, log_probs, backoffs, starts]
            parents = len(keys)
            level = self.levels + depth
            level.size, level.starts, level.shift = parents, &starts[0], shift
            level.keys = &starts[0]  # some address, if there are none
            if parents:
                level.keys, level.log_probs = &keys[0], &log_probs[0]
            if len(backoffs):
                level.backoffs = &backoffs[0]

    cdef check(self, ids):
        if ids.size and ids.view(np.uint32).max() >= self.levels[0].size:
            raise IndexError("an id is outside the trie")

    def nodes(self, grams):
        """Return the node of each row of ids, or -1."""
        cdef const int32_t[:, :] rows = grams
        self.check(grams)
        if not 0 < rows.shape[1] <= self.top + 1:
            raise IndexError("no level has n-grams of this length")
        nodes = np.empty(rows.shape[0], np.int64)
        cdef int64_t[::1] out = nodes
        cdef int64_t[2][BATCH] found
        cdef int32_t[BATCH] words
        cdef Py_ssize_t number, batch
        cdef int i, size, depth
        with nogil:
            for number in range((rows.shape[0] + BATCH - 1) // BATCH):
                batch = number * BATCH
                size = min(<Py_ssize_t>BATCH, rows.shape[0] - batch)
                for i in range(size):
                    found[0][i] = rows[batch + i, 0]
                for depth in range(1, rows.shape[1]):
                    for i in range(size):
                        words[i] = rows[batch + i, depth]
                    find_children(
                        self.levels + depth, self.levels[0].size, found[~depth & 1], words, size,
                        found[depth & 1],
                    )
                memcpy(&out[batch], found[~rows.shape[1] & 1], size * sizeof(int64_t))
        return nodes

    def score(self, tokens, const uint8_t[::1] is_start, double uniform):
        """Return each token's log probability. A context begins where `is_start` is set."""
        cdef const int32_t[::1] ids = tokens
        self.check(tokens)
        if is_start.shape[0] != ids.shape[0]:
            raise ValueError("each token needs a flag in is_start")
        log_probs = np.empty(ids.shape[0])
        cdef double[::1] out = log_probs
        # At each depth, the n-gram that ends at each token, and the one that ends just before it.
        cdef int64_t[MAX_ORDER][BATCH] nodes, contexts
        cdef int64_t[MAX_ORDER] last
        cdef int[BATCH] depths
        cdef Py_ssize_t number, batch
        cdef int i, size, depth, history = -1
        for depth in range(MAX_ORDER):
            last[depth] = -1
        with nogil:
            for number in range((ids.shape[0] + BATCH - 1) // BATCH):
                batch = number * BATCH
                size = min(<Py_ssize_t>BATCH, ids.shape[0] - batch)
                for i in range(size):
                    nodes[0][i], depths[i] = ids[batch + i], 0
                for depth in range(self.top):
                    for i in range(size):
                        contexts[depth][i] = -1 if is_start[batch + i] else last[depth]
                        last[depth] = nodes[depth][i]
                    find_children(
                        self.levels + depth + 1, self.levels[0].size, contexts[depth], &ids[batch],
                        size, nodes[depth + 1],
                    )
                    for i in range(size):
                        depths[i] = max(depths[i], (depth + 1) * (nodes[depth + 1][i] >= 0))
                for i in range(size):
                    prefetch(self.levels[depths[i]].log_probs + nodes[depths[i]][i])
                for i in range(size):
                    out[batch + i] = self.levels[depths[i]].log_probs[nodes[depths[i]][i]]
                if self.backs_off:
                    for depth in range(self.top):
                        self.back_off(depth, depths, contexts[depth], size, &out[batch])
                    continue
                for i in range(size):  # only the longest context that the text has counts
                    history = 0 if is_start[batch + i] else min(history + 1, self.top)
                    if depths[i] < history:
                        out[batch + i] = uniform
                        self.back_off(
                            history - 1, depths + i, contexts[history - 1] + i, 1, &out[batch + i]
                        )
        return log_probs

    cdef inline void back_off(
        self, int depth, const int* depths, const int64_t* contexts, int size, double* log_probs
    ) noexcept nogil:
        """Add the back-off weight of each context at `depth` that has no n-gram for its token."""
        cdef int[BATCH] unseen
        cdef int i, count = 0
        for i in range(size):
            unseen[count] = i
            count += (depths[i] <= depth) & (contexts[i] >= 0)
        for i in unseen[:count]:
            prefetch(self.levels[depth].backoffs + contexts[i])
        for i in unseen[:count]:
            log_probs[i] += self.levels[depth].backoffs[contexts[i]]

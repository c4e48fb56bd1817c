"""Finds n-grams. They are out of cache, so many searches are under way at once.

A mapped file's keys are not checked, so no place in an array is ever worked out from one.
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


cdef struct Level:
    const int64_t* keys
    const double* logs
    const double* backoffs
    int64_t size
    const int64_t* starts  # the children of node n lie from starts[n >> shift] up to the next
    int shift


cdef struct Search:  # for the last key that is at most `wanted`
    const int64_t* first
    int64_t length, wanted, asker


cdef inline int steps_for(int64_t length) noexcept nogil:
    """Return the bits of `length` - 1, from the exponent of a double."""
    cdef double odd = 2 * length - 1
    cdef uint64_t bits
    memcpy(&bits, &odd, 8)
    return (bits >> 52) - 1023


cdef void find_children(
    const Level* level, int64_t width, const int64_t* parents, const int32_t* words, int size,
    int64_t* nodes,
) noexcept nogil:
    """Binary searches that take one step each in turn. A node that does not exist is -1.

    The longest are put first and start first, so that all end together and no loop has a branch.
    """
    cdef Search[BATCH] unsorted, searches
    cdef Search* search
    cdef int[BATCH] askers, steps
    cdef int[64] ends  # of the searches with each number of steps
    cdef const int64_t* starts
    cdef int i, step, most = 0, asking = 0, count = 0
    cdef int64_t half, missing
    for i in range(size):
        nodes[i], askers[asking] = -1, i
        asking += parents[i] >= 0
        prefetch(level.starts + (max(parents[i], 0) >> level.shift))
    for i in askers[:asking]:
        starts = level.starts + (parents[i] >> level.shift)
        if starts[1] > starts[0]:
            unsorted[count] = Search(
                level.keys + starts[0], starts[1] - starts[0], parents[i] * width + words[i], i
            )
            steps[count] = steps_for(starts[1] - starts[0])
            most = max(most, steps[count])
            count += 1
    memset(ends, 0, sizeof(ends))
    for i in range(count):
        ends[steps[i]] += 1
    asking = 0
    for step in range(most, -1, -1):
        ends[step], asking = asking, asking + ends[step]
    for i in range(count):
        searches[ends[steps[i]]] = unsorted[i]
        ends[steps[i]] += 1
        prefetch(unsorted[i].first + (unsorted[i].length >> 1))
    for step in range(most, 0, -1):
        for i in range(ends[step]):
            search = &searches[i]
            half = search.length >> 1
            search.first += half & -<int64_t>(search.first[half] <= search.wanted)
            search.length -= half
            prefetch(search.first + (search.length >> 1))
    for i in range(count):
        search = &searches[i]
        missing = -<int64_t>(search.first[0] != search.wanted)
        nodes[search.asker] = search.first - level.keys | missing


def find_starts(const int64_t[::1] keys, int64_t step, int64_t first, int64_t[::1] starts):
    """Set `starts[i]` to the place of the first key that is at least (first + i) * step."""
    cdef Py_ssize_t i, at = np.searchsorted(keys, first * step)
    with nogil:
        for i in range(starts.shape[0]):
            while at < keys.shape[0] and keys[at] < (first + i) * step:
                at += 1
            starts[i] = at


@cython.final
cdef class Finder:
    """Searches the levels of a trie. Each comes with the `starts` and `shift` of its parents."""

    cdef:
        Level[MAX_ORDER] levels
        int top
        bint backs_off
        list arrays

    def __init__(self, levels, directories, bint backs_off):
        cdef const int64_t[::1] keys, starts
        cdef const double[::1] logs, backoffs
        cdef int depth, shift
        cdef int64_t parents = 1
        cdef Level* level
        if not 0 < len(levels) <= MAX_ORDER:
            raise ValueError("no trie has so many levels")
        self.top, self.backs_off, self.arrays = len(levels) - 1, backs_off, []
        for depth in range(len(levels)):
            keys, logs, backoffs = levels[depth]
            starts, shift = directories[depth]
            needed = len(keys), len(keys) * (depth < self.top), (max(parents - 1, 0) >> shift) + 2
            if len(logs) < needed[0] or len(backoffs) < needed[1] or len(starts) < needed[2]:
                raise ValueError("an array of the trie is too short")
            self.arrays += [keys, logs, backoffs, starts]
            parents = len(keys)
            level = self.levels + depth
            level.size, level.starts, level.shift = parents, &starts[0], shift
            level.keys = &starts[0]  # some address, if there are none
            if parents:
                level.keys, level.logs = &keys[0], &logs[0]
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
        cdef Py_ssize_t turn, batch
        cdef int i, size, depth
        with nogil:
            for turn in range((rows.shape[0] + BATCH - 1) // BATCH):
                batch = turn * BATCH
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

    def score(self, tokens, const uint8_t[::1] opens, double uniform):
        """Return each token's log probability. No context reaches back past one that `opens`."""
        cdef const int32_t[::1] ids = tokens
        self.check(tokens)
        if opens.shape[0] != ids.shape[0]:
            raise ValueError("each token opens a context, or does not")
        logs = np.empty(ids.shape[0])
        cdef double[::1] out = logs
        # At each depth, the n-gram that ends at each token, and the one that ends just before it.
        cdef int64_t[MAX_ORDER][BATCH] nodes, contexts
        cdef int64_t[MAX_ORDER] last
        cdef int[BATCH] depths
        cdef Py_ssize_t turn, batch
        cdef int i, size, depth, known = -1
        for depth in range(MAX_ORDER):
            last[depth] = -1
        with nogil:
            for turn in range((ids.shape[0] + BATCH - 1) // BATCH):
                batch = turn * BATCH
                size = min(<Py_ssize_t>BATCH, ids.shape[0] - batch)
                for i in range(size):
                    nodes[0][i], depths[i] = ids[batch + i], 0
                for depth in range(self.top):
                    for i in range(size):
                        contexts[depth][i] = -1 if opens[batch + i] else last[depth]
                        last[depth] = nodes[depth][i]
                    find_children(
                        self.levels + depth + 1, self.levels[0].size, contexts[depth], &ids[batch],
                        size, nodes[depth + 1],
                    )
                    for i in range(size):
                        depths[i] = max(depths[i], (depth + 1) * (nodes[depth + 1][i] >= 0))
                for i in range(size):
                    prefetch(self.levels[depths[i]].logs + nodes[depths[i]][i])
                for i in range(size):
                    out[batch + i] = self.levels[depths[i]].logs[nodes[depths[i]][i]]
                if self.backs_off:
                    for depth in range(self.top):
                        self.back_off(depth, depths, contexts[depth], size, &out[batch])
                    continue
                for i in range(size):  # only the longest context that the text has counts
                    known = 0 if opens[batch + i] else min(known + 1, self.top)
                    if depths[i] < known:
                        out[batch + i] = uniform
                        self.back_off(
                            known - 1, depths + i, contexts[known - 1] + i, 1, &out[batch + i]
                        )
        return logs

    cdef inline void back_off(
        self, int depth, const int* depths, const int64_t* contexts, int size, double* logs
    ) noexcept nogil:
        """Add the weight of each context at `depth` that does not list its token."""
        cdef int[BATCH] unlisted
        cdef int i, count = 0
        for i in range(size):
            unlisted[count] = i
            count += (depths[i] <= depth) & (contexts[i] >= 0)
        for i in unlisted[:count]:
            prefetch(self.levels[depth].backoffs + contexts[i])
        for i in unlisted[:count]:
            logs[i] += self.levels[depth].backoffs[contexts[i]]

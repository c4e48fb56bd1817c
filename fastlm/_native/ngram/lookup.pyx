"""The back-off trie as the queries in lookup.pxd read it, and the hash tables that index it."""

cimport cython
from libc.math cimport log10
from libc.stdint cimport INT32_MAX

import numpy as np


def hash_slots(const int64_t[::1] keys, const int64_t[::1] starts):
    """Return the slots of consecutive groups. Group i is `keys[starts[i]:starts[i + 1]]`."""
    check_groups(starts, keys.shape[0], INT32_MAX)
    cdef Py_ssize_t group, group_count = starts.shape[0] - 1
    slots = np.zeros(SLOTS_PER_KEY * (starts[group_count] - starts[0]), np.uint32)
    cdef uint32_t[::1] out = slots
    cdef int64_t index, size, first, slot
    cdef Probe probe
    with nogil:
        for group in range(group_count):
            size = starts[group + 1] - starts[group]
            first = SLOTS_PER_KEY * (starts[group] - starts[0])
            for index in range(size):
                probe = first_probe(keys[starts[group] + index], size)
                for slot in range(first + <int64_t>probe.slot, first + SLOTS_PER_KEY * size):
                    if not out[slot]:
                        out[slot] = probe.tag + index
                        break
    return slots


cdef check_groups(const int64_t[::1] starts, int64_t key_count, int64_t max_size):
    cdef Py_ssize_t i
    for i in range(starts.shape[0] - 1):
        if not 0 <= starts[i] <= starts[i + 1] <= key_count or starts[i + 1] - starts[i] > max_size:
            raise ValueError("a group of n-grams is out of range")


@cython.final
cdef class TrieSearcher:
    """Searches the levels of a trie. Each has an index: `starts`, `shift`, and `slots` or None."""

    def __init__(self, levels, indexes, bint backs_off):
        cdef const int64_t[::1] keys, starts
        cdef const double[::1] log_probs, backoffs
        cdef const uint32_t[::1] slots
        cdef int depth, shift
        cdef int64_t parents = 1
        cdef TrieLevel* level
        if not 0 < len(levels) <= MAX_ORDER:
            raise ValueError("no trie has so many levels")
        self.trie.top = len(levels) - 1
        self.trie.backs_off = backs_off
        self.arrays = []
        for depth in range(len(levels)):
            keys, log_probs, backoffs = levels[depth]
            starts, shift, slots = indexes[depth]
            if (
                len(log_probs) < len(keys)
                or len(backoffs) < len(keys) * (depth < self.trie.top)
                or not 0 <= shift < 64
                or len(starts) < (max(parents - 1, 0) >> shift) + 2
                or (slots is not None and len(slots) < SLOTS_PER_KEY * len(keys))
            ):
                raise ValueError("an array of the trie is too short")
            check_groups(starts, len(keys), len(keys) if slots is None else INT32_MAX)
            self.arrays += [levels[depth], indexes[depth]]
            parents = len(keys)
            level = &self.trie.levels[depth]
            level.size, level.starts, level.shift = parents, &starts[0], shift
            if parents:
                level.keys, level.log_probs = &keys[0], &log_probs[0]
            if parents and slots is not None:
                level.slots = &slots[0]
            if len(backoffs):
                level.backoffs = &backoffs[0]
        self.trie.uniform = -log10(self.trie.levels[0].size - 1)  # <s> is never predicted

    @property
    def uniform(self):
        """The log probability of a word if all are equally likely."""
        return self.trie.uniform

    def nodes(self, ngrams):
        """Return the node of each row of ids, or -1."""
        cdef const int32_t[:, :] rows = checked_ids(ngrams, &self.trie)
        if not 0 < rows.shape[1] <= self.trie.top + 1:
            raise IndexError("no level has n-grams of this length")
        nodes = ngrams[:, 0].astype(np.int64)
        cdef int64_t[::1] out = nodes
        cdef const Trie* trie = &self.trie
        cdef Search[BATCH] searches
        cdef Py_ssize_t number, first
        cdef int i, count, depth
        with nogil:
            for number in range((rows.shape[0] + BATCH - 1) // BATCH):
                first = number * BATCH
                for depth in range(1, rows.shape[1]):
                    count = 0
                    for i in range(min(<Py_ssize_t>BATCH, rows.shape[0] - first)):
                        if out[first + i] >= 0:
                            searches[count].parent, searches[count].position = out[first + i], i
                            begin_search(trie, depth, rows[first + i, depth], &searches[count])
                            count += 1
                    finish_searches(trie, depth, searches, count)
                    for i in range(count):
                        out[first + searches[i].position] = searches[i].node
        return nodes

    def score_last(self, ngrams):
        """Return the log probability of each row's last id after its others."""
        cdef const int32_t[:, ::1] rows = np.ascontiguousarray(checked_ids(ngrams, &self.trie))
        cdef int length = rows.shape[1]
        if not 0 < length <= MAX_ORDER:
            raise IndexError("no level has n-grams of this length")
        log_probs = np.empty(rows.shape[0])
        cdef double[::1] out = log_probs
        cdef Py_ssize_t i
        with nogil:
            for i in range(rows.shape[0]):
                out[i] = score_last_word(&self.trie, &rows[i, 0], length)
        return log_probs


cdef checked_ids(ids, const Trie* trie):
    if ids.size and ids.view(np.uint32).max() >= trie.levels[0].size:
        raise IndexError("an id is outside the trie")
    return ids

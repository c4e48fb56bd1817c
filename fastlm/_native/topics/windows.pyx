"""Counts the sliding windows in which two words of a topic occur together, for coherence."""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

import numpy as np


@cython.final
cdef class WindowCounter:
    """Follows which words are in the window, and adds to a pair's count when one of them leaves.

    So the work is that of the topics' words alone, whatever the size of the window. A slot is one
    place in one topic, numbered `topic * topn + rank`.
    """

    cdef:
        int32_t topn
        int64_t[:, ::1] joint  # slots x ranks
        vector[int32_t] first_slot, next_slot  # a linked list of each word's slots
        vector[int32_t] topic_of  # each slot's, since dividing is slow
        vector[int32_t] present, present_counts  # the ranks in the window, of each topic
        vector[int64_t] entered  # the first window of each slot's present run, or -1

    def __init__(self, const int32_t[:, ::1] topics):
        cdef int32_t slot, word, slots = topics.shape[0] * topics.shape[1]
        self.topn = topics.shape[1]
        self.joint = np.zeros((slots, self.topn), np.int64)
        self.first_slot.assign(np.max(topics) + 1, -1)
        self.next_slot.resize(slots)
        self.present.resize(slots)
        self.present_counts.resize(topics.shape[0])
        self.entered.assign(slots, -1)
        for slot in range(slots):
            self.topic_of.push_back(slot // self.topn)
            word = topics[self.topic_of[slot], slot % self.topn]
            if word >= 0:
                self.next_slot[slot] = self.first_slot[word]
                self.first_slot[word] = slot

    cdef int64_t slide(self, const int32_t* ids, int64_t length, int64_t size) noexcept nogil:
        """Count the windows of one text, and return their number. A short text is one window."""
        cdef int64_t i, windows = max(length - size, <int64_t>0) + 1
        for i in range(min(size, length)):
            self.enter(ids[i], 0)
        for i in range(1, windows):
            self.leave(ids[i - 1], i)
            self.enter(ids[i + size - 1], i)
        for i in range(windows - 1, length):
            self.leave(ids[i], windows)
        return windows

    cdef inline int32_t slot_of(self, int32_t word) noexcept nogil:
        return self.first_slot[word] if <size_t>word < self.first_slot.size() else -1

    cdef inline void enter(self, int32_t word, int64_t window) noexcept nogil:
        cdef int32_t topic, first, slot = self.slot_of(word)
        while slot >= 0 and self.entered[slot] < 0:
            topic = self.topic_of[slot]
            first = topic * self.topn
            self.entered[slot] = window
            self.present[first + self.present_counts[topic]] = slot - first
            self.present_counts[topic] += 1
            slot = self.next_slot[slot]

    cdef inline void leave(self, int32_t word, int64_t window) noexcept nogil:
        cdef int32_t i, topic, first, own, slot = self.slot_of(word)
        cdef int32_t* ranks
        while slot >= 0 and self.entered[slot] >= 0:
            topic = self.topic_of[slot]
            first = topic * self.topn
            ranks = &self.present[first]
            own = 0
            for i in range(self.present_counts[topic]):
                self.joint[slot, ranks[i]] += window - max(
                    self.entered[slot], self.entered[first + ranks[i]]
                )
                own = i if first + ranks[i] == slot else own
            self.present_counts[topic] -= 1
            ranks[own] = ranks[self.present_counts[topic]]
            self.entered[slot] = -1
            slot = self.next_slot[slot]


def count_windows(
    const int32_t[::1] ids, const int64_t[::1] offsets, const int32_t[:, ::1] topics, int64_t size
):
    """Return the windows that have each pair of each topic's words, and the number of all windows.

    The first is topics x topn x topn, with each word's own count on the diagonal. A negative id is
    no word. As in gensim, a word is out of the window once any of its tokens has left, until the
    next one enters.
    """
    cdef WindowCounter counter = WindowCounter(topics)
    cdef int64_t text, start, windows = 0
    with nogil:
        for text in range(offsets.shape[0] - 1):
            start = offsets[text]
            if start == offsets[text + 1]:
                windows += 1
            else:
                windows += counter.slide(&ids[start], offsets[text + 1] - start, size)
    # A pair was counted under whichever of its words left first.
    joint = np.reshape(counter.joint, (topics.shape[0], counter.topn, counter.topn))
    return joint + joint.transpose(0, 2, 1) * ~np.eye(counter.topn, dtype=bool), windows

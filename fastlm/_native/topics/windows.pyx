"""Counts the sliding windows or the documents in which two words of a topic occur together."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.vector cimport vector

import numpy as np


cdef enum:
    BLOCK_WORDS = 32  # of 64 bits: each word has a bitmap of so many documents at a time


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
        self.first_slot.resize(np.max(topics) + 1, -1)
        self.next_slot.resize(slots)
        self.present.resize(slots)
        self.present_counts.resize(topics.shape[0])
        self.entered.resize(slots, -1)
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
    return both_ways(joint), windows


cdef inline int64_t count_common(const uint64_t* first, const uint64_t* second) noexcept nogil:
    """Count the bits that two bitmaps share, by parallel sums, which any CPU can do."""
    cdef uint64_t bits, sums = 0
    cdef int i
    for i in range(BLOCK_WORDS):
        bits = first[i] & second[i]
        bits -= (bits >> 1) & 0x5555555555555555ULL
        bits = (bits & 0x3333333333333333ULL) + ((bits >> 2) & 0x3333333333333333ULL)
        bits = (bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FULL
        sums += (bits + (bits >> 8)) & 0x00FF00FF00FF00FFULL
    return (sums * 0x0001000100010001ULL) >> 48


def count_documents(
    const int32_t[::1] ids, const int64_t[::1] offsets, const int32_t[:, ::1] topics
):
    """Return what `count_windows` does if each text is one window, by intersecting bitmaps."""
    words = np.setdiff1d(topics, -1)
    lookup = np.zeros(np.max(topics) + 2, np.int32)
    lookup[words] = np.arange(1, len(words) + 1)  # all other words write to row 0
    cdef const int32_t[::1] row_of = lookup
    cdef const int32_t[:, ::1] rows = lookup[np.asarray(topics)]
    cdef uint64_t[:, ::1] bitmaps = np.empty((len(words) + 1, BLOCK_WORDS), np.uint64)
    cdef Py_ssize_t topic, a, b, topn = topics.shape[1]
    cdef int64_t[:, :, ::1] joint = np.zeros((topics.shape[0], topn, topn), np.int64)
    cdef int64_t i, text, first = 0, texts = offsets.shape[0] - 1
    cdef size_t word, last = row_of.shape[0] - 1
    with nogil:
        while first < texts:
            bitmaps[:, :] = 0
            for text in range(min(texts - first, <int64_t>(64 * BLOCK_WORDS))):
                for i in range(offsets[first + text], offsets[first + text + 1]):
                    word = min(<size_t>ids[i], last)
                    bitmaps[row_of[word], text >> 6] |= 1ULL << (text & 63)
            bitmaps[0, :] = 0
            for topic in range(topics.shape[0]):
                for a in range(topn):
                    for b in range(a + 1):
                        joint[topic, a, b] += count_common(
                            &bitmaps[rows[topic, a], 0], &bitmaps[rows[topic, b], 0]
                        )
            first += 64 * BLOCK_WORDS
    return both_ways(joint), texts


cdef object both_ways(counts):
    """Add the counts of (a, b) and of (b, a), in each topic."""
    joint = np.asarray(counts)
    return joint + joint.transpose(0, 2, 1) * ~np.eye(joint.shape[1], dtype=bool)

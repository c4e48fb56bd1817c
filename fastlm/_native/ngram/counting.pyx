"""Puts marks around sentences, and sorts the keys of n-grams."""

from libc.stdint cimport INT32_MAX, INT64_MAX, int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

import numpy as np


cdef enum:
    START = 1
    END = 2
    DIGIT_BITS = 11


def mark(
    const int32_t[::1] ids,
    const int64_t[::1] offsets,
    const int32_t[::1] new_ids,
    int64_t start,
    int64_t stop,
    int64_t reach,
):
    """Renumber `ids[start:stop]`, with <s> and </s> around each line in `offsets` that has words.

    A line's own marks at its two ends are dropped. If the first line began earlier, up to `reach`
    of its tokens lead the rest. Return the tokens, how many of them lead, where each line starts
    among them (or -1), and the place in `ids` of the first mark that is inside a line (or -1).
    """
    cdef Py_ssize_t line, lines = offsets.shape[0] - 1, size = 0, lead = 0
    cdef int64_t at, first, last, stray = -1
    tokens = np.empty(stop - start + 2 * min(lines, stop - start) + reach + 1, np.int32)
    starts = np.full(lines, -1, np.int64)
    cdef int32_t[::1] out = tokens
    cdef int64_t[::1] start_view = starts
    with nogil:
        for line in range(lines):
            first, last = offsets[line], offsets[line + 1]
            first += first < last and new_ids[ids[first]] == START
            last -= first < last and new_ids[ids[last - 1]] == END
            if max(first, start) >= min(last, stop):
                continue
            start_view[line] = size
            for at in range(max(first, start - reach), min(last, stop)):
                if at == first:
                    out[size] = START
                    size += 1
                out[size] = new_ids[ids[at]]
                if (out[size] == START or out[size] == END) and stray < 0:
                    stray = at
                size += 1
                if at < start:
                    lead = size
            if last <= stop:
                out[size] = END
                size += 1
    return tokens[:size], lead, starts, stray


cdef inline int bits_of(uint64_t value) noexcept nogil:
    cdef int bits = 0
    while value:
        bits, value = bits + 1, value >> 1
    return bits


cdef void sort_by_digit(
    const uint64_t* items, uint64_t* out, size_t size, int shift, int bits
) noexcept nogil:
    cdef uint32_t[1 << DIGIT_BITS] places
    cdef uint32_t total = 0, mask = (1 << bits) - 1
    cdef size_t i, digit
    memset(places, 0, sizeof(uint32_t) << bits)
    for i in range(size):
        places[items[i] >> shift & mask] += 1
    for digit in range(<size_t>mask + 1):
        places[digit], total = total, total + places[digit]
    for i in range(size):
        digit = items[i] >> shift & mask
        out[places[digit]] = items[i]
        places[digit] += 1


cdef size_t sort_places(
    const int64_t* keys, size_t length, uint64_t* items, uint64_t* spare
) noexcept nogil:
    """List in `items` the places of the keys that are not negative, by key. Return how many.

    A radix sort. Each item holds its place, and above that as many bits of its key as fit.
    """
    cdef int64_t least = INT64_MAX, most = 0
    cdef size_t i, size = 0
    cdef uint64_t* result = items
    for i in range(length):
        items[size] = i
        size += keys[i] >= 0
        least, most = min(<uint64_t>least, <uint64_t>keys[i]), max(most, keys[i])
    cdef int place_bits = bits_of(length), key_bits = bits_of(most - least) if size else 0
    cdef uint64_t place, place_mask = (1ULL << place_bits) - 1
    cdef int digit, passes, width, held, done = 0
    while done < key_bits:
        for i in range(size):
            place = items[i] & place_mask
            items[i] = <uint64_t>(keys[place] - least) >> done << place_bits | place
        held = min(key_bits - done, 64 - place_bits)
        passes = (held + DIGIT_BITS - 1) // DIGIT_BITS
        width = (held + passes - 1) // passes
        for digit in range(passes):
            sort_by_digit(items, spare, size, place_bits + digit * width, width)
            items, spare = spare, items
        done += held
    for i in range(size):
        result[i] = items[i] & place_mask
    return size


def distinct(const int64_t[::1] keys, const int64_t[::1] counts, const int64_t[::1] tags):
    """Sort the keys that are not negative, and merge those that are equal.

    Return the distinct keys, the sum of each one's `counts`, the last of its `tags`, and the place
    of every given key among them, or -1. Without counts each is 1, and without tags there are none.
    """
    cdef Py_ssize_t i, at, length = keys.shape[0], top = -1
    cdef bint counted = counts is not None, tagged = tags is not None
    if (counted and counts.shape[0] != length) or (tagged and tags.shape[0] != length):
        raise ValueError("each key needs its count and its tag")
    if length > INT32_MAX:
        raise OverflowError("more than 2^31 keys at once")
    merged, places = np.empty((3, length + 1), np.int64), np.full(length, -1, np.int32)
    cdef int64_t[:, ::1] out = merged
    cdef int32_t[::1] place_view = places
    cdef uint64_t[::1] order = np.empty(length + 1, np.uint64)
    cdef int64_t key, before = -1, total = 0
    cdef Py_ssize_t ordered = 0
    with nogil:
        if length:
            ordered = sort_places(&keys[0], length, &order[0], <uint64_t*>&out[0, 0])
        for i in range(ordered):
            at = order[i]
            key = keys[at]
            top += key != before
            total = total * (key == before) + (counts[at] if counted else 1)
            out[0, top], out[1, top], place_view[at], before = key, total, top, key
            if tagged:
                out[2, top] = tags[at]
    merged = merged[:, :top + 1]
    return merged[0], merged[1], merged[2] if tagged else None, places

"""The loops of n-gram counting: adding sentence boundaries, and radix-sorting keys."""

from libc.stdint cimport INT32_MAX, INT64_MAX, int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

from fastlm._native.ngram.lookup cimport END, START

import numpy as np


cdef enum:
    DIGIT_BITS = 11


def add_boundaries(
    const int32_t[::1] ids,
    const int64_t[::1] offsets,
    const int32_t[::1] new_ids,
    int64_t start,
    int64_t stop,
    int64_t max_overlap,
):
    """Renumber `ids[start:stop]`, with <s> and </s> around each line in `offsets` that has words.

    A line's own <s> and </s> are dropped from its ends. If the first line began earlier, up to
    `max_overlap` of its earlier tokens come first, as context. Return the tokens, the length of
    that overlap, and the index in `ids` of the first <s> or </s> that is inside a line (or -1).
    """
    cdef Py_ssize_t line, lines = offsets.shape[0] - 1, size = 0, overlap = 0
    cdef int64_t at, first, last, misplaced = -1
    tokens = np.empty(stop - start + 2 * min(lines, stop - start) + max_overlap + 1, np.int32)
    cdef int32_t[::1] out = tokens
    with nogil:
        for line in range(lines):
            first, last = offsets[line], offsets[line + 1]
            first += first < last and new_ids[ids[first]] == START
            last -= first < last and new_ids[ids[last - 1]] == END
            if max(first, start) >= min(last, stop):
                continue
            for at in range(max(first, start - max_overlap), min(last, stop)):
                if at == first:
                    out[size] = START
                    size += 1
                out[size] = new_ids[ids[at]]
                if (out[size] == START or out[size] == END) and misplaced < 0:
                    misplaced = at
                size += 1
                if at < start:
                    overlap = size
            if last <= stop:
                out[size] = END
                size += 1
    return tokens[:size], overlap, misplaced


cdef inline int bit_length(uint64_t value) noexcept nogil:
    cdef int bits = 0
    while value:
        bits += 1
        value >>= 1
    return bits


cdef void sort_by_digit(
    const uint64_t* items, uint64_t* out, size_t size, int shift, int bits
) noexcept nogil:
    """One pass of the radix sort: a stable counting sort."""
    cdef uint32_t[1 << DIGIT_BITS] offsets
    cdef uint32_t total = 0, mask = (1 << bits) - 1
    cdef size_t i, digit
    memset(offsets, 0, sizeof(uint32_t) << bits)
    for i in range(size):
        offsets[items[i] >> shift & mask] += 1
    for digit in range(<size_t>mask + 1):
        offsets[digit], total = total, total + offsets[digit]
    for i in range(size):
        digit = items[i] >> shift & mask
        out[offsets[digit]] = items[i]
        offsets[digit] += 1


cdef size_t radix_argsort(
    const int64_t* keys, size_t length, uint64_t* items, uint64_t* spare
) noexcept nogil:
    """Argsort the keys that are not negative into `items`. Return how many there are.

    An LSD radix sort. Each item packs its index and, above that, as many bits of its key as fit.
    """
    cdef int64_t low = INT64_MAX, high = 0
    cdef size_t i, size = 0
    cdef uint64_t* result = items
    for i in range(length):
        items[size] = i
        size += keys[i] >= 0
        low = min(<uint64_t>low, <uint64_t>keys[i])  # unsigned, to pass over negative keys
        high = max(high, keys[i])
    cdef int index_bits = bit_length(length), key_bits = bit_length(high - low) if size else 0
    cdef uint64_t index, index_mask = (1ULL << index_bits) - 1
    cdef int digit, passes, width, packed_bits, done = 0
    while done < key_bits:
        for i in range(size):
            index = items[i] & index_mask
            items[i] = <uint64_t>(keys[index] - low) >> done << index_bits | index
        packed_bits = min(key_bits - done, 64 - index_bits)
        passes = (packed_bits + DIGIT_BITS - 1) // DIGIT_BITS
        width = (packed_bits + passes - 1) // passes
        for digit in range(passes):
            sort_by_digit(items, spare, size, index_bits + digit * width, width)
            items, spare = spare, items
        done += packed_bits
    for i in range(size):
        result[i] = items[i] & index_mask
    return size


def sort_unique(const int64_t[::1] keys, const int64_t[::1] counts, const int64_t[::1] payloads):
    """Sort the keys that are not negative, and merge those that are equal.

    Return the unique keys, the sum of each one's `counts`, the last of its `payloads`, and the
    inverse: each given key's index among the unique ones, or -1. `counts` may be None for all 1,
    and `payloads` may be None.
    """
    cdef Py_ssize_t i, at, length = keys.shape[0], last = -1
    cdef bint has_counts = counts is not None, has_payloads = payloads is not None
    if (has_counts and len(counts) != length) or (has_payloads and len(payloads) != length):
        raise ValueError("each key needs its count and its payload")
    if length > INT32_MAX:
        raise OverflowError("more than 2^31 keys at once")
    merged = np.empty((3, length + 1), np.int64)
    cdef int64_t[:, ::1] out = merged
    inverse = np.full(length, -1, np.int32)
    cdef int32_t[::1] inverse_view = inverse
    cdef uint64_t[::1] order = np.empty(length + 1, np.uint64)
    cdef int64_t key, previous = -1, total = 0
    cdef Py_ssize_t ordered = 0
    with nogil:
        if length:
            ordered = radix_argsort(&keys[0], length, &order[0], <uint64_t*>&out[0, 0])
        for i in range(ordered):
            at = order[i]
            key = keys[at]
            last += key != previous
            total = total * (key == previous) + (counts[at] if has_counts else 1)
            out[0, last], out[1, last] = key, total
            inverse_view[at] = last
            previous = key
            if has_payloads:
                out[2, last] = payloads[at]
    merged = merged[:, :last + 1]
    return merged[0], merged[1], merged[2] if has_payloads else None, inverse

"""The loops around the sampler: laying out its tokens, and tallying its counts."""

from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

import numpy as np


def lay_shard(
    const int64_t[::1] offsets,
    const int32_t[::1] columns,
    const int32_t[::1] counts,
    const int32_t[::1] blocks,
    int32_t first_document,
    int stride,
    int64_t[::1] edges,
    int32_t[::1] documents,
    int32_t[::1] words,
):
    """Spell out the CSR rows that `offsets` cuts as tokens, sorted by the block of their word.

    They start at `edges[0]`. The other edges, which are zeros, become the ends of the blocks.
    A block is filled in `stride` passes, so that neighbours come from different documents.
    """
    cdef vector[int64_t] places = vector[int64_t](edges.shape[0])
    cdef int64_t row, at, place, _, rows = offsets.shape[0] - 1
    cdef int block
    with nogil:
        for at in range(offsets[0], offsets[rows]):
            edges[blocks[columns[at]] + 1] += counts[at]
        for block in range(edges.shape[0] - 1):
            places[block] = edges[block]
            edges[block + 1] += edges[block]
        for row in range(rows):
            for at in range(offsets[row], offsets[row + 1]):
                block = blocks[columns[at]]
                place = places[block]
                for _ in range(counts[at]):
                    documents[place], words[place] = first_document + row, columns[at]
                    place += stride
                    if place >= edges[block + 1]:
                        place = edges[block] + (place - edges[block]) % stride + 1
                places[block] = place


def tally_counts(const int32_t[:, ::1] counts, int64_t small):
    """Return how often each count below `small` is in each column, and a list of the others.

    Both go by the key count * columns + column.
    """
    cdef int64_t row, column, key, columns = counts.shape[1]
    tally = np.zeros(small * columns, np.int64)
    cdef int64_t[::1] times = tally
    cdef vector[int64_t] large
    with nogil:
        for row in range(counts.shape[0]):
            for column in range(columns):
                key = counts[row, column] * columns + column
                if key < times.shape[0]:
                    times[key] += 1
                else:
                    large.push_back(key)
    return tally, np.array(large, np.int64)

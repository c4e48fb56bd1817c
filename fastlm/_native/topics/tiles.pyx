"""The loops around the Gibbs sampler: sorting tokens into tiles, and histograms of its counts."""

from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

import numpy as np


def fill_shard(
    const int64_t[::1] offsets,
    const int32_t[::1] columns,
    const int32_t[::1] counts,
    const int32_t[::1] blocks,
    int32_t first_document,
    int stride,
    int64_t[::1] block_offsets,
    int32_t[::1] documents,
    int32_t[::1] words,
):
    """Expand CSR rows of counts into tokens, sorted by the block of their word (a counting sort).

    The tokens start at `block_offsets[0]`. The other entries of `block_offsets` are given as zeros,
    and become the blocks' ends. A block is filled in `stride` passes, so that a batch's tokens come
    from different documents.
    """
    cdef vector[int64_t] cursors = vector[int64_t](block_offsets.shape[0])
    cdef int64_t row, entry, token, start, _, rows = offsets.shape[0] - 1
    cdef int block
    with nogil:
        for entry in range(offsets[0], offsets[rows]):
            block_offsets[blocks[columns[entry]] + 1] += counts[entry]
        for block in range(block_offsets.shape[0] - 1):
            cursors[block] = block_offsets[block]
            block_offsets[block + 1] += block_offsets[block]
        for row in range(rows):
            for entry in range(offsets[row], offsets[row + 1]):
                block = blocks[columns[entry]]
                token = cursors[block]
                for _ in range(counts[entry]):
                    documents[token], words[token] = first_document + row, columns[entry]
                    token += stride
                    if token >= block_offsets[block + 1]:  # wrap around to the next pass
                        start = block_offsets[block]
                        token = start + (token - start) % stride + 1
                cursors[block] = token


def count_histogram(const int32_t[:, ::1] counts, int64_t limit):
    """Return each column's histogram of the counts below `limit`, and a list of the other counts.

    Both identify a count by the key `count * columns + column`.
    """
    cdef int64_t row, column, key, columns = counts.shape[1]
    cdef int64_t[::1] histogram = np.zeros(limit * columns, np.int64)
    cdef vector[int64_t] large
    with nogil:
        for row in range(counts.shape[0]):
            for column in range(columns):
                key = counts[row, column] * columns + column
                if key < histogram.shape[0]:
                    histogram[key] += 1
                else:
                    large.push_back(key)
    return np.asarray(histogram), np.array(large, np.int64)

"""Huffman coding (Huffman, 1952), for hierarchical softmax.

Nodes below `words` are the leaves. Node `words + i` is the i-th inner node made; the root is last.
"""

from libc.stdint cimport INT64_MAX, int8_t, int32_t, int64_t

import numpy as np

from fastlm._base.arrays import offsets_of


def build_paths(const int64_t[::1] counts, const int64_t[::1] order):
    """Return the fields of `Paths`. `order` lists the words by increasing count.

    Inner nodes are made in order of weight, so two sorted queues do the work of a heap.
    """
    cdef Py_ssize_t words = counts.shape[0], root = 2 * words - 2
    cdef Py_ssize_t parent, side, child, node, i, leaf = 0, inner = words
    cdef int64_t[::1] weights = np.concatenate([counts, np.zeros(words - 1, np.int64)])
    cdef int64_t[::1] parents = np.empty(root, np.int64), depths = np.zeros(root + 1, np.int64)
    cdef int8_t[::1] signs = np.empty(root, np.int8)
    with nogil:
        for parent in range(words, root + 1):
            for side in range(2):
                if leaf < words and (inner == parent or weights[order[leaf]] <= weights[inner]):
                    child = order[leaf]
                    leaf += 1
                else:
                    child = inner
                    inner += 1
                parents[child], signs[child] = parent, 1 - 2 * side
                # A sum is only ever compared with a count, so capping it changes nothing.
                weights[parent] += min(weights[child], INT64_MAX - weights[parent])
        for child in range(root - 1, -1, -1):
            depths[child] = depths[parents[child]] + 1

    cdef int64_t[::1] offsets = offsets_of(depths[:words])
    cdef int32_t[::1] path_nodes = np.empty(offsets[words], np.int32)
    cdef int8_t[::1] path_signs = np.empty(offsets[words], np.int8)
    with nogil:
        for leaf in range(words):  # from the leaf up. In a path, nodes are numbered from the root
            node = leaf
            for i in range(offsets[leaf + 1] - 1, offsets[leaf] - 1, -1):
                path_nodes[i], path_signs[i] = root - parents[node], signs[node]
                node = parents[node]
    return np.asarray(offsets), np.asarray(path_nodes), np.asarray(path_signs)

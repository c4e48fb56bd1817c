"""Huffman coding (Huffman, 1952), for hierarchical softmax.

Nodes below `words` are the leaves. Node `words + i` is the i-th inner node made; the root is last.
"""

from libc.stdint cimport INT64_MAX, int8_t, int32_t, int64_t

import numpy as np


def build_huffman_tree(const int64_t[::1] counts, const int64_t[::1] order):
    """Return each node's parent, sign and depth. `order` lists the words by increasing count.

    Inner nodes are made in order of weight, so two sorted queues do the work of a heap.
    """
    cdef Py_ssize_t words = counts.shape[0], root = 2 * words - 2
    cdef Py_ssize_t parent, side, child, leaf = 0, inner = words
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
    return np.asarray(parents), np.asarray(signs), np.asarray(depths)


def fill_paths(
    const int64_t[::1] parents,
    const int8_t[::1] signs,
    const int64_t[::1] offsets,
    int32_t[::1] path_nodes,
    int8_t[::1] path_signs,
):
    """Fill in each word's path, from its leaf up. In a path, nodes are numbered from the root."""
    cdef Py_ssize_t word, node, i, root = parents.shape[0]
    with nogil:
        for word in range(offsets.shape[0] - 1):
            node = word
            for i in range(offsets[word + 1] - 1, offsets[word] - 1, -1):
                path_nodes[i], path_signs[i] = root - parents[node], signs[node]
                node = parents[node]

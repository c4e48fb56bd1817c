"""The Huffman tree of hierarchical softmax: frequent words get short paths."""

import numpy as np
from numpy.typing import NDArray

from fastlm._native.training.records import Paths


def huffman_paths(counts: NDArray[np.int64]) -> Paths:
    words = len(counts)
    children = _join_lightest(counts)
    root = 2 * words - 2
    parents, signs = np.empty(root, np.int64), np.empty(root, np.int8)
    parents[children] = np.arange(words, root + 1)[:, None]
    signs[children] = 1, -1

    depths = np.zeros(root + 1, np.int64)
    level = np.array([root])
    while len(level := children[level[level >= words] - words].ravel()):
        depths[level] = depths[parents[level]] + 1

    offsets = np.concatenate([[0], np.cumsum(depths[:words])])
    paths = Paths(offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.int8))
    # All words climb together, and fill their paths from the end.
    at, places = np.arange(words), offsets[1:] - 1
    while len(at):
        paths.nodes[places], paths.signs[places] = root - parents[at], signs[at]
        climbing = parents[at] != root
        at, places = parents[at][climbing], places[climbing] - 1
    return paths


def _join_lightest(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the two children of each inner node. Node `len(counts) + i` is the i-th made.

    Inner nodes are made in order of weight, so two sorted queues do the work of a heap.
    """
    words = len(counts)
    order = np.argsort(counts, kind="stable")
    leaves = [*counts[order].tolist(), float("inf")]
    inner = [float("inf")] * words
    taken, leaf, node = [], 0, 0
    for made in range(words - 1):
        weight: float = 0
        for _ in range(2):
            if leaves[leaf] <= inner[node]:
                taken.append(leaf)
                weight, leaf = weight + leaves[leaf], leaf + 1
            else:
                taken.append(words + node)
                weight, node = weight + inner[node], node + 1
        inner[made] = weight
    return np.concatenate([order, np.arange(words, 2 * words - 1)])[taken].reshape(-1, 2)

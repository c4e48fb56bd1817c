"""The Huffman tree of hierarchical softmax: frequent words get short paths."""

import numpy as np
from numpy.typing import NDArray

from fastlm._native.counts.huffman import climb, join_lightest
from fastlm._native.training.records import Paths


def huffman_paths(counts: NDArray[np.int64]) -> Paths:
    """Stored models build their tree anew, so ties must always fall the same way."""
    counts = np.ascontiguousarray(counts, np.int64)
    parents, signs, depths = join_lightest(counts, np.argsort(counts, kind="stable"))
    offsets = np.concatenate([[0], np.cumsum(depths[: len(counts)])])
    paths = Paths(offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.int8))
    climb(parents, signs, offsets, paths.nodes, paths.signs)
    return paths

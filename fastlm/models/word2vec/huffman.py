"""The Huffman tree of hierarchical softmax: frequent words get short paths."""

import numpy as np

from fastlm._base.arrays import Int64s
from fastlm._native.training.huffman import build_paths
from fastlm._native.training.records import Paths


def huffman_paths(counts: Int64s, order: Int64s | None = None) -> Paths:
    """Return the path to each leaf. `order` lists the leaves by rising count, to break ties.

    A loaded model builds its tree anew, so ties must always be broken the same way.
    """
    counts = np.ascontiguousarray(counts, np.int64)
    order = np.argsort(counts, kind="stable") if order is None else order
    return Paths(*build_paths(counts, order))

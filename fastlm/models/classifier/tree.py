"""fastText's Huffman tree over labels in their order. Its files hold only their counts."""

import numpy as np

from fastlm._base.arrays import Int32s, Int64s
from fastlm._native.counts.huffman import climb, join_lightest
from fastlm._native.training.records import Paths


def _join(counts: Int64s) -> tuple[Int64s, np.ndarray, Int64s]:
    # There, an inner node wins a tie with a leaf. With a little taken off each leaf, it does here.
    scale = len(counts) + 1
    lighter = counts.clip(1, 2**62 // scale) * scale - 1
    return join_lightest(lighter, np.arange(len(counts))[::-1].copy())


def label_paths(counts: Int64s) -> Paths:
    """A high score leads to a node's second child."""
    parents, signs, depths = _join(counts)
    offsets = np.concatenate([[0], np.cumsum(depths[: len(counts)])])
    paths = Paths(offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.int8))
    climb(parents, -signs, offsets, paths.nodes, paths.signs)
    return paths


def label_children(counts: Int64s) -> Int32s:
    """Return the two children of each inner node, from the root on. A leaf is ~label."""
    parents, signs, _ = _join(counts)
    nodes, root = np.arange(len(parents)), len(parents)
    children = np.zeros((len(counts), 2), np.int32)
    children[root - parents, (1 - signs) // 2] = np.where(nodes < len(counts), ~nodes, root - nodes)
    return children


def fasttext_order(labels: int) -> Int64s:
    """Our output rows start at the root and fastText's end there. This order turns either way."""
    return np.append(np.arange(labels - 1)[::-1], labels - 1)

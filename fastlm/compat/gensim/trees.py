"""Takes words out of a tree of hierarchical softmax, and keeps the weights of its other nodes."""

import numpy as np

from fastlm._base.arrays import Int64s, offsets_of, select_rows
from fastlm._native.training.records import Paths


def prune_tree(tree: Paths, kept: Int64s) -> tuple[Paths, Int64s]:
    """Return the tree of the `kept` leaves, and the old number of each of its nodes.

    A node goes if one of its branches has no leaf left. The others keep their order.
    """
    entries, offsets = select_rows(tree.offsets, kept)
    nodes = tree.nodes[entries]
    signs = tree.signs[entries]
    forks = np.intersect1d(nodes[signs > 0], nodes[signs < 0])
    stays = np.isin(nodes, forks)
    new_nodes = forks.searchsorted(nodes[stays]).astype(np.int32)
    return Paths(offsets_of(stays)[offsets], new_nodes, signs[stays]), forks.astype(np.int64)

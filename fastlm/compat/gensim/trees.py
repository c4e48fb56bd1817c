"""Carries the weights of hierarchical softmax over to another tree of the same words.

gensim breaks ties between counts in another way, so its Huffman tree is not ours. To first order,
a word's log-probability is linear in the hidden vector, with half the signed sum of the nodes on
its path as the slope. A new node gets the difference between the mean slopes on its two sides.
That is exact for a node that has the same words on each side in both trees.
"""

from typing import Any

import numpy as np

from fastlm._base.arrays import Float32s, Int64s
from fastlm._native.training.records import Paths


def transfer_nodes(nodes: Float32s, old: Paths, new: Paths, rows: Int64s) -> Float32s:
    """Return the nodes of the `new` tree, whose words are the leaves `rows` of the `old` one."""
    slopes = _signs(old, len(nodes))[rows] @ nodes / 2
    priors = 0.5 ** np.diff(old.offsets)[rows, None]  # each word's probability at zero
    signs = _signs(new, len(rows) - 1)
    result = np.zeros((len(rows) - 1, nodes.shape[1]), np.float32)
    for sign in (1, -1):
        side = (signs == sign).multiply(priors).T
        result += sign * (side @ slopes) / np.asarray(side.sum(axis=1))
    return result


def are_same_tree(old: Paths, new: Paths) -> bool:
    """Say if two trees group the same words alike, however they number and turn their nodes."""
    marks = np.random.default_rng(0).random(len(old.offsets) - 1)  # their sum identifies a group
    groups = (np.bincount(nodes, marks.repeat(np.diff(ends))) for ends, nodes, _ in (old, new))
    of_old, of_new = (np.sort(sums[sums > 0]) for sums in groups)
    return np.array_equal(of_old, of_new)


def _signs(paths: Paths, node_count: int) -> Any:
    """Return the branch that each word takes at each node: 1, -1, or 0 off its path."""
    from scipy import sparse  # slow to import

    offsets, nodes, signs = paths
    matrix = sparse.csr_matrix((signs, nodes, offsets), (len(offsets) - 1, node_count), "f4", True)
    matrix.check_format()  # the paths may come from a file
    return matrix

"""k-means by Lloyd's algorithm (Lloyd, "Least squares quantization in PCM", 1982).

Word classes, the inverted lists (IVF) of `VectorIndex` and product quantisation all use this loop.
Each supplies a distance, a seeding and a test of convergence.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s

Labels = NDArray[np.integer[Any]]


class Assignment(NamedTuple):
    labels: Labels  # the nearest centroid of each point
    scores: Float32s = np.empty(0, np.float32)  # its distance or similarity, if the caller needs it


def lloyd(
    centroids: Float32s,
    max_iterations: int,
    assign: Callable[[Float32s], Assignment],
    update: Callable[[Labels], tuple[Float32s, NDArray[np.bool_]]],
    reseed: Callable[[Assignment, int], Float32s],
    has_converged: Callable[[Assignment | None, Assignment], bool] = lambda *_: False,
) -> tuple[Float32s, Labels]:
    """Return the last centroids, and the labels of the last assignment.

    Args:
        centroids: the seeds.
        max_iterations: at least 1.
        assign: finds the nearest centroid of each point.
        update: returns each cluster's new centroid, and whether the cluster is empty.
        reseed: returns so many centroids for empty clusters.
        has_converged: compares the previous assignment, if there is one, with the current.
    """
    previous = None
    for _ in range(max_iterations):
        current = assign(centroids)
        if has_converged(previous, current):
            break
        centroids, is_empty = update(current.labels)
        if is_empty.any():
            centroids[is_empty] = reseed(current, int(is_empty.sum()))
        previous = current
    return centroids, current.labels


def cluster_sums(points: Float32s, weights: Float32s, labels: Labels, clusters: int) -> Float32s:
    """Return the weighted sum of each cluster's points."""
    from scipy.sparse import csr_matrix  # slow to import

    return csr_matrix((weights, (labels, np.arange(len(points)))), (clusters, len(points))) @ points

"""Word classes by spherical k-means (Dhillon and Modha, 2001), which goes by the cosine."""

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Int64s
from fastlm.vectors.kmeans import Assignment, Labels, cluster_sums, lloyd
from fastlm.vectors.search.exact import normalize_rows, top_k_rows

_MAX_ITERATIONS = 50
_TOLERANCE = 0.001  # the fraction of words that may still change class
_SEEDING_SAMPLE = 10_000
_SEEDING_TRIALS = 4
_MIN_DISTANCE = 1e-9  # so that the probabilities are defined where all words are equal


def spherical_kmeans(matrix: Float32s, inv_norms: Float32s, clusters: int, seed: int) -> Int64s:
    """Return the class of each row. Classes are numbered in the order of their first rows."""

    def assign(centroids: Float32s) -> Assignment:
        labels, dots = top_k_rows(matrix, centroids, np.ones(clusters, np.float32), 1)
        return Assignment(labels[:, 0], dots[:, 0])

    def update(labels: Labels) -> tuple[Float32s, NDArray[np.bool_]]:
        sums = cluster_sums(matrix, inv_norms, labels, clusters)
        return normalize_rows(sums), np.bincount(labels, minlength=clusters) == 0

    def farthest_rows(current: Assignment, count: int) -> Float32s:
        cosines = np.where(inv_norms > 0, current.scores * inv_norms, np.inf)
        return normalize_rows(matrix[np.argsort(cosines)[:count]])

    def has_converged(previous: Assignment | None, current: Assignment) -> bool:
        return bool(previous and np.mean(previous.labels != current.labels) <= _TOLERANCE)

    seeds = _greedy_kmeans_plus_plus(matrix, clusters, np.random.default_rng(seed))
    _, labels = lloyd(seeds, _MAX_ITERATIONS, assign, update, farthest_rows, has_converged)
    _, first_rows, labels = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_rows))[labels]  # each class's rank by its first row


def _greedy_kmeans_plus_plus(matrix: Float32s, count: int, random: np.random.Generator) -> Float32s:
    """k-means++ (Arthur and Vassilvitskii, 2007) on a sample, keeping the best of a few draws."""
    size = min(len(matrix), max(_SEEDING_SAMPLE, 2 * count))
    sample = normalize_rows(matrix[random.choice(len(matrix), size, replace=False)])
    chosen = [0]
    distances = np.maximum(1 - sample @ sample[0], _MIN_DISTANCE)
    while len(chosen) < count:
        drawn = random.choice(size, _SEEDING_TRIALS, p=distances / distances.sum(dtype=np.float64))
        trial_distances = (1 - sample[drawn] @ sample.T).clip(_MIN_DISTANCE, distances)
        best = trial_distances.sum(1).argmin()
        chosen.append(drawn[best])
        distances = trial_distances[best]
    return sample[chosen]

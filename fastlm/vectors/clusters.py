"""k-means on the cosine, with which word2vec's own tool makes word classes."""

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_int
from fastlm.vectors.search.exact import Matrix, rank_rows, unit

MAX_ROUNDS = 50
SETTLED = 0.001  # the share of words that may still change class
_SEEDING_SAMPLE = 10_000


def spherical_kmeans(matrix: Matrix, scales: Matrix, clusters: int, seed: int) -> NDArray[np.int64]:
    from scipy.sparse import csr_matrix  # slow to import

    check_int("clusters", clusters, 1, len(matrix))
    check_int("seed", seed, 0, 2**64 - 1)
    centres = _spread_centres(matrix, clusters, np.random.default_rng(seed))
    words, classes = np.arange(len(matrix)), np.full(len(matrix), -1)
    for _ in range(MAX_ROUNDS):
        nearest, dots = rank_rows(matrix, centres, np.ones(clusters, np.float32), 1)
        moved, classes = np.mean(classes != nearest[:, 0]), nearest[:, 0]
        if moved <= SETTLED:
            break
        centres = unit(csr_matrix((scales, (classes, words)), (clusters, len(words))) @ matrix)
        if len(empty := np.setdiff1d(np.arange(clusters), classes)):
            misfits = np.argsort(np.where(scales > 0, dots[:, 0] * scales, np.inf))
            centres[empty] = unit(matrix[misfits[: len(empty)]])
    _, first_words, classes = np.unique(classes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_words))[classes]


def _spread_centres(matrix: Matrix, clusters: int, random: np.random.Generator) -> Matrix:
    """k-means++ on a sample. Of a few words drawn far from all centres, the most useful is next."""
    size = min(len(matrix), max(_SEEDING_SAMPLE, 2 * clusters))
    sample = unit(matrix[random.choice(len(matrix), size, replace=False)])
    chosen, distances = [0], np.maximum(1 - sample @ sample[0], 1e-9)
    while len(chosen) < clusters:
        drawn = random.choice(size, 4, p=distances / distances.sum(dtype=np.float64))
        options = (1 - sample[drawn] @ sample.T).clip(1e-9, distances)
        best = options.sum(1).argmin()
        chosen.append(drawn[best])
        distances = options[best]
    return sample[chosen]

"""The word mover's distance.

See Kusner et al., "From word embeddings to document distances", 2015.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from fastlm._base.arrays import Float32s
from fastlm._native.algebra.transport import least_cost
from fastlm._native.algebra.unit_vectors import not_finite


def word_movers_distance(
    first: Counter[Any], second: Counter[Any], vectors_of: Callable[[list[Any]], Float32s]
) -> float:
    """Return the least cost of moving one bag's words onto the other's, each with a mass of 1."""
    # Masses are whole numbers, so that the totals are exactly equal. By the triangle inequality,
    # what both bags have of a word may stay where it is.
    first_total = first.total()
    second_total = second.total()
    surplus = {word: count * second_total for word, count in first.items()}
    for word, count in second.items():
        surplus[word] = surplus.get(word, 0) - count * first_total
    masses = np.array(list(surplus.values()), np.int64)
    if not masses.any():
        return 0.0
    points = vectors_of(list(surplus)).astype(np.float64)
    points -= points[0].copy()  # near the origin, the next lines lose few digits
    sources = points[masses > 0]
    sinks = points[masses < 0]
    squares = np.einsum("ij,ij->i", points, points)
    if not np.isfinite(squares.sum()):
        raise not_finite()
    squared_costs = squares[masses > 0, None] + squares[masses < 0] - 2 * sources.dot(sinks.T)
    costs = np.sqrt(np.maximum(squared_costs, 0))
    cost = least_cost(costs, masses[masses > 0], -masses[masses < 0])
    return cost / (first_total * second_total)

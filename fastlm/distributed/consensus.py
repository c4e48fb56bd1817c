"""The weights that Word2Vec's replicas agree on, and the rule that moves them after a round.

All replicas push a frequent word toward the same place, so the sum of their changes overshoots and
diverges. Their mean is stable, but learns only as fast as one replica. Nesterov's momentum on the
mean has the merits of both: a change that goes on for many rounds adds up to the sum, and one that
the next round takes back does not.
"""

from copy import deepcopy
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.float32]

_ROWS_AT_ONCE = 1024  # keeps temporary arrays in cache


class Change(NamedTuple):
    """Of one stretch of one matrix."""

    touched: NDArray[np.bool_]
    rows: Rows


class Consensus:
    """Each replica and the client has one. Its rows are cut into a stretch for each replica."""

    def __init__(self, weights: list[Rows], replicas: int) -> None:
        self.weights, self.replicas = weights, replicas
        self.velocities = [np.zeros_like(matrix) for matrix in weights]
        self.momentum = 1 - 1 / replicas

    def copy(self) -> "Consensus":
        return deepcopy(self)

    def changes(self, trained: list[Rows], stretch: int) -> list[Change]:
        """Return the rows that a replica has touched in a stretch, as differences."""
        changes = []
        for own, agreed in zip(trained, self.weights, strict=True):
            difference = self._stretch(own, stretch) - self._stretch(agreed, stretch)
            touched = np.asarray(difference.any(axis=1))
            changes.append(Change(touched, difference[touched]))
        return changes

    def advance(self, sums: list[list[Change]]) -> None:
        """Take a step, from the replicas' summed changes in each stretch."""
        for stretch, changes in enumerate(sums):
            for matrices in zip(self.weights, self.velocities, changes, strict=True):
                weights, velocity = (self._stretch(matrix, stretch) for matrix in matrices[:2])
                self._step(weights, velocity, matrices[2])

    def _step(self, weights: Rows, velocity: Rows, change: Change) -> None:
        done = 0
        for start in range(0, len(weights), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            mean, count = np.zeros_like(velocity[part]), change.touched[part].sum()
            mean[change.touched[part]] = change.rows[done : done + count] / self.replicas
            velocity[part] = (velocity[part] + mean) * self.momentum
            weights[part] += mean + velocity[part]
            done += count

    def _stretch(self, matrix: Rows, number: int) -> Rows:
        return np.array_split(matrix, self.replicas)[number]


def add_up(replicas: list[list[Change]]) -> list[Change]:
    """Sum the replicas' changes to one stretch of each matrix."""
    sums = []
    for changes in zip(*replicas, strict=True):
        touched = np.any([change.touched for change in changes], axis=0)
        total = np.zeros((touched.sum(), changes[0].rows.shape[1]), np.float32)
        for change in changes:
            total[change.touched[touched]] += change.rows
        sums.append(Change(touched, total))
    return sums

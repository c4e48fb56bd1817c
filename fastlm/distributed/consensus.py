"""The weights that Word2Vec's replicas agree on, and the rule that moves them after a round.

Where replicas push a row toward the same place, the sum of their changes overshoots and diverges.
Their mean is stable, but learns only as fast as one replica. So a row takes at once the share

    min(1, sum of |change|^2 / |sum of changes|^2)

of the sum: all of it if the changes are unrelated, and the mean if they are equal. The rest waits,
and is let out over as many rounds as there are replicas. This is Nesterov's momentum: a change that
is wanted adds up to the sum, and later rounds take back one that is not.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm.vectors.neighbours import Matrix

_ROWS_AT_ONCE = 1024  # keeps temporary arrays in cache


class Change(NamedTuple):
    """Of one stretch of one matrix, by one replica or several."""

    touched: NDArray[np.bool_]
    rows: Matrix
    squares: NDArray[np.float32]  # for each of the rows, the sum of each replica's |change|^2


class Consensus:
    """Each replica and the client has one. Its rows are cut into a stretch for each replica."""

    def __init__(self, weights: list[Matrix], replicas: int) -> None:
        self.weights, self.replicas = weights, replicas
        self.waiting = [np.zeros_like(matrix) for matrix in weights]

    def changes(self, trained: list[Matrix], stretch: int) -> list[Change]:
        """Return the rows that a replica has touched in a stretch, as differences."""
        changes = []
        for own, agreed in zip(trained, self.weights, strict=True):
            difference = self._stretch(own, stretch) - self._stretch(agreed, stretch)
            squares = _squares(difference)
            touched = squares != 0
            changes.append(Change(touched, difference[touched], squares[touched]))
        return changes

    def advance(self, sums: list[list[Change]]) -> None:
        """Take a step, from the replicas' summed changes in each stretch."""
        for stretch, changes in enumerate(sums):
            for weights, waiting, change in zip(self.weights, self.waiting, changes, strict=True):
                self._step(self._stretch(weights, stretch), self._stretch(waiting, stretch), change)

    def _step(self, weights: Matrix, waiting: Matrix, change: Change) -> None:
        shares = change.squares / np.maximum(_squares(change.rows), change.squares)
        own = slice(0, 0)
        for start in range(0, len(weights), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            touched = change.touched[part]
            own = slice(own.stop, own.stop + int(touched.sum()))
            at_once = change.rows[own] * shares[own, None]
            waiting[part][touched] += change.rows[own] - at_once
            step = waiting[part] / self.replicas
            waiting[part] -= step
            step[touched] += at_once
            weights[part] += step

    def _stretch(self, matrix: Matrix, number: int) -> Matrix:
        return np.array_split(matrix, self.replicas)[number]


def add_up(replicas: list[list[Change]]) -> list[Change]:
    """Sum the replicas' changes to one stretch of each matrix."""
    sums = []
    for changes in zip(*replicas, strict=True):
        touched = np.any([change.touched for change in changes], axis=0)
        rows = np.zeros((touched.sum(), changes[0].rows.shape[1]), np.float32)
        squares = np.zeros(len(rows), np.float32)
        for change in changes:
            rows[change.touched[touched]] += change.rows
            squares[change.touched[touched]] += change.squares
        sums.append(Change(touched, rows, squares))
    return sums


def _squares(rows: Matrix) -> NDArray[np.float32]:
    return np.einsum("ij,ij->i", rows, rows)

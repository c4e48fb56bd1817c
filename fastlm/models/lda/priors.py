"""The evidence for Dirichlet priors, and the priors that raise it (Minka's fixed point).

Both need only how often each count occurs, which is far less than the counts themselves.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from fastlm._base.arrays import Float32s, Float64s, Int32s, Int64s
from fastlm._base.memory import padded
from fastlm._base.threads import map_slices
from fastlm._native.topics.tiles import tally_counts

LEAST_PRIOR, MOST_PRIOR = 1e-6, 1e6  # so that a product of weights stays within float32

_SMALL = 128
_CELLS_AT_ONCE = 1 << 19
_STEPS = 5


def pad(priors: Float64s) -> Float32s:
    """Return a row as the kernels want it."""
    return np.pad(priors.astype(np.float32), (0, padded(len(priors)) - len(priors)))


class Tally(NamedTuple):
    """Column `columns[i]` holds `counts[i]`, which is not 0, so many `times[i]`."""

    counts: Int64s
    columns: Int64s
    times: Int64s

    @staticmethod
    def of(matrix: Int32s, threads: int) -> "Tally":
        rows, width = matrix.shape
        step = max(_CELLS_AT_ONCE // width, 16 * _SMALL, rows // (4 * threads))
        parts = map_slices(lambda part: tally_counts(matrix[part], _SMALL), rows, step, threads)
        small = np.sum([part[0] for part in parts], axis=0)
        keys = np.flatnonzero(small[width:]) + width
        large, times = np.unique(np.concatenate([part[1] for part in parts]), return_counts=True)
        counts, columns = np.divmod(np.concatenate([keys, large]), width)
        return Tally(counts, columns, np.concatenate([small[keys], times]))

    @staticmethod
    def of_values(values: Int64s, times: Int64s | None = None) -> "Tally":
        """Tally as one column."""
        counts, places = np.unique(values, return_inverse=True)
        sums = np.bincount(places, times).astype(np.int64)[counts > 0]
        return Tally(counts[counts > 0], np.zeros_like(sums), sums)

    def gains(self, function: np.ufunc, priors: Float64s) -> Float64s:
        """Sum `function(count + prior) - function(prior)` over each column."""
        terms = function(self.counts + priors[self.columns]) - function(priors)[self.columns]
        return np.bincount(self.columns, self.times * terms, len(priors)).astype(float)


class Draws(NamedTuple):
    """Counts from distributions with one Dirichlet prior, which has a value for each column."""

    cells: Tally
    sizes: Tally  # the total of each distribution
    repeats: int = 1  # outcomes that a column stands for

    def log_evidence(self, priors: Float64s) -> float:
        cells, sizes = self._gains(gammaln, priors)
        return float(cells.sum() - sizes[0])

    def improve(self, priors: Float64s) -> Float64s:
        for _ in range(_STEPS):
            cells, sizes = self._gains(digamma, priors)
            priors = np.clip(priors * cells / (self.repeats * sizes), LEAST_PRIOR, MOST_PRIOR)
        return priors

    def _gains(self, function: np.ufunc, priors: Float64s) -> tuple[Float64s, Float64s]:
        mass = self.repeats * priors.sum(keepdims=True)
        return self.cells.gains(function, priors), self.sizes.gains(function, mass)

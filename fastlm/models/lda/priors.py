"""The Dirichlet-multinomial likelihood, and Minka's fixed point for the priors that maximise it.

See Minka, "Estimating a Dirichlet distribution" (2000). Both need only a histogram of the counts,
which is far smaller than the counts themselves (Wallach, 2008).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from fastlm._base.arrays import Float32s, Float64s, Int32s, Int64s, padded
from fastlm._base.threads import map_slices
from fastlm._native.topics.tiles import count_histogram
from fastlm.models.lda.settings import MAX_PRIOR, MIN_PRIOR

_DENSE_BINS = 128  # counts below this are binned in an array; larger ones are rare, and are sorted
_CELLS_AT_ONCE = 1 << 19
_FIXED_POINT_ITERATIONS = 5


def pad_priors(priors: Float64s) -> Float32s:
    """Pad a row with zeros to whole cache lines, as the kernels need."""
    return np.pad(priors.astype(np.float32), (0, padded(len(priors)) - len(priors)))


class Histogram(NamedTuple):
    """The non-zero value `counts[i]` occurs `frequencies[i]` times in the column `columns[i]`."""

    counts: Int64s
    columns: Int64s
    frequencies: Int64s

    @staticmethod
    def of_matrix(matrix: Int32s, threads: int) -> "Histogram":
        rows, width = matrix.shape
        # Each part has bins of its own, so it must be much larger than they are.
        step = max(_CELLS_AT_ONCE // width, 16 * _DENSE_BINS, rows // (4 * threads))
        parts = map_slices(lambda p: count_histogram(matrix[p], _DENSE_BINS), rows, step, threads)
        bins = np.sum([part[0] for part in parts], axis=0)
        small = np.flatnonzero(bins[width:]) + width  # the first row of bins is for zeros
        large, repeats = np.unique(np.concatenate([part[1] for part in parts]), return_counts=True)
        counts, columns = np.divmod(np.concatenate([small, large]), width)
        return Histogram(counts, columns, np.concatenate([bins[small], repeats]))

    @staticmethod
    def of_column(values: Int64s, frequencies: Int64s | None = None) -> "Histogram":
        counts, inverse = np.unique(values, return_inverse=True)
        sums = np.bincount(inverse, frequencies).astype(np.int64)[counts > 0]
        return Histogram(counts[counts > 0], np.zeros_like(sums), sums)

    def sum_differences(self, function: np.ufunc, priors: Float64s) -> Float64s:
        """Sum `function(count + prior) - function(prior)` over each column."""
        terms = function(self.counts + priors[self.columns]) - function(priors)[self.columns]
        return np.bincount(self.columns, self.frequencies * terms, len(priors)).astype(float)


class DirichletMultinomial(NamedTuple):
    """Counts n_jk from many multinomials j with one Dirichlet prior a, and their totals n_j."""

    counts: Histogram  # with a column for each value of the prior
    totals: Histogram
    outcomes_per_value: int = 1  # of the prior: all of them, if it is symmetric

    def log_likelihood(self, prior: Float64s) -> float:
        """Return log p(counts | prior), with the multinomials integrated out."""
        of_counts, of_totals = self._differences(gammaln, prior)
        return float(of_counts.sum() - of_totals[0])

    def minka_fixed_point(self, prior: Float64s) -> Float64s:
        """Return a likelier prior. With psi the digamma function, and A the sum of a, each step is

        a_k *= sum_j [psi(n_jk + a_k) - psi(a_k)] / sum_j [psi(n_j + A) - psi(A)]
        """
        for _ in range(_FIXED_POINT_ITERATIONS):
            numerator, denominator = self._differences(digamma, prior)
            prior = np.clip(
                prior * numerator / (self.outcomes_per_value * denominator), MIN_PRIOR, MAX_PRIOR
            )
        return prior

    def _differences(self, f: np.ufunc, prior: Float64s) -> tuple[Float64s, Float64s]:
        concentration = self.outcomes_per_value * prior.sum(keepdims=True)
        return self.counts.sum_differences(f, prior), self.totals.sum_differences(f, concentration)

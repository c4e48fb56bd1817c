"""The formulas of TF-IDF and BM25, each chosen by name. Absent terms weigh 0 in all of them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float64s

Log = Callable[[Any], Any]


class SparseRows(NamedTuple):
    """Row-wise reductions over the entries of a CSR matrix, given its row offsets."""

    offsets: NDArray[np.integer]

    @property
    def sizes(self) -> NDArray[np.integer]:
        return self.offsets[1:] - self.offsets[:-1]

    def reduce(self, operation: np.ufunc, values: Float64s) -> Float64s:
        """Return one value for each document, and 0 for an empty one."""
        results = np.zeros(len(self.offsets) - 1)
        filled = self.sizes > 0
        results[filled] = operation.reduceat(values, self.offsets[:-1][filled])
        return results

    def broadcast(self, per_row: NDArray[Any]) -> NDArray[Any]:
        """Repeat each row's value for each of its entries."""
        return per_row.repeat(self.sizes, axis=0)

    def sum(self, values: Float64s) -> Float64s:
        return self.broadcast(self.reduce(np.add, values))

    def max(self, values: Float64s) -> Float64s:
        return self.broadcast(self.reduce(np.maximum, values))

    def mean(self, values: Float64s) -> Float64s:
        return self.sum(values) / self.broadcast(self.sizes)


# The term frequency of a term that occurs `c` times in its document.
TF: dict[str, Callable[[Float64s, SparseRows, Log], Float64s]] = {
    "raw": lambda c, rows, log: c,
    "relative": lambda c, rows, log: c / rows.sum(c),
    "log": lambda c, rows, log: 1 + log(c),
    "augmented": lambda c, rows, log: 0.5 + 0.5 * c / rows.max(c),
    "boolean": lambda c, rows, log: np.ones(len(c)),
    "log-average": lambda c, rows, log: (1 + log(c)) / (1 + log(rows.mean(c))),
}

# The inverse document frequency of a term that occurs in `df` of `n` documents.
IDF: dict[str, Callable[[NDArray[np.int64], int, Log], Float64s]] = {
    "none": lambda df, n, log: np.ones(len(df)),
    "plain": lambda df, n, log: log(n / df),
    "plus-one": lambda df, n, log: log(n / (df + 1)),
    "probabilistic": lambda df, n, log: log(np.maximum((n - df) / df, 1)),
    "smooth": lambda df, n, log: log((1 + n) / (1 + df)) + 1,
}

NORMS = ("none", "cosine", "pivoted", "length", "frobenius", "size")


def logarithm(base: float | None) -> Log:
    return np.log if base is None else lambda x: np.log(x) / np.log(base)


def inverse(divisors: NDArray[Any]) -> Float64s:
    """Return 1 / x, and 0 for 0, so that a document without weight stays a zero row."""
    return np.divide(1, divisors, out=np.zeros(len(divisors)), where=divisors != 0)


def bm25_idf(df: NDArray[np.integer], n: int) -> Float64s:
    return np.log1p((n - df + 0.5) / (df + 0.5))


def bm25_length_norm(lengths: NDArray[Any], k1: float, b: float) -> Float64s:
    """Return BM25's K for each document, by which a count c saturates as c / (c + K)."""
    return k1 * (1 - b + b * lengths / lengths.mean())

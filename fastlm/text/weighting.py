"""The formulas of TF-IDF and BM25, each chosen by name. Absent terms weigh 0 in all of them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Log = Callable[[Any], Any]
Floats = NDArray[np.float64]


class DocumentCuts(NamedTuple):
    """Cuts an array with a value for each distinct term of each document into documents."""

    offsets: NDArray[np.integer]

    @property
    def distinct(self) -> NDArray[np.integer]:
        return np.diff(self.offsets)

    def reduce(self, operation: np.ufunc, values: Floats) -> Floats:
        """Return one value for each document, and 0 for an empty one."""
        filled, results = self.distinct > 0, np.zeros(len(self.offsets) - 1)
        results[filled] = operation.reduceat(values, self.offsets[:-1][filled])
        return results

    def spread(self, per_document: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(per_document, self.distinct)

    def total(self, values: Floats) -> Floats:
        return self.spread(self.reduce(np.add, values))

    def largest(self, values: Floats) -> Floats:
        return self.spread(self.reduce(np.maximum, values))

    def mean(self, values: Floats) -> Floats:
        return self.total(values) / self.spread(self.distinct)


# Of a term that its document holds `c` times.
TF: dict[str, Callable[[Floats, DocumentCuts, Log], Floats]] = {
    "raw": lambda c, rows, log: c,
    "relative": lambda c, rows, log: c / rows.total(c),
    "log": lambda c, rows, log: 1 + log(c),
    "augmented": lambda c, rows, log: 0.5 + 0.5 * c / rows.largest(c),
    "boolean": lambda c, rows, log: np.ones(len(c)),
    "log-average": lambda c, rows, log: (1 + log(c)) / (1 + log(rows.mean(c))),
}

# Of a term that `df` of `n` documents hold.
IDF: dict[str, Callable[[NDArray[np.int64], int, Log], Floats]] = {
    "none": lambda df, n, log: np.ones(len(df)),
    "plain": lambda df, n, log: log(n / df),
    "plus-one": lambda df, n, log: log(n / (df + 1)),
    "probabilistic": lambda df, n, log: log(np.maximum((n - df) / df, 1)),
    "smooth": lambda df, n, log: log((1 + n) / (1 + df)) + 1,
}

NORMS = ("none", "cosine", "pivoted", "length", "frobenius", "size")


def logarithm(base: float | None) -> Log:
    return np.log if base is None else lambda x: np.log(x) / np.log(base)


def inverse(divisors: NDArray[Any]) -> Floats:
    """Return 1 / x, and 0 for 0, so that a document without weight stays a zero row."""
    return np.divide(1, divisors, out=np.zeros(len(divisors)), where=divisors != 0)


def bm25_idf(df: NDArray[np.integer], n: int) -> Floats:
    return np.log1p((n - df + 0.5) / (df + 0.5))


def bm25_damping(lengths: NDArray[Any], k1: float, b: float) -> Floats:
    """Return each document's K, by which a count c saturates as c / (c + K)."""
    return k1 * (1 - b + b * lengths / lengths.mean())

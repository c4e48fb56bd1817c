"""From counts to probabilities: add-k, and interpolated modified Kneser-Ney."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float64s, Int64s
from fastlm.ngram.counting import Counts
from fastlm.ngram.sentences import START
from fastlm.ngram.trie import Level, Trie

Discounts = tuple[float, float, float]
FALLBACK: Discounts = (0.5, 1.0, 1.5)


class Estimate(NamedTuple):
    """One order's probabilities, and the mass that each of its contexts leaves to share out."""

    keys: Int64s
    probabilities: Float64s
    freed: Float64s


def add_k(orders: Iterable[Counts], width: int, k: float) -> Trie:
    """(c(hw) + k) / (c(h) + k V). A context that was never seen gets the uniform distribution."""
    estimates: list[Estimate] = []
    added = float(k) * (width - 1)
    for keys, counts, _ in orders:
        contexts = keys // width
        totals = np.bincount(contexts, counts, _context_count(estimates)) + added
        freed = _share(np.full(len(totals), added), totals)
        estimates.append(Estimate(keys, (counts + float(k)) / totals[contexts], freed))
    return _as_trie(estimates, backs_off=False)


def kneser_ney(orders: Iterable[Counts], width: int) -> tuple[Trie, list[Discounts | None]]:
    """Return the model and each order's discounts: None where `FALLBACK` had to serve."""
    estimates: list[Estimate] = []
    found = []
    for order in _adjusted(orders):
        found.append(estimate_discounts(order.counts) if len(order.keys) else FALLBACK)
        lower = estimates[-1].probabilities if estimates else np.array([1 / (width - 1)])
        estimates.append(_interpolate(order, found[-1] or FALLBACK, lower, width))
    return _as_trie(estimates, backs_off=True), found


def _adjusted(orders: Iterable[Counts]) -> Iterator[Counts]:
    """Below the top order, count the distinct words before an n-gram instead of its uses."""
    for order, longer in pairwise(chain(orders, [None])):
        assert order is not None
        if longer is not None:
            before = np.bincount(longer.suffixes, minlength=len(order.keys))
            # Only n-grams that start with <s> have no word before them, and they keep their count.
            np.copyto(order.counts, before, where=before > 0)
            del before
        yield order


def estimate_discounts(counts: NDArray[Any]) -> Discounts | None:
    """Chen and Goodman's discounts for counts of 1, 2, and 3 or more, if they are usable."""
    n = np.bincount(np.minimum(counts, 5), minlength=5).tolist()
    if not all(n[1:4]):
        return None
    y = n[1] / (n[1] + 2 * n[2])
    one, two, more = (k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3))
    return (one, two, more) if min(one, two, more) > 0 else None


def _interpolate(order: Counts, discounts: Discounts, lower: Float64s, width: int) -> Estimate:
    contexts = order.keys // width
    taken = np.array([0, *discounts])[np.minimum(order.counts, 3)]
    totals = np.bincount(contexts, order.counts, len(lower))
    freed = _share(np.bincount(contexts, taken, len(lower)), totals)
    probabilities = np.subtract(order.counts, taken, out=taken)
    probabilities /= totals[contexts]
    probabilities += freed[contexts] * lower[order.suffixes]
    return Estimate(order.keys, probabilities, freed)


def _context_count(estimates: list[Estimate]) -> int:
    return len(estimates[-1].keys) if estimates else 1


def _share(part: NDArray[Any], whole: NDArray[Any]) -> Float64s:
    """A context that nothing follows keeps no mass for itself."""
    return np.divide(part, whole, out=np.ones(len(whole)), where=whole > 0)


def _as_trie(estimates: list[Estimate], backs_off: bool) -> Trie:
    """Take logarithms in place: a copy would be the peak of the whole job."""
    estimates[0].probabilities[START] = 0
    with np.errstate(divide="ignore"):
        for _, *arrays in estimates:
            for array in arrays:
                np.log10(np.minimum(array, 1, out=array), out=array)
    backoffs = [*(estimate.freed for estimate in estimates[1:]), np.empty(0)]
    levels = [Level(e.keys, e.probabilities, b) for e, b in zip(estimates, backoffs, strict=True)]
    return Trie(levels, backs_off)

"""Inputs that are bags of rows: how often their sums are written back, and by what fraction.

A word's sum is trained as a copy, whose change is then added to each row of its bag
(_native/training/subwords.pxi). With n-grams those are about 16 rows, which all threads write. So a
frequent word has a sum that the threads share, and is synchronised with its bag at only one in a
few occurrences, chosen at random. That interval does not depend on the number of threads.

Delayed updates of a row that many words have could make it oscillate. But the occurrence that
synchronises is trained without delay, and the others wait for two exponential times: since the sum
was read, and until it is written. The real part of that delay's frequency response is at least
-1/8. So in a linear model the feedback stays negative, if over one update in nine has no delay.

bench/traffic.py and bench/staleness.py check the constants.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fastlm._base.arrays import Float32s, Float64s, aligned_zeros, offsets_of, row_ids
from fastlm._base.threads import map_slices
from fastlm._native.isa import kernels
from fastlm._native.training.records import Bags, SharedBags, SharedSums
from fastlm.models.word2vec.hot_rows import RowTraffic, RunProfile
from fastlm.models.word2vec.sampling import SMALLEST_SUM
from fastlm.training.weights import ROWS_AT_ONCE

# A word's interval is the square root of its kept occurrences so far, over `SYNC_COUNT`. Square
# roots touch the fewest rows for a given number of delayed updates, and little is delayed at the
# start of a run, when the vectors move fastest.
SYNC_COUNT = 8
MAX_SYNC_INTERVAL = 8  # occurrences; see above
MAX_SYNC_EPOCHS = 4  # intervals grow no further, to stay a small part of an epoch
MIN_SHARED_INTERVAL = 3  # a word whose interval does not reach this has no shared sum
MIN_SHARED_BAG = 4  # rows of the mean token's bag, below which a shared sum saves nothing
SAFE_BAG_STEP = 2.5  # the summed rates on a typical word's rows; about twice this diverges
_BAG_CAPS = np.geomspace(16, 0.1, 16)  # on the summed rates of one row, tried in this order
_TINY = 1e-9  # in place of 0, which would give 0 / 0


def sync_factor(epochs_done: float) -> float:
    """Return what multiplies the words' `sync_probabilities` at some point of a run."""
    return min(max(epochs_done, _TINY), MAX_SYNC_EPOCHS) ** -0.5


def update_fractions(bags: Bags, word_rates: Float64s, decisions: float) -> Float32s:
    """Return the fraction of its word's change that each of `bags.rows` can take.

    The words write back together, each the updates whose rates add up to its `word_rates`. A common
    n-gram then receives many stale updates at once and can diverge, even on one thread. So each row
    gets a factor in (0, 1], from the highest soft cap on its summed rates that is safe for a
    prediction of so many binary `decisions`.
    """
    rates = np.repeat(word_rates, np.diff(bags.offsets))
    summed_rates = np.maximum(np.bincount(bags.rows, rates), _TINY)
    # The weight of each row in a word that is drawn from those updates.
    typical = np.bincount(bags.rows, rates * bags.weights) / max(word_rates.sum(), SMALLEST_SUM)
    for cap in _BAG_CAPS:
        capped = -cap * np.expm1(-summed_rates / cap)
        if (typical * capped).sum() <= SAFE_BAG_STEP / decisions**0.5:
            break
    return (capped / summed_rates).astype(np.float32)[bags.rows]


def damp_bags(bags: Bags, traffic: RowTraffic, run: RunProfile, decisions: float) -> SharedBags:
    """Plan the write-backs that follow the segments of all threads."""
    word_rates = traffic.updates * run.threads * run.segment_centres * run.rate
    return SharedBags(bags, update_fractions(bags, word_rates, decisions))


class SumCache:
    """The `shared` sums of the most frequent words. A kernel may use them only within `filled`."""

    def __init__(
        self, bags: Bags, matrix: Float32s, intervals: Float64s, flush_fractions: Float32s
    ) -> None:
        """Each of the `bags` gets a sum. Their `intervals` are those after one epoch."""
        self._bags = bags
        self._matrix = matrix
        sums, snapshots = (aligned_zeros(len(intervals), matrix.shape[1]) for _ in range(2))
        probabilities = (1 / intervals).astype(np.float32)
        self.shared = SharedSums(sums, snapshots, probabilities, 1 / MAX_SYNC_INTERVAL)

        # The transpose: for each of `_rows`, the words that have it. So no two threads flush a row.
        order = np.argsort(bags.rows, kind="stable")
        words = row_ids(bags.offsets).astype(np.int32)
        self._rows, word_counts = np.unique(bags.rows, return_counts=True)
        self._words_of_rows = Bags(offsets_of(word_counts), words[order], flush_fractions[order])

    @contextmanager
    def filled(self, threads: int) -> Iterator[None]:
        """Compute the sums from the bags' rows, and afterwards write all of them back."""
        sums, snapshots = self.shared.sums, self.shared.snapshots

        def fill(part: slice) -> None:
            _sum_bags(self._bags, part, self._matrix, sums[part])
            snapshots[part] = sums[part]

        def flush(part: slice) -> None:
            rows = self._rows[part]
            updates = np.empty((len(rows), sums.shape[1]), np.float32)
            _sum_bags(self._words_of_rows, part, changes, updates)
            self._matrix[rows] += updates

        map_slices(fill, len(sums), ROWS_AT_ONCE, threads)
        yield
        changes = np.subtract(sums, snapshots, out=snapshots)
        map_slices(flush, len(self._rows), ROWS_AT_ONCE, threads)


def plan_sum_cache(
    bags: Bags,
    matrix: Float32s,
    kept: Float64s,
    traffic: RowTraffic,
    run: RunProfile,
    decisions: float,
) -> SumCache | None:
    """Return a cache if it saves time. `kept` has each word's kept occurrences in an epoch."""
    kept = np.maximum(kept, _TINY)
    intervals = np.sqrt(kept / SYNC_COUNT)
    longest = np.clip(intervals / sync_factor(run.centres / kept.sum()), 1, MAX_SYNC_INTERVAL)
    count = np.count_nonzero(longest >= MIN_SHARED_INTERVAL)
    if not count or np.average(np.diff(bags.offsets), weights=kept) < MIN_SHARED_BAG:
        return None
    entries = slice(bags.offsets[count])
    frequent = Bags(bags.offsets[: count + 1], bags.rows[entries], bags.weights[entries])
    occurrence_rates = traffic.updates * kept.sum() / kept * run.rate
    delayed_rates = (longest - 1) * occurrence_rates
    fractions = update_fractions(frequent, delayed_rates[:count], decisions)
    return SumCache(frequent, matrix, intervals[:count], fractions)


def _sum_bags(bags: Bags, part: slice, matrix: Float32s, out: Float32s) -> None:
    offsets = bags.offsets[part.start : part.stop + 1]
    kernels().sparse_product(offsets, bags.rows, bags.weights, matrix, out)

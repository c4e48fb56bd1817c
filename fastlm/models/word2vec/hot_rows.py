"""Thread-local copies of hot rows: which rows, how often they are merged, and by what fraction.

A row that every core writes all the time would bounce between their caches, so each thread trains a
copy (_native/training/hogwild.pxi). Between two merges all copies move toward the same optimum, and
the sum of their changes would overshoot. If one copy covers the fraction q of the way, T threads
one after another would cover 1 - (1 - q)^T of it, so that is what they add together. A copied row
thus learns more slowly, which only a long run can afford.

Time is counted in centre words. bench/traffic.py, bench/staleness.py and bench/sweep.py check the
constants.
"""

from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Float32s, Float64s
from fastlm._native.training.records import SharedRows

MAX_UNMERGED = 48_000  # centres that all threads together train between two merges, if they can
TARGET_MERGES, MIN_MERGES = 2000, 200  # by each thread, over a run
_TINY = 1e-9  # in place of 0, which would give 0 / 0


class RowKind(NamedTuple):
    min_interval: int  # centres between two merges
    time_constant: float  # the summed rates of the updates that take a row most of the way
    min_training: float  # the centres of a run times its rate, below which no row is copied
    max_local_bytes: int  # of each thread's copies


WORDS = RowKind(min_interval=700, time_constant=1.5, min_training=2e5, max_local_bytes=256 << 10)
# A tree's nodes have less to learn, and no negatives that all push one way.
NODES = RowKind(min_interval=2100, time_constant=16.0, min_training=2e4, max_local_bytes=1 << 20)


class RowTraffic(NamedTuple):
    """The expected traffic on each row of a matrix, for one centre."""

    kind: RowKind
    writes: Float64s
    updates: Float64s  # gradients, of which a minibatch sums several into one write


class RunProfile(NamedTuple):
    threads: int
    rate: float
    centres: float  # of all epochs
    segment_centres: float  # a thread can merge only between two segments
    has_row_rates: bool = False


def plan_hot_rows(matrix: Float32s, traffic: RowTraffic, run: RunProfile) -> SharedRows:
    kind = traffic.kind
    unmerged = min(MAX_UNMERGED, run.centres / TARGET_MERGES)
    interval = max(kind.min_interval, unmerged / run.threads, run.segment_centres)
    # Row rates are lowest for the hot rows, so on many threads those need a longer run.
    min_training = kind.min_training * (2 - 2 / run.threads if run.has_row_rates else 1)
    min_centres = max(min_training / run.rate, MIN_MERGES * run.threads * interval)
    # A copy pays if its row would otherwise be written more often than it is merged.
    writes = np.minimum.accumulate(traffic.writes[: kind.max_local_bytes // matrix.strides[0]])
    uses_copies = run.threads > 1 and run.centres >= min_centres
    hot = np.count_nonzero(writes * interval >= 1) if uses_copies else 0
    progress = traffic.updates[:hot] * interval * run.rate / kind.time_constant
    merge_every = int(interval - run.segment_centres / 2)  # a merge comes half a segment late
    return SharedRows(matrix, overshoot_corrections(progress, run.threads), merge_every)


def overshoot_corrections(progress: Float64s, threads: int) -> Float32s:
    """Return the fraction of each copy's change to merge, where q = 1 - exp(-progress)."""
    progress = np.maximum(progress, _TINY)
    return (np.expm1(-threads * progress) / (threads * np.expm1(-progress))).astype(np.float32)

"""Which rows each thread keeps private, how often it merges them, and how much of their change.

A row that every core writes all the time would travel between their caches, so each trains a copy.
Between two merges all copies move toward the same optimum, and the sum of their changes would
overshoot. If one copy gets the part q of the way, T threads in turn would get 1 - (1 - q)^T of it,
so that is what they add together. A private row thus learns more slowly, which only a long run can
afford. bench/traffic.py, bench/staleness.py and bench/sweep.py check these figures.
"""

from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Float32s, Float64s
from fastlm._native.training.records import Bags, SharedBags, SharedRows

IN_FLIGHT = 48_000  # centres that all threads together train between two merges, if they can
WANTED_MERGES, LEAST_MERGES = 2000, 200  # by each thread, in all epochs


class Kind(NamedTuple):
    least_interval: int  # centres between two merges
    settling: float  # the sum of the rates of the updates that take a row most of the way
    least_training: float  # the centres of all epochs, times the rate
    private_bytes: int  # of each thread, at most


WORDS = Kind(700, 1.5, 2e5, 256 << 10)
NODES = Kind(2100, 16.0, 2e4, 1 << 20)  # less to learn, and no negatives that pull one way
SAFE_BAG_PULL = 2.5  # training blows up at about twice this


class Load(NamedTuple):
    """What each row of a matrix takes, for each centre."""

    kind: Kind
    writes: Float64s
    updates: Float64s


class Run(NamedTuple):
    threads: int
    rate: float
    centres: float  # of all epochs
    between_checks: float  # centres: a thread merges only at the end of a run of tokens


def share_rows(matrix: Float32s, load: Load, run: Run) -> SharedRows:
    kind, in_flight = load.kind, min(IN_FLIGHT, run.centres / WANTED_MERGES)
    interval = max(kind.least_interval, in_flight / run.threads, run.between_checks)
    enough = max(kind.least_training / run.rate, LEAST_MERGES * run.threads * interval)
    is_long = run.centres >= enough
    # A copy pays if it would otherwise be written more often than it is merged.
    writes = np.minimum.accumulate(load.writes[: kind.private_bytes // matrix.strides[0]])
    private = np.count_nonzero(writes * interval >= 1) if is_long and run.threads > 1 else 0
    shares = shares_in_turn(
        load.updates[:private] * interval * run.rate / kind.settling, run.threads
    )
    return SharedRows(matrix, shares, int(interval - run.between_checks / 2))


def share_bags(bags: Bags, load: Load, run: Run, decisions: float) -> SharedBags:
    """A composed input is private for one run, and a row is pulled by all inputs that have it.

    They do not see each other's changes, not even on one thread. So the hottest rows take only a
    share, until the pull on a usual input is safe for a prediction of so many binary `decisions`.
    """
    updates = np.repeat(load.updates, np.diff(bags.offsets))
    in_flight = run.threads * run.between_checks * run.rate
    pulls = np.maximum(np.bincount(bags.rows, updates) * in_flight, 1e-9)
    usual = np.bincount(bags.rows, updates * bags.weights) / max(load.updates.sum(), 1e-300)
    for most in np.geomspace(16, 0.1, 16):
        taken = -most * np.expm1(-pulls / most)
        if (usual * taken).sum() <= SAFE_BAG_PULL / decisions**0.5:
            break
    return SharedBags(bags, (taken / pulls).astype(np.float32)[bags.rows])


def shares_in_turn(pulls: Float64s, threads: int) -> Float32s:
    pulls = np.maximum(pulls, 1e-9)  # q = 1 - e^-pull
    return (np.expm1(-threads * pulls) / (threads * np.expm1(-pulls))).astype(np.float32)

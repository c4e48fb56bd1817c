"""Delayed model averaging for local SGD: which rows are sent when, and how deltas are merged.

Each replica sends its *delta*: its local rows minus the global ones. Where replicas push a row
toward the same point, the sum of their deltas overshoots and diverges. Their mean is stable, but
learns only as fast as one replica. So each row has a *gain*: the fraction of the sum that replicas
training one after the other would have added, estimated from how often the row is updated. Of
that, the row takes at once no more than the fraction

    sum of |delta|^2 / |sum of deltas|^2

of the sum: all of it if the deltas are orthogonal, and the mean if they are equal. The rest goes to
a momentum buffer, and is applied over as many rounds as there are replicas. This is Nesterov's
momentum: a step that is wanted is applied in full, and later rounds take back one that is not.

Deltas are sent as bfloat16, with error feedback: a local row is the global one plus all that has
not been sent, so the rounding error of one delta is sent with the next.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Float64s, Int32s
from fastlm._native.cluster import deltas
from fastlm.models.word2vec.hot_rows import overshoot_corrections

# Rows are ranked into tiers. Each has as many as all hotter ones together, and is sent half as
# often as the previous tier.
TIERS = 6
TIME_CONSTANT = 40.0  # the summed learning rates of the updates that take a row most of the way
# A replica goes on from this fraction of a delta that is in flight. With all of it, replicas that
# converge on a row within each round would oscillate against each other for ever.
RETAINED = 0.7
# Scales the fraction of the momentum that a round applies in the hottest tier, whose rows are sent
# again before the previous merge has had any effect on their training.
HOTTEST_RELEASE = 0.5

Deltas = list[NDArray[np.uint16]]  # as bfloat16, for some rows of each matrix


class GlobalState(NamedTuple):
    """All that a replica needs to start a sync period."""

    weights: list[Float32s]
    momentum: Deltas  # an empty list at first


class ReplicaMatrix(NamedTuple):
    """What a replica keeps of one matrix of weights."""

    local_rows: Float32s  # which it trains
    global_rows: Float32s  # which are equal in all replicas
    momentum: Float32s
    gains: Float32s  # of each row


class SendSchedule:
    """Says which rows of a matrix are sent after a round, and has their `gains`."""

    def __init__(self, updates: Float64s, replicas: int) -> None:
        """`updates` sums the learning rates of each row's updates, in one replica's round."""
        order = np.argsort(-updates, kind="stable").astype(np.int32)
        tiers = np.split(order, [len(order) >> n for n in range(TIERS - 1, 0, -1)])
        self._tiers = list(map(np.sort, tiers))
        self.hottest_count = len(tiers[0])
        progress = updates / TIME_CONSTANT
        for number, tier in enumerate(tiers):
            progress[tier] *= 2**number  # the rounds between two sends
        self.gains = overshoot_corrections(progress, replicas)

    def due(self, round_: int | None) -> Int32s:
        """Return one slice of each tier. None is a period's last round, which sends all rows."""
        slices = []
        for number, tier in enumerate(self._tiers):
            turn, cycle = (0, 1) if round_ is None else (round_ % 2**number, 2**number)
            slices.append(tier[len(tier) * turn // cycle : len(tier) * (turn + 1) // cycle])
        return np.concatenate(slices)


class ModelAverager:
    """One replica's side of the all-to-all exchange. All compute the same global rows."""

    def __init__(
        self, local: list[Float32s], start: GlobalState, schedules: list[SendSchedule], shard: int
    ) -> None:
        self._schedules = schedules
        self._shard = shard
        self._in_flight: list[Int32s] = []
        self._matrices = []
        for rows, weights, schedule in zip(local, start.weights, schedules, strict=True):
            rows[...] = weights
            momentum = np.zeros(weights.shape, np.float32)
            self._matrices.append(ReplicaMatrix(rows, weights.copy(), momentum, schedule.gains))
        for matrix, bfloats in zip(self._matrices, start.momentum, strict=False):
            np.left_shift(bfloats, 16, out=matrix.momentum.view(np.uint32), dtype=np.uint32)

    def pack(self, round_: int | None) -> Deltas:
        self._in_flight = [schedule.due(round_) for schedule in self._schedules]
        due = zip(self._matrices, self._in_flight, strict=True)
        return [deltas.pack(matrix, rows, RETAINED) for matrix, rows in due]

    def merge(self, received: list[Deltas]) -> None:
        """Apply what all replicas last packed."""
        by_matrix = zip(self._matrices, self._schedules, self._in_flight, *received, strict=True)
        for matrix, schedule, rows, *packed in by_matrix:
            hottest = slice(schedule.hottest_count)
            others = slice(schedule.hottest_count, None)
            for some, speed in (hottest, HOTTEST_RELEASE), (others, 1):
                if len(rows[some]):
                    theirs = [one[some] for one in packed]
                    release = speed / len(received)
                    deltas.merge(matrix, rows[some], theirs, self._shard, RETAINED, release)

    def reset_to_global(self) -> None:
        """Keep nothing that `global_state` lacks, so that a new replica would go on alike."""
        for matrix in self._matrices:
            matrix.local_rows[...] = matrix.global_rows
            matrix.momentum.view(np.uint32)[...] &= 0xFFFF0000

    def global_state(self) -> GlobalState:
        momentum = [(m.momentum.view(np.uint32) >> 16).astype(np.uint16) for m in self._matrices]
        return GlobalState([matrix.global_rows.copy() for matrix in self._matrices], momentum)

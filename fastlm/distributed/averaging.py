"""The weights that Word2Vec's replicas agree on: which rows travel when, and how they are merged.

Where replicas push a row toward the same place, the sum of their changes overshoots and diverges.
Their mean is stable, but learns only as fast as one replica. So a row gains as much of the sum as
replicas that took turns would have added, which is reckoned from how often it is used. Of that, it
takes at once no more than the share

    sum of |change|^2 / |sum of changes|^2

of the sum: all of it if the changes are unrelated, and the mean if they are equal. The rest waits,
and is let out over as many exchanges as there are replicas. This is Nesterov's momentum: a change
that is wanted comes out in full, and later rounds take back one that is not.

A replica's own rows are the agreed ones and all that it has not yet sent, so what 16 bits leave out
of one change travels with the next.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Float64s, Int32s
from fastlm._native.cluster import deltas
from fastlm.models.word2vec.hot_rows import shares_in_turn

TIERS = 6  # of rows. Each holds as many as all hotter ones, and travels half as often as the last
SETTLING = 40.0  # the sum of the rates of the updates that take a row most of the way
# A replica goes on from this share of a change that is under way. With all of it, replicas that
# settle a row in each round would swing against each other for ever.
KEPT = 0.7

Deltas = list[NDArray[np.uint16]]  # the upper halves of floats, for rows of each matrix


class GlobalState(NamedTuple):
    """All that replicas need to start a leg."""

    weights: list[Float32s]
    waiting: Deltas  # or nothing, at first


class ReplicaMatrix(NamedTuple):
    """What a replica holds of one matrix."""

    own: Float32s  # which it trains
    agreed: Float32s
    waiting: Float32s
    gains: Float32s  # of each row


class SendSchedule:
    """Says which rows of a matrix travel after a round, and what they gain by it."""

    def __init__(self, updates: Float64s, replicas: int) -> None:
        """`updates` is the sum of the rates of each row's updates, in one replica's round."""
        order = np.argsort(-updates, kind="stable").astype(np.int32)
        tiers = np.split(order, [len(order) >> n for n in range(TIERS - 1, 0, -1)])
        self._tiers, self.hottest = list(map(np.sort, tiers)), len(tiers[0])
        pulls = updates / SETTLING
        for number, tier in enumerate(tiers):
            pulls[tier] *= 2**number
        self.gains = shares_in_turn(pulls, replicas)

    def due(self, round_: int | None) -> Int32s:
        """The stretches of a tier take turns. None is a leg's last round, which sends all rows."""
        turns = []
        for number, tier in enumerate(self._tiers):
            turn, period = (0, 1) if round_ is None else (round_ % 2**number, 2**number)
            turns.append(tier[len(tier) * turn // period : len(tier) * (turn + 1) // period])
        return np.concatenate(turns)


class ModelAverager:
    """One replica's side of the exchange. All work out the same agreed rows."""

    def __init__(
        self, own: list[Float32s], start: GlobalState, timetables: list[SendSchedule], part: int
    ) -> None:
        self._timetables, self._part = timetables, part
        self._under_way: list[Int32s] = []
        self._copies = []
        for matrix, agreed, timetable in zip(own, start.weights, timetables, strict=True):
            matrix[...], waiting = agreed, np.zeros(agreed.shape, np.float32)
            self._copies.append(ReplicaMatrix(matrix, agreed.copy(), waiting, timetable.gains))
        for copies, halves in zip(self._copies, start.waiting, strict=False):
            np.left_shift(halves, 16, out=copies.waiting.view(np.uint32), dtype=np.uint32)

    def pack(self, round_: int | None) -> Deltas:
        self._under_way = [timetable.due(round_) for timetable in self._timetables]
        due = zip(self._copies, self._under_way, strict=True)
        return [deltas.pack(copies, rows, KEPT) for copies, rows in due]

    def merge(self, packets: list[Deltas]) -> None:
        """Take in what all replicas last packed."""
        matrices = zip(self._copies, self._timetables, self._under_way, *packets, strict=True)
        for copies, timetable, rows, *packs in matrices:
            # The hottest rows leave again before they have felt a merge, so haste would swing them.
            for some, haste in (slice(timetable.hottest), 0.5), (slice(timetable.hottest, None), 1):
                if len(rows[some]):
                    halves, release = [pack[some] for pack in packs], haste / len(packets)
                    deltas.merge(copies, rows[some], halves, self._part, KEPT, release)

    def settle(self) -> None:
        """Keep nothing that the `agreement` lacks, so that a new replica would go on alike."""
        for own, agreed, waiting, _ in self._copies:
            own[...], bits = agreed, waiting.view(np.uint32)
            bits &= 0xFFFF0000

    def agreement(self) -> GlobalState:
        halves = [(one.waiting.view(np.uint32) >> 16).astype(np.uint16) for one in self._copies]
        return GlobalState([copies.agreed.copy() for copies in self._copies], halves)

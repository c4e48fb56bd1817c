"""The weights that Word2Vec's replicas agree on, and the rule that moves them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Float64s, Int32s
from fastlm._native.cluster import changes
from fastlm.word2vec.hot_rows import _shares as shares_of_changes

TIERS = 6
KEPT = 0.7
PATIENCE = 2
SETTLING = 25.0

Packet = list[NDArray[np.uint16]]  # a replica's changes to the rows that are due, in each matrix


class Copies(NamedTuple):
    """Of one matrix."""

    own: Float32s  # which the replica trains
    agreed: Float32s
    waiting: Float32s
    gains: Float32s


class Timetable:
    """Says which rows of a matrix travel after a round, and what they gain by it."""

    def __init__(self, updates: Float64s, replicas: int) -> None:
        """`updates` is the sum of the rates of each row's updates, in one replica's round."""
        order = np.argsort(-updates, kind="stable").astype(np.int32)
        tiers = np.split(order, [len(order) >> n for n in range(TIERS - 1, 0, -1)])
        self._tiers = list(map(np.sort, tiers))
        pulls = np.maximum(updates / SETTLING, 1e-9)  # q = 1 - e^-pull
        for number, tier in enumerate(tiers):
            pulls[tier] *= 2**number
        self.gains = shares_of_changes(pulls, replicas)

    def due(self, round_: int | None) -> Int32s:
        """None stands for the last round, after which all rows travel."""
        if round_ is None:
            return np.concatenate(self._tiers)
        turns = []
        for number, tier in enumerate(self._tiers):
            turn = round_ % (period := 2**number)
            turns.append(tier[len(tier) * turn // period : len(tier) * (turn + 1) // period])
        return np.concatenate(turns)


class Consensus:
    """One replica's side of the exchange."""

    def __init__(self, own: list[Float32s], timetables: list[Timetable], part: int) -> None:
        self._copies = [Copies(matrix, matrix.copy(), np.zeros_like(matrix), timetable.gains) for matrix, timetable in zip(own, timetables, strict=True)]
        self._timetables, self._part = timetables, part
        self._under_way: list[Int32s] = []

    def pack(self, round_: int | None) -> Packet:
        self._under_way = [timetable.due(round_) for timetable in self._timetables]
        return [changes.pack(*due, KEPT) for due in zip(self._copies, self._under_way, strict=True)]

    def merge(self, packets: list[Packet]) -> None:
        """Take in what all replicas last packed."""
        release = 1 / (PATIENCE * len(packets))
        for copies, rows, *packs in zip(self._copies, self._under_way, *packets, strict=True):
            changes.merge(copies, rows, packs, self._part, KEPT, release)

    def settle(self) -> list[Float32s]:
        """Keep nothing but the agreed weights, and return them."""
        for own, agreed, waiting, _ in self._copies:
            own[...], waiting[...] = agreed, 0
        return [copies.agreed for copies in self._copies]

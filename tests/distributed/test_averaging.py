from copy import deepcopy

import numpy as np
import pytest
from twins import deltas as twin

from fastlm._native.cluster import deltas
from fastlm.distributed.averaging import (
    TIERS,
    GlobalState,
    ModelAverager,
    ReplicaMatrix,
    SendSchedule,
)


@pytest.mark.parametrize("size", [1, 8, 21])
def test_the_kernels_do_what_their_twins_do(size):
    random = np.random.default_rng(size)
    padded, agreed, waiting = (random.normal(size=(50, n)).astype("f4") for n in (32, size, size))
    copies = ReplicaMatrix(
        padded[:, :size], agreed, waiting, random.uniform(0.3, 1, 50).astype("f4")
    )
    rows = np.int32(random.permutation(50)[:30])
    copies.own[rows[0]] = agreed[rows[0]]
    expected, padding = deepcopy(copies), padded[:, size:].copy()
    packed = deltas.pack(copies, rows, 0.7)
    np.testing.assert_array_equal(packed, twin.pack(expected, rows, 0.7))
    packs = [packed[::-1].copy(), packed, packed]
    packs[0][0] = 0
    deltas.merge(copies, rows, packs, 1, 0.7, 0.2)
    twin.merge(expected, rows, packs, 1, 0.7, 0.2)
    np.testing.assert_allclose(copies[:3], expected[:3], atol=1e-5)
    np.testing.assert_array_equal(padded[:, size:], padding)
    with pytest.raises(ValueError, match="different rows"):
        deltas.merge(copies, rows, [packed, packed[1:]], 0, 0.7, 0.2)


def test_hot_rows_travel_often_and_each_round_takes_as_many():
    heat = np.random.default_rng(0).random(4096)
    rounds = [SendSchedule(heat, 2).due(number) for number in range(2 ** (TIERS - 1))]
    trips = np.bincount(np.concatenate(rounds))[np.argsort(-heat)]
    assert (trips[0], trips[-1]) == (len(rounds), 1) and (np.diff(trips) <= 0).all()
    assert set(map(len, rounds)) == {4096 * (TIERS + 1) // 2**TIERS}  # as the manual says
    assert sorted(SendSchedule(heat, 2).due(None)) == list(range(4096))


def leg(replicas, rounds, train, updates=0.0):
    """Return each replica's weights after a leg, whose packets are merged a round late."""
    own = np.zeros((replicas, 64, 4), np.float32)
    start = GlobalState([own[0].copy()], [])
    sides = [
        ModelAverager([own[n]], start, [SendSchedule(np.full(64, updates), replicas)], n)
        for n in range(replicas)
    ]
    packets = []
    for number in [*range(1, rounds), None]:
        train(own, number)
        for side in sides if packets else ():
            side.merge(packets)
        packets = [side.pack(number) for side in sides]
    for side in sides:
        side.merge(packets)
        side.settle()
    assert (own == own[0]).all()
    return own[0]


@pytest.mark.parametrize("replicas", [2, 4])
def test_a_change_comes_out_in_full_though_it_travels_in_16_bits(replicas):
    def train(own, number):
        if number == 1:
            own[0, 1:] += np.pi
            own[1:, 1] += np.pi  # a row of every round, which all replicas push alike

    weights = leg(replicas, 200, train)
    assert not weights[0].any()
    np.testing.assert_allclose(weights[1], replicas * np.pi, rtol=1e-5)
    np.testing.assert_allclose(weights[2:], np.pi, rtol=1e-5)


@pytest.mark.parametrize("replicas", [1, 2, 4, 16])
@pytest.mark.parametrize(("updates", "rounds"), [(1000.0, 70), (0.0, 600)])
def test_rows_that_each_round_settles_come_to_rest_even_if_that_was_not_foreseen(
    replicas, updates, rounds
):
    def train(own, number):
        own[...] = 1

    np.testing.assert_allclose(leg(replicas, rounds, train, updates), 1, atol=0.01)

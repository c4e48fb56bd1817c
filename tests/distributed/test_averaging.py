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
    padded, global_rows, momentum = (
        random.normal(size=(50, n)).astype("f4") for n in (32, size, size)
    )
    matrix = ReplicaMatrix(
        padded[:, :size], global_rows, momentum, random.uniform(0.3, 1, 50).astype("f4")
    )
    rows = np.int32(random.permutation(50)[:30])
    matrix.local_rows[rows[0]] = global_rows[rows[0]]
    expected, padding = deepcopy(matrix), padded[:, size:].copy()
    packed = deltas.pack(matrix, rows, 0.7)
    np.testing.assert_array_equal(packed, twin.pack(expected, rows, 0.7))
    received = [packed[::-1].copy(), packed, packed]
    received[0][0] = 0
    deltas.merge(matrix, rows, received, 1, 0.7, 0.2)
    twin.merge(expected, rows, received, 1, 0.7, 0.2)
    np.testing.assert_allclose(matrix[:3], expected[:3], atol=1e-5)
    np.testing.assert_array_equal(padded[:, size:], padding)
    with pytest.raises(ValueError, match="different rows"):
        deltas.merge(matrix, rows, [packed, packed[1:]], 0, 0.7, 0.2)


def test_hot_rows_are_sent_often_and_each_round_takes_as_many():
    updates = np.random.default_rng(0).random(4096)
    rounds = [SendSchedule(updates, 2).due(number) for number in range(2 ** (TIERS - 1))]
    sends = np.bincount(np.concatenate(rounds))[np.argsort(-updates)]
    assert (sends[0], sends[-1]) == (len(rounds), 1) and (np.diff(sends) <= 0).all()
    assert set(map(len, rounds)) == {4096 * (TIERS + 1) // 2**TIERS}  # as the manual says
    assert sorted(SendSchedule(updates, 2).due(None)) == list(range(4096))


def period(replicas, rounds, train, updates=0.0):
    """Return each replica's weights after a period, whose sent are merged a round late."""
    local = np.zeros((replicas, 64, 4), np.float32)
    start = GlobalState([local[0].copy()], [])
    averagers = [
        ModelAverager([local[n]], start, [SendSchedule(np.full(64, updates), replicas)], n)
        for n in range(replicas)
    ]
    sent = []
    for number in [*range(1, rounds), None]:
        train(local, number)
        for averager in averagers if sent else ():
            averager.merge(sent)
        sent = [averager.pack(number) for averager in averagers]
    for averager in averagers:
        averager.merge(sent)
        averager.reset_to_global()
    assert (local == local[0]).all()
    return local[0]


@pytest.mark.parametrize("replicas", [2, 4])
def test_a_delta_is_applied_in_full_though_it_is_sent_in_16_bits(replicas):
    def train(local, number):
        if number == 1:
            local[0, 1:] += np.pi
            local[1:, 1] += np.pi  # a row of every round, which all replicas push alike

    weights = period(replicas, 200, train)
    assert not weights[0].any()
    np.testing.assert_allclose(weights[1], replicas * np.pi, rtol=1e-5)
    np.testing.assert_allclose(weights[2:], np.pi, rtol=1e-5)


@pytest.mark.parametrize("replicas", [1, 2, 4, 16])
@pytest.mark.parametrize(("updates", "rounds"), [(1000.0, 70), (0.0, 600)])
def test_rows_that_each_round_settles_come_to_rest_even_if_that_was_not_foreseen(
    replicas, updates, rounds
):
    def train(local, number):
        local[...] = 1

    np.testing.assert_allclose(period(replicas, rounds, train, updates), 1, atol=0.01)

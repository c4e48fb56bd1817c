import numpy as np
import pytest

from fastlm.distributed.consensus import Consensus, add_up


def merge(consensus, replicas):
    stretches = range(consensus.replicas)
    consensus.advance([add_up([consensus.changes(r, s) for r in replicas]) for s in stretches])


def test_every_change_comes_out_in_full_and_only_touched_rows_travel():
    random = np.random.default_rng(0)
    start = random.normal(size=(4000, 5)).astype(np.float32)
    changes = random.normal(size=(3, 4000, 5)) * (random.random((3, 4000, 1)) < 0.3)
    consensus, replicas = Consensus([start.copy()], 3), [[np.float32(start + c)] for c in changes]
    sent = sum(len(consensus.changes(replicas[0], s)[0].rows) for s in range(3))
    assert sent == changes[0].any(axis=1).sum()
    merge(consensus, replicas)
    moved, total = consensus.weights[0] - start, changes.sum(axis=0)
    alone = changes.any(axis=2).sum(axis=0) <= 1
    np.testing.assert_allclose(moved[alone], total[alone], atol=1e-5)  # nothing to overshoot
    assert (abs(moved) <= abs(total) + 1e-5).all() and abs(moved - total).max() > 0.1
    for _ in range(40):
        merge(consensus, [consensus.weights] * 3)
    np.testing.assert_allclose(consensus.weights[0], start + total, atol=1e-4)


@pytest.mark.parametrize("replicas", [1, 2, 16])
def test_a_row_that_all_replicas_settle_does_not_overshoot(replicas):
    consensus = Consensus([np.zeros((1, 1), np.float32)], replicas)
    for _ in range(3):
        merge(consensus, [[np.ones((1, 1), np.float32)]] * replicas)
    assert consensus.weights[0].item() == pytest.approx(1)

import numpy as np
import pytest

from fastlm.distributed.consensus import Consensus, add_up


def merge(consensus, replicas):
    stretches = range(consensus.replicas)
    consensus.advance([add_up([consensus.changes(r, s) for r in replicas]) for s in stretches])


def test_sparse_changes_give_the_dense_rule():
    random = np.random.default_rng(0)
    expected = random.normal(size=(4000, 5)).astype(np.float32)
    consensus, waiting = Consensus([expected.copy()], 3), 0
    for _ in range(3):
        changes = random.normal(size=(3, 4000, 5)) * (random.random((3, 4000, 1)) < 0.3)
        replicas = [[(consensus.weights[0] + change).astype(np.float32)] for change in changes]
        sent = sum(len(consensus.changes(replicas[0], s)[0].rows) for s in range(3))
        assert sent == changes[0].any(axis=1).sum()
        merge(consensus, replicas)
        total = changes.sum(axis=0)
        share = np.minimum(1, (changes**2).sum(axis=(0, 2)) / ((total**2).sum(axis=1) + 1e-30))
        waiting = waiting + (1 - share[:, None]) * total
        expected = expected + share[:, None] * total + waiting / 3
        waiting = waiting * 2 / 3
        np.testing.assert_allclose(consensus.weights[0], expected, atol=1e-5)


@pytest.mark.parametrize("replicas", [1, 2, 16])
def test_a_row_that_all_replicas_settle_does_not_overshoot(replicas):
    consensus = Consensus([np.zeros((1, 1), np.float32)], replicas)
    for _ in range(3):
        merge(consensus, [[np.ones((1, 1), np.float32)]] * replicas)
    assert consensus.weights[0].item() == pytest.approx(1)

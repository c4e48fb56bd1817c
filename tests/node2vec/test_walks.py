import numpy as np
import pytest
from scipy import sparse, stats
from twins.walks import step_probabilities

import fastlm

NODES = 7


def random_weights(directed, weighted):
    random = np.random.default_rng(4)
    weights = (random.random((NODES, NODES)) < 0.5) * random.choice([0.2, 1, 5], (NODES, NODES))
    weights = weights if weighted else np.sign(weights)
    return weights if directed else np.triu(weights) + np.triu(weights, 1).T


def assert_drawn_from(counts, probabilities):
    """Each row of counts is a sample of that row of probabilities, by the G-test."""
    expected = counts.sum(axis=-1, keepdims=True) * probabilities
    seen = counts > 0
    assert (expected[seen] > 0).all()
    statistic = 2 * (counts[seen] * np.log(counts[seen] / expected[seen])).sum()
    freedom = np.count_nonzero(expected) - np.count_nonzero(counts.sum(axis=-1))
    assert stats.chi2.sf(statistic, freedom) > 1e-4


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("p", "q"), [(1, 1), (0.25, 4), (4, 0.25), (0.1, 0.5), (3, 1), (1e6, 1e-3), (1e6, 1e6)]
)
def test_steps_have_the_exact_probabilities(p, q, weighted, directed):
    weights = random_weights(directed, weighted)
    corpus = fastlm.Node2Vec(p=p, q=q, walk_length=8, walk_count=3000).walks(
        sparse.csr_array(weights)
    )
    walks = np.array(corpus.vocabulary.words)[corpus.ids].reshape(-1, 8)
    assert np.bincount(walks[:, 0]).tolist() == [3000] * NODES
    firsts = np.zeros((NODES, NODES))
    np.add.at(firsts, (walks[:, 0], walks[:, 1]), 1)
    assert_drawn_from(firsts, weights / weights.sum(axis=1, keepdims=True))
    later = np.zeros((NODES, NODES, NODES))
    np.add.at(later, (walks[:, :-2], walks[:, 1:-1], walks[:, 2:]), 1)
    assert_drawn_from(later, step_probabilities(weights, p, q))
    with pytest.raises(AssertionError):
        assert_drawn_from(later, step_probabilities(weights, 0.7, 1.5))


def test_a_walk_stops_at_a_dead_end():
    edges = [("a", "b", 1), ("b", "c", 1), ("c", "d", 0)]
    corpus = fastlm.Node2Vec(directed=True, q=2, walk_count=1).walks(edges)
    assert sorted(map("".join, corpus)) == ["abc", "bc", "c", "d"]
    assert corpus.vocabulary.words[0] == "c" and corpus.vocabulary.counts.tolist() == [3, 2, 1, 1]


def test_walks_depend_on_the_seed_and_not_on_the_threads():
    graph = sparse.csr_array(random_weights(False, True))
    one, two, other = (
        fastlm.Node2Vec(q=2, walk_count=400, **settings).walks(graph).fingerprint
        for settings in ({"workers": 1}, {"workers": 2}, {"seed": 2})
    )
    assert one == two != other

"""Word2Vec learns as much on many simulated workers, whose private rows go stale, as on one."""

from pathlib import Path

import numpy as np
import pytest

import fastlm

GROUPS, WORDS = 20, 2000


@pytest.fixture
def simulate(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "bench")
    return pytest.importorskip("simulation").simulate


@pytest.fixture(scope="module")
def corpus():
    """Zipfian sentences. Word w is in group w % GROUPS, and each sentence favours one group."""
    random, shape = np.random.default_rng(0), (100_000, 12)
    probabilities = 1 / np.arange(1, WORDS // GROUPS + 1)
    ranks = random.choice(len(probabilities), shape, p=probabilities / probabilities.sum())
    topics = random.integers(GROUPS, size=(shape[0], 1))
    groups = np.where(random.random(shape) < 0.2, topics, random.integers(GROUPS, size=shape))
    return fastlm.Corpus(ranks * GROUPS + groups)


def purity(vectors):
    """Return the fraction of the words' nearest neighbours that are in their own group."""
    found = zip(vectors.words, vectors.most_similar_batch(vectors.words, topn=5), strict=True)
    return np.mean([(word - other) % GROUPS == 0 for word, hits in found for other, _ in hits])


@pytest.mark.parametrize(
    ("settings", "workers"),
    [
        ({"architecture": "skipgram", "learning_rate": 0.1}, 16),
        ({"architecture": "cbow", "epochs": 10}, 16),
        ({"architecture": "skipgram", "objective": "hierarchical"}, 8),
        ({"architecture": "cbow", "objective": "hierarchical"}, 8),
    ],
    ids=str,
)
def test_quality_holds(settings, workers, corpus, simulate):
    scores = {}
    for count in (1, workers):
        model = fastlm.Word2Vec(vector_size=16, workers=count, sample=0, **settings)
        job = simulate(model, corpus)
        scores[count] = purity(model.vectors)
    assert job.threads == workers and len(job.task.inputs.merge_fractions) + len(
        job.task.outputs.merge_fractions
    )
    assert scores[workers] > scores[1] - 0.03 > 0.7

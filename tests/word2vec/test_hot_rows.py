import numpy as np
import pytest

from fastlm import Corpus, Word2Vec
from fastlm.models.word2vec import hot_rows
from fastlm.models.word2vec.hot_rows import WORDS, RowTraffic, RunProfile, plan_hot_rows
from fastlm.models.word2vec.job import Word2VecJob

FREQUENCIES = 0.1 / np.arange(8, 10_008)


def planned(threads, centres=1e8):
    traffic, run = (
        RowTraffic(WORDS, 3 * FREQUENCIES, 6 * FREQUENCIES),
        RunProfile(threads, 0.025, centres, 700),
    )
    return plan_hot_rows(np.zeros((len(FREQUENCIES), 112), np.float32), traffic, run)


def test_one_thread_and_a_short_run_copy_no_row():
    assert (
        len(planned(1).merge_fractions)
        == len(planned(2, 1e6).merge_fractions)
        == len(planned(128, 1e7).merge_fractions)
        == 0
    )


@pytest.mark.parametrize("threads", [2, 3, 16, 64, 128])
def test_hot_rows_are_copied_on_any_number_of_threads(threads):
    fractions = planned(threads).merge_fractions
    assert len(fractions) > 200 and (np.diff(fractions) >= 0).all()
    assert 1 / threads - 1e-6 <= fractions[0] < fractions[-1] <= 1


def planted(lines, length, padding=0.0):
    """Word w has the topic w % 20."""
    random, shape = np.random.default_rng(0), (lines, length)
    topics = np.where(
        random.random(shape) < 0.4,
        random.integers(20, size=shape),
        random.integers(20, size=(lines, 1)),
    )
    words = np.minimum(random.zipf(1.2, shape), random.integers(1, 60, shape)) * 20 + topics
    return Corpus(np.where(random.random(shape) < padding, 0, words))


def purity(vectors):
    found = zip(vectors.words, vectors.most_similar_batch(vectors.words, topn=5), strict=True)
    return np.mean([(word - near) % 20 == 0 for word, hits in found for near, _ in hits])


def test_a_short_run_learns_as_much_on_several_workers():
    corpus, settings = planted(8000, 12), {"vector_size": 32, "negative": 25, "epochs": 3}
    alone, *more = (
        purity(Word2Vec.classic(workers=n, **settings).fit(corpus).vectors) for n in (1, 2, 3)
    )
    assert 0.2 < alone < 0.95 and min(more) > alone - 0.07


@pytest.mark.parametrize("objective", ["negative", "hierarchical"])
def test_threads_with_thread_local_rows_learn_the_topics(objective, monkeypatch):
    for name in ("WORDS", "NODES"):
        eager = getattr(hot_rows, name)._replace(min_training=0)
        monkeypatch.setattr(hot_rows, name, eager)
    monkeypatch.setattr(hot_rows, "MIN_MERGES", 0)
    corpus = planted(8000, 12)
    model = Word2Vec(objective=objective, vector_size=32, workers=2)
    task = Word2VecJob(model._new_state(corpus), corpus).task
    assert len(task.inputs.merge_fractions) and len(task.outputs.merge_fractions)
    assert purity(model.fit(corpus).vectors) > 0.95


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize(
    "settings",
    [
        {"negative": 25, "sample": 0},
        {"negative": 10, "ns_exponent": 1},
        {"negative": 25, "sample": 0, "window": 10},
    ],
)
@pytest.mark.parametrize("make", [Word2Vec, Word2Vec.classic])
def test_a_dominating_token_does_not_make_training_diverge(make, architecture, settings):
    model = make(architecture=architecture, vector_size=32, epochs=2, workers=1, **settings)
    assert abs(model.fit(planted(1500, 50, padding=0.8)).input_weights).max() < 10

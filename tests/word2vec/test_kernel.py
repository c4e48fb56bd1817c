import numpy as np
import pytest
from twins.word2vec import Twin, loss_and_gradients

from fastlm import Corpus, Word2Vec
from fastlm.word2vec.job import Word2VecJob

MODES = [
    {"architecture": architecture, **objective}
    for architecture in ("skipgram", "cbow")
    for objective in (
        {"objective": "negative"},
        {"objective": "negative", "fresh_negatives": True},
        {"objective": "hierarchical"},
        {"objective": "softmax"},
    )
]
each_mode = pytest.mark.parametrize("mode", MODES, ids=lambda m: "-".join(map(str, m.values())))


def make_job(lengths=(9, 1, 0, 0, 40, 2, 13), **settings):
    """Few words, so that rows repeat within a step; some of them too rare to keep."""
    random = np.random.default_rng(5)
    corpus = Corpus([(random.zipf(1.3, length) % 17).tolist() for length in lengths])
    model = Word2Vec(**{"min_count": 2, "sample": 0.05, "workers": 1, **settings})
    model._begin(corpus, False)
    for weights in (model.input_weights, model.output_weights):
        weights[:] = random.normal(size=weights.shape) / model.vector_size**0.25
    job = Word2VecJob(model, corpus)
    job.run_size = 22
    return job


def assert_agrees(job, rate=0.02):
    starts = np.random.default_rng(0).permutation(np.arange(0, job.size, job.run_size))
    twin, before = Twin(job), job.inputs.copy()
    worker = job.new_worker()
    loss, predictions = worker.train(starts, 12345, rate)
    worker.merge()
    expected_loss, expected_predictions = twin.train(starts, 12345, rate)
    assert predictions == expected_predictions > 0
    assert loss == pytest.approx(expected_loss, rel=1e-4)
    assert abs(job.inputs - before).max() > 1e-3
    np.testing.assert_allclose(job.inputs, twin.inputs, atol=3e-5)
    np.testing.assert_allclose(job.outputs, twin.outputs, atol=3e-5)


@pytest.mark.parametrize("targets", [[(1, 1), (0, -1), (3, -1), (0, -1)], None])
def test_the_twins_gradients_match_finite_differences(targets):
    weights = np.random.default_rng(0).normal(size=(2, 4, 3))
    _, *gradients = loss_and_gradients(*weights, [0, 2, 2], 1, targets)
    for place in np.ndindex(weights.shape):
        nudge = np.zeros_like(weights)
        nudge[place] = 1e-6
        up, down = (
            loss_and_gradients(*weights + n, [0, 2, 2], 1, targets) for n in (nudge, -nudge)
        )
        assert np.array(gradients)[place] == pytest.approx((up[0] - down[0]) / 2e-6, abs=1e-7)


@each_mode
@pytest.mark.parametrize("size", [1, 7, 100, 300])
def test_agrees_with_the_twin(isa, mode, size):
    assert_agrees(make_job(vector_size=size, **mode))


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_agrees_at_every_row_length_that_has_its_own_code(isa, architecture):
    for size in range(4, 180, 8):
        assert_agrees(make_job((12,), vector_size=size, min_count=1, architecture=architecture))


@each_mode
@pytest.mark.parametrize(
    "shape",
    [
        {"window": 1, "negative": 1},
        {"window": 30, "negative": 15, "fixed_window": True, "sample": 0},
        {"window": 3, "negative": 4, "subsampling": "paper", "ns_exponent": -0.5},
    ],
    ids=["narrow", "wide", "paper"],
)
def test_agrees_for_any_window_and_negatives(isa, mode, shape):
    assert_agrees(make_job(vector_size=20, learning_rate=0.01, **mode, **shape), rate=0.003)


def test_agrees_past_the_first_batch_of_negatives(isa):
    assert_agrees(make_job((150,), vector_size=4, negative=300, architecture="cbow"), rate=3e-4)


def test_the_full_softmax_agrees_on_more_words_than_a_vector_has_lanes(isa):
    corpus = Corpus([list(range(37))])
    model = Word2Vec(objective="softmax", min_count=1, sample=0, vector_size=8, workers=1)
    model._begin(corpus, False)
    model.output_weights[:] = np.random.default_rng(0).normal(size=(37, 8))
    assert_agrees(Word2VecJob(model, corpus))


@each_mode
def test_frozen_rows_stay(isa, mode):
    job = make_job(vector_size=7, **mode)
    job.frozen[[0, 3]] = 1
    before = job.inputs[[0, 3]]
    assert_agrees(job)
    assert (job.inputs[[0, 3]] == before).all()


@each_mode
def test_private_rows_reach_the_shared_ones_when_merged(isa, mode):
    job = make_job(vector_size=7, **mode)
    job.input_shares = job.output_shares = np.ones(3, np.float32)
    assert_agrees(job)


def test_a_merge_adds_each_workers_share(isa):
    job = make_job(vector_size=7)
    job.input_shares = np.full(len(job.inputs), 0.5, np.float32)
    job.output_shares = np.full(len(job.outputs), 0.5, np.float32)
    workers, twins = [job.new_worker(), job.new_worker()], [Twin(job), Twin(job)]
    for start, worker, twin in zip((0, 22), workers, twins, strict=True):
        worker.train(np.array([start]), 1, 0.02)
        twin.train([start], 1, 0.02)
    for worker in workers:
        worker.merge()
    np.testing.assert_allclose(job.inputs, (twins[0].inputs + twins[1].inputs) / 2, atol=1e-5)


def test_training_leaves_subnormal_numbers_working(isa):
    job = make_job()
    job.new_worker().train(np.array([0]), 1, 0.02)
    assert (np.float32(1e-30) * np.float32(1e-10)).view(np.uint32) > 0

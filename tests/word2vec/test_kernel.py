import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from twins.word2vec import Twin, kept_tokens, loss_and_gradients

from fastlm import Corpus, Word2Vec
from fastlm._native.isa import kernels
from fastlm.training.state import State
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


def make_task(lengths=(9, 1, 0, 0, 40, 2, 13), **settings):
    """Few words, so that rows repeat within a step; some of them too rare to keep."""
    random = np.random.default_rng(5)
    corpus = Corpus([(random.zipf(1.3, length) % 17).tolist() for length in lengths])
    model = Word2Vec(**{"min_count": 2, "sample": 0.05, "workers": 1, **settings})
    state = State.start(model.settings, corpus)
    for weights in state.weights.parts().values():
        weights[:] = random.normal(size=weights.shape) / model.vector_size**0.25
    task = Word2VecJob(state, corpus).task
    return task._replace(text=task.text._replace(run_size=22))


def with_private_rows(task, shares):
    inputs, outputs = (
        r._replace(shares=shares[: len(r.matrix)]) for r in (task.inputs, task.outputs)
    )
    return task._replace(inputs=inputs, outputs=outputs)


def assert_agrees(task, rate=0.02):
    starts = np.random.default_rng(0).permutation(range(0, len(task.text.ids), task.text.run_size))
    twin, before = Twin(task), task.inputs.matrix.copy()
    worker = kernels().Word2VecWorker(task)
    loss, predictions = worker.train(starts, 12345, rate)
    worker.merge()
    expected_loss, expected_predictions = twin.train(starts, 12345, rate)
    assert predictions == expected_predictions > 0
    assert loss == pytest.approx(expected_loss, rel=1e-4)
    assert abs(task.inputs.matrix - before).max() > 1e-3
    np.testing.assert_allclose(task.inputs.matrix, twin.inputs, atol=3e-5)
    np.testing.assert_allclose(task.outputs.matrix, twin.outputs, atol=3e-5)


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
    assert_agrees(make_task(vector_size=size, **mode))


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_agrees_at_every_row_length_that_has_its_own_code(isa, architecture):
    for size in range(4, 180, 8):
        assert_agrees(make_task((12,), vector_size=size, min_count=1, architecture=architecture))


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
    assert_agrees(make_task(vector_size=20, learning_rate=0.01, **mode, **shape), rate=0.003)


def test_agrees_past_the_first_batch_of_negatives(isa):
    assert_agrees(make_task((150,), vector_size=4, negative=300, architecture="cbow"), rate=3e-4)


def test_the_full_softmax_agrees_on_more_words_than_a_vector_has_lanes(isa):
    corpus = Corpus([list(range(37))])
    model = Word2Vec(objective="softmax", min_count=1, sample=0, vector_size=8, workers=1)
    state = State.start(model.settings, corpus)
    state.weights.outputs[:, :8] = np.random.default_rng(0).normal(size=(37, 8))
    assert_agrees(Word2VecJob(state, corpus).task)


def test_a_plan_knows_the_sentence_of_each_centre(isa):
    text = make_task().text
    kept = [(p, row) for p, row, _ in kept_tokens(text, 7) if 5 <= p < 27]
    expected = [(row, np.searchsorted(text.offsets, p, "right") - 1) for p, row in kept]
    assert kernels().Windows(text).planned(5, 27, 7) == expected
    assert {sentence for _, sentence in expected} >= {0, 4}


@each_mode
def test_frozen_rows_stay(isa, mode):
    task = make_task(vector_size=7, **mode)
    frozen = np.isin(range(len(task.inputs.matrix)), [0, 3])
    before = task.inputs.matrix[frozen]
    assert_agrees(task._replace(frozen_inputs=frozen.astype(np.uint8)))
    assert (task.inputs.matrix[frozen] == before).all()


@each_mode
def test_frozen_outputs_stay(isa, mode):
    task = make_task(vector_size=7, **mode)
    before = task.outputs.matrix.copy()
    assert_agrees(task._replace(frozen_outputs=True))
    assert (task.outputs.matrix == before).all()


@each_mode
def test_private_rows_reach_the_shared_ones_when_merged(isa, mode):
    assert_agrees(with_private_rows(make_task(vector_size=7, **mode), np.ones(3, np.float32)))


def test_two_threads_that_merge_at_their_own_times_each_add_their_share(isa):
    task = with_private_rows(make_task(vector_size=7), np.full(17, 0.5, np.float32))
    workers, twins = [kernels().Word2VecWorker(task) for _ in "ab"], [Twin(task), Twin(task)]
    merging = threading.Lock()  # a merge races by design, which would blur the sum

    def work(worker, twin, start):
        worker.train(np.array([start]), 1, 0.02)
        twin.train([start], 1, 0.02)
        with merging:
            worker.merge()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, workers, twins, (0, 22)))
    for name in ("inputs", "outputs"):
        mean = (getattr(twins[0], name) + getattr(twins[1], name)) / 2
        np.testing.assert_allclose(getattr(task, name).matrix, mean, atol=1e-5)


def test_training_leaves_subnormal_numbers_working(isa):
    kernels().Word2VecWorker(make_task()).train(np.array([0]), 1, 0.02)
    assert (np.float32(1e-30) * np.float32(1e-10)).view(np.uint32) > 0

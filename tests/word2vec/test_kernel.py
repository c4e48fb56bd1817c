import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from twins.word2vec import Twin, kept_tokens, loss_and_gradients

from fastlm import Corpus, FastText, Word2Vec
from fastlm._base.arrays import aligned_zeros
from fastlm._native.isa import kernels
from fastlm._native.training.records import Bags, SharedBags, SharedSums
from fastlm.models.word2vec.job import Word2VecJob

ONES = np.ones(3, np.float32)
MODES = [
    {"architecture": architecture, **objective}
    for architecture in ("skipgram", "cbow")
    for objective in (
        {"objective": "negative"},
        {"objective": "negative", "learning_rate": 0.05},
        {"objective": "negative", "fresh_negatives": True},
        {"objective": "hierarchical"},
        {"objective": "softmax"},
    )
]
each_mode = pytest.mark.parametrize("mode", MODES, ids=lambda m: "-".join(map(str, m.values())))


def make_task(lengths=(9, 1, 0, 0, 40, 2, 13), kind=Word2Vec, words=17, **settings):
    """Few words, so that rows repeat within a step; some of them too rare to keep."""
    random = np.random.default_rng(5)
    corpus = Corpus([(random.zipf(1.3, length) % words).tolist() for length in lengths])
    model = kind(**{"min_count": 2, "sample": 0.05, "workers": 1, **settings})
    state = model._new_state(corpus)
    for weights in state.weights.parts().values():
        weights[:] = random.normal(size=weights.shape) / model.vector_size**0.25
    task = Word2VecJob(state, corpus, in_rounds=True).task
    return task._replace(text=task.text._replace(segment_size=22))


def with_thread_local_rows(task, fractions):
    inputs, outputs = (
        r._replace(merge_fractions=fractions[: len(r.matrix)]) for r in (task.inputs, task.outputs)
    )
    return task._replace(inputs=inputs, outputs=outputs)


def assert_agrees(task, rate=0.02):
    starts = np.random.default_rng(0).permutation(
        range(0, len(task.text.ids), task.text.segment_size)
    )
    twin, before = Twin(task), task.inputs.matrix.copy()
    worker = kernels().Word2VecWorker(task)
    loss, predictions = worker.train(starts, 12345, rate, 0.5)
    expected_loss, expected_predictions = twin.train(starts, 12345, rate, 0.5)
    assert predictions == pytest.approx(expected_predictions) and predictions > 0
    assert loss == pytest.approx(expected_loss, rel=1e-4)
    assert abs(task.inputs.matrix - before).max() > 1e-3
    np.testing.assert_allclose(task.inputs.matrix, twin.inputs, atol=3e-5)
    np.testing.assert_allclose(task.outputs.matrix, twin.outputs, atol=3e-5)
    return twin


@pytest.mark.parametrize("targets", [[(1, 1), (0, -1), (3, -1), (0, -1)], None])
def test_the_twins_gradients_match_finite_differences(targets):
    scores = np.random.default_rng(0).normal(size=4)
    score_gradients = loss_and_gradients(scores, 1, targets)[1]
    for row, nudge in enumerate(np.eye(4) * 1e-6):
        up, down = (loss_and_gradients(scores + n, 1, targets)[0] for n in (nudge, -nudge))
        assert sum(s for r, s in score_gradients if r == row) == pytest.approx(
            (up - down) / 2e-6, abs=1e-7
        )


@each_mode
@pytest.mark.parametrize("size", [1, 7, 100, 300])
def test_agrees_with_the_twin(isa, mode, size):
    assert_agrees(make_task(vector_size=size, **mode))


@pytest.mark.parametrize("rate", [None, 0.05])
@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_agrees_at_every_row_length_that_has_its_own_code(isa, architecture, rate):
    settings = {"min_count": 1, "architecture": architecture, "learning_rate": rate, "window": 3}
    for size in range(4, 180, 8):
        assert_agrees(make_task((12,), vector_size=size, **settings))


@pytest.mark.parametrize("rate", [None, 0.01])
@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("window", [12, 1000])
def test_agrees_where_windows_are_cut_at_their_reach(isa, architecture, window, rate):
    task = make_task(vector_size=7, architecture=architecture, window=window, learning_rate=rate)
    assert_agrees(task._replace(text=task.text._replace(reach=6)), rate=0.005)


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
    assert_agrees(make_task(vector_size=20, **{"learning_rate": 0.01} | mode, **shape), rate=0.003)


@pytest.mark.parametrize("centres", [1, 2, 3, 4])
def test_agrees_past_the_first_pool_for_any_group_of_centres(isa, centres):
    task = make_task((150,), vector_size=4, negative=11)
    objective, text = (
        task.objective._replace(pool_sets=3, uses=2),
        task.text._replace(segment_size=100),
    )
    assert_agrees(task._replace(objective=objective, text=text, centres=centres), rate=3e-3)


@pytest.mark.parametrize("pool", [4, 11])
@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_agrees_where_only_some_steps_repeat_an_output(isa, architecture, pool):
    settings = {"min_count": 1, "vector_size": 20, "learning_rate": 0.05}
    task = make_task((700,), words=300, architecture=architecture, **settings)
    objective, text = (
        task.objective._replace(pool_sets=pool, uses=2),
        task.text._replace(segment_size=400),
    )
    assert_agrees(task._replace(objective=objective, text=text), rate=0.01)


@pytest.mark.parametrize("inputs", range(1, 15))
@pytest.mark.parametrize("objective", ["negative", "hierarchical"])
def test_agrees_for_any_number_of_inputs_in_a_step(isa, objective, inputs):
    shape = {"window": 7, "fixed_window": True, "vector_size": 100, "negative": 2}
    task = make_task(
        (60,), words=300, min_count=1, objective=objective, learning_rate=0.025, **shape
    )
    assert_agrees(task._replace(max_inputs=inputs), rate=0.005)


@each_mode
def test_a_segment_gives_the_same_bits_whatever_its_worker_did_before(isa, mode):
    task = make_task([22] * 60, words=300, min_count=1, vector_size=20, negative=1, **mode)
    matrices, used = (task.inputs.matrix, task.outputs.matrix), kernels().Word2VecWorker(task)

    def trained(worker, start):
        before = [matrix.copy() for matrix in matrices]
        worker.train(np.array([start]), 1, 0.02)
        after = np.concatenate(matrices)
        for matrix, old in zip(matrices, before, strict=True):
            matrix[:] = old
        return after

    for start in range(0, 22 * 60, 22):
        assert (trained(used, start) == trained(kernels().Word2VecWorker(task), start)).all()


def test_the_top_nodes_have_just_what_the_paths_lose():
    whole, split = (
        Twin(make_task(objective="hierarchical", architecture=a, min_count=1))
        for a in ("cbow", "skipgram")
    )
    whole.tokens = split.tokens = kept_tokens(split.task.text, 1)
    assert split.top_nodes and not whole.top_nodes
    for centre in range(len(split.tokens)):
        assert sorted(split.top_targets(centre)) + split.targets(centre, ()) == whole.targets(
            centre, ()
        )


@pytest.mark.parametrize("size", [7, 100])
@pytest.mark.parametrize(
    "shape", [{"window": 1}, {"window": 5}, {"window": 12, "fixed_window": True}]
)
def test_agrees_on_a_tree_with_top_nodes(isa, size, shape):
    task = make_task(objective="hierarchical", vector_size=size, min_count=1, **shape)
    assert task.objective.top_nodes
    assert_agrees(task)


@pytest.mark.parametrize("window", [63, 64])
def test_agrees_where_a_whole_wide_window_takes_one_branch(isa, window):
    shape = {"window": window, "fixed_window": True, "learning_rate": 1e-3, "vector_size": 7}
    task = make_task((200,), objective="hierarchical", min_count=1, sample=0, **shape)
    assert bool(task.objective.top_nodes) == (window == 63)  # its counts must fit in signed bytes
    text = task.text._replace(ids=np.zeros_like(task.text.ids), segment_size=200)
    assert_agrees(task._replace(text=text), rate=1e-4)


@each_mode
@pytest.mark.parametrize("size", [7, 100, 300])
def test_agrees_on_inputs_that_are_bags(isa, mode, size):
    task = make_task(kind=FastText, vector_size=size, min_n=1, buckets=50, **mode)
    assert np.bincount(task.bags.bags.rows).max() > 2
    fractions = np.linspace(0.5, 1, len(task.bags.update_fractions), dtype=np.float32)
    outputs = task.outputs._replace(merge_fractions=ONES)
    assert_agrees(
        task._replace(bags=task.bags._replace(update_fractions=fractions), outputs=outputs)
    )


@each_mode
def test_agrees_on_bags_with_shared_sums(isa, mode):
    task = make_task(kind=FastText, vector_size=7, min_n=1, buckets=50, **mode)
    sums, snapshots = aligned_zeros(2 * 5, 7).reshape(2, 5, -1)
    sums[:, :7], snapshots[:, :7] = np.random.default_rng(0).normal(size=(2, 5, 7)) / 3
    probabilities = np.array([0.4, 0, 1, 3, 0.6], np.float32)
    bags = task.bags._replace(shared_sums=SharedSums(sums, snapshots, probabilities, 0.15))
    twin = assert_agrees(task._replace(bags=bags))
    np.testing.assert_allclose(sums, twin.sums, atol=3e-5)
    np.testing.assert_allclose(snapshots, twin.snapshots, atol=3e-5)


def test_agrees_on_bags_of_more_rows_than_are_added_at_once(isa):
    task = make_task(vector_size=7)
    words, rows = len(task.inputs.matrix), np.tile(task.inputs.matrix, (70, 1))
    members = np.arange(len(rows), dtype=np.int32)
    bags = Bags(np.arange(words + 1) * 70, members, np.full(len(rows), 1 / 70, np.float32))
    (matrix := aligned_zeros(*rows.shape))[:] = rows
    inputs = task.inputs._replace(matrix=matrix)
    assert_agrees(task._replace(inputs=inputs, bags=SharedBags(bags, bags.weights * 70)))


def test_a_trace_names_the_rows_that_training_changes(isa):
    task = make_task(vector_size=7, min_count=1)
    starts, before = np.array([22]), task.outputs.matrix.copy()
    (worker := kernels().Word2VecWorker(task, traced=True)).train(starts, 1, 0.02)
    events = worker.take_trace().astype(np.int64)
    assert (task.outputs.matrix == before).all()
    rows = (events[events % 2 == 1] - task.outputs.matrix.ctypes.data) // before.strides[0]
    kernels().Word2VecWorker(task).train(starts, 1, 0.02)
    changed = np.flatnonzero((task.outputs.matrix != before).any(axis=1))
    assert set(rows) & set(range(len(before))) == set(changed)


def test_the_full_softmax_agrees_on_more_words_than_a_vector_has_lanes(isa):
    corpus = Corpus([list(range(37))])
    model = Word2Vec(objective="softmax", min_count=1, sample=0, vector_size=8, workers=1)
    state = model._new_state(corpus)
    state.weights.outputs[:, :8] = np.random.default_rng(0).normal(size=(37, 8))
    assert_agrees(Word2VecJob(state, corpus).task)


@each_mode
def test_frozen_rows_stay(isa, mode):
    task = make_task(vector_size=7, **mode)
    frozen = np.isin(range(len(task.inputs.matrix)), [0, 3])
    before = task.inputs.matrix[frozen]
    assert_agrees(task._replace(frozen_inputs=frozen.astype(np.uint8)))
    assert (task.inputs.matrix[frozen] == before).all()


@each_mode
def test_thread_local_rows_reach_the_shared_ones_when_merged(isa, mode):
    assert_agrees(with_thread_local_rows(make_task(vector_size=7, **mode), ONES))


def test_two_threads_that_merge_each_add_their_fraction(isa):
    task = with_thread_local_rows(make_task(vector_size=7), np.full(17, 0.5, np.float32))
    workers, twins = [kernels().Word2VecWorker(task) for _ in "ab"], [Twin(task), Twin(task)]
    merging = threading.Lock()  # a merge races by design, which would blur the sum
    trained = threading.Barrier(2)

    def work(worker, twin, start):
        worker.train(np.array([start]), 1, 0.02, merge=False)
        twin.train([start], 1, 0.02)
        trained.wait()
        with merging:
            worker.train(np.array([], np.int64), 1, 0.02, fetch=False)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, workers, twins, (0, 22)))
    for name in ("inputs", "outputs"):
        mean = (getattr(twins[0], name) + getattr(twins[1], name)) / 2
        np.testing.assert_allclose(getattr(task, name).matrix, mean, atol=1e-5)


def test_training_leaves_subnormal_numbers_working(isa):
    kernels().Word2VecWorker(make_task()).train(np.array([0]), 1, 0.02)
    assert (np.float32(1e-30) * np.float32(1e-10)).view(np.uint32) > 0

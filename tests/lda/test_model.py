import _thread
import pickle
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array, csr_matrix
from twins import lda as twin

import fastlm
from fastlm import LDA, FastlmError
from fastlm.io.container import open_container, write_container
from fastlm.models.lda.coherence import confirmations

ALPHAS = np.array([0.4, 0.2, 0.1, 0.1, 0.1])
PLANTED = np.random.default_rng(0).dirichlet(np.full(150, 0.05), 5)


def plant(documents, seed):
    random = np.random.default_rng(seed)
    theta = random.dirichlet(ALPHAS, documents)
    return csr_matrix(random.multinomial(60, theta @ PLANTED)), theta


COUNTS, HELD_OUT = plant(600, 1)[0], plant(200, 2)


@pytest.fixture(scope="module")
def model():
    return LDA(topic_count=5, workers=1).fit(COUNTS)


@pytest.mark.parametrize("workers", [1, 4])
def test_planted_topics_proportions_and_priors_are_recovered(isa, workers):
    model = LDA(topic_count=5, sweeps=200, workers=workers).fit(COUNTS)
    distances = np.abs(PLANTED[:, None] - model.topic_words).sum(axis=2) / 2
    planted, found = linear_sum_assignment(distances)
    assert distances[planted, found].max() < 0.06
    assert np.abs(model.transform(HELD_OUT[0])[:, found] - HELD_OUT[1]).mean() < 0.03
    np.testing.assert_allclose(model.priors[0][found], ALPHAS, rtol=0.3)
    assert 0.03 < model.priors[1] < 0.08
    np.testing.assert_allclose(model.topic_words.sum(axis=1), 1)
    assert (np.diff(model.topic_sizes) <= 0).all()


def test_a_fit_stops_when_it_has_converged_and_given_priors_stay(model):
    assert 10 < len(model.history) < 50 and model.history[-1].loss <= model.history[0].loss
    fixed = LDA.classic(topic_count=5, alpha=0.3, sweeps=25).fit(COUNTS)
    assert [epoch.tokens // COUNTS.sum() for epoch in fixed.history] == [10, 10, 5]
    assert (fixed.priors[0].tolist(), fixed.priors[1]) == ([0.3] * 5, 0.01)


def test_the_seed_decides_on_any_run():
    fits = [LDA(topic_count=5, sweeps=9, workers=3, seed=s).fit(COUNTS) for s in (1, 1, 2)]
    assert [(fit.topic_words == fits[0].topic_words).all() for fit in fits] == [True, True, False]


def test_transform_is_the_twins_and_ignores_the_batch(isa, model):
    counts = HELD_OUT[0][:12]
    theta = model.transform(counts)
    slow = [twin.cvb0_fold_in(row, model.topic_words, model.priors[0]) for row in counts.toarray()]
    np.testing.assert_allclose(theta, slow, atol=1e-3)
    np.testing.assert_allclose(theta.sum(axis=1), 1)
    assert (model.transform(counts[5]) == theta[5]).all()
    assert (model.transform(csr_array(counts[::-1], dtype="f4").tocoo()) == theta[::-1]).all()


def test_a_row_may_have_unsorted_and_repeated_columns(model):
    shape = 1, COUNTS.shape[1]
    untidy = csr_array(([2, 0, 1, 3], [9, 4, 1, 9], [0, 4]), shape)
    tidy = csr_array(([1, 5], [1, 9], [0, 2]), shape)
    assert (model.transform(untidy) == model.transform(tidy)).all()
    assert untidy.indices.tolist() == [9, 4, 1, 9]


def test_text_and_its_matrix_agree_and_empty_documents_keep_their_rows(sentences):
    texts = ["", *map(" ".join, sentences), "unique"]
    settings = {"min_df": 2, "max_df": 0.5, "stop_words": ["a0"]}
    model, bags = LDA(topic_count=4, sweeps=60, **settings), fastlm.BagOfWords()
    theta, counts = model.fit_transform(texts), bags.fit_transform(texts)
    assert len(model.vocabulary) == 39 and (theta == model.transform(texts)).all()
    assert (theta[[0, -1]] == model.priors[0] / model.priors[0].sum()).all()
    assert sorted("".join({word[0] for word, _ in topic}) for topic in model.topics(9)) == [*"abcd"]
    other = LDA(**model.get_params()).fit(counts, words=bags.vocabulary.words)
    assert other.topics() == model.topics() and (other.transform(counts) == theta).all()
    assert (other.transform(texts[:9]) == theta[:9]).all()
    assert model.transform([]).shape == (0, 4)


def test_a_handful_of_texts_still_has_its_topics():
    topics = LDA(topic_count=2).fit(["ox elk", "", "tea jam", "ox elk ox", "jam tea"]).topics(2)
    assert [{word for word, _ in topic} for topic in topics] == [{"ox", "elk"}, {"tea", "jam"}]


def test_columns_keep_their_order(model):
    assert (COUNTS.sum(axis=0) == 0).any() and model.vocabulary.words == list(range(150))
    fewer = LDA(topic_count=2, sweeps=1, min_df=30).fit(COUNTS)
    assert fewer.vocabulary.words == np.flatnonzero((COUNTS > 0).sum(axis=0).A1 >= 30).tolist()


def test_perplexity_is_that_of_held_out_tokens(model):
    def of(size):
        return LDA(topic_count=size, sweeps=100, starts=1).fit(COUNTS).perplexity(HELD_OUT[0])

    counts, theta = HELD_OUT
    truth = np.exp(-counts.multiply(np.log(theta @ PLANTED + 1e-300)).sum() / counts.sum())
    assert truth < model.perplexity(counts) < 1.12 * truth
    assert of(1) > 1.5 * truth and of(20) < 1.15 * truth


def test_coherence_by_hand_and_with_absent_words(model):
    counts = csr_matrix([[1, 2, 0, 0, 1], [1, 0, 0, 0, 1], [0, 0, 1, 0, 1], [0, 0, 1, 0, 1]])
    pairs = np.array([[0, 1], [0, 2], [0, 3], [0, 4]])
    scores = confirmations(pairs, counts.indices, counts.indptr, "npmi", None, 1)
    np.testing.assert_allclose(np.mean(scores, axis=1), [0.5, -1, 0, 0])
    assert model.coherence(COUNTS) == model.coherence(COUNTS, per_topic=True).mean() > 0.1
    assert np.isfinite(model.coherence(COUNTS[:1]))


@pytest.mark.parametrize("value", [-1, 0.5, np.nan, np.inf])
def test_a_bad_count_is_refused_with_its_position(model, value):
    counts = COUNTS.astype(float).tolil()
    counts[3, 7] = value
    for call in (LDA(topic_count=2).fit, model.transform):
        with pytest.raises(FastlmError, match="row 3, column 7 is not a whole number"):
            call(counts)


def test_other_mistakes(model):
    broken = COUNTS.copy()
    broken.indices[0] = 10**6
    for call, message in [
        (lambda: LDA(topic_count=3).fit(["ox elk"]), "more topics than words"),
        (lambda: LDA(topic_count=2).fit(csr_matrix((3, 3))), "empty"),
        (lambda: LDA(topic_count=2).fit(broken), "damaged"),
        (lambda: LDA(topic_count=2).fit(COUNTS, words=["ox"]), "150 columns and 1 `words`"),
        (lambda: LDA(topic_count=2).fit(["ox elk"], words=["ox"]), "of a matrix"),
        (lambda: LDA(topic_count=1).fit(csr_matrix([[2**30, 2**30]])), "tokens"),
        (lambda: LDA(alpha=0), "`alpha`"),
        (lambda: LDA(topic_count=0), "`topic_count`"),
        (lambda: LDA().topic_words, "not fitted"),
        (lambda: model.transform(COUNTS[:, :9]), "9 columns"),
        (lambda: model.perplexity([[999]]), "too few"),
        (lambda: model.transform(["ox elk"]), "words are numbers"),
        (lambda: model.transform(COUNTS.toarray() / 1), "csr_matrix"),
        (lambda: LDA(topic_count=2, stop_words="english").fit(COUNTS), "columns' `words`"),
    ]:
        with pytest.raises(FastlmError, match=message):
            call()


def test_a_dense_array_is_never_taken_for_words_unasked(model):
    dense = COUNTS.toarray() + 1
    small = LDA(topic_count=2, sweeps=1)
    for call in (small.fit, model.transform, fastlm.TfIdf().fit, fastlm.LSA().fit):
        with pytest.raises(fastlm.InputError, match=r"Corpus\(array\).*csr_matrix"):
            call(dense)
    assert small.fit(dense, words=range(150)).vocabulary.words == list(range(150))
    assert set(small.fit(fastlm.Corpus(dense)).vocabulary.words) == set(dense.flat)


def test_a_model_is_saved_whole_and_damage_is_noticed(model, tmp_path):
    model.save(path := tmp_path / "lda.fastlm")
    for again in (fastlm.load(path), pickle.loads(pickle.dumps(model))):
        assert again.history == model.history and again.topics() == model.topics()
        assert (again.transform(COUNTS) == model.transform(COUNTS)).all()
    for name, value in (("topic_counts", np.nan), ("alphas", 0), ("columns", 150)):
        with open_container(path) as contents:
            contents.arrays[name].flat[0] = value
        write_container(tmp_path / "bad.fastlm", contents)
        with pytest.raises(FastlmError, match="damaged"):
            fastlm.load(tmp_path / "bad.fastlm")


def test_the_stored_file_opens():
    model = fastlm.load(Path(__file__).parents[1] / "files/v2/lda.fastlm")
    assert [topic[0][0] for topic in model.topics()] == ["ox", "tea"]
    assert model.transform(["Ox, elk", "Tea"]).argmax(axis=1).tolist() == [0, 1]


def test_ctrl_c_leaves_no_thread_and_no_half_model(capsys, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    model, threads = LDA(sweeps=10**8, tolerance=0, workers=3), threading.active_count()
    timer, started = threading.Timer(0.3, _thread.interrupt_main), time.perf_counter()
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        model.fit(COUNTS, progress=True)
    timer.join()
    assert time.perf_counter() - started < 5 and threading.active_count() == threads
    assert not model._is_fitted and "sampling" in capsys.readouterr().err

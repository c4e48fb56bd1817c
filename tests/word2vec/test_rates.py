"""The automatic rates, the alignment of the output rows, whole-sentence windows and fine-tuning."""

import numpy as np
import pytest

import fastlm
from fastlm import Corpus, Word2Vec
from fastlm.models.word2vec.contexts import measure_contexts
from fastlm.models.word2vec.job import Word2VecJob
from fastlm.models.word2vec.rates import plan_rates
from fastlm.training.weights import find_alignment

each_architecture = pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
COUNTS = np.geomspace(1e7, 5, 30)


def rates_at(rates, left):
    """Return each word's rate when this fraction of the run is left."""
    levels, scales, powers, _ = rates.of_rows
    return (scales * (rates.first * left) ** powers)[levels]


@each_architecture
def test_rare_words_have_higher_rates_that_fall_less(architecture):
    rates = plan_rates(Word2Vec(architecture=architecture, epochs=1), COUNTS, 6)
    first, late = rates_at(rates, 1), rates_at(rates, 0.1)
    np.testing.assert_allclose(first, rates.first * rates.factors, rtol=1e-5)
    assert (np.diff(first) > 0).all()
    assert late[0] / first[0] == pytest.approx(0.1, rel=0.01) and late[-1] / first[-1] > 0.9


@pytest.mark.parametrize("settings", [{"learning_rate": 0.05}, {"objective": "softmax"}], ids=str)
def test_a_given_rate_or_another_objective_is_plain_sgd(sentences, settings):
    corpus = Corpus(sentences)
    state = Word2Vec(**settings)._new_state(corpus)
    task = Word2VecJob(state, corpus).task
    assert task.row_rates is None and not task.text.weighted
    assert getattr(task.objective, "weight", 1) == 1 and not state.weights.outputs.any()


def test_the_common_rate_may_reach_zero(sentences):
    corpus = Corpus(sentences)
    state = Word2Vec(vector_size=4, min_learning_rate=0)._new_state(corpus)
    job = Word2VecJob(state, corpus)
    job.train(job.new_worker(), next(job.chunks(np.random.default_rng(0), (1, 1))))
    state.require_finite()


def test_an_alignment_undoes_a_rotation_a_scale_and_a_shift():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(50, 6)).astype(np.float32)
    rotation = np.linalg.qr(random.normal(size=(6, 6)))[0]
    alignment = find_alignment((inputs @ rotation / 3 + 1).astype(np.float32), inputs)
    np.testing.assert_allclose(alignment, 3 * rotation.T, atol=1e-4)


def test_cbow_aligns_unless_its_words_are_few_or_its_edition_is_older(sentences, tmp_path):
    def is_like(model, combine):
        automatic = model.set_params(combine=None).vectors.matrix
        return (automatic == model.set_params(combine=combine).vectors.matrix).all()

    narrow, wide = (
        Word2Vec(architecture="cbow", vector_size=size, epochs=1).fit(sentences) for size in (8, 16)
    )
    assert is_like(narrow, "aligned") and not is_like(narrow, "sum") and is_like(wide, "sum")
    narrow._state.edition = 2
    narrow.save(tmp_path / "model")
    assert is_like(fastlm.load(tmp_path / "model"), "sum")


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize("window", [1, 4, 30, 10**18])
def test_contexts_are_measured_as_if_counted(window, fixed):
    lengths = [0, 1, 2, 7, 7, 25]
    distances = [abs(i - j) for n in lengths for i in range(n) for j in range(n) if i != j]
    pairs = sum(1 if fixed else 1 - (d - 1) / window for d in distances if d <= window)
    settings = Word2Vec(window=window, fixed_window=fixed)
    contexts = measure_contexts(settings, np.cumsum([0, *lengths]), 1.0)
    assert contexts == (np.ceil(pairs / sum(lengths)), min(window, 24), window >= 30)


@each_architecture
@pytest.mark.parametrize("kind", [Word2Vec, Word2Vec.classic, fastlm.FastText])
def test_any_window_past_the_sentences_is_the_whole_sentence(sentences, kind, architecture):
    settings = {"architecture": architecture, "vector_size": 4, "epochs": 1, "workers": 1}
    whole = kind(window=10**6, fixed_window=True, **settings).fit(sentences[:100])
    endless = kind(window=10**18, **settings).fit(sentences[:100])
    np.testing.assert_allclose(endless.input_weights, whole.input_weights, atol=1e-6)


def test_whole_baskets_learn_as_much_as_with_fresh_negatives():
    """Items lie on a ring, and a basket holds near ones."""
    random, items = np.random.default_rng(0), 600
    offsets = random.integers(-12, 13, (1200, 12))
    corpus = Corpus((random.integers(items, size=(1200, 1)) + offsets) % items)
    settings = {"architecture": "skipgram", "window": 9999, "sample": 0, "vector_size": 16}
    shared, fresh = (
        Word2Vec.classic(workers=1, epochs=2, fresh_negatives=fresh, **settings).fit(corpus)
        for fresh in (False, True)
    )
    task = Word2VecJob(shared._state, corpus).task
    assert task.centres == 0 and task.max_inputs == 2
    assert shared.history[-1].loss < 1.02 * fresh.history[-1].loss


@pytest.fixture
def pretrained():
    words = [f"{topic}{number}" for topic in "abcd" for number in range(10)]
    matrix = np.random.default_rng(0).normal(size=(40, 8))
    return fastlm.WordVectors(words, matrix - matrix.mean(0))


@each_architecture
def test_pretrained_vectors_survive_a_small_text(sentences, pretrained, architecture, tmp_path):
    def mean_cosine(model):
        words = model.vectors.words
        rows = model.vectors[words], pretrained[words]
        ours, given = (m / np.linalg.norm(m, axis=1, keepdims=True) for m in rows)
        return (ours * given).sum(1).mean()

    model = Word2Vec(architecture=architecture, vector_size=8, epochs=1, min_count=1, workers=1)
    model.fit(sentences[:15], pretrained=pretrained).save(tmp_path / "model")
    assert model.learning_rate is None and mean_cosine(model) > 0.93
    assert mean_cosine(fastlm.load(tmp_path / "model").update(sentences[:15])) > 0.9


@pytest.mark.parametrize("kind", [Word2Vec, fastlm.FastText])
def test_a_pretrained_model_keeps_to_plain_sgd(sentences, pretrained, kind, tmp_path):
    def trained(**settings):
        model = kind(vector_size=8, epochs=1, workers=1, **settings)
        model.fit(sentences[:50], pretrained=pretrained).save(tmp_path / "model")
        model = fastlm.load(tmp_path / "model").set_params(epochs=2).resume(sentences[:50])
        return model.update([["new", "a1"]] * 9).input_weights

    assert (trained() == trained(learning_rate=0.025)).all()


def test_a_pretrained_cbow_adds_its_output_rows_unaligned(sentences, pretrained):
    model = Word2Vec(architecture="cbow", vector_size=8, epochs=1)
    automatic = model.fit(sentences, pretrained=pretrained).vectors.matrix
    assert (automatic == model.set_params(combine="sum").vectors.matrix).all()


def test_doc2vec_trains_pretrained_words_at_the_rate_of_its_tags(sentences, pretrained):
    def trained(**settings):
        model = fastlm.Doc2Vec(architecture="dm", vector_size=8, epochs=1, workers=1, **settings)
        return model.fit(sentences[:50], pretrained=pretrained).input_weights

    assert (trained() == trained(learning_rate=0.05)).all()


def test_weight_decay_treats_the_columns_of_pairs_alike():
    pairs = np.random.default_rng(0).integers(200, size=(40_000, 2))
    pairs[:, 1] = 200 + (pairs[:, 0] + pairs[:, 1] % 5) % 200
    model = fastlm.Word2Vec(architecture="cbow", sample=0, vector_size=16, workers=1).fit(pairs)
    lengths = np.linalg.norm(model.input_weights, axis=1)
    is_first = np.array(model.vocabulary.words) < 200
    assert lengths[is_first].mean() == pytest.approx(lengths[~is_first].mean(), rel=0.1)

import numpy as np
import pytest

import fastlm
from fastlm import Corpus, Word2Vec
from fastlm.models.word2vec import job
from fastlm.models.word2vec.job import Word2VecJob


def topic_purity(vectors):
    hits = vectors.most_similar_batch(vectors.words, topn=9)
    pairs = zip(vectors.words, hits, strict=True)
    return np.mean([word[0] == near[0] for word, found in pairs for near, _ in found])


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("objective", ["negative", "hierarchical", "softmax"])
def test_words_end_up_near_their_topic(isa, sentences, architecture, objective):
    model = Word2Vec(architecture=architecture, objective=objective, vector_size=16, workers=2)
    assert topic_purity(model.fit(sentences).vectors) == 1
    assert model.history[-1].loss < model.history[0].loss


def test_classic_has_gensims_defaults():
    gensim = pytest.importorskip("gensim").models.Word2Vec()
    ours = Word2Vec.classic()
    for name in ("vector_size", "window", "min_count", "negative", "ns_exponent", "sample"):
        assert getattr(ours, name) == getattr(gensim, name)
    assert (ours.learning_rate, ours.min_learning_rate) == (gensim.alpha, gensim.min_alpha)
    assert (ours.architecture, ours.epochs) == ("cbow", gensim.epochs)


def test_classic_vectors_are_the_input_rows(sentences):
    model = Word2Vec.classic(vector_size=8, epochs=1).fit(sentences)
    assert (model.vectors.matrix == model.input_weights).all()


def test_the_loss_of_an_untrained_model_is_that_of_a_coin(sentences):
    model = Word2Vec(learning_rate=1e-12, objective="softmax", epochs=1).fit(sentences)
    assert model.history[0].loss == pytest.approx(np.log(40), rel=1e-5)


def test_a_long_runs_loss_does_not_stall(sentences):
    """Each of many small losses must count in a total that float32 could not add them to."""
    model = Word2Vec(vector_size=1, negative=400, learning_rate=1e-12, sample=0, epochs=1)
    model.set_params(window=10, fixed_window=True).fit(sentences * 4)
    assert model.history[0].loss == pytest.approx((1 + 400 * 39 / 40) * np.log(2), rel=2e-3)


@pytest.mark.parametrize("workers", [1, 2, 4, 7])
def test_each_token_is_read_once_an_epoch(sentences, workers):
    model = Word2Vec(vector_size=4, epochs=2, workers=workers).fit(sentences * 3)
    assert [epoch.tokens for epoch in model.history] == [54_000, 54_000]


def test_a_corpus_on_one_line_keeps_every_window_across_chunks(monkeypatch):
    monkeypatch.setattr(job, "SHUFFLE_SPAN", 3 * job.SEGMENT_SIZE)
    corpus = Corpus([[i % 50 for i in range(10_100)]])
    model = Word2Vec(sample=0, fixed_window=True, window=5, vector_size=4)
    work = Word2VecJob(model._new_state(corpus), corpus)
    chunks = list(work.chunks(np.random.default_rng(0), (0, 1)))
    pairs = sum(work.train(work.new_worker(), chunk).terms for chunk in chunks)
    assert len(chunks) > 2
    assert pairs == 10 * 10_100 - 2 * (1 + 2 + 3 + 4 + 5)


def test_the_rate_falls_linearly(sentences):
    corpus = Corpus(sentences * 8)
    model = Word2Vec(learning_rate=0.1, min_learning_rate=0.02)
    rates = [
        c.rate
        for c in Word2VecJob(model._new_state(corpus), corpus).chunks(
            np.random.default_rng(0), (0.5, 1)
        )
    ]
    np.testing.assert_allclose(rates, np.linspace(0.06, 0.02, len(rates)), atol=0.001)


def test_integers_are_keys_and_never_rows():
    vectors = Word2Vec(min_count=1, vector_size=4).fit([[500, 500, 700, 900]]).vectors
    assert vectors.words == [500, 700, 900]
    assert (vectors[700] == vectors.matrix[1]).all()
    with pytest.raises(KeyError):
        vectors[1]


def test_walks_train_like_their_lists():
    walks = np.random.default_rng(0).integers(100, size=(300, 10))
    a, b = (Word2Vec(vector_size=8, workers=1).fit(s).vectors for s in (walks, walks.tolist()))
    assert a.words == b.words and (a.matrix == b.matrix).all()


def test_sentences_of_one_word_are_refused():
    with pytest.raises(fastlm.InputError, match="no pairs"):
        Word2Vec(min_count=1).fit(["ox", "elk"])


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("objective", ["negative", "hierarchical"])
@pytest.mark.parametrize(
    "text",
    [
        ["a b"] * 20_000,
        ["a " * 50_000 + "b " * 5],
        ["the quick brown fox jumps over the lazy dog " * 5000],
        [" ".join(f"w{i}" for i in range(300))] * 200,
    ],
    ids=["pairs", "one word", "one phrase", "one sentence"],
)
def test_the_defaults_survive_repetitive_text(architecture, objective, text):
    model = Word2Vec(architecture=architecture, objective=objective, workers=2).fit(text)
    assert abs(model.vectors.matrix).max() < 20


def test_new_counts_make_a_new_tree_and_keep_the_word_rows(sentences):
    model = Word2Vec(objective="hierarchical", vector_size=8, epochs=1).fit(sentences)
    before = model.vectors
    model.set_params(learning_rate=1e-12).update(["new a1 word"] * 5)
    assert model.output_weights.shape == (41, 8)
    np.testing.assert_allclose(model.vectors[before.words], before.matrix, atol=1e-8)
    np.testing.assert_allclose(model.output_weights, 0, atol=1e-8)


@pytest.mark.parametrize(
    "setting",
    [
        {"architecture": "sg"},
        {"objective": "nce"},
        {"negative": 0},
        {"negative": 10**6},
        {"sample": -1},
        {"subsampling": "x"},
        {"ns_exponent": float("nan")},
        {"combine": "sum", "objective": "hierarchical"},
    ],
    ids=str,
)
def test_the_constructor_refuses(setting):
    with pytest.raises(ValueError, match=next(iter(setting))) as refusal:
        Word2Vec(**setting)
    assert isinstance(refusal.value, fastlm.FastlmError)


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize(
    "shape",
    [
        {"window": 10},
        {"window": 10, "learning_rate": 0.1},
        {"window": 30, "learning_rate": 0.05, "negative": 15},
        {"window": 15, "fixed_window": True},
        {"negative": 100},
        {"window": 30, "objective": "hierarchical"},
    ],
    ids=str,
)
def test_wide_windows_and_many_negatives_are_stable_on_walks(architecture, shape):
    random = np.random.default_rng(0)
    walks = (
        random.choice([-1, 1], (200, 80)).cumsum(1) + random.integers(200, size=(200, 1))
    ) % 200
    model = Word2Vec(architecture=architecture, workers=1, **shape).fit(walks)
    assert abs(model.input_weights).max() < 5
    assert abs(model.vectors.most_similar(100, topn=1)[0][0] - 100) <= model.window


def test_a_word_that_is_many_of_a_steps_negatives_does_not_diverge():
    random = np.random.default_rng(0)
    text = np.where(random.random((4000, 12)) < 0.8, 0, random.integers(400, size=(4000, 12)))
    model = Word2Vec(negative=100, learning_rate=0.025, sample=0, epochs=1, workers=1).fit(text)
    assert abs(model.input_weights).max() < 1

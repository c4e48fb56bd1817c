import numpy as np
import pytest
from twins import lda as twin

import fastlm
from fastlm._base.arrays import offsets_of
from fastlm._native.topics.windows import count_documents, count_windows
from fastlm.evaluate import topic_coherence
from fastlm.models.lda import coherence

RNG = np.random.default_rng(0)
IDS = [RNG.zipf(1.3, length).clip(max=40).tolist() for length in [0, 1, 9, 10, 11, 150, *[30] * 20]]
TEXTS = [[f"w{id}" for id in text] for text in IDS]
TOPICS = [["w1", "w2", "w5", "w40"], ["w3", "w2", "w9", "w3"], ["w7", "w4"]]


@pytest.mark.parametrize("size", [1, 2, 10, 1000])
def test_the_kernel_counts_as_its_twin_does(size):
    topics = np.array([[1, 2, 5, 40], [3, 2, 99, 3], [7, 4, -1, -1]], "i4")
    ids = np.concatenate(IDS).astype("i4")
    joint, windows = count_windows(ids, offsets_of([*map(len, IDS)]), topics, size)
    for found, words in zip(joint, topics, strict=True):
        expected, expected_windows = twin.window_counts(IDS, words, size)
        assert (found == expected).all() and windows == expected_windows


def test_documents_are_counted_as_windows_that_hold_them():
    topics = np.array([[1, 2, 5, 40], [3, 2, 99, 3], [7, 4, -1, -1]], "i4")
    texts = [*IDS, [-1, 1000, 2]] * 100  # more than one bitmap holds
    arguments = np.concatenate(texts).astype("i4"), offsets_of([*map(len, texts)]), topics
    joint, documents = count_documents(*arguments)
    assert documents == len(texts)
    assert np.array_equal(joint, count_windows(*arguments, 1000)[0])


@pytest.mark.parametrize("measure", ["c_v", "u_mass", "c_uci", "c_npmi"])
def test_each_measure_is_gensims(measure, monkeypatch):
    gensim = pytest.importorskip("gensim")
    monkeypatch.setattr(coherence, "_TOKENS_AT_ONCE", 100)
    words = gensim.corpora.Dictionary(TEXTS)
    theirs = gensim.models.CoherenceModel(
        topics=TOPICS, texts=TEXTS, dictionary=words, coherence=measure, processes=1
    )
    ours = topic_coherence(TOPICS, TEXTS, measure=measure, workers=2)
    np.testing.assert_allclose(ours, theirs.get_coherence_per_topic(), atol=1e-9)


@pytest.mark.parametrize("measure", coherence.MEASURES)
def test_a_model_scores_its_own_topics_alike(measure):
    model = fastlm.LDA(topic_count=3, sweeps=10, min_count=3).fit(TEXTS)
    scores = model.coherence(TEXTS, 4, measure=measure, per_topic=True)
    assert scores == pytest.approx(topic_coherence(model.topics(4), TEXTS, measure=measure))


def test_unknown_words_are_left_out_and_mistakes_are_named():
    assert topic_coherence([["W1", "elk", "w2"]], [*map(" ".join, TEXTS)]) == pytest.approx(
        topic_coherence([["w1", "w2"]], TEXTS)
    )
    model = fastlm.LDA(topic_count=2, sweeps=1).fit(TEXTS)
    for call, message in [
        (lambda: topic_coherence([["w1", "elk"]], TEXTS), "two words of topic 0"),
        (lambda: topic_coherence(["w1", "w2"], TEXTS), "list of words"),
        (lambda: topic_coherence([], TEXTS), "empty"),
        (lambda: topic_coherence(TOPICS, TEXTS, measure="cv"), "`measure`"),
        (lambda: topic_coherence(TOPICS, TEXTS, measure="u_mass", window=5), "`window`"),
        (lambda: model.coherence([[(0, 1)]], measure="c_v"), "their order"),
        (lambda: model.coherence(["elk"], measure="c_v"), "too few"),
    ]:
        with pytest.raises(fastlm.FastlmError, match=message):
            call()

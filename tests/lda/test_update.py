import pickle

import numpy as np
import pytest

import fastlm

PETS, CARS = ["cat dog pet"] * 30, ["car bus road"] * 20


def fitted(**settings):
    return fastlm.LDA(topic_count=2, sweeps=40, starts=1, **settings).fit(PETS + CARS)


def test_topics_keep_their_numbers_and_gain_the_new_tokens_and_words():
    model = fitted()
    alphas, beta = model.priors
    model.update(["the truck on the road by a bus"] * 100)
    assert model.vocabulary.words[6:] == ["truck"] and model.vocabulary.counts.sum() == 450
    assert model.transform(["cat", "truck"]).argmax(axis=1).tolist() == [0, 1]
    assert model.topic_sizes == pytest.approx([90 / 450, 360 / 450], abs=0.02)
    assert model._topics.counts.sum(axis=1) == pytest.approx(model.vocabulary.counts, rel=1e-5)
    assert (model.priors[0] == alphas).all() and model.priors[1] == beta
    assert pickle.loads(pickle.dumps(model)).topics() == model.topics()


def test_the_sampler_sees_the_earlier_totals():
    """A word that both topics have equally goes mostly to the one where it is likelier."""
    model = fitted(alpha=1000.0)
    counts = np.array([[1000, 1000], [99_000, 0], *[[0, 0]] * 4], "f4")
    model._topics = type(model._topics)(counts, *model.priors)
    model.update([[(0, 1)]] * 100)
    assert model._topics.counts[0, 1] > 1090


@pytest.mark.parametrize(
    "settings", [{"max_vocab": 6}, {"min_count": 3}, {"stop_words": ["truck"]}, {"min_df": 3}]
)
def test_the_settings_limit_new_words(settings):
    assert len(fitted(**settings).update(["truck road", "truck"]).vocabulary) == 6


def test_a_word_that_was_too_common_stays_out_even_after_saving():
    texts = [f"subject {text}" for text in PETS + CARS]
    model = fastlm.LDA(topic_count=2, sweeps=10, max_df=40).fit(texts)
    model = pickle.loads(pickle.dumps(model)).update(["subject truck"])
    assert "truck" in model.vocabulary and "subject" not in model.vocabulary


@pytest.mark.parametrize("settings", [{"stemmer": "english"}, {"word_ngrams": 2}])
def test_stems_and_ngrams_grow_too(settings):
    model = pickle.loads(pickle.dumps(fitted(**settings).update(["trucks road bus"] * 20)))
    assert model.transform(["trucks"]).argmax() == model.transform(["car"]).argmax() == 1


def test_a_failed_update_changes_nothing():
    model = fitted()
    before = model.topics()
    with pytest.raises(fastlm.InputError, match="no word"):
        model.update(["the", ""])
    assert model.topics() == before
    with pytest.raises(fastlm.NotFittedError):
        fastlm.LDA().update(PETS)

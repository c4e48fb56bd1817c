import pickle

import numpy as np
import pytest

import fastlm
from fastlm import FastText, SettingError

MOTION = ("walk", "jump", "climb", "march", "sprint")


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("objective", ["negative", "hierarchical"])
def test_an_unseen_form_lands_among_its_topic(new, inflected, architecture, objective):
    model = new(architecture=architecture, objective=objective, workers=2).fit(inflected)
    assert model.history[-1].loss < model.history[0].loss
    assert all(word.startswith(MOTION) for word, _ in model.vectors.most_similar("climbers"))


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("crowded", [{"min_n": 1, "max_n": 2}, {"buckets": 5}], ids=str)
def test_rows_that_all_words_share_do_not_blow_up(new, inflected, architecture, crowded):
    model = new(architecture=architecture, learning_rate=0.1, **crowded).fit(inflected)
    assert model.history[-1].loss < model.history[0].loss < 5


def test_without_ngrams_it_learns_as_word2vec_does(new, sentences):
    vectors = new(max_n=0).fit(sentences).vectors
    assert {word[0] for word, _ in vectors.most_similar("a0", topn=9)} == {"a"}
    with pytest.raises(fastlm.UnknownWordError):
        vectors["a00"]


def test_a_model_of_little_text_is_small(new, inflected, tmp_path):
    new(buckets=2_000_000, vector_size=100).fit(inflected).save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 200_000


def test_classic_has_fasttexts_settings():
    model = FastText.classic()
    assert (model.architecture, model.learning_rate, model.sample) == ("skipgram", 0.05, 1e-4)
    assert (model.min_n, model.max_n, model.buckets, model.ns_exponent) == (3, 6, 2_000_000, 0.5)


@pytest.mark.parametrize(
    "settings", [{"min_n": 5, "max_n": 4}, {"max_n": 101}, {"buckets": 0}, {"buckets": 10**9}]
)
def test_impossible_ngrams_are_refused(settings):
    with pytest.raises(SettingError, match=next(iter(settings))):
        FastText(**settings)


@pytest.mark.parametrize("center", [False, True])
def test_a_file_and_a_pickle_keep_all(new, inflected, tmp_path, center):
    (model := new(center=center).fit(inflected)).save(tmp_path / "model")
    model.vectors.save(tmp_path / "vectors")
    words, again = ["walks", "walkers", "словo"], fastlm.load(tmp_path / "model")
    for vectors in (
        again.vectors,
        pickle.loads(pickle.dumps(model)).vectors,
        fastlm.WordVectors.load(tmp_path / "model", mmap=True),
        fastlm.load(tmp_path / "vectors"),
    ):
        assert (vectors[words] == model.vectors[words]).all()
    assert (again.update(inflected).input_weights == model.update(inflected).input_weights).all()


def test_resuming_gives_the_same_bits(model, new, inflected, tmp_path):
    def stop(model, epoch):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        new().fit(inflected, checkpoint=tmp_path / "point", callbacks=[stop])
    resumed = fastlm.load(tmp_path / "point").resume(inflected)
    assert (resumed.vectors.matrix == model.vectors.matrix).all()


def test_an_update_keeps_old_vectors_and_starts_new_words_from_their_ngrams(new, inflected):
    model = new(center=False).fit(inflected)
    before = model.vectors
    model.set_params(learning_rate=1e-9).update([["climbers", "toasters"]] * 5)
    after = model.vectors
    np.testing.assert_allclose(after[before.words], before.matrix, atol=1e-6)
    assert "climbers" in after and after.similarity("climbers", before["climbers"]) > 0.9


def test_pretrained_and_frozen_words_have_their_vectors(new, inflected):
    given = fastlm.WordVectors(["walk", "cook"], np.eye(2, 12))
    model = new().fit(inflected, pretrained=given, freeze=["walk"])
    assert (model.vectors["walk"] == given["walk"]).all()
    still = new(learning_rate=1e-9, center=False).fit(inflected, pretrained=given)
    np.testing.assert_allclose(still.vectors[given.words], given.matrix, atol=1e-5)


def test_a_token_of_a_megabyte_trains_and_is_looked_up(new, inflected):
    letters = np.random.default_rng(0).integers(97, 123, 1_000_000, np.uint8)
    giant = letters.tobytes().decode()
    vectors = new(min_count=1).fit([*inflected[:50], ["walk", giant, "jump"]]).vectors
    assert np.isfinite(vectors.matrix).all() and vectors.similarity(giant, giant + "s") > 0.99


def test_a_window_of_any_length_is_written_to_fasttexts_format(new, inflected, tmp_path):
    new(window=2**40, buckets=50, epochs=1).fit(inflected[:50]).save_fasttext(tmp_path / "a.bin")
    assert fastlm.load(tmp_path / "a.bin").window == 2**31 - 1

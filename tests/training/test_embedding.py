"""What Word2Vec and GloVe must both do."""

import pickle
import threading
from functools import partial

import numpy as np
import pytest

import fastlm
from fastlm import FastlmError, GloVe, Word2Vec, WordVectors

MODELS = {
    "skipgram": Word2Vec,
    "cbow-tree": partial(Word2Vec, architecture="cbow", objective="hierarchical"),
    "glove": GloVe,
}


@pytest.fixture(params=MODELS)
def make(request):
    return partial(MODELS[request.param], vector_size=10, epochs=3, workers=1)


def same_weights(a, b):
    mine, theirs = a._state.weights.parts(), b._state.weights.parts()
    return all(np.array_equal(mine[name], theirs[name]) for name in mine)


class Stop(Exception):
    pass


def stop(model, epoch):
    raise Stop


@pytest.mark.parametrize(
    "setting",
    [
        {"learning_rate": -0.01},
        {"learning_rate": 0},
        {"learning_rate": float("inf")},
        {"window": 0},
        {"vector_size": 0},
        {"vector_size": 2.5},
        {"vector_size": "100"},
        {"epochs": 0},
        {"workers": 0},
        {"workers": -2},
        {"seed": -1},
        {"min_count": -1},
        {"max_vocab": 0},
        {"tokenizer": "spaces"},
        {"stop_words": "the"},
        {"center": "yes"},
    ],
    ids=str,
)
def test_the_constructor_refuses(make, setting):
    with pytest.raises(FastlmError, match=next(iter(setting))) as refusal:
        make(**setting)
    assert isinstance(refusal.value, ValueError | TypeError)


def test_a_seed_gives_the_same_bits_every_time(make, sentences):
    first, again, other = (make(seed=seed).fit(sentences) for seed in (3, 3, 4))
    assert same_weights(first, again) and not same_weights(first, other)


def test_any_form_of_source_gives_the_same_model(make, sentences, corpus_file):
    expected = make().fit(sentences)
    lines = corpus_file.read_text().splitlines()
    for source in (corpus_file, str(corpus_file), lines, map(str.split, lines)):
        assert same_weights(make().fit(source), expected)


def test_all_cores_train(make, sentences):
    history = make(workers=-1).fit(sentences).history
    assert len(history) == 3 and 0 < history[-1].loss < history[0].loss


def test_the_vocabulary_is_limited(make):
    text = ["the ox the elk the ox yak", "the ox elk gnu"]
    assert make(min_count=2).fit(text).vectors.words == ["the", "ox", "elk"]
    model = make(min_count=1, max_vocab=3, stop_words=["the"]).fit(text)
    assert model.vectors.words == ["ox", "elk", "yak"]
    assert model.vectors.counts.tolist() == [3, 2, 1]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([["ox", "elk"]], "2 tokens, its top count is 1 and `min_count` is 5"),
        ([], "empty"),
        (["", " "], "empty"),
        (["ox " * 9], "one word"),
    ],
)
def test_too_little_text_is_explained(make, source, message):
    model = make()
    with pytest.raises(ValueError, match=message):
        model.fit(source)
    with pytest.raises(FastlmError, match="not fitted"):
        _ = model.vectors


@pytest.mark.parametrize("size", [20, 1500])
def test_a_rate_of_50_stops_with_advice(isa, make, sentences, tmp_path, size):
    model = make(learning_rate=50)
    with pytest.raises(FastlmError, match="Lower `learning_rate`"):
        model.fit(sentences[:size], checkpoint=tmp_path / "model")
    assert not list(tmp_path.iterdir())
    with pytest.raises(FastlmError, match="not fitted"):
        _ = model.vectors


@pytest.mark.parametrize("when", [1, 3])
def test_a_nan_in_the_weights_stops_training(isa, make, sentences, when):
    def spoil(model, epoch):
        if len(model.history) == when:
            model.input_weights[7, 0] = np.nan

    with pytest.raises(FastlmError, match="diverged"):
        make().fit(sentences, callbacks=[spoil])


def test_a_diverged_update_leaves_the_model_as_it_was(make, sentences):
    model = make().fit(sentences)
    with pytest.raises(FastlmError, match="diverged"):
        model.set_params(learning_rate=50).update([*sentences, ["new"] * 9])
    assert same_weights(model, make().fit(sentences)) and len(model.history) == 3


def test_weights_that_cannot_fit_are_refused_before_they_are_made(make):
    with pytest.raises(MemoryError, match="`vector_size`"):
        make(vector_size=65_536, min_count=1).fit(np.arange(3_000_000).reshape(-1, 10))


def test_callbacks_see_each_epochs_vectors(make, sentences):
    seen = []
    model = make().fit(sentences, callbacks=[lambda m, epoch: seen.append((epoch, m.vectors))])
    assert [epoch for epoch, _ in seen] == model.history
    assert (seen[-1][1].matrix == model.vectors.matrix).all()
    assert (seen[0][1].matrix != seen[1][1].matrix).any()


def test_a_callback_that_raises_leaves_no_thread(make, sentences):
    threads = threading.enumerate()
    with pytest.raises(Stop):
        make(workers=4).fit(sentences, callbacks=[stop], progress=True)
    assert threading.enumerate() == threads


def test_nothing_is_printed_unless_progress_is_asked_for(make, sentences, capsys):
    make().fit(sentences)
    assert capsys.readouterr() == ("", "")
    make().fit(sentences, progress=True)
    out, err = capsys.readouterr()
    assert not out and "100%" in err and "/s" in err and "loss" in err


def test_an_unwritable_checkpoint_is_refused_before_the_source_is_read(make, tmp_path):
    source = iter(["ox elk"])
    with pytest.raises(FileNotFoundError, match="missing"):
        make().fit(source, checkpoint=tmp_path / "missing" / "model")
    assert next(source) == "ox elk"


def test_a_saved_or_pickled_model_comes_back_whole(make, sentences, tmp_path):
    model = make(tokenizer="words", stop_words={"A1"}, window=np.int64(3))
    model.fit([" ".join(sentence) for sentence in sentences]).save(tmp_path / "m")
    for back in (fastlm.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert type(back) is type(model) and same_weights(back, model)
        assert (back.history, back.window) == (model.history, 3)
        assert back.vectors.words == model.vectors.words
        assert back.vectors.most_similar("B2") == model.vectors.most_similar("b2")
        assert "a1" not in back.update(["A1 B2 Yak"] * 9).vectors and "yak" in back.vectors
    assert (WordVectors.load(tmp_path / "m", mmap=True).matrix == model.vectors.matrix).all()


def test_a_loaded_model_asks_for_its_custom_tokeniser(make, tmp_path):
    text, split = ["ox,elk,yak"] * 9, lambda text: text.split(",")
    make(tokenizer=split).fit(text).save(tmp_path / "m")
    with pytest.raises(FastlmError, match="custom tokeniser"):
        fastlm.load(tmp_path / "m").update(text)
    assert "gnu" in fastlm.load(tmp_path / "m", tokenizer=split).update(["ox,gnu"] * 9).vectors


def test_resuming_gives_the_bits_of_an_unbroken_run(make, sentences, tmp_path):
    with pytest.raises(Stop):
        make().fit(sentences, checkpoint=tmp_path / "m", callbacks=[stop], freeze=["a1"])
    resumed = fastlm.load(tmp_path / "m").resume(sentences)
    unbroken = make().fit(sentences, freeze=["a1"])
    assert same_weights(resumed, unbroken)
    assert [e.loss for e in resumed.history] == [e.loss for e in unbroken.history]


def test_an_update_resumes_too(make, sentences, tmp_path):
    more = [[*sentence, "new"] for sentence in sentences[:200]]
    with pytest.raises(Stop):
        make().fit(sentences).update(more, checkpoint=tmp_path / "m", callbacks=[stop])
    assert same_weights(
        fastlm.load(tmp_path / "m").resume(more), make().fit(sentences).update(more)
    )


def test_a_checkpoint_refuses_another_corpus(make, sentences):
    with pytest.raises(ValueError, match="not the corpus"):
        make().fit(sentences).resume(sentences[::-1])


def test_new_words_join_in_the_order_of_their_counts(make, sentences):
    # GloVe learns nothing from words that never co-occur, so some sentences mix the topics.
    sentences = sentences + [list(column) for column in zip(*sentences[:200], strict=True)]
    model = make(epochs=10).fit(sentences)
    old, count = model.vectors.words, model.vectors.counts[model.vectors.row("a0")]
    model.update([[word.replace("a1", "new") for word in s] for s in sentences] + [["rare"]])
    assert set(model.vectors.words) == {*old, "new"}
    assert (np.diff(model.vectors.counts) <= 0).all()
    assert model.vectors.counts[model.vectors.row("a0")] == 2 * count
    assert {len(part) for part in model._state.weights.parts().values()} <= {40, 41}
    assert model.vectors.most_similar("new", topn=1)[0][0].startswith("a")


def test_pretrained_vectors_are_the_start_and_frozen_ones_the_end(make, sentences):
    start = WordVectors(["a1", "b1", "other"], np.random.default_rng(0).normal(size=(3, 10)) / 3)
    vectors = make().fit(sentences, pretrained=start, freeze=["a1"]).vectors
    assert (vectors["a1"] == start["a1"]).all() and (vectors["b1"] != start["b1"]).all()
    still = make(learning_rate=1e-12).fit(sentences, pretrained=start)
    np.testing.assert_allclose(still.input_weights[still.vectors.row("b1")], start["b1"], atol=1e-6)
    with pytest.raises(ValueError, match="`vector_size`"):
        make(vector_size=9).fit(sentences, pretrained=start)


@pytest.mark.parametrize("kind", [Word2Vec, GloVe])
def test_vectors_follow_combine_and_center(kind, sentences):
    model = kind(vector_size=6, epochs=1, combine="input", center=False).fit(sentences)
    assert (model.vectors.matrix == model.input_weights).all()
    summed = model.input_weights + model.output_weights
    assert (model.set_params(combine="sum").vectors.matrix == summed).all()
    centered = model.set_params(center=True).vectors.matrix
    np.testing.assert_allclose(centered, summed - summed.mean(0), atol=1e-6)


def test_an_update_moves_each_row_with_its_word(make, sentences):
    model = make(combine="input", center=False).fit(sentences)
    before = model.vectors
    after = model.set_params(learning_rate=1e-12).update(["new d3"] * 2000).vectors
    assert after.words[:2] == ["d3", "new"]
    np.testing.assert_allclose(after[before.words], before.matrix, atol=1e-6)


def test_frozen_words_stay_through_updates_and_saving(make, sentences, tmp_path):
    model = make(tokenizer="words").fit(sentences)
    before = model.vectors
    model.update([*sentences[:300], ["new"] * 900], freeze=["A1", "unseen"]).save(tmp_path / "m")
    model = fastlm.load(tmp_path / "m").update(sentences[300:600])
    assert (model.vectors["a1"] == before["a1"]).all()
    assert (model.vectors["a2"] != before["a2"]).all()
    assert (model.update(sentences, freeze=[]).vectors["a1"] != before["a1"]).all()


def test_a_mistake_in_a_callback_keeps_what_was_learnt(make, sentences):
    model = make()
    with pytest.raises(KeyError):
        model.fit(sentences, callbacks=[lambda model, epoch: model.vectors["typo"]])
    assert len(model.history) == 1 and len(model.vectors) == 40


def test_a_callback_stops_early_by_lowering_the_epochs(make, sentences):
    model = make(epochs=9).fit(sentences, callbacks=[lambda m, _: m.set_params(epochs=2)])
    assert len(model.history) == 2


def test_a_model_whose_size_was_changed_must_be_fitted_again(make, sentences, tmp_path):
    model = make().fit(sentences).set_params(vector_size=4)
    for use in (lambda: model.save(tmp_path / "m"), lambda: model.vectors):
        with pytest.raises(FastlmError, match="`vector_size` was 10"):
            use()
    assert model.set_params(vector_size=10).vectors.vector_size == 10
    assert model.set_params(vector_size=4).fit(sentences).vectors.vector_size == 4


def test_a_checkpoint_never_replaces_the_corpus(make, corpus_file):
    for source in (str(corpus_file), [corpus_file]):
        with pytest.raises(FastlmError, match="over the corpus"):
            make().fit(source, checkpoint=corpus_file)

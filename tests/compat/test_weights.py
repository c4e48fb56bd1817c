"""What a script does to the weights reaches training, queries and files."""

import pickle

import numpy as np
import pytest

import fastlm
from fastlm import FastlmError
from fastlm.compat import CallbackAny2Vec, Doc2Vec, FastText, KeyedVectors, TaggedDocument, Word2Vec

SMALL = {"vector_size": 12, "workers": 1, "epochs": 1, "sample": 0}
each_kind = pytest.mark.parametrize("kind", [Word2Vec, FastText, Doc2Vec])


@pytest.fixture
def built(sentences):
    """Return a model that has its vocabulary, and its text."""

    def build(kind=Word2Vec, **settings):
        text = sentences[:300]
        if kind is Doc2Vec:
            text = [TaggedDocument(words, [n]) for n, words in enumerate(text)]
        model = kind(**SMALL | ({"bucket": 500} if kind is FastText else {}) | settings)
        model.build_vocab(text)
        return model, text

    return build


def test_arrays_that_a_script_holds_are_trained(built):
    model, text = built(hs=1)
    held = model.wv.vectors, model.syn1neg, model.syn1
    before = [rows.copy() for rows in held]
    model.train(text)
    assert {rows.shape for rows in held} == {(40, 12)}
    for rows, old, now in zip(
        held, before, (model.wv.vectors, model.syn1neg, model.syn1), strict=True
    ):
        assert (rows == now).all() and not np.allclose(rows, old)


@each_kind
@pytest.mark.parametrize("way", ["rows", "key", "matrix", "object"])
def test_seeded_rows_are_where_training_starts(built, kind, way, tmp_path):
    model, text = built(kind, alpha=1e-7, min_alpha=0)
    row, seed = model.wv.get_index("b3"), np.arange(12) / 12
    if way == "rows":
        model.wv.vectors[row] = seed
    elif way == "key":
        model.wv["b3"] = seed
    elif way == "matrix":
        model.wv.vectors = np.where(np.arange(40)[:, None] == row, seed, model.wv.vectors)
    else:
        model.wv = pickle.loads(pickle.dumps(model.wv))
        model.wv["b3"] = seed
    model.save(tmp_path / "model")
    model.train(text)
    for vectors in (model.wv, model.native.vectors, kind.load(tmp_path / "model").wv):
        np.testing.assert_allclose(vectors["b3"], seed, atol=1e-3)


@pytest.mark.parametrize("name", ["syn1neg", "syn1"])
def test_assigning_weights_leaves_the_old_array_alone(built, name):
    model, _ = built(hs=1)
    old, words = getattr(model, name), model.wv.vectors
    setattr(model, name, np.ones((40, 12)))
    part = model.native._state.weights.parts()[
        "node_weights" if name == "syn1" else "output_weights"
    ]
    assert not old.any() and part.all() and getattr(model, name).all()
    model.wv.vectors = np.zeros((40, 12))
    assert not model.native.input_weights.any() and words.any()


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (Word2Vec, {}),
        (Word2Vec, {"sg": 1, "hs": 1}),
        (Doc2Vec, {}),
        (Doc2Vec, {"dm": 0, "dbow_words": 1}),
    ],
)
def test_a_lock_scales_a_rows_updates(built, kind, settings, tmp_path):
    def moves(lock):
        model, text = built(kind, alpha=1e-4, **settings)
        model.syn1neg = np.random.default_rng(0).normal(size=(40, 12))
        model.wv.vectors_lockf = np.ones(40)
        model.wv.vectors_lockf[:2] = 0, lock
        model.save(tmp_path / "model")
        model = kind.load(tmp_path / "model")
        before = model.wv.vectors.copy()
        model.train(text)
        return np.linalg.norm(model.wv.vectors - before, axis=1)

    quarter, half = moves(0.25), moves(0.5)
    assert quarter[0] == 0 and quarter[1:3] / half[1:3] == pytest.approx([0.5, 1], rel=0.05)


@pytest.mark.parametrize("dm", [0, 1])
@pytest.mark.parametrize("seed", [0, 0.5])
def test_tags_are_seeded_and_locked(built, dm, seed):
    model, text = built(Doc2Vec, dm=dm)
    model.dv.vectors = np.full((300, 12), seed)
    model.dv.vectors_lockf = np.arange(300) % 2
    model.train(text)
    assert (
        (model.native.document_vectors.matrix == seed).all(axis=1) == (np.arange(300) % 2 == 0)
    ).all()


@pytest.mark.parametrize("locked", ["vectors_vocab", "vectors_ngrams"])
def test_words_and_ngrams_are_locked_apart(built, locked):
    model, text = built(FastText)
    setattr(model.wv, f"{locked}_lockf", np.zeros(1))
    before = {name: getattr(model.wv, name) for name in ("vectors_vocab", "vectors_ngrams")}
    model.train(text)
    for name, rows in before.items():
        assert np.allclose(getattr(model.wv, name), rows, atol=1e-5) == (name == locked)


def test_intersected_vectors_are_taken_and_held(built, tmp_path):
    model, text = built()
    fastlm.WordVectors(["a1", "other"], np.ones((2, 12))).save_word2vec(tmp_path / "vectors")
    model.wv.intersect_word2vec_format(tmp_path / "vectors")
    before = model.wv["a2"]
    model.build_vocab([["new"] * 9], update=True)
    model.train(text)
    assert (model.wv["a1"] == 1).all() and (model.wv["a2"] != before).all()
    assert "other" not in model.wv and model.wv.vectors_lockf.sum() == 40


@each_kind
def test_keys_and_counts_that_a_script_adds_join_the_model(built, kind):
    model, _ = built(kind)
    model.wv.add_vector("added", np.ones(12))
    model.wv.set_vecattr("a1", "count", 777)
    vectors = model.native.vectors
    assert vectors.counts[vectors.row("a1")] == 777
    np.testing.assert_allclose(vectors["added"], 1, atol=1e-5)


@pytest.mark.parametrize("update", [False, True])
def test_vectors_that_are_there_before_the_vocabulary_are_kept(sentences, update):
    model = Word2Vec(**SMALL)
    model.wv.add_vectors(["a1", "other"], np.ones((2, 12)))
    model.build_vocab(sentences, update=update)
    assert (model.wv["a1"] == 1).all() and len(model.wv) == 40 + update


def test_a_native_models_own_kind_of_vectors_can_be_changed(sentences, tmp_path):
    native = fastlm.Word2Vec(**SMALL, combine="sum", center=False).fit(sentences, freeze=["a2"])
    native.save(tmp_path / "model")
    model = Word2Vec.load(tmp_path / "model")
    assert (model.wv.vectors == native.vectors.matrix).all()
    model.wv[["a1", "a2"]] = np.ones((2, 12))
    np.testing.assert_allclose(model.native.vectors[["a1", "a2"]], 1, atol=1e-5)


@each_kind
def test_a_pickled_model_is_live_again(built, kind):
    model, text = built(kind, hs=1)
    again = pickle.loads(pickle.dumps(model))
    for each in (model, again):
        each.wv["a1"] = np.ones(12)
        each.train(text)
    assert (again.wv.vectors == model.wv.vectors).all() and (again.syn1 == model.syn1).all()


def test_callbacks_change_the_epochs_after_them(built):
    class Stopper(CallbackAny2Vec):
        def on_epoch_end(self, model):
            rows.append(model.wv.vectors.copy())
            losses.append(model.get_latest_training_loss())
            model.alpha, model.min_alpha, model.running_training_loss = 1e-9, 0, 0

    (model, text), rows, losses = built(), [], []
    model.train(text, epochs=2, callbacks=[Stopper()])
    assert np.allclose(*rows, atol=1e-6) and 0 < losses[1] < losses[0]


def test_a_run_that_diverges_leaves_the_weights_as_they_were(built):
    model, text = built(sg=1)
    before = model.wv.vectors.copy()
    with pytest.raises(fastlm.DivergenceError):
        model.train(text, start_alpha=50)
    assert (model.wv.vectors == before).all()


@pytest.mark.parametrize(
    ("kind", "settings", "owner", "name", "value"),
    [
        (Word2Vec, {}, "wv", "vectors_lockf", np.zeros(7)),
        (Word2Vec, {}, "wv", "vectors_lockf", -np.ones(40)),
        (Word2Vec, {}, "wv", "vectors", np.zeros((40, 5))),
        (Word2Vec, {}, "wv", "vectors", np.full((40, 12), np.nan)),
        (Word2Vec, {}, None, "syn1neg", np.zeros((3, 12))),
        (Word2Vec, {}, None, "wv", KeyedVectors(12)),
        (Word2Vec, {}, None, "hs", 1),
        (FastText, {}, "wv", "vectors_lockf", np.zeros(40)),
        (FastText, {}, None, "bucket", 7),
        (Doc2Vec, {"dm": 0}, "wv", "vectors_lockf", np.zeros(40)),
        (Doc2Vec, {}, None, "dv", KeyedVectors(12)),
    ],
)
def test_what_cannot_be_heeded_is_refused(built, kind, settings, owner, name, value):
    model, text = built(kind, **settings)
    with pytest.raises(FastlmError):
        setattr(getattr(model, owner) if owner else model, name, value)
        model.train(text)


def test_saving_refuses_code_unless_it_is_ignored(built, tmp_path):
    model, _ = built()
    model.source = print
    with pytest.raises(TypeError, match=r"ignore=\['source'\]"):
        model.save(tmp_path / "model")
    model.save(tmp_path / "model", ignore=["source"])
    assert not hasattr(Word2Vec.load(tmp_path / "model"), "source")


@pytest.mark.parametrize("sg", [0, 1])
def test_scores_and_predictions_are_gensims_on_the_same_weights(built, sg):
    theirs = pytest.importorskip("gensim.models").Word2Vec(**SMALL, hs=1, sg=sg)
    model, text = built(hs=1, sg=sg)
    model.train(text)
    theirs.build_vocab_from_freq(
        dict(zip(model.wv.index_to_key, model.wv.expandos["count"], strict=True))
    )
    rows = [model.wv.get_index(key) for key in theirs.wv.index_to_key]
    theirs.wv.vectors, theirs.syn1neg = model.wv.vectors[rows], model.syn1neg[rows]
    model.syn1 = theirs.syn1 = np.random.default_rng(0).normal(size=(40, 12)).astype(np.float32)
    for key in model.wv.index_to_key:
        for attr, kind in (("code", np.uint8), ("point", np.uint32)):
            theirs.wv.set_vecattr(key, attr, model.wv.get_vecattr(key, attr).astype(kind))
    asked = [text[0], ["a1", "zzz", "b2", "c3"], text[1] * 2]
    # gensim's table of the sigmoid is off by about 2%.
    np.testing.assert_allclose(model.score(asked), theirs.score(asked, 3), rtol=0.03)
    ours, real = (dict(each.predict_output_word(["a1", "a2"], 40)) for each in (model, theirs))
    assert ours == pytest.approx(real, abs=1e-5)


@pytest.mark.parametrize("way", ["held", "assigned"])
def test_queries_follow_output_rows_that_are_the_word_vectors(built, way):
    model, _ = built(Doc2Vec, dm=0)
    held = model.syn1neg
    model.wv.most_similar("b3")
    rows = np.random.default_rng(0).normal(size=held.shape)
    if way == "held":
        held[:] = rows
    else:
        model.syn1neg = rows
    word, score = model.wv.most_similar("b3")[0]
    assert score == pytest.approx(model.wv.similarity("b3", word), abs=1e-5)
    np.testing.assert_allclose(model.wv.vectors, rows, atol=1e-6)


@each_kind
def test_the_base_class_opens_each_kind(built, kind, tmp_path):
    built(kind)[0].save(tmp_path / "model")
    assert type(Word2Vec.load(tmp_path / "model")) is kind


@each_kind
def test_saving_keeps_what_a_script_has_added(built, kind, tmp_path):
    model, _ = built(kind)
    model.comment = "first try"
    model.max_vocab_size = 99
    model.mine = {"year": 2020}
    model.wv.mine = [1]
    getattr(model, "dv", model.wv).set_vecattr(0, "pos", "noun")
    model.save(tmp_path / "model")
    loaded = kind.load(tmp_path / "model")
    assert (loaded.comment, loaded.max_vocab_size) == ("first try", 99)
    assert (loaded.mine, loaded.wv.mine) == ({"year": 2020}, [1])
    assert getattr(loaded, "dv", loaded.wv).get_vecattr(0, "pos") == "noun"


def test_a_tag_that_is_also_a_word_is_not_dropped_on_export(tmp_path):
    documents = [fastlm.compat.TaggedDocument(["ox", "elk"], ["ox"])] * 9
    with pytest.raises(ValueError, match="prefix"):
        Doc2Vec(documents).save_word2vec_format(tmp_path / "v", doctag_vec=True, prefix="")

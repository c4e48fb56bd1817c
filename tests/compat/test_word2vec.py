import inspect
import io
import pickle

import numpy as np
import pytest

import fastlm
from fastlm import FastlmError, FastlmWarning
from fastlm.compat import (
    CallbackAny2Vec,
    Doc2Vec,
    FastText,
    KeyedVectors,
    LineSentence,
    Phrases,
    Word2Vec,
)

SMALL = {"vector_size": 16, "workers": 1, "epochs": 2, "sample": 0}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({}, {}),
        ({"sg": 1, "alpha": 0.05}, {"architecture": "skipgram", "learning_rate": 0.05}),
        ({"hs": 1, "negative": 0}, {"objective": "hierarchical"}),
        ({"hs": 1}, {"objective": "both"}),
        ({"batch_words": 4, "hashfxn": len, "comment": "x", "max_vocab_size": 10**6}, {}),
        ({"shrink_windows": False, "max_final_vocab": 30}, {"fixed_window": True, "max_vocab": 30}),
    ],
)
def test_it_trains_the_classic_model(sentences, theirs, ours):
    native = fastlm.Word2Vec.classic(**SMALL, **ours).fit(sentences)
    assert np.array_equal(Word2Vec(sentences, **SMALL, **theirs).wv.vectors, native.vectors.matrix)


def test_every_route_gives_the_same_vectors(sentences, corpus_file, tmp_path):
    model = Word2Vec(**SMALL)
    model.build_vocab(sentences)
    model.save(tmp_path / "model")
    model = Word2Vec.load(tmp_path / "model")
    assert (model.corpus_count, model.corpus_total_words) == (1500, 18_000)
    done = model.train(sentences, total_examples=model.corpus_count, epochs=model.epochs)
    assert done == (36_000, 36_000)
    assert model.wv.most_similar("a1")[0][0].startswith("a")
    for other in (
        Word2Vec(iter(sentences), **SMALL),
        Word2Vec(LineSentence(corpus_file), **SMALL),
        Word2Vec(corpus_file=str(corpus_file), **SMALL),
        pickle.loads(pickle.dumps(model)),
    ):
        assert np.array_equal(other.wv.vectors, model.wv.vectors)


def test_new_words_join_only_on_request(sentences):
    model, more = Word2Vec(sentences, **SMALL), [["new", "a1", "a2"]] * 20
    wv = model.wv
    model.train(more, total_examples=20, epochs=1)
    assert "new" not in wv
    model.build_vocab(more, update=True)
    before = wv["new"]
    model.train(more, total_examples=20, epochs=1)
    assert wv.get_vecattr("new", "count") == 20 and not np.array_equal(wv["new"], before)
    with pytest.warns(FastlmWarning, match="`total_examples`"):
        model.train(more, total_examples=1500, epochs=1)


def test_callbacks(sentences):
    events, losses, rows = [], [], []

    class Watcher(CallbackAny2Vec):
        def on_train_begin(self, model):
            events.append("[")

        def on_epoch_begin(self, model):
            events.append("(")

        def on_epoch_end(self, model):
            events.append(")")
            losses.append(model.get_latest_training_loss())
            rows.append(model.wv["a1"])

        def on_train_end(self, model):
            events.append("]")

    Word2Vec(sentences, **SMALL, compute_loss=True, callbacks=[Watcher()])
    assert "".join(events) == "[()()]"
    assert 0 < losses[1] - losses[0] < losses[0] and not np.array_equal(*rows)


@pytest.mark.parametrize(
    "arguments",
    [{"negative": 0}, {"cbow_mean": 0}, {"size": 9}, {"null_word": 1}],
)
def test_an_argument_is_never_ignored(arguments):
    with pytest.raises(FastlmError, match=next(iter(arguments))):
        Word2Vec(**arguments)


def test_mistakes(sentences, tmp_path):
    with pytest.raises(FastlmError, match="build_vocab"):
        Word2Vec().train(sentences)
    model, once = Word2Vec(**SMALL), iter(sentences)
    model.build_vocab(once)
    with pytest.raises(FastlmError, match="empty"):
        model.train(once)
    model.wv.save(tmp_path / "wv")
    with pytest.raises(FastlmError, match="not a Word2Vec"):
        Word2Vec.load(tmp_path / "wv")


def test_line_sentence():
    lines = LineSentence(io.BytesIO(b"a b c\n\nd\ne\n"), max_sentence_length=2, limit=3)
    assert list(lines) == list(lines) == [["a", "b"], ["c"], ["d"]]


@pytest.mark.parametrize(
    "ours", [Word2Vec, FastText, Doc2Vec, KeyedVectors, Phrases], ids=lambda kind: kind.__name__
)
def test_arguments_have_gensims_names_places_and_defaults(ours):
    theirs = getattr(pytest.importorskip("gensim.models"), ours.__name__)
    names = [name for name in dir(ours) if name[0] != "_" and hasattr(theirs, name)]
    methods = [name for name in ["__init__", *names] if callable(getattr(ours, name))]
    for name in set(methods) - {"load", "save", "word_vec"}:  # gensim's take *args
        if ours is Doc2Vec and name in ("train", "scan_vocab"):  # they are Word2Vec's
            continue
        adapted, real = (
            inspect.signature(getattr(kind, name)).parameters for kind in (ours, theirs)
        )
        for position, argument in enumerate(adapted.values()):
            if argument.kind is argument.POSITIONAL_OR_KEYWORD:
                assert list(real)[position] == argument.name, name
            if argument.kind is not argument.VAR_KEYWORD:
                assert real[argument.name].default == argument.default, (name, argument.name)


@pytest.mark.parametrize("kind", [fastlm.Word2Vec, fastlm.Doc2Vec])
def test_a_native_model_with_an_automatic_sample_takes_more_words(sentences, tmp_path, kind):
    kind(vector_size=4, epochs=1, workers=1).fit(sentences).save(tmp_path / "m")
    model = Word2Vec.load(tmp_path / "m")
    model.build_vocab(fastlm.Corpus([["gnu", "yak"]] * 9), update=True)
    assert 0 < model.sample <= 1 and "gnu" in model.wv

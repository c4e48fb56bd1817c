"""Pickles of the first release must keep opening. Their layout is rebuilt here, by hand."""

import io
import pickle
from importlib import import_module

import numpy as np
import pytest

import fastlm
from fastlm import compat
from fastlm.text.model import TextModel
from fastlm.training.embedding import Embedding

TEXTS = ["Infor\u00admation on the ox", "the elk met the yak", "an ox met an elk"] * 10
OLD = fastlm.Tokenizer("words", edition=1)
TRAINED = {"vector_size": 2, "workers": 1}
OLD_NAMES = {"catalogue": "_catalogue", "cells": "_cells", "counted_here": "_counted_here"}


def old_model(model):
    own = {OLD_NAMES.get(name, name): value for name, value in vars(model).items()}
    words, tokenizer, stopped = own.pop("_lexicon") or (None, OLD, [])
    own.update(_vocabulary=words, _tokenizer=tokenizer, _stopped=stopped, _fitted_with={})
    own.pop("_spaced", None)
    if isinstance(model, Embedding):
        state, _ = own.pop("_state"), own.pop("_shown")
        own.update(history=model.history, _vectors=None, _first_epoch=0, _fingerprint="")
        if state:
            own.update(_weights=state.weights, _frozen=state.frozen, _vectors=model.vectors)
            own.update(_fingerprint=state.fingerprint, sizes=state.corpus_sizes)
        if (borrowed := own.pop("_borrowed", None)) is not None:
            own.update(borrowed, _adopted=borrowed)
    return own


class OldPickler(pickle.Pickler):
    def reducer_override(self, thing):
        if isinstance(thing, fastlm.Corpus):
            return fastlm.Corpus._from_parts, (thing.encoded, thing.tokenizer)
        if isinstance(thing, TextModel):
            own = old_model(thing)
        elif isinstance(thing, fastlm.Tokenizer):
            own = {name: getattr(thing, name) for name in ("name", "function", "phrases")}
        elif isinstance(thing, fastlm.Vocabulary):
            own = {name: getattr(thing, name).copy() for name in ("text", "offsets", "counts")}
            own.update(integer=thing.integer, _scans=0, words=list(thing.words))
        elif isinstance(thing, fastlm.WordVectors):
            own = {"vocabulary": thing.vocabulary, "_matrix": thing.matrix, "_scales": None}
            own["tokenizer"] = thing.tokenizer
        elif type(thing).__name__ == "SentenceVectorizer":
            own = {name: value for name, value in vars(thing).items() if name != "_edition"}
        else:
            return NotImplemented
        return object.__new__, (type(thing),), own


def reopened(thing):
    OldPickler(file := io.BytesIO()).dump(thing)
    return pickle.loads(file.getvalue())


@pytest.mark.filterwarnings("ignore:the text is too small")
@pytest.mark.parametrize(
    "model",
    [
        *(kind(**TRAINED) for kind in (fastlm.Word2Vec, fastlm.GloVe, fastlm.LSA)),
        *(kind() for kind in (fastlm.BagOfWords, fastlm.TfIdf, fastlm.InvertedIndex)),
        *(kind() for kind in (fastlm.Cooccurrence, fastlm.NGram, fastlm.Phrases)),
    ],
    ids=lambda model: model.kind,
)
def test_a_model_holds_all_that_it_did(model, tmp_path):
    model.set_params(tokenizer="words")
    assert reopened(model).fit(TEXTS).tokenize(TEXTS[0])[0] == "information"
    model.fit(fastlm.Corpus(TEXTS, tokenizer=OLD))
    if isinstance(model, Embedding):
        model.state.edition = 1  # of the automatic `combine`, as that release had it
    model.save(tmp_path / "before")
    again = pickle.loads(pickle.dumps(reopened(model)))
    again.save(tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()
    assert again.tokenize(TEXTS[0])[:2] == ["infor", "mation"]


def test_glove_trains_on_with_the_settings_of_its_counts():
    counts = fastlm.Cooccurrence(window=2).fit(TEXTS)
    model = fastlm.GloVe(**TRAINED).fit(counts)
    again = reopened(model)
    assert (again.update(TEXTS).vectors.matrix == model.update(TEXTS).vectors.matrix).all()
    assert again.window == 2 and again.fit(fastlm.Cooccurrence(window=3).fit(TEXTS)).window == 3


def test_a_corpus_with_phrases():
    corpus = fastlm.Phrases(tokenizer=OLD, threshold=0.1).fit_transform(TEXTS)
    again = reopened(corpus)
    assert list(again) == list(corpus) and again.tokenizer == corpus.tokenizer
    assert again.tokenizer(TEXTS[0])[0] == "infor_mation"
    assert not again.vocabulary.counts.flags.writeable


def test_gensims_interface():
    model = compat.Word2Vec(TEXTS, **TRAINED)
    again = reopened(model)
    assert again.corpus_count == 30 and again.wv.most_similar("ox") == model.wv.most_similar("ox")
    assert again.train(TEXTS) == model.train(TEXTS)
    assert import_module("fastlm.compat.word2vec")._Engine is fastlm.Word2Vec
    assert import_module("fastlm.word2vec.model").Word2VecWeights


def test_a_sentence_vectorizer_that_names_its_tokeniser():
    pytest.importorskip("sklearn")
    vectors = fastlm.WordVectors(["infor", "information"], np.eye(2))
    model = compat.SentenceVectorizer(vectors, tokenizer="words").fit(TEXTS)
    assert model.transform(TEXTS[:1]).tolist() == [[0, 1]]
    assert reopened(model).transform(TEXTS[:1]).tolist() == [[1, 0]]

"""The adapter's pickles name nothing that may change, and keep what its files do not."""

import copy
import io
import pickle
import pickletools

import numpy as np
import pytest

import fastlm
from fastlm import compat

TEXTS = [["the", "ox", "met", "an", "elk"], ["the", "elk", "met", "the", "yak"]] * 10
DOCUMENTS = [compat.TaggedDocument(words, [n % 3, "all"]) for n, words in enumerate(TEXTS)]
SMALL = {"vector_size": 4, "workers": 1}
MODELS = {
    "Word2Vec": (TEXTS, {}),
    "FastText": (TEXTS, {"bucket": 50, "min_n": 2}),
    "Doc2Vec": (DOCUMENTS, {}),
}


def new(name, **settings):
    return getattr(compat, name)(**SMALL, **MODELS[name][1], **settings)


def trained(name, **settings):
    model = new(name, **settings)
    model.build_vocab(MODELS[name][0], keep_raw_vocab=True)
    model.train(MODELS[name][0])
    return model


def vectorizer():
    pytest.importorskip("sklearn")
    return compat.SentenceVectorizer(trained("Word2Vec").wv.native).fit(TEXTS)


def round_trip(thing):
    """Also check that the pickle names none of our classes, and no private attribute."""

    class Checker(pickle.Unpickler):
        def find_class(self, module, name):
            assert not module.startswith("fastlm") or name == "from_pickle"
            return super().find_class(module, name)

    pickled = pickle.dumps(thing, 3)
    texts = {text for _, text, _ in pickletools.genops(pickled) if isinstance(text, str)}
    assert {text for text in texts if text.startswith("_")} <= {"_", "_secret"}
    again = Checker(io.BytesIO(pickled)).load()
    assert type(again) is type(thing)
    return again


class Mine(compat.Word2Vec):
    def __init__(self):
        super().__init__(TEXTS, **SMALL)
        self._secret = 7


@pytest.mark.parametrize("name", MODELS)
def test_a_model_keeps_what_its_file_lacks(name):
    model = trained(name, comment="mine", sorted_vocab=0, max_vocab_size=99, sample=5)
    model.note = model.wv.note = "kept"
    model.running_training_loss = 3
    model.wv.set_vecattr("ox", "legs", 4)
    model.wv.vectors_lockf = np.arange(len(model.wv), dtype=np.float32)
    names = "comment sorted_vocab max_vocab_size sample note train_count corpus_count raw_vocab"
    for again in (round_trip(model), copy.deepcopy(model)):
        for attribute in [*names.split(), "running_training_loss"]:
            assert getattr(again, attribute) == getattr(model, attribute)
        assert (again.wv.note, again.wv.get_vecattr("ox", "legs")) == ("kept", 4)
        assert np.array_equal(again.wv.vectors_lockf, model.wv.vectors_lockf)
        assert np.array_equal(again.wv.vectors, model.wv.vectors)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_goes_on_alike_from_each_step_of_building(name):
    text = MODELS[name][0]
    model = round_trip(new(name))
    model.scan_vocab(text)
    model = round_trip(model)
    model.prepare_vocab()
    model = round_trip(model)
    model.prepare_weights()
    model = round_trip(model)
    model.train(text)
    assert np.array_equal(model.wv.vectors, trained(name).wv.vectors)


def test_a_scan_keeps_its_tokenizer():
    model = new("Word2Vec")
    model.scan_vocab(fastlm.Corpus(["The ox."] * 5, tokenizer="words"))
    model = round_trip(model)
    model.prepare_vocab()
    model.prepare_weights()
    assert model.native.tokenize("An elk!") == ["an", "elk"]


def test_vectors_keep_their_ngrams_and_their_tags():
    vectors = trained("FastText").wv
    assert np.array_equal(round_trip(vectors)["elks"], vectors["elks"])
    assert round_trip(compat.FastTextKeyedVectors(4, 2, 3, 50)).bucket == 50
    tags = trained("Doc2Vec").dv
    assert round_trip(tags).get_index(1) == tags.get_index("1") != 1


def test_phrases_and_a_vectorizer_transform_alike():
    phrases = compat.Phrases(TEXTS, min_count=1, threshold=0.1)
    for model in (phrases, phrases.freeze()):
        assert round_trip(model)[TEXTS[0]] == model[TEXTS[0]] != TEXTS[0]
    assert round_trip(phrases).vocab == phrases.vocab
    assert np.array_equal(round_trip(vectorizer()).transform(TEXTS), vectorizer().transform(TEXTS))


def test_a_subclass_keeps_its_own_attributes():
    assert round_trip(Mine())._secret == 7


@pytest.mark.parametrize("name", ["Word2Vec", "KeyedVectors", "Phrases"])
def test_gensims_own_state_is_refused(name):
    with pytest.raises(fastlm.FastlmError, match="gensim's own"):
        object.__new__(getattr(compat, name)).__setstate__({"vocab": {}})

"""A model pickles as its saved file, so that a pickle names nothing that may change."""

import copy
import io
import pickle

import numpy as np
import pytest

import fastlm

TEXTS = ["the ox met an elk", "the elk met the yak", "an ox met an elk"] * 10
LABELS = ["ox", "yak", "ox"] * 10
TRAINED = {"vector_size": 2, "workers": 1}
MODELS = {
    **dict.fromkeys(("Word2Vec", "FastText", "Doc2Vec", "GloVe", "LSA", "TextEncoder"), TRAINED),
    **{name: {} for name in ("BagOfWords", "TfIdf", "InvertedIndex", "Cooccurrence")},
    **{"Phrases": {}, "Classifier": {}, "LDA": {"topic_count": 2}, "NGram": {"order": 1}},
}
pytestmark = pytest.mark.filterwarnings("ignore::fastlm.FastlmWarning")  # the text is tiny


class Recorder(pickle.Unpickler):
    def find_class(self, module, name):
        self.names.add(f"{module}.{name}")
        return super().find_class(module, name)


def names_in(pickled):
    recorder = Recorder(io.BytesIO(pickled))
    recorder.names = set()
    recorder.load()
    return recorder.names


def fitted(name, **settings):
    model = getattr(fastlm, name)(**MODELS[name], **settings)
    return model.fit(TEXTS, LABELS) if name == "Classifier" else model.fit(TEXTS)


def saved(thing, tmp_path):
    thing.save(tmp_path / "saved")
    return (tmp_path / "saved").read_bytes()


def upper(text):
    return text.upper().split()


class Named(fastlm.TfIdf):
    def __init__(self, name, **settings):
        super().__init__(**settings)
        self.name, self._secret = name, name * 2


@pytest.mark.parametrize("name", [*MODELS, "corpus", "vectors"])
def test_a_pickle_is_the_saved_file(name, tmp_path):
    others = {"corpus": lambda: fastlm.Corpus(TEXTS), "vectors": lambda: fitted("LSA").vectors}
    thing = others[name]() if name in others else fitted(name)
    pickled = pickle.dumps(thing, 3)
    assert saved(thing, tmp_path) in pickled
    assert names_in(pickled) == {"fastlm.io.saved.from_pickle"}
    assert saved(pickle.loads(pickled), tmp_path) == saved(thing, tmp_path)


@pytest.mark.parametrize("name", MODELS)
def test_an_unfitted_model_keeps_its_settings(name):
    model = getattr(fastlm, name)(**MODELS[name], stop_words=["an"])
    again = pickle.loads(pickle.dumps(model))
    assert type(again) is type(model) and again.get_params() == model.get_params()
    with pytest.raises(fastlm.NotFittedError):
        _ = again.vocabulary


@pytest.mark.parametrize("name", MODELS)
def test_what_no_file_holds_is_kept_too(name):
    model = fitted(name, tokenizer=upper)
    model.note = "mine"
    for again in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert (again.tokenize("an ox"), again.note) == (["AN", "OX"], "mine")
        assert again.get_params() == model.get_params()


def test_a_setting_that_was_changed_after_the_fit_stays_changed():
    model = fitted("Word2Vec")
    expected = model.vectors.matrix
    again = pickle.loads(pickle.dumps(model.set_params(vector_size=3)))
    assert again.vector_size == 3
    assert np.array_equal(again.set_params(vector_size=2).vectors.matrix, expected)


def test_a_subclass_keeps_its_own_attributes():
    again = pickle.loads(pickle.dumps(Named("ox").fit(TEXTS)))
    assert (type(again), again.name, again._secret) == (Named, "ox", "oxox")
    assert again.transform(["ox"]).sum() == 1


def test_a_shallow_copy_shares_the_weights():
    model = fitted("Word2Vec")
    assert np.shares_memory(copy.copy(model).input_weights, model.input_weights)


@pytest.mark.parametrize("name", ["Word2Vec", "GloVe", "Doc2Vec", "LSA", "Classifier"])
def test_words_that_were_added_to_the_vectors_are_kept(name):
    model = fitted(name)
    row = np.ones(model.vectors.vector_size)
    model.vectors.add("gnu", row)
    again = pickle.loads(pickle.dumps(copy.deepcopy(model)))
    assert (again.vectors["gnu"] == row).all()

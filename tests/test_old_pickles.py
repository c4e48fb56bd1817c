"""Real pickles of each release must keep opening. files/pickles/make.py says how they were made."""

import gzip
import json
import pickle
import subprocess
import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import pytest

import fastlm
from fastlm.io.saved import file_version

FILES = Path(__file__).parent / "files"
PICKLES = FILES / "pickles"
EXPECTED = {
    f"{version}/{name}": answers
    for version in ("v1", "v2")
    for name, answers in json.loads((PICKLES / version / "expected.json").read_text()).items()
}
EXTRAS = {"pipeline": "sklearn", "sentence_vectorizer": "sklearn", "vector_index": "faiss"}
pytestmark = pytest.mark.filterwarnings("ignore::fastlm.FastlmWarning")  # the text is tiny


@pytest.fixture
def make(monkeypatch):
    monkeypatch.syspath_prepend(PICKLES)
    return import_module("make")


def opened(name):
    for part, package in EXTRAS.items():
        if part in name:
            pytest.importorskip(package)
    return pickle.loads(gzip.decompress((PICKLES / f"{name}.pickle.gz").read_bytes()))


def assert_close(found, expected, where):
    if isinstance(expected, dict):  # a later release may have more settings
        for key, value in expected.items():
            assert_close(found[key], value, f"{where}: {key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for own, value in zip(found, expected, strict=True):
            assert_close(own, value, where)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-3, abs=1e-5), where
    else:
        assert found == expected, where


@pytest.mark.parametrize("name", EXPECTED)
def test_it_answers_as_it_did_and_again_once_pickled_anew(name, make):
    thing, expected = opened(name), EXPECTED[name]
    if name == "v2/glove_counts":  # like a saved file, a pickle shows the settings of the counts
        expected["settings"]["window"] = 2
    if name == "v1/sentence_vectorizer":  # "words" has become edition 1 of that tokeniser
        expected["settings"].pop("tokenizer", None)
    if expected.get("type") in ("LoadedModel", "Supervised"):  # these names were never public
        del expected["type"]
    if name == "v1/lsa":  # some terms tie, and 0.1.0 put them in another order
        expected.pop("topics", None)
    assert_close(make.observe(thing, list(expected)), expected, name)
    again = pickle.loads(pickle.dumps(thing))
    assert_close(make.observe(again, list(expected)), expected, name)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_an_embedding_trains_on(version, make):
    for name in ("word2vec", "word2vec_tree", "word2vec_phrases", "glove"):
        model = opened(f"{version}/{name}")
        source = make.TEXTS
        assert len(model.set_params(epochs=3).resume(source).history) == 3
    frozen = opened(f"{version}/word2vec_frozen")
    before = frozen.vectors["ox"].tolist()
    assert frozen.update(make.TEXTS).vectors["ox"].tolist() == before
    assert opened(f"{version}/glove_counts").update(make.TEXTS)._state.settings.window == 2


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_the_adapter_trains_on(version, make):
    model = opened(f"{version}/compat_word2vec")
    before = model.wv["ox"].copy()
    model.sample = 0
    model.train(make.TOKENS, total_examples=model.corpus_count, epochs=1)
    assert (model.wv["ox"] != before).any()
    unbuilt = opened(f"{version}/compat_unbuilt")
    unbuilt.build_vocab(make.TOKENS)
    assert "ox" in unbuilt.wv


def test_a_classifier_resumes(make):
    model = opened("v2/classifier")
    epochs = len(model.history) + 1
    assert len(model.set_params(epochs=epochs).resume(make.TEXTS, make.LABELS).history) == epochs


def test_a_pickle_that_only_names_a_mapped_classifier():
    path = str(FILES / "v2/classifier.fastlm")
    arguments = pickle.dumps((path, file_version(path), None, "__label__"), 0)
    function, kind = (
        b"cfastlm.classifier.model\n_map_again\n",
        b"cfastlm.classifier.model\nClassifier\n",
    )
    model = pickle.loads(function + arguments[:1] + kind + arguments[1:-1] + b"R.")
    assert model.predict(["ox"]) == fastlm.load(path).predict(["ox"])


def test_joblib_opens_one_in_a_process_that_has_not_imported_fastlm(tmp_path):
    (tmp_path / "model").write_bytes(gzip.decompress((PICKLES / "v2/tfidf.pickle.gz").read_bytes()))
    code = "import joblib; print(joblib.load('model').transform(['ox']).nnz)"
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout == "1\n", run.stderr


def test_other_names_stay_unknown():
    with pytest.raises(ImportError):
        from fastlm.training.state import Unheard  # noqa: F401


@dataclass(kw_only=True, eq=False)
class Wider(fastlm.TfIdf):
    extra: int = 3

    def __setstate__(self, state):
        vars(self).update(state, reopened=True)


def test_a_subclass_with_a_field_and_a_setstate_of_its_own(make, monkeypatch):
    monkeypatch.setattr(make, "Named", Wider)
    model = opened("v2/subclass")
    assert model.reopened and model.transform(["ox"]).nnz == 1

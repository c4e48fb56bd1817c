import pickle
from pathlib import Path

import numpy as np
import pytest

from fastlm import FastlmError
from fastlm.compat import FrozenPhrases, Phrases, Word2Vec

gensim = pytest.importorskip("gensim.models.phrases")


def by_fraction(worda_count, wordb_count, bigram_count, len_vocab, min_count, corpus_word_count):
    return bigram_count / worda_count


@pytest.fixture(scope="module")
def text():
    random = np.random.default_rng(0)
    parts = ["new york", "new york times", "bank of the west", "of", "the", "new_york", *"abcdefg"]
    return [" ".join(random.choice(parts, random.integers(9))).split() for _ in range(300)]


@pytest.mark.parametrize(
    "settings",
    [
        {"threshold": 0.5},
        {"threshold": 0.3, "min_count": 2, "connector_words": ["of", "the"]},
        {"threshold": 0.1, "scoring": "npmi", "delimiter": "~~"},
        {"threshold": 0.2, "scoring": by_fraction},
    ],
)
def test_two_passes_are_gensims(text, settings):
    def passes(kind):
        first = kind(text[:200], **settings)
        first.add_vocab(text[200:])
        second = kind(first[text], **settings)
        exact = dict(second.vocab), list(second[first[text]]), list(second.freeze()[first[text]])
        return exact, second.export_phrases(), second.find_phrases(first[text])

    ours, theirs = passes(Phrases), passes(gensim.Phrases)
    assert ours[0] == theirs[0] and ours[0][1] != text
    assert ours[1:] == tuple(map(pytest.approx, theirs[1:]))


def test_changes_are_heeded(text):
    model = Phrases(text, threshold=0.5)
    frozen = model.freeze()
    assert model[["new", "york"]] == frozen[["new", "york"]] == ["new_york"]
    del frozen.phrasegrams["new_york"]
    frozen.phrasegrams["x_y"] = np.inf
    assert frozen[["new", "york", "x", "y"]] == ["new", "york", "x_y"]
    model.vocab["new_york"] = 1
    assert model[["new", "york", "bank", "of"]] == ["new", "york", "bank_of"]
    model.threshold = 1e9
    assert model[["bank", "of"]] == ["bank", "of"]


@pytest.mark.parametrize("kind", [Phrases, FrozenPhrases])
def test_files_and_pickles_keep_everything(text, kind, tmp_path):
    model = Phrases(text, threshold=0.2, scoring=by_fraction, connector_words={"of"})
    model = model if kind is Phrases else model.freeze()
    model.save(tmp_path / "phrases")
    for again in (kind.load(tmp_path / "phrases"), pickle.loads(pickle.dumps(model))):
        assert type(again) is kind and again.find_phrases(text) == model.find_phrases(text)


def test_a_file_names_only_a_scorer_that_is_there(text, tmp_path, monkeypatch):
    Phrases(text, scoring=by_fraction).save(tmp_path / "phrases")
    monkeypatch.setitem(globals(), "by_fraction", lambda **_: 1)
    with pytest.raises(FastlmError, match="by_fraction"):
        Phrases.load(tmp_path / "phrases")


def test_a_model_trains_on_joined_text_as_on_its_lists(text):
    joined = Phrases(text, threshold=0.5)[text]
    fast, slow = (Word2Vec(text, vector_size=4, workers=1).wv for text in (joined, list(joined)))
    assert "bank_of" in fast and np.array_equal(fast.vectors, slow.vectors)


def test_the_rarest_counts_give_way(text):
    assert 0 < len(vocab := Phrases(text, max_vocab_size=9).vocab) <= 9 and "new" in vocab


@pytest.mark.parametrize("kind", ["gensim_phrases", "gensim_frozen_phrases"])
def test_the_stored_files_open(kind):
    model = Phrases.load(Path(__file__).parents[1] / "files/v2/compat" / f"{kind}.fastlm")
    assert model[["bank", "of", "york", "ox", "elk"]] == ["bank_of_york", "ox", "elk"]

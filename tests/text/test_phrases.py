import pickle
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastlm
from fastlm import Corpus, FastlmError, Phrases
from fastlm.text.corpora import corpus
from fastlm.text.corpora.resources import Resources
from fastlm.text.phrases import collocations
from fastlm.text.phrases import table as phrase_table

NEWS = [f"a{i} New York Times b{i}" for i in range(30)]


@pytest.fixture(scope="module")
def zipf():
    random = np.random.default_rng(0)
    words = ["of", "w", "the", *(f"w{i}" for i in range(300))]
    return [
        [words[i % 303] for i in random.zipf(1.3, random.integers(20)) - 1] for _ in range(1500)
    ]


@pytest.mark.parametrize("connectors", [(), ("of", "the")])
@pytest.mark.parametrize(("scoring", "threshold"), [("word2phrase", 0.2), ("npmi", 0.02)])
def test_the_same_as_gensim_pass_by_pass(zipf, scoring, threshold, connectors):
    theirs = pytest.importorskip("gensim.models.phrases").Phrases
    settings = {"min_count": 3, "threshold": threshold, "connector_words": frozenset(connectors)}
    sentences, ours, expected = zipf, Corpus(zipf), {}
    for delimiter in "_+":  # with one delimiter, gensim counts (a_b, c) and (a, b_c) as one pair
        name = scoring.replace("word2phrase", "default")
        peer = theirs(sentences, scoring=name, delimiter=delimiter, **settings)
        expected.update(peer.export_phrases())
        sentences = [peer[sentence] for sentence in sentences]
        model = Phrases(scoring=scoring, delimiter=delimiter, **settings)
        ours = model.fit_transform(ours)
        assert len(expected) > 20
        assert model.scores == pytest.approx(expected, rel=1e-12)
        assert list(ours) == sentences


@given(
    st.lists(st.lists(st.sampled_from(["a", "b", "c", "a_b", "of"]), max_size=12), max_size=8),
    st.integers(1, 3),
    st.integers(1, 9),
)
def test_threads_and_chunks_change_nothing(tmp_path_factory, sentences, workers, size):
    sentences = [*sentences, ["a", "b"], []]
    settings = {"min_count": 1, "threshold": 0, "passes": 2, "connector_words": ["of"]}
    plain = Phrases(**settings, workers=1).fit(sentences)
    expected = [plain.tokenize(" ".join(sentence)) for sentence in sentences]
    path = tmp_path_factory.getbasetemp() / "joined.txt"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(phrase_table, "CHUNK_TOKENS", size)
        patch.setattr(corpus, "_WRITE_TOKENS", size)
        patch.setattr(collocations, "_PARTITION_TOKENS", size)
        patch.setattr(collocations, "_CHUNK_TOKENS", size)
        patch.setattr(collocations, "_CHUNKS_PER_READ", 2)
        model = Phrases(**settings, workers=workers)
        joined = model.fit_transform(sentences)
        joined.save_text(path)
    assert list(model.scores.items()) == list(plain.scores.items())
    assert joined.fingerprint == Corpus(expected).fingerprint
    assert path.read_text() == "".join(" ".join(tokens) + "\n" for tokens in expected)


@pytest.mark.parametrize("memory", ["1GB", "200kB"])
@pytest.mark.parametrize("connectors", [(), (0, 2)])
def test_pairs_are_counted_exactly(zipf, monkeypatch, memory, connectors):
    monkeypatch.setattr(collocations, "_CHUNK_TOKENS", 1000)
    monkeypatch.setattr(collocations, "_PARTITION_TOKENS", 2000)
    text, expected = Corpus(zipf), Counter()
    for sentence in np.split(text.ids, text.offsets[1:-1]):
        ends = np.flatnonzero(~np.isin(sentence, connectors))
        expected.update(tuple(sentence[a : b + 1]) for a, b in pairwise(ends))
    marks = np.isin(np.arange(len(text.vocabulary)), connectors)
    pairs = collocations.count_pairs(text._encoded, marks, 2, Resources.of(2, memory, None))
    found = map(tuple, np.split(pairs.word_ids, np.cumsum(pairs.lengths)[:-1]))
    assert dict(zip(found, pairs.counts, strict=True)) == {
        p: n for p, n in expected.items() if n > 1
    }
    assert pairs.distinct == len(expected)


def test_max_vocab_counts_no_stop_word():
    text, chosen = ["a b c", "a b", "a"] * 9, {"threshold": 0, "max_vocab": 2}
    assert list(Phrases(**chosen).fit(text).scores) == ["a_b"]
    assert list(Phrases(**chosen, stop_words=["a"]).fit(text).scores) == ["b_c"]


def test_the_formulas():
    text = ["a b c", "a b d", "a b", "c a"]
    assert Phrases(min_count=2, threshold=0).fit(text).scores == {"a_b": 1 / (4 * 3) * 8}
    npmi = Phrases(min_count=2, scoring="npmi").fit(text).scores
    assert npmi == {"a_b": pytest.approx(np.log(0.3 / (0.4 * 0.3)) / -np.log(0.3))}


def test_stop_words_are_in_no_phrase():
    assert list(Phrases(scoring="npmi", stop_words=["New"]).fit(NEWS).scores) == ["York_Times"]


def test_a_model_remembers_them(tmp_path):
    settings = Phrases(scoring="npmi", passes=2)
    text = Corpus(NEWS, tokenizer="words", phrases=settings)
    fastlm.Word2Vec(min_count=1, vector_size=4, sample=0).fit(text).save(tmp_path / "model")
    model = pickle.loads(pickle.dumps(fastlm.load(tmp_path / "model")))
    assert model.tokenize("The New York Times, New York") == ["the", "new_york_times", "new_york"]
    model.vectors.save(tmp_path / "vectors")
    vectors = fastlm.load(tmp_path / "vectors")
    assert vectors.similarity("New York Times", "new_york_times") == pytest.approx(1)
    model.update(["see New York", ["see", "new", "york"]])
    assert model.vocabulary.counts[model.vocabulary.index["new_york"]] == 2
    assert Corpus(NEWS, phrases=tmp_path / "vectors").fingerprint == text.fingerprint


def test_a_corpus_gets_only_the_phrases_it_lacks(tmp_path):
    model = Phrases(scoring="npmi", tokenizer=str.split, connector_words={"of"}).fit(NEWS)
    model.save(tmp_path / "phrases")
    loaded = fastlm.load(tmp_path / "phrases", tokenizer=str.split)
    model.transform(NEWS).save(tmp_path / "corpus")
    for source in (NEWS, Corpus(NEWS, tokenizer=str.split), tmp_path / "corpus"):
        assert next(iter(loaded.transform(source))) == ["a0", "New_York", "Times", "b0"]
    assert loaded.fit(NEWS).scores == model.scores
    with pytest.raises(FastlmError, match="`phrases`"):
        loaded.set_params(delimiter="+").fit(NEWS).transform(tmp_path / "corpus")


def test_nothing_to_join():
    model = Phrases().fit(["a"] * 5)
    assert model.scores == {} and model.tokenize("") == []
    assert list(model.transform(["", ""])) == [[], []]


@pytest.mark.parametrize(
    "settings",
    [
        {"passes": 0},
        {"min_count": 0},
        {"scoring": "pmi"},
        {"threshold": 10, "scoring": "npmi"},
        {"delimiter": "\n"},
        {"connector_words": "of"},
        {"memory": "much"},
    ],
)
def test_bad_settings(settings):
    with pytest.raises(FastlmError, match=f"`{next(iter(settings))}`"):
        Phrases(**settings)


def test_bad_data(sentences):
    with pytest.raises(FastlmError, match="integers"):
        Phrases().fit([[1, 2]] * 9)
    with pytest.raises(FastlmError, match=r"pairs.*`memory`"):
        Phrases(memory="20kB").fit(sentences)
    with pytest.raises(FastlmError, match="`tokenizer`"):
        Corpus(NEWS, tokenizer="words", phrases=Phrases().fit(NEWS))


def test_a_file_of_version_1():
    model = fastlm.load(Path(__file__).parents[1] / "files/v1/phrases.fastlm")
    assert model.scores == {"bank_of_england": 0.75}
    assert model.tokenize("A Bank of England note") == ["a", "bank_of_england", "note"]


def test_a_corpus_too_small_for_phrases_stays_as_it_is():
    assert list(Corpus(["ox elk"], phrases=True)) == [["ox", "elk"]]

"""A corpus past its budget must be, and train as, the one that fits."""

import errno
import os
import pickle
import threading
import warnings
from collections import Counter
from itertools import chain

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastlm
from fastlm import Corpus, FastlmError, Phrases, laws
from fastlm._base import arrays, pages, spill
from fastlm._base.pages import is_mapped, release_pages
from fastlm.io.container import Contents, write_container
from fastlm.text.corpora import encoder, resources
from fastlm.text.corpora.collapse import CollapsedVocabulary
from fastlm.text.sources import reader as sources
from fastlm.text.vocab import grace_hash, vocabulary

BUDGET = "200kB"


def parts(corpus):
    words = corpus.vocabulary
    return corpus.ids.tolist(), corpus.offsets.tolist(), words.words, words.counts.tolist()


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(resources, "MIN_WORKING_BYTES", 0)
    monkeypatch.setattr(pages, "SCAN_ITEMS", 700)
    monkeypatch.setattr(sources, "PIECE_TOKENS", 300)
    monkeypatch.setattr(grace_hash, "PARTITIONS", 16)


@pytest.fixture(scope="module")
def web():
    """Most types are seen once, and some reach 5 only in all spills together."""
    random = np.random.default_rng(0)
    numbers = np.concatenate([random.zipf(1.5, 4000), random.integers(600, size=2500)])
    numbers = random.permutation(np.concatenate([numbers, np.arange(10**6, 10**6 + 2500)]))
    return [[f"w{n}" + "é" * (n % 7) for n in row] for row in numbers.reshape(-1, 12)]


def spilled(source, **options):
    corpus = Corpus(source, memory=BUDGET, **options)
    assert is_mapped(corpus.vocabulary.text)
    return corpus


@pytest.mark.parametrize("workers", [1, 3])
def test_it_is_the_corpus_that_fits(web, tmp_path, workers):
    corpus, counts = spilled(web, workers=workers, temp_dir=tmp_path), Counter(chain(*web))
    assert list(zip(*parts(corpus)[2:], strict=True)) == counts.most_common()
    assert list(corpus) == web and corpus.fingerprint == Corpus(web).fingerprint
    assert os.name == "nt" or not list(tmp_path.iterdir())  # there, files keep a name while open


@settings(max_examples=25)
@given(
    st.lists(st.lists(st.integers(-3, 40), max_size=9), max_size=20),
    st.integers(1, 20),
    st.integers(0, 3000),
)
def test_any_split_into_spills_gives_the_same(sentences, piece, budget):
    expected = parts(Corpus(sentences))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "PIECE_TOKENS", piece)
        patch.setattr(resources.Resources, "vocabulary_memory", budget)
        patch.setattr(encoder, "_WORDS_PER_TASK", 3)
        patch.setattr(grace_hash, "_MAX_BATCH_WORDS", 5)
        assert parts(Corpus(iter(sentences), workers=2)) == expected


def test_counts_past_16_bits_are_sorted():
    tokens = np.concatenate([np.arange(3000), np.repeat([7, 2900], [70_000, 80_000])])
    rows = tokens.reshape(-1, 100)
    assert parts(spilled(rows)) == parts(Corpus(rows))


def test_it_is_saved_and_pickled_whole(web, tmp_path, monkeypatch):
    monkeypatch.setattr(encoder, "_WORDS_PER_CHECK", 1000)
    monkeypatch.setattr(vocabulary, "_MAX_TABLE_WORDS", 1000)
    (corpus := spilled(web)).save(tmp_path / "saved")
    for copy in (Corpus(tmp_path / "saved"), pickle.loads(pickle.dumps(corpus))):
        assert parts(copy) == parts(Corpus(web))


@pytest.mark.parametrize(
    ("name", "values"),
    [("word_counts", [2, 1, 2]), ("ids", [0, 0, 1, 2, -1]), ("word_bytes", list(b"aba"))],
)
def test_damage_is_found_in_a_large_file_too(tmp_path, monkeypatch, name, values):
    monkeypatch.setattr(encoder, "_WORDS_PER_CHECK", 2)
    monkeypatch.setattr(vocabulary, "_MAX_TABLE_WORDS", 2)
    corpus = Corpus(["a a b b c"])
    corpus._encoded.store(contents := Contents("corpus"))
    corpus.tokenizer._store(contents)
    contents.arrays[name] = np.array(values, contents.arrays[name].dtype)
    write_container(tmp_path / "c", contents)
    with pytest.raises(FastlmError, match="damaged"):
        Corpus(tmp_path / "c")


@pytest.mark.filterwarnings("ignore::fastlm.FastlmWarning")
def test_what_needs_the_rare_words_has_them(web):
    def answers(corpus):
        yield laws.fit_heaps(corpus).forecast(10**6), laws.fit_zipf(corpus).exponent
        yield fastlm.TfIdf().fit_transform(corpus).data.tolist()
        yield fastlm.NGram(order=2).fit(corpus).perplexity(corpus)

    assert list(answers(spilled(web))) == list(answers(Corpus(web)))


@pytest.mark.parametrize("connectors", [None, ["w1é", "w3ééé"]])
def test_phrases_are_the_same(web, connectors):
    chosen = {"min_count": 2, "threshold": 0.1, "passes": 2, "connector_words": connectors}
    plain, bounded = Phrases(**chosen, workers=1), Phrases(**chosen, memory=BUDGET, workers=3)
    joined = bounded.fit_transform(web)
    assert is_mapped(joined.vocabulary.text) and parts(joined) == parts(plain.fit_transform(web))
    assert list(bounded.scores.items()) == list(plain.scores.items()) and len(plain.scores) > 20


CHOICES = [{}, {"min_count": 1}, {"min_count": 1, "max_vocab": 40}, {"stop_words": ["w1é"]}]


@pytest.mark.parametrize("chosen", CHOICES)
@pytest.mark.parametrize("kind", [fastlm.Word2Vec, fastlm.FastText, fastlm.GloVe, fastlm.Doc2Vec])
def test_models_train_to_the_same_bits(web, kind, chosen):
    def train(read):
        model = kind(vector_size=8, epochs=1, workers=1, **chosen).fit(read(web[:500]))
        first = model._state.fingerprint, model._state.max_tokens, model.vectors.matrix.tobytes()
        if kind is not fastlm.Doc2Vec:
            model.update(read(web[250:]))
        return first, model.vocabulary.fingerprint, model.vectors.matrix.tobytes()

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", fastlm.FastlmWarning)
        assert train(spilled) == train(Corpus)


def test_other_words_collapse_into_one_that_no_model_chooses(web):
    whole, limits = spilled(web), {"workers": 2, "memory": None, "temp_dir": None}
    corpus = whole._collapsed(lambda _: np.array([0, 1, 5, 900]), **limits)
    words = [whole.vocabulary.words[id] for id in (0, 1, 5, 900, 2)]
    assert isinstance(corpus.vocabulary, CollapsedVocabulary) and corpus.vocabulary.words == words
    assert list(corpus) == [[w if w in words else words[-1] for w in row] for row in web]
    assert corpus.vocabulary.counts.tolist() == np.bincount(corpus.ids).tolist()
    assert corpus.vocabulary._frequent(1).tolist() == [True] * 4 + [False]
    assert corpus.fingerprint == whole.fingerprint


def test_no_word_is_left_as_without_a_budget(web):
    top = Corpus(web).vocabulary.counts[0]
    with pytest.raises(FastlmError, match=f"9,000 tokens, its top count is {top:,}"):
        fastlm.GloVe(min_count=10**6, memory=BUDGET).fit(web)


def test_a_budget_too_small_to_merge_in_is_named(web):
    with pytest.raises(FastlmError, match=r"`memory` budget of 20\.0 kB"):
        Corpus(web, memory="20kB")


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
@pytest.mark.parametrize("fraction", [0.05, 0.5, 0.99])
def test_a_failure_leaves_no_file_or_thread(web, tmp_path, monkeypatch, error, fraction):
    files, writes, limit, open_file = [], [], np.inf, spill.TemporaryFile

    class Failing:
        def __init__(self, dir):
            files.append(open_file(dir=dir))
            self.file = files[-1]

        def __getattr__(self, name):
            return getattr(self.file, name)

        def write(self, data):
            writes.append(len(data))
            if len(writes) > limit:
                raise error
            self.file.write(data)

    monkeypatch.setattr(spill, "TemporaryFile", Failing)
    spilled(web, workers=1)
    limit, threads = len(writes) * (1 + fraction), threading.active_count()
    with pytest.raises(type(error), match="`temp_dir`" if error.args else None):
        Corpus(web, memory=BUDGET, temp_dir=tmp_path, workers=1 if fraction > 0.9 else 3)
    assert all(file.closed for file in files) and threading.active_count() == threads


def test_releasing_pages_loses_nothing():
    (weights := arrays.aligned_zeros(100, 100))[:] = 1
    with spill.SpillArray(np.float64, 0, None) as spilled:
        spilled.extend(np.zeros(5000))
        (mapped := spilled.finish())[:] = 2
    release_pages(weights, mapped)
    assert (weights == 1).all() and (mapped == 2).all()

import pickle
import pickletools
from itertools import permutations

import numpy as np
import pytest

from fastlm import FastlmError, Phrases, Tokenizer, WordVectors
from fastlm._native.text.tokens import ShardedWordCounter
from fastlm.text.corpora.encoder import export_words
from fastlm.text.vocab.vocabulary import Vocabulary

WORDS = ["ox", "oz", "o", "é", "北京", "internationalise", "internationalize"]


def test_first_look_ups_in_a_mapped_file_build_no_index(tmp_path, monkeypatch):
    monkeypatch.setattr("fastlm.vectors.vector_table.QUICK_TO_HASH", len(WORDS))
    WordVectors(WORDS, np.eye(7)).save(tmp_path / "v.fastlm")
    vectors = WordVectors.load(tmp_path / "v.fastlm", mmap=True)
    assert vectors.row("é") == 3 and "_table" not in vars(vectors.vocabulary)
    for _ in range(2):
        assert [vectors.row(word) for word in WORDS] == list(range(7))
        assert not any(word in vectors for word in ("", "oy", "北", "\udc80", 7))
    assert "_table" in vars(vectors.vocabulary) and "index" not in vars(vectors.vocabulary)


@pytest.mark.parametrize(
    ("words", "integer"),
    [
        ([b"ox", b"ox", b"elk"], False),
        ([b"ox", b"elk", b"ox"], False),
        ([b"elk", b"ox", b"ox"], False),
        ([b"ox", b"\xff", b"elk"], False),
        ([b"ox", b"a\xc3", b"\xa9"], False),
        ([b"7", b"07", b"8"], True),
        ([b"7", b"ox", b"8"], True),
    ],
)
def test_a_file_with_repeated_or_broken_words_is_refused(tmp_path, words, integer):
    text, offsets = np.frombuffer(b"".join(words), np.uint8), np.cumsum([0, *map(len, words)])
    vocabulary = Vocabulary(text, offsets, np.zeros(3, np.int64), integer)
    WordVectors(vocabulary, np.eye(3)).save(tmp_path / "v.fastlm")
    with pytest.raises(FastlmError):
        WordVectors.load(tmp_path / "v.fastlm", mmap=True)


@pytest.mark.parametrize("counts", [[-1], ["x"], [2**70], np.array([np.nan])])
def test_counts_that_could_not_be_loaded_again_are_refused(counts):
    with pytest.raises(FastlmError, match="`counts`"):
        WordVectors(["ox"], [[1]], counts=counts)


def test_booleans_are_no_words():
    with pytest.raises(FastlmError, match="strings, or of integers"):
        WordVectors([True, False], [[1], [2]])


def test_large_counts_are_sorted_too():
    counts = [3, 65_535, 2**40, 65_536, 3, 65_535, 0, 65_534]
    assert Vocabulary.of(range(8), counts)._sorted_by_count().words == [2, 3, 1, 5, 7, 0, 4, 6]


def test_ids_among_words_that_start_alike():
    words = Vocabulary.of(["ab", "c", "d"])
    assert words.ids_in(Vocabulary.of(["ab", "c"])).tolist() == [0, 1, -1]
    assert words.ids_in(Vocabulary.of(["a", "bc"])).tolist() == [-1, -1, -1]
    assert words.ids_in(Vocabulary.of(["ab", "d"])).tolist() == [0, -1, 1]


def unpickled(thing):
    data = pickle.dumps(thing, protocol=3)
    names = {name for code, name, _ in pickletools.genops(data) if code.name == "GLOBAL"}
    assert {name for name in names if "fastlm" in name} == {"fastlm.io.saved from_pickle"}
    return pickle.loads(data)


@pytest.mark.parametrize("words", [WORDS, [7, -1], []])
def test_a_pickled_vocabulary_names_nothing_internal(words):
    copy = unpickled(Vocabulary.of(words, range(len(words))))
    assert copy.words == words and copy.counts.tolist() == list(range(len(words)))


@pytest.mark.parametrize("tokenizer", [None, str.split, Tokenizer("words", edition=1)])
def test_a_pickled_tokeniser_names_nothing_internal(tokenizer):
    phrases = Phrases(tokenizer=tokenizer, scoring="npmi").fit(["new york"] * 5)
    original = phrases.transform([]).tokenizer
    copy = unpickled(original)
    assert copy == original and copy("in new york") == ["in", "new_york"]


@pytest.mark.parametrize("order", list(permutations(range(4))))
def test_blocks_may_be_counted_in_any_order(order):
    lines = ["c a c", "b a d", "", "e d c f b"]
    counter = ShardedWordCounter()
    keys = [np.empty(len(line.split()), np.int32) for line in lines]
    new_words = {
        n: counter.add_block(Tokenizer.of(None)._scan(lines[n]), n, keys[n]) for n in order
    }
    for n in range(4):
        counter.list_words(new_words[n])
    vocabulary, indices = export_words(counter, 2)
    assert vocabulary.words == list("cabdef") and vocabulary.counts.tolist() == [3, 2, 2, 2, 1, 1]
    assert [" ".join(vocabulary.words[i] for i in indices[k]) for k in keys] == lines

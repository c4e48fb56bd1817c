"""A fitted model's reader gives the tokens that a corpus gives."""

import os
import subprocess
import sys
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import fastlm
from fastlm._native.text import strings
from fastlm.text import batches
from fastlm.text.vocab.lexicon import make_reader

PIECES = [
    *[
        "new",
        "york",
        "of",
        "the",
        "The",
        "OX",
        "ox's",
        "don`t",
        "l'été",
        "Straße",
        "İ",
        "ΟΔΟΣ",
        "ﬁn",
        "m²",
        "é",
        "<unk>",
        "7",
    ],
    *["новый", "Город", "北京大学", "ภาษาไทย", "a\xadb", "x_y", "supercalifragilistic!"],
    *["new york", "new york times", "bank of america", "\n", "\t", "\u3000", "", "."],
]
VOCABULARY_ARRAYS = "text", "offsets", "counts"
TOKENIZERS = [
    *(fastlm.Tokenizer("words", edition=edition) for edition in (1, 2, 3)),
    *map(fastlm.Tokenizer.of, ["whitespace", "characters", lambda text: text.split(" ")]),
]


def random_texts(count, longest=60):
    random = np.random.default_rng(count)
    return [" ".join(random.choice(PIECES, random.integers(longest))) for _ in range(count)]


def spelled(reader, words, texts):
    ids, offsets, *unknown = reader.spell(texts)
    unknown = strings.unpack(*unknown)
    tokens = [words[id] if id >= 0 else unknown[-1 - id] for id in ids]
    return [tokens[start:stop] for start, stop in pairwise(offsets)]


@pytest.mark.parametrize("passes", [0, 2])
@pytest.mark.parametrize("tokenizer", TOKENIZERS, ids=lambda t: f"{t.name}{t.edition}")
def test_tokens_are_those_of_a_corpus(tokenizer, passes):
    texts = random_texts(60)
    if passes:
        settings = {"min_count": 2, "threshold": 0.5, "passes": passes, "connector_words": ["of"]}
        tokenizer = fastlm.Phrases(tokenizer=tokenizer, **settings).fit(texts).tokenizer_
        assert len(tokenizer.phrases) == passes
    corpus = fastlm.Corpus(texts, tokenizer=tokenizer, workers=1)
    known = corpus.vocabulary.take(range(0, len(corpus.vocabulary), 2))
    dropped = corpus.vocabulary.words[2:4]
    expected = list(corpus)
    reader = make_reader(known, tokenizer)
    assert spelled(reader, known.words, texts) == expected
    unjoined = list(map(replace(tokenizer, phrases=()), texts))
    assert spelled(reader, known.words, unjoined) == expected
    for text, tokens in zip(texts, expected, strict=True):
        assert reader.ids(text).tolist() == [known.index.get(token, -1) for token in tokens]
    theirs = corpus.ids, corpus.offsets, *map(vars(corpus.vocabulary).get, VOCABULARY_ARRAYS)
    assert all(map(np.array_equal, reader.tabulate(texts), theirs))
    assert list(map(tokenizer, texts)) == expected or tokenizer.is_custom  # which keeps ""
    kept = [[token for token in tokens if token not in dropped] for tokens in expected]
    assert spelled(make_reader(known, tokenizer, dropped), known.words, texts) == kept


def test_a_long_text_is_read_like_its_parts():
    parts = [text for text in random_texts(400, 4) if text.isascii()] + ["Ünï"]
    corpus = fastlm.Corpus(parts, tokenizer="words")
    reader = make_reader(corpus.vocabulary, corpus.tokenizer)
    assert np.array_equal(reader.ids(" ".join(parts * 150)), np.tile(corpus.ids, 150))
    ascii_ids = corpus.ids[:-1]
    assert np.array_equal(reader.ids(" ".join(parts[:-1] * 150)), np.tile(ascii_ids, 150))


@pytest.mark.parametrize("words", [3, 300, 70_000])
def test_bags_count_the_known_integer_tokens(words):
    reader = make_reader(fastlm.Vocabulary.of(range(words)), fastlm.Tokenizer.of(None))
    random = np.random.default_rng(words)
    texts = [list(random.integers(-2, words + 2, size)) for size in (0, 1, 39, 45, 0, 3000)]
    ids, counts, offsets = reader.bags(texts)
    for text, (start, stop) in zip(texts, pairwise(offsets), strict=True):
        expected = sorted(Counter(token for token in text if 0 <= token < words).items())
        assert list(zip(ids[start:stop], counts[start:stop], strict=True)) == expected
        assert list(zip(*reader.bag(text), strict=True)) == expected
    assert [reader.find(word) for word in (2, "2", "02", "", "\ud800")] == [2, 2, -1, -1, -1]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (b"ox", fastlm.WrongTypeError),
        (None, fastlm.WrongTypeError),
        ([1.5], fastlm.WrongTypeError),
        ("ox \ud800", fastlm.InputError),
        (["\ud800"], fastlm.InputError),
    ],
)
def test_bad_texts_are_refused(text, error):
    reader = make_reader(fastlm.Vocabulary.of(["ox"]), fastlm.Tokenizer("words"))
    with pytest.raises(error):
        reader.encode(["ox", text])


@pytest.mark.parametrize("tokenizer", ["words", "whitespace"])
def test_a_text_that_is_counted_in_parts_has_the_bag_of_the_whole(tokenizer):
    short = random_texts(20)
    texts = [short[0], " ".join(short) * 400, short[1]]
    assert len(texts[1]) > 2**20
    model = fastlm.BagOfWords(tokenizer=tokenizer, stemmer="english", max_vocab=20).fit(short)
    whole = model.transform(fastlm.Corpus(texts, tokenizer=tokenizer))
    np.testing.assert_array_equal(model.transform(texts).toarray(), whole.toarray())


@pytest.mark.parametrize(
    ("text", "is_plain"),
    [
        *[(text, True) for text in ("[deleted]", "[the ox]", np.array(["the", "ox"]))],
        *[(text, False) for text in ("['ox']", '["ox"]', "[the,ox]", "[ ox]", "[]")],
    ],
)
def test_only_what_may_be_a_printed_list_needs_a_corpus(text, is_plain):
    model = fastlm.BagOfWords(tokenizer="whitespace").fit(["the ox [deleted] [the ox] []"])
    expected = model.transform(fastlm.Corpus([text]))
    np.testing.assert_array_equal(model.transform([text]).toarray(), expected.toarray())
    assert (batches.plain_texts([text]) is not None) == is_plain


def test_an_item_of_an_array_of_strings_is_a_text():
    assert fastlm.Tokenizer("words")(np.array(["The été"])[0]) == ["the", "été"]


def test_an_iterator_of_any_length_may_reuse_its_list():
    def numbers(count):
        tokens = [0]
        for tokens[0] in range(count):
            yield tokens

    model = fastlm.BagOfWords().fit([range(300)])
    for count in (3, 256, 300):
        assert model.transform(numbers(count)).indices.tolist() == list(range(count))


@pytest.mark.skipif(sys.platform != "linux", reason="it limits the data segment")
@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="the sanitiser would abort")
@pytest.mark.parametrize(
    ("model", "text"),
    [
        ("TfIdf(workers=1)", "'a,' * 30_000_000"),  # with no space to cut it at
        ("LDA.classic(topic_count=1000, sweeps=1, workers=1)", "' '.join(words)"),
    ],
    ids=["tokens", "topics of each word"],
)
def test_running_out_of_memory_is_an_error_and_the_model_still_works(model, text):
    code = f"""
import resource, psutil, fastlm
words = [f"w{{number}}" for number in range(6000)]
model = fastlm.{model}.fit([" ".join(words)])
text = {text}
before = model.transform(["w1"])
resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + (4 << 20),) * 2)
try:
    model.transform([text])
except MemoryError:
    print((model.transform(["w1"]) != before).sum())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "0\n"


def test_batches_and_threads_change_nothing(monkeypatch):
    monkeypatch.setattr(batches, "_BATCH_CHARACTERS", 5000)
    texts = random_texts(200)
    model = fastlm.BagOfWords(max_vocab=20, workers=2).fit(texts)
    corpus = fastlm.Corpus(texts, tokenizer=model.tokenizer_)
    with ThreadPoolExecutor(3) as pool:
        for counts in pool.map(
            model.transform, [texts, np.array(texts), iter(texts), deque(texts)]
        ):
            assert (counts != model.transform(corpus)).nnz == 0
    for ours, theirs in zip(model._encode(texts), model._encode(corpus), strict=True):
        assert np.array_equal(ours, theirs)


@pytest.mark.parametrize(
    "source",
    [["['a', 'b']"], ["a", None], [("a b",)], [["a b"], ["c d"]], [["a"], [1]], ["\ufeffa"], "a"],
)
def test_what_is_more_than_texts_is_left_to_a_corpus(source):
    assert batches.plain_texts(source) is None

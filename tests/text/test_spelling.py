"""One spelling for a word, one way to look it up, and the editions that came before."""

import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastlm
from fastlm import Corpus, FastlmError, FastlmWarning, Tokenizer
from fastlm.io import files
from fastlm.io.container import open_container, write_container

WORDS, OLD = Tokenizer("words"), Tokenizer("words", edition=1)
TEXT = "Cafe\u0301 infor\u00admation İzmir"
NEW_TOKENS = ["caf\u00e9", "information", "izmir"]
OLD_TOKENS = ["cafe\u0301", "infor", "mation", "i\u0307zmir"]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        (TEXT, NEW_TOKENS),
        ("I\u0307zmir \u212bngstro\u0308m", ["izmir", "\u00e5ngstr\u00f6m"]),
        ("\u1112\u1161\u11ab", ["한"]),
        ("\ufeffo\u2060x\u200e e\u200bl\u200dk\u200c \u00ad e\u00ad\u0301", ["ox", "elk", "é"]),
        ("葛\U000e0100 1\ufe0f", ["葛", "1"]),
        ("می\u200cروم می\u200c\u200cروم روم\u200c", ["می\u200cروم", "می\u200cروم", "روم"]),
        ("ශ්\u200dරී അവന്\u200d", ["ශ්\u200dරී", "അവന്\u200d"]),
        ("ខ្ញុំ\u200bទៅ", ["ខ្", "ខ្ញុំ", "ញុំ", "ទៅ"]),
    ],
)
def test_words(text, tokens):
    assert WORDS(text) == tokens
    assert list(Corpus(["", text, "ox", text], tokenizer="words")) == [[], tokens, ["ox"], tokens]


@given(st.text("aIİiΣéệ한یक्ﬁＡ≠ .\u0301\u0307\u0323\u00ad\u200b\u200c\u200d"))
def test_equal_spellings_give_equal_tokens_that_stay(text):
    tokens = WORDS(text)
    assert tokens == WORDS(unicodedata.normalize("NFD", text))
    assert tokens == WORDS(unicodedata.normalize("NFC", text)) == WORDS(" ".join(tokens))


@pytest.mark.parametrize("block", [5, 16, 61])
def test_blocks_do_not_change_tokens(tmp_path, monkeypatch, block):
    monkeypatch.setattr(files, "BLOCK_BYTES", block)
    monkeypatch.setattr("fastlm.text.sources.reader.PIECE_CHARACTERS", 8)
    line = f"{TEXT} plain ខ្ញុំ\u200bទៅ می\u200cروم " * 9
    (tmp_path / "text").write_text(f"{line}\n\n{line}", "utf-8")
    assert list(Corpus(tmp_path / "text", tokenizer="words")) == [WORDS(line), [], WORDS(line)]


@pytest.mark.parametrize("word", ["Zürich", "москва", "서울", "हिन्दी", "cafe\u0301s", "ラーメン"])
def test_chinese_keeps_a_foreign_word_whole(word):
    cut = pytest.importorskip("rjieba").cut
    text = f"他们去{word}开会"
    assert Tokenizer("chinese")(text) == ["他们", "去", word, "开会"]
    assert Tokenizer("chinese", edition=1)(text) == cut(text)


@pytest.mark.parametrize("name", ["caf\u00e9", "CAFE\u0301", " ca\u00adfé\n", "Café,"])
def test_every_look_up_finds_the_same_word(name):
    from fastlm.evaluate.lookup import Lookup

    corpus = Corpus(["ox elk café", "ox elk"] * 5, tokenizer="words")
    model = fastlm.Word2Vec(vector_size=2, sample=0).fit(corpus, freeze=[name])
    assert model._state.frozen.rows.tolist() == [2]
    assert model.vectors.similarity(name, "café") == pytest.approx(1)
    assert Lookup(model.vectors, None, False).vectors([name])[2].tolist() == [2]
    assert list(fastlm.InvertedIndex().fit(corpus).postings(name)) == [0, 2, 4, 6, 8]
    assert fastlm.NGram(smoothing="mle").fit(corpus).probability(name, "ox elk") == pytest.approx(
        0.5
    )
    assert fastlm.BagOfWords(stop_words=[name]).fit(corpus).vocabulary.words == ["ox", "elk"]


def test_a_word_as_it_is_comes_first():
    index = fastlm.InvertedIndex(tokenizer="words").fit([["US"], ["us"]])
    assert [index.postings(word) for word in ("US", "Us")] == [{0: 1}, {1: 1}]


@pytest.mark.parametrize("given", [None, "words", WORDS])
@pytest.mark.parametrize("kind", ["corpus", "tfidf", "phrases", "vectors"])
def test_a_file_without_an_edition_splits_as_it_did(tmp_path, kind, given):
    corpus, path = Corpus([TEXT] * 5, tokenizer="words"), tmp_path / "file"
    vectors = fastlm.WordVectors(["ox"], [[1]], tokenizer="words")
    made = {"tfidf": fastlm.TfIdf().fit(corpus), "phrases": fastlm.Phrases().fit(corpus)}
    {**made, "corpus": corpus, "vectors": vectors}[kind].save(path)

    def tokens():
        loaded = fastlm.load(path, tokenizer=given)
        return getattr(loaded, "tokenize", loaded.tokenizer)(TEXT)

    assert tokens() == NEW_TOKENS
    with open_container(path) as contents:
        del contents.facts["tokenizer_edition"]
    write_container(path, contents)
    assert tokens() == OLD_TOKENS
    contents.facts["tokenizer_edition"] = 99
    write_container(path, contents)
    with pytest.raises(FastlmError, match="Upgrade"):
        tokens()


@pytest.mark.filterwarnings("ignore:the text is too small")
@pytest.mark.parametrize(("tokenizer", "tokens"), [(WORDS, NEW_TOKENS), (OLD, OLD_TOKENS)])
def test_an_arpa_file_keeps_the_edition(tmp_path, tokenizer, tokens):
    fastlm.NGram(tokenizer=tokenizer).fit([TEXT]).save_arpa(tmp_path / "arpa")
    for name in (None, "words"):
        assert fastlm.NGram.load_arpa(tmp_path / "arpa", tokenizer=name).tokenize(TEXT) == tokens


def test_editions_combine_with_a_warning():
    plain = ["Café ox", "elk"]
    model = fastlm.BagOfWords(tokenizer=OLD).fit(plain)
    with pytest.warns(FastlmWarning, match="edition"):
        rows = model.transform(Corpus(plain, tokenizer="words"))
    assert np.array_equal(rows.toarray(), [[1, 1, 0], [0, 0, 1]])
    for own, other in ((OLD, WORDS), (WORDS, OLD)):
        with pytest.warns(FastlmWarning, match="edition"):
            fastlm.BagOfWords(tokenizer=own).fit([TEXT]).transform(Corpus([TEXT], tokenizer=other))
    model = fastlm.BagOfWords(tokenizer="words").fit(Corpus([TEXT], tokenizer=OLD))
    assert model.tokenize(TEXT) == OLD_TOKENS
    phrases = fastlm.Phrases(tokenizer=OLD).fit([TEXT] * 5)
    assert list(Corpus([TEXT], tokenizer="words", phrases=phrases)) == [OLD_TOKENS]

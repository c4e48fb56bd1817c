"""Which tokeniser a model uses when none is named."""

import gzip
import json
import pickle
import subprocess
import sys

import pytest

import fastlm
from fastlm import Corpus
from fastlm.text.corpora.default_tokenizer import SAMPLE_CHARACTERS, is_prose

PROSE = ["The Queen, the queen. Our queen!", "", "A fox (red) met the Queen."] * 10
SPLIT = ["xY7 Xy7 san_diego part-3.1 \u2581fox , .", "xY7 ox"] * 10


def small(kind, **settings):
    sizes = {"vector_size": 2, "topic_count": 2, "sweeps": 5, "epochs": 1, "workers": 1}
    return kind(
        **{name: sizes[name] for name in sizes if hasattr(fastlm_class(kind), name)}, **settings
    )


def fastlm_class(kind):
    return getattr(kind, "__self__", kind)


DOCUMENT_MODELS = [
    fastlm.BagOfWords,
    fastlm.TfIdf,
    fastlm.InvertedIndex,
    fastlm.LSA,
    fastlm.LDA,
    fastlm.Doc2Vec,
]
WORD_MODELS = [fastlm.Word2Vec, fastlm.FastText, fastlm.GloVe, fastlm.Cooccurrence, fastlm.Phrases]
PEERS = [
    fastlm.NGram,
    *(k.classic for k in (fastlm.Word2Vec, fastlm.FastText, fastlm.Doc2Vec, fastlm.LDA)),
]
EXPECTED = [
    *((kind, "words", "words") for kind in DOCUMENT_MODELS),
    *((kind, "words", "whitespace") for kind in WORD_MODELS),
    *((kind, "whitespace", "whitespace") for kind in PEERS),
]

pytestmark = pytest.mark.filterwarnings("ignore:the text is too small", "ignore:no word ever")


@pytest.mark.parametrize(
    "text",
    [
        "Well, it rained. We stayed in",
        "lower case, but punctuated as prose is.",
        "Call my_function first, then check the H2O level.",
        "The Queen Speaks and the queen listens",
        "commas are attached, but full stops are not . as here . and here .",
        "Il pleut, dit-elle. Vraiment ?",
        "यह घर है। वह बड़ा है।",
        "今天北京的天气非常好",
        "床前明月光，疑是地上霜。",
        "今日は晴れです",
        "วันนี้อากาศดีเราจึงไปเดินเล่น",
        "python 是一种广泛使用的编程语言 since 1991",
    ],
)
def test_prose_is_recognised(text):
    assert is_prose(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "lines of lower cased tokens don't change",
        "The Queen , the queen . Mr. Fox !",
        "Qx7 qx7 Abc abc",
        "part-3.1 part-3.2 10.0.0.1 u.s. 12, 13,",
        "We saw San_Diego and we left",
        "\u2581The \u2581the \u2581que en.",
        "The the que ##en",
        "mr. ox met dr. elk in san_diego",
        "node = Node ( )",
        "The the que@@ en",
        "mr. <unk> is chairman of <unk> n.v.",
        "今天 北京 的 天气 很 好 。",
        "今日 は コンピューター を 使い ました",
        "วันนี้ อากาศ ดี มหาวิทยาลัย",
    ],
)
def test_split_text_is_recognised(text):
    assert not is_prose(text)


@pytest.mark.parametrize(("kind", "on_prose", "on_split"), EXPECTED)
def test_text_and_its_corpus_give_the_same_model(kind, on_prose, on_split):
    for texts, name in (PROSE, on_prose), (SPLIT, on_split):
        expected = small(kind, tokenizer=name).fit(texts).vocabulary.words
        for source in (iter(texts), Corpus(texts), pickle.loads(pickle.dumps(Corpus(texts)))):
            model = small(kind).fit(source)
            assert model.vocabulary.words == expected
            assert model.tokenizer_.name == name
        assert pickle.loads(pickle.dumps(model)).tokenizer_.name == name


@pytest.mark.parametrize("kind", [*DOCUMENT_MODELS, *WORD_MODELS, *PEERS])
def test_token_lists_and_a_named_tokeniser_are_kept(kind):
    lists = [text.split() for text in PROSE]
    for source in (lists, Corpus(lists), Corpus(PROSE, tokenizer="whitespace")):
        model = small(kind).fit(source)
        assert "Queen," in model.vocabulary.words
        assert model.tokenize("The Queen,") == ["The", "Queen,"]
    assert small(kind).fit(Corpus(PROSE, tokenizer="words")).tokenizer_.name == "words"


def test_the_choice_lasts_through_updates():
    for first, later, word in (PROSE, SPLIT, "diego"), (SPLIT, PROSE, "Queen,"):
        for source in (later, Corpus(later)):
            assert word in small(fastlm.Word2Vec).fit(first).update(source).vocabulary.words


@pytest.mark.parametrize("opener", [open, gzip.open])
def test_only_the_start_decides(opener, tmp_path):
    path = tmp_path / ("a.txt" if opener is open else "a.txt.gz")
    with opener(path, "wt") as file:
        file.write("ox elk\n" * (SAMPLE_CHARACTERS // 7 + 1) + "Ox, elk.\n" * 50_000)
    for source in (path, Corpus(path)):
        assert fastlm.Cooccurrence().fit(source).tokenizer_.name == "whitespace"


def test_phrases_of_a_corpus_are_learnt_as_by_phrases():
    assert Corpus(PROSE, phrases=True).tokenizer.name == "words"


def test_the_command_reads_a_pipe_and_reports_its_choice(tmp_path):
    command = [
        sys.executable,
        "-m",
        "fastlm",
        "train",
        "skipgram",
        "-",
        "--json",
        "-o",
        tmp_path / "v.txt",
    ]
    for texts, name in (PROSE, "words"), (SPLIT, "whitespace"):
        done = subprocess.run(
            command, input="\n".join(texts), capture_output=True, encoding="utf-8"
        )
        assert json.loads(done.stdout)["tokenizer"] == name

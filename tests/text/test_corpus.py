import bz2
import gzip
import io
import lzma
import pickle
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastlm
from fastlm import Corpus, FastlmError, Vocabulary
from fastlm._base.pages import is_mapped
from fastlm.io import files
from fastlm.io.container import Contents, write_container
from fastlm.text.sources import reader as sources
from fastlm.text.tokenization.stopwords import list_stop_words
from fastlm.text.tokenization.tokenizer import Tokenizer

TEXT = "the ox\nthe café 中文\n"
CLEAN = [["the", "ox"], ["the", "café", "中文"]]
tricky = st.sampled_from([*" \t\x0b\x1c\x85\xa0\u2028\u3000abΣİé中。\u0301😀", "abcdefgh", "a" * 9])
texts = st.lists(tricky, max_size=20).map("".join)


def parts(corpus):
    words = corpus.vocabulary
    return corpus.ids.tolist(), corpus.offsets.tolist(), words.words, words.counts.tolist()


def written(folder, data, name="corpus.txt"):
    (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return folder / name


@given(texts | st.text())
def test_the_default_tokeniser_is_str_split(text):
    assert Tokenizer.of(None)(text) == text.split()


def test_every_character_is_a_space_or_not_as_for_python():
    text = "x".join(map(chr, [*range(0xD800), *range(0xE000, sys.maxunicode + 1, 7)]))
    assert Tokenizer.of(None)(text) == text.split()


def test_words_and_characters():
    assert Tokenizer.of("words")("It's Ünï-42, हिन्दी!") == ["it's", "ünï", "42", "हिन्दी"]
    assert Tokenizer.of("characters")("中文 ab") == ["中", "文", "a", "b"]


@given(
    st.lists(texts, max_size=8),
    st.sampled_from(["whitespace", "words", "characters", "chinese"]),
    st.integers(1, 3),
    st.integers(1, 30),
)
def test_every_form_gives_the_same_corpus(tmp_path_factory, lines, name, workers, size):
    tokens = list(map(Tokenizer.of(name), lines))
    counts = Counter(token for sentence in tokens for token in sentence).most_common()
    expected = Corpus(tokens)
    assert list(expected) == tokens
    assert list(zip(*parts(expected)[2:], strict=True)) == counts
    text = "".join(line + "\r\n" for line in lines)
    path = written(tmp_path_factory.getbasetemp(), text)
    mixed = [pair[i % 2] for i, pair in enumerate(zip(lines, tokens, strict=True))]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "BLOCK_BYTES", size)
        patch.setattr(sources, "PIECE_CHARACTERS", size)
        patch.setattr(sources, "PIECE_TOKENS", size)
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        for source in (path, str(path), [path], "-", lines, iter(lines), map(iter, tokens), mixed):
            assert parts(Corpus(source, tokenizer=name, workers=workers)) == parts(expected)
        assert list(Corpus(path, tokenizer=Tokenizer.of(name).split)) == tokens


@pytest.mark.parametrize(
    "text",
    ["\ufeff" + TEXT, TEXT[:-1], *(TEXT.replace("\n", end) for end in ("\r\n", "\r", "\t \n"))],
)
def test_files_as_people_save_them(tmp_path, text):
    assert list(Corpus(written(tmp_path, text))) == CLEAN


def test_a_blank_line_keeps_its_row(tmp_path):
    assert list(Corpus(written(tmp_path, "\na\n\nb"))) == [[], ["a"], [], ["b"]]


def test_a_corpus_on_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 1000)
    tokens = [f"w{i}" for i in range(10_100)]
    assert list(Corpus(written(tmp_path, " ".join(tokens)))) == [tokens]


@pytest.mark.parametrize(
    ("encoding", "word", "line"),
    [("gbk", "中文", 2), ("latin-1", "café", 2), ("utf-16", "中文", 1), ("utf-16-le", "ox", 1)],
)
def test_encodings(tmp_path, encoding, word, line):
    path = written(tmp_path, f"the\n{word}\n".encode(encoding))
    assert list(Corpus(path, encoding=encoding)) == [["the"], [word]]
    with pytest.raises(FastlmError, match=f"corpus.txt, line {line}:.*`encoding`"):
        Corpus(path)


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_archives_whole_and_cut_off(tmp_path, sentences, suffix):
    path = tmp_path / f"corpus.txt.{suffix}"
    Corpus(sentences).save_text(path)
    assert list(Corpus(path)) == sentences
    data = path.read_bytes()
    for size in (len(data) // 2, len(data) - 2):
        path.write_bytes(data[:size])
        with pytest.raises(FastlmError, match="cut short"):
            Corpus(path)


def test_a_folder_and_a_pattern(tmp_path):
    (tmp_path / "c").mkdir()
    written(tmp_path, gzip.compress(b"a\nb"), "a.gz")
    written(tmp_path, bz2.compress(b""), "b.bz2")
    written(tmp_path, lzma.compress(b"c d\n"), "c/d.xz")
    written(tmp_path, b"\xff", ".DS_Store")
    assert list(Corpus(tmp_path)) == [["a"], ["b"], ["c", "d"]]
    assert list(Corpus(f"{tmp_path}/*.gz")) == [["a"], ["b"]]
    for tokenizer in (None, str.split):
        documents = Corpus(tmp_path, whole_files=True, tokenizer=tokenizer)
        assert list(documents) == [["a", "b"], [], ["c", "d"]]


def test_files_that_describe_a_data_set_are_not_its_data(tmp_path):
    for name in ("README.md", "LICENSE", "_SUCCESS", "SHA256SUMS", "0.jsonl.crc"):
        written(tmp_path, b"about\n", name)
    written(tmp_path, b"a\n", "notes.txt")
    assert len(Corpus(tmp_path)) == 6
    (tmp_path / "notes.txt").unlink()
    written(tmp_path, b'{"text": "a"}\n', "license.jsonl")
    written(tmp_path, b'{"text": "b"}\n', "state.json")
    assert list(Corpus(tmp_path)) == [["a"], ["b"]]
    written(tmp_path, b'{\n  "features": {}\n}\n', "dataset_info.json")
    assert list(Corpus(tmp_path, field="text")) == list(Corpus(f"{tmp_path}/*")) == [["a"]]


def test_a_file_of_counts_is_not_read_as_text_in_a_folder(tmp_path):
    matrix = b"%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 2\n"
    written(tmp_path, b"a b\n", "a.txt")
    written(tmp_path, bz2.compress(matrix), "corpus.mm.bz2")
    with pytest.raises(FastlmError, match=r"corpus\.mm\.bz2 has counts"):
        Corpus(tmp_path)


def test_baskets_of_one_length_may_have_items_with_long_names():
    items = ["whole milk 1 litre", "free range eggs", "sliced white bread", "dark roast coffee"]
    baskets = [items[:3], items[1:], [items[3], *items[:2]]]
    assert list(Corpus(baskets)) == baskets
    for rows in ([basket[:2] for basket in baskets], [[item, item, "food"] for item in items]):
        with pytest.raises(FastlmError, match="replace their spaces"):
            Corpus(rows)


def test_strings_that_name_files(corpus_file):
    with pytest.raises(FastlmError, match="Path"):
        Corpus([str(corpus_file)] * 2)


def test_too_little_text(tmp_path):
    with pytest.raises(FastlmError, match=r"2 tokens.*top count is 1 and `min_count` is 5"):
        fastlm.Word2Vec().fit([["ox", "elk"]])
    with pytest.raises(FastlmError, match="empty"):
        fastlm.Word2Vec().fit(written(tmp_path, ""))


@pytest.mark.parametrize("form", [list, np.array, lambda rows: np.array(rows, np.uint64)])
def test_integers_are_keys(form):
    assert parts(Corpus(form([[700, 500, 500, 9]]))) == (
        [1, 0, 0, 2],
        [0, 4],
        [500, 700, 9],
        [2, 1, 1],
    )


def test_counts_have_64_bits():
    words = Vocabulary.of(["ox"], [2**33])
    assert words.plus(words).counts.tolist() == [2**34]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([["a", 1]], "mix"),
        ([["a"], [1.5]], "item 2"),
        ([b"a b"], "bytes"),
        ({"a": 1}, "dict"),
        (7, "int"),
        (["a \ud800"], "Unicode"),
        ([["\ud800"]], "Unicode"),
        (["a" * (2**20 + 1)], "limit is 1,048,576"),
    ],
)
def test_bad_sources(source, message):
    with pytest.raises(FastlmError, match=message):
        Corpus(source)


def test_the_longest_token():
    assert Corpus(["a" * 2**20]).token_count == 1


@pytest.mark.parametrize(
    "error",
    [OSError(5, "mine"), UnicodeEncodeError("ascii", "é", 0, 1, "mine"), TypeError("mine")],
)
def test_an_error_that_the_source_raises_is_passed_on(error):
    def failing():
        yield "ox"
        raise error

    for source in (failing(), [failing()]):
        with pytest.raises(type(error)) as caught:
            Corpus(source)
        assert caught.value is error


def test_a_source_that_reuses_its_list():
    def changing():
        tokens = []
        for word in "ab":
            tokens.append(word)
            yield tokens

    assert list(Corpus(changing())) == [["a"], ["a", "b"]]


def test_a_tiny_budget_changes_nothing():
    rows = np.arange(50_000).reshape(-1, 10)
    assert Corpus(rows, memory="1MB").fingerprint == Corpus(rows).fingerprint


def test_spilled_saved_and_pickled(sentences, tmp_path):
    corpus = Corpus(sentences, memory="20kB", temp_dir=tmp_path)
    assert is_mapped(corpus.ids)
    assert not list(tmp_path.iterdir())
    path = tmp_path / "corpus.fastlm"
    corpus.save(path)
    for copy in (Corpus(path), fastlm.load(path), pickle.loads(pickle.dumps(corpus))):
        assert list(copy) == sentences
        assert copy.fingerprint == corpus.fingerprint
        assert not copy.ids.flags.writeable
    for source in (tmp_path, [path, path]):
        with pytest.raises(FastlmError, match="is not text"):
            Corpus(source)
    with pytest.raises(FastlmError, match="`tokenizer`"):
        Corpus(path, tokenizer="words")


def test_a_saved_corpus_with_false_counts(tmp_path):
    corpus = Corpus(["a a b"])
    corpus._encoded.store(contents := Contents("corpus"))
    corpus.tokenizer._store(contents)
    contents.arrays["word_counts"] = np.array([1, 1], np.int64)
    write_container(tmp_path / "c", contents)
    with pytest.raises(FastlmError, match="damaged"):
        Corpus(tmp_path / "c")


def test_a_file_of_version_1():
    corpus = fastlm.load(Path(__file__).parents[1] / "files/v1/corpus.fastlm")
    assert parts(corpus) == ([1, 0, 0, 2], [0, 2, 2, 4], ["ox", "the", "中文"], [2, 1, 1])
    assert corpus.tokenizer.name == "words"


@pytest.mark.parametrize("text", ["\ufeffa\r\nb\r\n", "# note\na, b", "a\tb\n\n", "a,\nb,\n"])
def test_stop_lists(tmp_path, text):
    assert list_stop_words(written(tmp_path, text)) == ["a", "b"]


def test_labels_stay_with_their_sentences(tmp_path):
    texts, labels = Corpus(["ox elk", "", "ox"]), Corpus([["big game", "deer"], [], ["big game"]])
    Corpus._of_encoded(texts._encoded, texts.tokenizer, labels).save(tmp_path / "labelled")
    assert list(Corpus(tmp_path / "labelled").labels) == list(labels) and texts.labels is None
    with pytest.raises(FastlmError, match="3 texts, and labels for 1"):
        Corpus._of_encoded(texts._encoded, texts.tokenizer, Corpus([["deer"]]))

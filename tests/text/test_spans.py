import gzip
import io
import sys
import threading
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastlm import Corpus, FastlmError
from fastlm._native.text import utf8
from fastlm.io import decoding
from fastlm.io.files import FileRange
from fastlm.text.sources import reader as sources
from fastlm.text.sources import spans

GOOD = [c.encode() for c in [*"   \n\n\r\tabΣé中😀\ufeff\x85\x1c\x7f!", "\r\n", "abcdefghi"]]
files = st.lists(st.sampled_from(GOOD), max_size=40) | st.lists(
    st.sampled_from([*GOOD, b"\xff", b"\xe4"]), max_size=20
)


def outcome(source, **options):
    try:
        corpus = Corpus(source, **options)
    except FastlmError as error:
        return str(error).partition(": ")[2]  # a span names a byte, and not a line
    return list(corpus), corpus.fingerprint


@pytest.fixture
def small_spans(monkeypatch):
    monkeypatch.setattr(spans, "MIN_FILE_BYTES", 4)
    monkeypatch.setattr(spans, "SPAN_BYTES", 16)
    monkeypatch.setattr(spans, "WINDOW_BYTES", 8)


@settings(max_examples=300)
@given(
    files.map(b"".join),
    st.integers(1, 40),
    st.integers(8, 20),
    st.sampled_from(["whitespace", "words", "characters"]),
    st.integers(0, 3),
)
def test_spans_change_nothing(tmp_path_factory, data, size, window, tokenizer, start):
    (path := tmp_path_factory.getbasetemp() / "spans.txt").write_bytes(data)
    source = [path, FileRange(str(path), start, 30)]
    expected = outcome(source, tokenizer=tokenizer)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spans, "MIN_FILE_BYTES", 4)
        patch.setattr(spans, "SPAN_BYTES", size)
        patch.setattr(spans, "WINDOW_BYTES", window)
        assert outcome(source, tokenizer=tokenizer, workers=3) == expected


def test_plain_text_is_not_decoded(tmp_path, small_spans, monkeypatch):
    monkeypatch.delattr(sources, "read_utf8")
    (tmp_path / "a").write_bytes(("\ufeff" + "the café\r\nox\r" * 20 + "elk").encode())
    assert list(Corpus(tmp_path / "a")) == [["the", "café"], ["ox"]] * 20 + [["elk"]]


def test_what_has_no_spans(tmp_path, small_spans, monkeypatch):
    (packed := tmp_path / "a.gz").write_bytes(gzip.compress(b"ox\n"))
    (long := tmp_path / "b").write_text("a" * 50)
    (latin := tmp_path / "c").write_text("é\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"elk\n")))
    assert list(Corpus([Path("-"), long, packed])) == [["elk"], ["a" * 50], ["ox"]]
    assert list(Corpus(iter([packed, long]))) == [["ox"], ["a" * 50]]
    assert list(Corpus([latin, packed])) == [["é"], ["ox"]]
    assert list(Corpus(latin, encoding="latin-1")) == [["Ã©"]]


@pytest.mark.parametrize("memory", ["20kB", "1GB"])
def test_a_late_error_names_its_byte_and_leaves_no_thread(tmp_path, small_spans, memory):
    (tmp_path / "a").write_bytes(b"ox elk\n" * 1000 + b"\xff\n")
    before = threading.active_count()
    with pytest.raises(FastlmError, match="byte offset 7,000: this is not utf-8"):
        Corpus(tmp_path / "a", memory=memory, workers=3)
    assert threading.active_count() == before


@pytest.mark.parametrize("tokenizer", ["whitespace", "characters"])
def test_a_long_stretch_without_a_space(tmp_path, small_spans, monkeypatch, tokenizer):
    (path := tmp_path / "a").write_text(text := "ox " + "é" * 500 + "\u3000elk", "utf-8")
    expected = list(Corpus([text], tokenizer=tokenizer))
    assert list(Corpus(path, tokenizer=tokenizer)) == expected
    monkeypatch.setattr(decoding, "MAX_CHARACTERS", 100)
    if tokenizer == "characters":
        assert list(Corpus(path, tokenizer=tokenizer)) == expected
    else:
        with pytest.raises(FastlmError, match="over 100 characters without a space"):
            Corpus(path)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_span_refuses_another_encoding(tmp_path, small_spans, encoding):
    (tmp_path / "a").write_text("the ox and the elk\n" * 9 + "café", encoding)
    with pytest.raises(FastlmError, match=r"a, byte offset .*`encoding`.*cp1252 or utf-16"):
        Corpus(tmp_path / "a")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "bad"), [("utf-8", b"\xff"), ("cp1252", b"\x81"), ("utf-16-le", b"\0\xdc")]
)
@pytest.mark.parametrize("block", [1, 2, 5, 999])
def test_the_decoder_names_the_exact_line(tmp_path, monkeypatch, end, encoding, bad, block):
    monkeypatch.setattr(decoding, "_TEXT_BYTES", block)
    (tmp_path / "a").write_bytes(f"café{end}".encode(encoding) * 6 + bad)
    with pytest.raises(FastlmError, match=f"line 7: this is not {encoding}"):
        Corpus(tmp_path / "a", encoding=encoding)


def test_validity_is_as_for_python():
    edges = [0x41, 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0]
    for lead, second, tail in product(range(256), edges, [b"", b"\x80", b"\xbf\x80", b"\x80A"]):
        data = b"1234567" + bytes([lead, second]) + tail
        is_valid = data.decode(errors="ignore").encode() == data
        assert utf8.is_valid(np.frombuffer(data, np.uint8)) == is_valid, data


def test_long_words_that_differ_in_one_byte():
    words = ["a" * at + "b" + "a" * (size - at) for size in range(30) for at in range(size + 1)]
    assert Corpus([" ".join(words * 2)]).vocabulary.words == words

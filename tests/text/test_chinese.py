import gzip
import sys

import pytest

from fastlm import Corpus, FastlmError, FastlmWarning
from fastlm.io import files
from fastlm.text.sources import reader as sources

LINE = "我们在北京大学学习自然语言处理，今天的天气非常适合出去散步。"


def test_the_words_of_rjieba_without_its_spaces():
    cut = pytest.importorskip("rjieba").cut
    lines = [LINE, "", "用 Python\u30003.14 写程序\t", LINE * 400]
    expected = [[word for word in cut(line) if not word.isspace()] for line in lines]
    assert list(Corpus(lines, tokenizer="chinese")) == expected


def test_a_corpus_on_one_line_comes_in_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 100)
    monkeypatch.setattr(sources, "MAX_CHARACTERS", 200)
    path = tmp_path / "zh.txt.gz"
    path.write_bytes(gzip.compress(LINE.encode() * 50))
    assert list(Corpus(path, tokenizer="chinese")) == [pytest.importorskip("rjieba").cut(LINE) * 50]
    with pytest.raises(FastlmError, match="without a space"):
        Corpus(path)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rjieba", None)
    with pytest.raises(FastlmError, match=r"\[zh\]"):
        Corpus([LINE], tokenizer="chinese")


def test_clauses_as_tokens_get_a_warning():
    with pytest.warns(FastlmWarning, match="set it to words"):
        Corpus([LINE] * 5, tokenizer="whitespace")


@pytest.mark.parametrize(
    "source",
    [
        ["中华人民共和国 的 首都 是 北京 ， 我们 在 那里 学习 自然 语言 处理 已经 三 年 了 。"]
        * 99,
        ["The official name of the country is written 中华人民共和国 in Chinese."] * 99,
        [[LINE]] * 99,
        [LINE],
    ],
)
def test_other_text_gets_none(source, recwarn):
    Corpus(source)
    assert not recwarn.list

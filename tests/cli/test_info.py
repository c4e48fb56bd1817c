import gzip
import io
import json
import sys
from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm.io.container import Contents, write_container

STORED = Path(__file__).parents[1] / "files"


@pytest.fixture
def info(cli):
    def run(*arguments):
        result = cli("info", *arguments, "--json")
        assert (result.code, result.err) == (0, "")
        return json.loads(result.out)

    return run


@pytest.mark.parametrize("path", sorted(STORED.rglob("*.fastlm")), ids=str)
def test_every_stored_file(cli, info, path):
    facts = info(path)
    assert facts["format"] == "fastlm" and facts["bytes"] == path.stat().st_size
    assert facts["kind"] in cli("info", path).out and facts["arrays"]
    if path.parent.name != "compat" and hasattr(model := fastlm.load(path), "vocabulary"):
        assert (facts["kind"], facts["words"]) == (model.kind, len(model.vocabulary))


def test_a_kind_from_the_future(info):
    write_container("new", Contents("sketch", {"depth": 3}, {"cells": np.zeros((2, 5))}))
    assert info("new").items() >= {"kind": "sketch", "details": {"depth": 3}}.items()
    assert info("new")["arrays"] == {"cells": [2, 5]}


def test_a_checkpoint_says_what_is_left(info, sentences):
    def stop(model, epoch):
        if len(model.history) == 2:
            model.save("m")

    fastlm.Word2Vec(vector_size=4, epochs=5).fit(sentences[:50], callbacks=[stop])
    assert info("m").items() >= {"epochs_done": 2, "epochs_left": 3, "vector_size": 4}.items()


@pytest.mark.filterwarnings("ignore:the text is too small")
@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_what_we_export(info, sentences, suffix):
    vectors = fastlm.WordVectors(["ox", "elk", "7"], np.random.default_rng(0).normal(size=(3, 5)))
    forms = {"word2vec text": {}, "word2vec binary": {"binary": True}}
    for name, form in (forms | {"GloVe text": {"header": False}}).items():
        vectors.save_word2vec(f"v{suffix}", **form)
        assert info(f"v{suffix}").items() >= {"format": name, "words": 3, "vector_size": 5}.items()
    (model := fastlm.NGram(order=2).fit(sentences[:50])).save_arpa(f"lm{suffix}")
    assert info(f"lm{suffix}")["ngrams"] == list(model.ngram_counts)
    model = fastlm.Classifier.classic(vector_size=4, epochs=1).fit(["a b", "c"], ["x", "y"])
    model.save_fasttext(f"c{suffix}")
    assert info(f"c{suffix}").items() >= {"kind": "classifier", "labels": 2}.items()


def test_stanfords_counts(info, sentences):
    (counts := fastlm.Cooccurrence().fit(sentences[:50])).save_stanford("vocab", "cells")
    assert info("cells")["cells"] == counts.cell_count
    assert info("vocab").items() >= {"kind": "vocabulary", "words": len(counts.vocabulary)}.items()


@pytest.mark.parametrize("untidy", [False, True])
@pytest.mark.parametrize(
    ("name", "text", "wanted"),
    [
        ("a", "", {"kind": "text", "lines": 0}),
        ("a", "one two three four\n\nfive six is eight\n", {"lines": 3, "tokens": 8}),
        ("a", "Well, he came.\nYes, she went.\nNo, it fell.\n", {"kind": "text"}),
        ("a", "5 7 9\n9 4 5\n3 3 1\n", {"kind": "text", "tokens": 9}),
        ("a", "__label__x ox\n__label__y __label__x elk\n", {"top_labels": ["x", "y"]}),
        ("a.csv", 'text,stars\n"ox,\nelk",1\nyak,2\n', {"columns": ["text", "stars"], "rows": 2}),
        ("a.csv", "id;label;score\na;x;1.5\nb;y;2\n", {"kind": "table", "delimiter": ";"}),
        ("a.csv", "Reviews,\n\ntext,stars\nox,1\n,\n", {"columns": ["text", "stars"], "rows": 1}),
        ("a.csv", "text\nox\nelk\n", {"columns": ["text"], "rows": 2}),
        ("a.tsv", "1\tox and elk\n2\tyak\n", {"column_count": 2, "rows": 2}),
        ("a.tsv", "x\tox\ny\telk\nx\tyak\nx\tgnu\n", {"column_count": 2, "rows": 4}),
        ("a.json", '{\n"q": {"d": 1},\n"r": {}\n}', {"format": "JSON", "keys": 2}),
        ("a.jsonl", '{"text": "ox"}\n{"text": "elk"}\n', {"columns": ["text"], "rows": 2}),
        ("a.json", '[\n {"text": "ox"}\n]', {"format": "JSON", "columns": ["text"]}),
        ("a", ": pets\na b c d\n: wild\ne f g h\n", {"questions": 2}),
        ("a", "ox\telk\t7.5\nox\tyak\t2\n", {"kind": "similarity set", "pairs": 2}),
        ("a.csv", "Word 1,Word 2,Human (mean)\nox,elk,7.5\n", {"pairs": 1}),
        ("a", "1 0 d3 1\n1 0 d4 0\n", {"judgements": 2}),
        ("a", "1 Q0 d3 1 0.5 x\n1 Q0 d4 2 0.4 x\n", {"kind": "run", "hits": 2}),
    ],
)
def test_text_files(info, name, text, wanted, untidy):
    Path(name).write_bytes(("\ufeff" + text.replace("\n", "\r\n") if untidy else text).encode())
    assert info(name).items() >= wanted.items()


def test_a_large_file_is_judged_by_its_start(info):
    text = b"red fox runs on and on\n" * 200_000 + b"\xff"  # which reading it all would refuse
    Path("a").write_bytes(text)
    Path("a.gz").write_bytes(gzip.compress(text, 1))
    assert info("a")["lines_estimate"] == 200_000 and "lines" not in info("a")
    assert 0 < info("a.gz")["lines_at_least"] < 200_000


def test_a_folder_a_pipe_and_parquet(info, monkeypatch):
    Path("texts").mkdir()
    Path("texts/a").write_text("ox")
    assert info("texts").items() >= {"files": 1, "bytes": 2}.items()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"ox elk\n")))
    assert info("-")["tokens"] == 2
    arrow = pytest.importorskip("pyarrow")
    pytest.importorskip("pyarrow.parquet").write_table(arrow.table({"t": ["ox"]}), "a.parquet")
    assert info("a.parquet")["columns"] == ["t"]


def test_words_stay_text(cli):
    Path("a").write_text("__label__\x1b[2J ox\n")
    assert "\\x1b[2J" in cli("info", "a").out


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("国王 来了".encode("gbk"), "--encoding"),
        (b"PK\x03\x04...", "zip archive"),
        (b"\x80\x04...", "pickle"),
        ((STORED / "v1/lsa.fastlm").read_bytes()[:-3], "cut short"),
        (b"900 2\nox " + np.float32([-0.5, 0.25]).tobytes(), "too short"),
    ],
    ids=range(5),
)
def test_what_cannot_be_read(cli, data, message):
    Path("a").write_bytes(data)
    assert message in cli("info", "a").refusal()
    assert "No such file" in cli("info", "b").refusal()

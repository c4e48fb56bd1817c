import json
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


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_what_we_export(info, suffix):
    vectors = fastlm.WordVectors(["ox", "elk", "7"], np.random.default_rng(0).normal(size=(3, 5)))
    forms = {"word2vec text": {}, "word2vec binary": {"binary": True}}
    for name, form in forms.items():
        vectors.save_word2vec(f"v{suffix}", **form)
        assert info(f"v{suffix}").items() >= {"format": name, "words": 3, "vector_size": 5}.items()
    vectors.save_word2vec(f"v{suffix}", header=False)
    assert info(f"v{suffix}").items() >= {"format": "GloVe text", "vector_size": 5}.items()
    model = fastlm.Classifier.classic(vector_size=4, epochs=1).fit(["a b", "c"], ["x", "y"])
    model.save_fasttext(f"c{suffix}")
    assert info(f"c{suffix}").items() >= {"kind": "classifier", "labels": 2}.items()


@pytest.mark.parametrize(
    "data", [b"", b"one two three\n", "国王".encode("gbk"), b"PK\3\4\0\0", b"\\data\\\nngram 1=5\n"]
)
def test_of_any_other_file_only_the_size_is_known(info, data):
    Path("a").write_bytes(data)
    assert info("a").items() >= {"kind": "unknown", "bytes": len(data)}.items()


def test_names_stay_text(cli):
    write_container("new", Contents("sketch", {"name": "\x1b[2J"}, {"cells": np.zeros(1)}))
    assert "\\x1b[2J" in cli("info", "new").out


def test_what_cannot_be_read(cli):
    Path("a").write_bytes((STORED / "v1/lsa.fastlm").read_bytes()[:-3])
    assert "cut short" in cli("info", "a").refusal()
    assert "No such file" in cli("info", "b").refusal()

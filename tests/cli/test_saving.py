"""What can fail is found before the work, and a late failure loses nothing."""

import errno
import re
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import fastlm
from fastlm.cli import options
from fastlm.cli.commands import search

TRAINING = {
    "train cbow": fastlm.Word2Vec,
    "train glove": fastlm.GloVe,
    "train lsa --vector-size 2": fastlm.LSA,
    "train ngram": fastlm.NGram,
    "phrases": fastlm.Phrases,
}


def kept_in(message):
    return fastlm.load(re.search(r"is kept in (.+\.fastlm)$", message.strip())[1])


@pytest.fixture
def no_fitting(monkeypatch):
    for kind in TRAINING.values():
        monkeypatch.setattr(kind, "fit", None)


@pytest.mark.parametrize("command", TRAINING)
def test_a_missing_compressor_is_found_first(cli, corpus_file, monkeypatch, no_fitting, command):
    monkeypatch.setitem(sys.modules, "lzma", None)
    assert "compression" in cli(*command.split(), corpus_file, "-o", "out.xz").refusal()


@pytest.mark.parametrize(
    ("command", "word"),
    [("cbow", "n\0l"), ("glove", "a b"), ("lsa --vector-size 2", "n\0l"), ("ngram", "a b")],
)
def test_a_word_that_the_format_cannot_hold_is_found_first(cli, monkeypatch, command, word):
    lines = [["ox", "elk", "yak"], ["elk", "gnu"], ["gnu", "ox"]] * 20 + [["ox", word]] * 5
    fastlm.Corpus(lines).save("corpus")
    arguments = "train", *command.split(), "corpus", "-o", "out"
    assert cli(*arguments, "--max-vocab", 4).code == 0
    monkeypatch.setattr(TRAINING[f"train {command}"], "fit", None)
    assert repr(word) in cli(*arguments).refusal()


def test_a_disk_that_is_too_small_is_found_first(cli, corpus_file, monkeypatch, no_fitting):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=1000, used=900))
    assert "make room" in cli("train", "cbow", corpus_file, "-o", "out").refusal()


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("train cbow -o", "word2vec"),
        ("train cbow -o v --save-model", "word2vec"),
        ("train glove -o", "glove"),
        ("train lsa --vector-size 2 -o", "lsa"),
        ("train ngram -o", "ngram"),
        ("phrases -o", "corpus"),
        ("phrases --save-model", "phrases"),
        ("encode -o", "corpus"),
        ("search --save-model", "index"),
    ],
)
def test_a_folder_that_goes_loses_nothing(cli, corpus_file, monkeypatch, command, kind):
    Path("gone").mkdir()
    checker = search if kind == "index" else options  # which has the last check before the work
    check = checker.check_outputs
    monkeypatch.setattr(checker, "check_outputs", lambda *all: (check(*all), Path("gone").rmdir()))
    run = cli(*command.split(), "gone/out", corpus_file)
    assert run.code == 1 and "error: gone/out" in run.err and kept_in(run.err).kind == kind
    assert Path("v").exists() == (" v " in command)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is full")
def test_a_saved_model_is_not_kept_twice(cli, corpus_file):
    run = cli("train", "cbow", corpus_file, "-o", "/dev/full", "--save-model", "m.fastlm")
    assert run.refusal().endswith("kept in m.fastlm\n") and not list(Path().glob("rescued*"))


def test_a_checkpoint_that_fails_is_kept_and_resumes(sentences, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("gone").mkdir()
    with pytest.raises(OSError, match="kept in") as failure:
        fastlm.Word2Vec(workers=1).fit(
            sentences, checkpoint="gone/run", callbacks=[lambda *_: shutil.rmtree("gone")]
        )
    assert failure.value.errno == errno.ENOENT
    model = kept_in(failure.value.strerror)
    assert len(model.history) == 2
    unbroken = fastlm.Word2Vec(workers=1).fit(sentences)
    assert (model.resume(sentences).vectors.matrix == unbroken.vectors.matrix).all()

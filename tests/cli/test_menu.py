import re
from dataclasses import fields
from pathlib import Path

import pytest

import fastlm
from fastlm.cli.app import app, train


def test_the_help_fits_a_screen_and_names_every_command(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    for arguments in (["train"], []):
        lines = cli(*arguments, "--help").out.splitlines()
        assert len(lines) < 24 and max(map(len, lines)) <= 80
    menu = " ".join(lines).partition("Commands")[2]
    assert all(re.search(rf"\b{name}\b", menu) for name in [*app.commands, *train.commands])


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("simlar", "fastlm similar"),
        ("trian", "fastlm train"),
        ("skipgram", "fastlm train skipgram"),
        ("supervised", "fastlm train classifier"),
        ("train glvoe", "fastlm train glove"),
        ("train lda", "fastlm topics"),
        ("train cbow a --vector_size 3", "--vector-size"),
        ("train cbow a --lr=0.1", "--learning-rate"),
        ("train classifier a -wordNgrams 2", "--word-ngrams"),
        ("train bm25", "fastlm search"),
        ("help", "fastlm --help"),
        ("similar v ox -k 3", "--topn"),
        ("--verison", "--version"),
    ],
)
def test_a_near_miss_is_answered(cli, typed, meant):
    assert f"Did you mean '{meant}'?" in cli(*typed.split()).refusal()


def test_fasttexts_input_is_an_argument(cli):
    assert "Give the file without it" in cli("train", "cbow", "-input", "a").refusal()


def test_the_data_before_the_model(cli, corpus_file):
    model = Path(__file__).parents[1] / "files/v2/classifier.fastlm"
    assert "the model comes first" in cli("predict", corpus_file, model).refusal()
    assert "is a classifier: name it first" in cli("evaluate", corpus_file, model).refusal()
    assert "give a --size" in cli("compress", model, "-o", "small.fastlm").refusal()


@pytest.mark.parametrize("command", ["skipgram", "cbow --subwords", "doc2vec"])
def test_both_objectives_are_offered(cli, corpus_file, command):
    options = "--objective both --epochs 1 --vector-size 4 --save-model m"
    assert cli("train", *command.split(), corpus_file, *options.split()).code == 0
    assert fastlm.load("m").objective == "both"


def test_a_far_miss_is_not(cli):
    assert "mean" not in cli("zebra").refusal() + cli("info", "--zebra").refusal()


@pytest.mark.parametrize(
    ("model", "command"),
    [
        *(("FastText", "skipgram"), ("GloVe", "glove"), ("Doc2Vec", "doc2vec"), ("LSA", "lsa")),
        *(("Classifier", "classifier"), ("NGram", "ngram"), ("LDA", "topics")),
        *(("InvertedIndex", "search"), ("Phrases", "phrases")),
    ],
)
def test_each_keyword_is_an_option_of_the_same_name(model, command):
    flags = {flag for own in (app.commands | train.commands)[command].params for flag in own.opts}
    names = {setting.name for setting in fields(getattr(fastlm, model))}
    names -= {"architecture", "log_base", "slope", "pivot", "length_exponent"}
    assert {"--" + name.replace("_", "-") for name in names} <= flags

import re
from dataclasses import fields
from pathlib import Path

import click
import pytest

import fastlm
from fastlm.cli.app import app, train

COMMANDS = {**app.commands, **train.commands}


def help_of(command, flag):
    option = next(option for option in COMMANDS[command].params if flag in option.opts)
    return option.get_help_record(click.Context(COMMANDS[command]))[1]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_has_help_and_shows_its_default(name):
    for option in COMMANDS[name].params:
        if isinstance(option, click.Option):
            assert re.fullmatch(r"[A-Z]\S*( \S+){2,}\.", option.help), option.name
            shown = help_of(name, option.opts[0])
            assert re.search(r"\[(default: (?!<)|.*required\]$)", shown), option.name


@pytest.mark.parametrize(
    ("command", "flag", "default"),
    [
        ("skipgram", "--negative", fastlm.Word2Vec.negative),
        ("doc2vec", "--negative", fastlm.Doc2Vec.negative),
        ("glove", "--symmetric", "on"),
        ("search", "--min-count", "1; for doc2vec, 2"),
        ("build-index", "--recall", 0.97),
    ],
)
def test_the_defaults_are_the_librarys(command, flag, default):
    assert help_of(command, flag).endswith(f"[default: {default}]")


def test_the_help_fits_a_screen_and_names_every_command(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    for arguments in (["train"], []):
        lines = cli(*arguments, "--help").out.splitlines()
        assert len(lines) < 24 and max(map(len, lines)) <= 80
    menu = " ".join(lines).partition("Commands")[2]
    assert all(re.search(rf"\b{name}\b", menu) for name in [*app.commands, *train.commands])


@pytest.mark.parametrize("group", ["", "train "])
def test_an_unknown_command_points_to_the_list(cli, group):
    assert f"See 'fastlm {group}--help'" in cli(*group.split(), "zebra").refusal()


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        ("skipgram a.txt", "Did you mean 'fastlm train skipgram'?"),
        ("train word2vec a.txt", "Did you mean 'fastlm train skipgram'?"),
        ("train lda a.txt", "Did you mean 'fastlm topics'?"),
        ("train cbow a.txt --dim 8", "--vector-size"),
        ("train cbow a.txt --threads 1", "--workers"),
        ("train cbow a.txt -o v --stop-words french", "give english, chinese or a file"),
        ("train cbow a.txt -o v", "--min-count is 5. Lower it"),
        ("analogy a.txt ox elk", "Missing argument 'C'. See 'fastlm analogy --help'"),
    ],
)
def test_a_newcomers_mistake_says_what_to_do(cli, mistake, advice):
    Path("a.txt").write_text("ox elk\n")
    assert advice in cli(*mistake.split()).refusal()


def test_a_sentence_in_place_of_a_file(cli):
    assert "pipe it in" in cli("stats", "The ox met an elk.").refusal()
    assert "pipe it in" not in cli("stats", "my corpus.txt").refusal()


def test_the_help_explains_the_arguments(cli):
    assert "CORPUS is a text file" in cli("train", "glove", "--help").out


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


@pytest.mark.parametrize(
    ("model", "command"),
    [
        *(("FastText", "skipgram"), ("GloVe", "glove"), ("Doc2Vec", "doc2vec"), ("LSA", "lsa")),
        *(("Classifier", "classifier"), ("NGram", "ngram"), ("LDA", "topics")),
        *(("InvertedIndex", "search"), ("Phrases", "phrases"), ("TextEncoder", "encoder")),
    ],
)
def test_each_keyword_is_an_option_of_the_same_name(model, command):
    flags = {flag for option in COMMANDS[command].params for flag in option.opts}
    names = {setting.name for setting in fields(getattr(fastlm, model))}
    names -= {"architecture"}
    assert {"--" + name.replace("_", "-") for name in names} <= flags

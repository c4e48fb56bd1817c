import json
from pathlib import Path

import pytest

import fastlm

QUICK = ("--workers", 1, "--buckets", 1000)


@pytest.fixture(autouse=True)
def files(cli, sentences):
    rows = [(words[0][0], " ".join(words)) for words in sentences[:200]]
    Path("train.txt").write_text("".join(f"__label__{label} {text}\n" for label, text in rows))
    Path("train.csv").write_text("body,kind\n" + "".join(f"{t},topic {x}\n" for x, t in rows))
    Path("test.txt").write_text("__label__a a1 a2\n__label__b b1 b2\n__label__b a3 a4\n")


def train(cli, *arguments):
    return cli("train", "classifier", *arguments, *QUICK)


def test_a_table_trains(cli):
    fields = ("--text-field", "body", "--label-field", "kind")
    run = train(cli, "train.csv", *fields, "-o", "m.fastlm", "--epochs", 3, "--json")
    assert len(json.loads(run.out)["history"]) == 3
    assert list(fastlm.load("m.fastlm").predict(["c1 c2"])) == ["topic c"]
    assert json.loads(cli("evaluate", "m.fastlm", "train.csv", *fields, "--json").out)["f1"] == 1
    assert "--text-field" in train(cli, "train.csv", "-o", "m.fastlm").refusal()


@pytest.mark.parametrize("name", ["m.bin", "m.ftz"])
def test_the_suffix_chooses_fasttext_s_formats(cli, name):
    assert train(cli, "train.txt", "--classic", "--learning-rate", 1, "-o", name).code == 0
    assert Path(name).read_bytes()[:4] == (793712314).to_bytes(4, "little")
    assert fastlm.load(name).is_quantised == (name == "m.ftz")
    assert json.loads(cli("evaluate", name, "test.txt", "--json").out)["precision"] == 2 / 3


def test_compressing_keeps_the_whole_model_too(cli):
    arguments = ("--classic", "--word-ngrams", 2, "--save-model", "whole.fastlm")
    assert train(cli, "train.txt", *arguments, "--compress", "150kB", "-o", "m.fastlm").code == 0
    assert Path("m.fastlm").stat().st_size <= 150_000 < Path("whole.fastlm").stat().st_size


@pytest.mark.parametrize(("whole", "small"), [("m.fastlm", "s.fastlm"), ("m.bin", "s.ftz")])
def test_a_trained_model_is_compressed(cli, whole, small):
    train(cli, "train.txt", "--classic", "--word-ngrams", 2, "--learning-rate", 1, "-o", whole)
    assert cli("compress", whole, "--size", "150kB", "-o", small).code == 0
    assert Path(small).stat().st_size <= 150_000 < Path(whole).stat().st_size
    assert list(fastlm.load(small).predict(["a1 a2", "b1 b2"])) == ["a", "b"]
    assert "--size" in cli("compress", whole, "-o", small).refusal()
    assert "--ratio" in cli("compress", whole, "--size", "1MB", "--ratio", 2, "-o", small).refusal()


def test_a_size_that_is_too_small_does_not_lose_the_model(cli):
    refusal = train(cli, "train.txt", "--compress", "1100", "-o", "m.fastlm").refusal()
    (rescued,) = Path().glob("rescued-*")
    assert rescued.name in refusal and len(fastlm.load(rescued).classes_) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "nowhere/m.fastlm"], "nowhere"),
        (["-o", "train.txt"], "written over"),
        (["-o", "m.bin"], "--weighting"),
        (["-o", "m.fastlm", "--compress", "tiny"], "--compress"),
        (["-o", "m.fastlm", "--resume"], "--checkpoint"),
    ],
)
def test_mistakes_are_found_before_reading(cli, arguments, message):
    Path("train.txt").write_text("no labels\n")
    assert message in train(cli, "train.txt", *arguments).refusal()


def test_a_run_is_resumed(cli):
    arguments = ("train.txt", "-o", "m.fastlm", "--checkpoint", "c.fastlm")
    assert train(cli, *arguments, "--epochs", 2).code == 0
    assert train(cli, *arguments, "--epochs", 3, "--resume").code == 0
    assert len(fastlm.load("m.fastlm").history) == 3
    assert "--max-n" in train(cli, *arguments, "--max-n", 9, "--resume").refusal()


def test_evaluation(cli):
    pytest.importorskip("matplotlib")
    train(cli, "train.txt", "-o", "m.fastlm")
    lines = cli("evaluate", "m.fastlm", "test.txt", "--plot", "c.png").out.splitlines()
    assert [line.split() for line in lines[1:4]] == [
        ["b", "1.000", "0.500", "0.667", "2"],
        ["a", "0.500", "1.000", "0.667", "1"],
        ["(all)", "0.667", "0.667", "0.667", "3"],
    ]
    assert lines[6].split() == ["b", "a", "1"]
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")
    scores = json.loads(cli("evaluate", "m.fastlm", "test.txt", "--top", -1, "--json").out)
    assert (scores["precision"], scores["recall"]) == (0.25, 1)


def test_options_of_the_other_kind_of_model_are_refused(cli):
    train(cli, "train.txt", "-o", "m.fastlm")
    assert "--method" in cli("evaluate", "m.fastlm", "test.txt", "--method", "3cosmul").refusal()
    Path("v.txt").write_text("a 1 0\nb 0 1\n")
    assert "--topn" in cli("evaluate", "v.txt", "test.txt", "--top", 2).refusal()

import json
from pathlib import Path

import pytest

import fastlm


@pytest.mark.parametrize("name", ["m.arpa", "m.arpa.gz", "m.fastlm"])
def test_train_then_perplexity(cli, name):
    Path("a.txt").write_text("Thé cat sat.\nThé dog sat.\n", "latin-1")
    Path("b.txt").write_text("THÉ owl sat down\n", "latin-1")
    run = cli("train", "ngram", "a.txt", "-o", name, "--tokenizer=words", "--encoding=latin-1")
    assert run.code == 0 and "warning: the text is too small" in run.err
    with pytest.warns(fastlm.FastlmWarning):
        model = fastlm.NGram().fit(["thé cat sat", "thé dog sat"])
    score = json.loads(cli("perplexity", name, "b.txt", "--json", "--encoding=latin-1").out)
    assert score["perplexity"] == pytest.approx(model.perplexity(["thé owl sat down"]))
    assert "50.00%" in cli("perplexity", name, "b.txt", "--encoding=latin-1").out


def test_an_arpa_file_has_an_encoding_of_its_own(cli):
    Path("a.txt").write_text("thé cat\n", "utf-8")
    cli("train", "ngram", "a.txt", "-o", "m.arpa")
    expected = cli("perplexity", "m.arpa", "a.txt").out
    Path("m.arpa").write_text(Path("m.arpa").read_text("utf-8"), "cp1252")
    assert "--model-encoding" in cli("perplexity", "m.arpa", "a.txt").err
    assert cli("perplexity", "m.arpa", "a.txt", "--model-encoding", "cp1252").out == expected


def test_infinite_perplexity_is_valid_json(cli):
    Path("a.txt").write_text("a b\n")
    Path("b.txt").write_text("b a\n")
    run = cli("train", "ngram", "a.txt", "-o", "m.fastlm", "--smoothing=mle", "--json")
    assert json.loads(run.out)["ngrams"] == [5, 3, 2]
    assert json.loads(cli("perplexity", "m.fastlm", "b.txt", "--json").out)["perplexity"] is None


def test_mistakes(cli, corpus_file):
    train = ("train", "ngram", corpus_file, "-o")
    assert ".fastlm" in cli(*train, "m.arpa", "--smoothing=add-k").refusal()
    assert "--order" in cli(*train, "m.arpa", "--order=9").refusal()
    assert "written over" in cli(*train, corpus_file).refusal()
    assert "not an ARPA file" in cli("perplexity", corpus_file, corpus_file).refusal()
    cli("encode", corpus_file, "-o", "c.fastlm")
    assert "no saved NGram" in cli("perplexity", "c.fastlm", corpus_file).refusal()


def test_perplexity_reads_a_field_as_training_does(cli, tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n1,ox elk\n2,ox yak\n")
    train = "train", "ngram", "a.csv", "-o", "a.fastlm", "--smoothing", "mle"
    assert cli(*train, "--field", "text").code == 0
    score = json.loads(cli("perplexity", "a.fastlm", "a.csv", "--field", "text", "--json").out)
    assert score["perplexity"] == pytest.approx(2 ** (1 / 3))


def test_the_budget_reaches_the_model(cli, corpus_file):
    train = "train", "ngram", corpus_file, "-o", "m.fastlm", "--smoothing=mle"
    assert cli(*train, "--memory=64MB", "--workers=1", "--temp-dir=.").code == 0
    model = fastlm.load("m.fastlm")
    assert (model.memory, model.workers) == ("64MB", 1)

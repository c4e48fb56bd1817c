import json
from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm import WordVectors

TEXT = "4 3\nman 1 0 0\nwoman 0 1 0\nking 1 0 2\nqueen 0 1 2\n"


@pytest.fixture(autouse=True)
def vector_file(cli):
    Path("v.txt").write_text(TEXT)


def test_similar(cli):
    assert cli("similar", "v.txt", "king", "--topn", 1).out == "queen  0.8000\n"
    each = json.loads(cli("similar", "v.txt", "king", "man", "--each", "--top", 1, "--json").out)
    assert [(hit["query"], hit["word"]) for hit in each] == [("king", "queen"), ("man", "king")]
    assert "Did you mean 'king'" in cli("similar", "v.txt", "kingg").refusal()
    assert "missing.txt" in cli("similar", "missing.txt", "king").refusal()


@pytest.mark.parametrize("method", ["3cosadd", "3cosmul"])
def test_analogy(cli, method):
    assert cli("analogy", "v.txt", "man", "king", "woman", "--method", method).out[:5] == "queen"


def test_cluster(cli):
    lines = "man 0\nwoman 1\nking 2\nqueen 2\n"
    assert cli("cluster", "v.txt", "--clusters", 3).out == lines
    cli("cluster", "v.txt", "--clusters", 3, "-o", "classes")
    assert Path("classes").read_text() == lines
    cli("cluster", "v.txt", "--clusters", 3, "--json", "-o", "classes")
    assert json.loads(Path("classes").read_text())["queen"] == 2
    assert "--clusters" in cli("cluster", "v.txt", "--clusters", 5).refusal()


def test_convert_goes_through_every_format(cli):
    assert cli("convert", "v.txt", "v.bin.gz").code == 0
    assert len(WordVectors.load("v.bin.gz", binary=True)) == 4
    assert cli("convert", "v.bin.gz", "v.fastlm").code == 0
    assert cli("convert", "v.fastlm", "glove.txt", "--glove").code == 0
    assert Path("glove.txt").read_text() == TEXT[4:]
    assert cli("convert", "glove.txt", "-").out == TEXT
    assert cli("convert", "glove.txt", "-", "--limit", 1).out == "1 3\nman 1 0 0\n"


def test_convert_refuses_a_space(cli):
    Path("v.txt").write_text(TEXT.replace("king", "old king"))
    assert "--replace-spaces" in cli("convert", "v.txt", "out.txt").refusal()
    assert not Path("out.txt").exists()


@pytest.mark.parametrize("output", ["v.npy.gz", "V.CSV.gz", "v.fastlm.gz"])
def test_convert_refuses_the_suffix_of_another_format(cli, output):
    assert "word2vec text" in cli("convert", "v.txt", output).refusal()
    assert not Path(output).exists()


def test_convert_says_which_format_it_wrote(cli):
    assert "text format" in cli("convert", "v.txt", "v.mine").err
    assert "binary format" in cli("convert", "v.txt", "v.mine", "--binary").err
    assert "--binary-input" in cli("similar", "v.mine", "man", "--no-binary-input").refusal()
    assert cli("similar", "v.mine", "man", "--binary-input").out.startswith("king")


def test_training_writes_an_array_under_the_name_of_one(cli, corpus_file):
    assert cli("train", "cbow", corpus_file, "-o", "v.npy").code == 0
    assert np.load("v.npy").shape == (40, 100)
    assert len(Path("v.words.txt").read_text().split()) == 40


@pytest.mark.parametrize("output", ["w.csv", "w.json", "w.parquet", "w.ftz", "w.arpa", "w.txt.zip"])
def test_training_refuses_a_misleading_suffix_before_it_reads(cli, output):
    assert "word2vec text" in cli("train", "cbow", "missing.txt", "-o", output).refusal()


def test_binary_is_not_written_under_the_name_of_text(cli):
    assert ".bin" in cli("convert", "v.txt", "w.txt", "--binary").refusal()


def test_clusters_are_written_as_the_name_says(cli):
    assert cli("cluster", "v.txt", "--clusters", 2, "-o", "c.json").code == 0
    assert json.loads(Path("c.json").read_text())["man"] == 0
    assert ".json" in cli("cluster", "v.txt", "--clusters", 2, "-o", "c.csv").refusal()


def test_json_escapes_terminal_controls(cli):
    words = ["\x9b31m", "\u202e鹿", "\x7f\n\\"]
    WordVectors(words, [[1, 0], [1, 1], [0, 1]]).save("v.fastlm")
    out = cli("cluster", "v.fastlm", "--clusters", 2, "--json").out
    assert list(json.loads(out)) == words
    assert out.replace("\n", "").isprintable() and "鹿" in out


def test_candidates_come_from_a_file(cli):
    Path("some.txt").write_bytes(b"\xef\xbb\xbfwoman\r\n\r\nman \r\n")
    found = cli("similar", "v.txt", "king", "--among", "some.txt").out
    assert found.split()[::2] == ["man", "woman"]
    Path("some.txt").write_text("\n")
    assert "no words" in cli("similar", "v.txt", "king", "--among", "some.txt").refusal()


def test_convert_exports(cli):
    assert "v.words.txt" in cli("convert", "v.txt", "v.npy").err
    assert np.load("v.npy")[2].tolist() == [1, 0, 2]
    assert cli("convert", "v.txt", "logs", "--projector", "--limit", 2).code == 0
    assert Path("logs/metadata.tsv").read_text() == "man\nwoman\n"
    assert "word2vec files" in cli("convert", "v.txt", "v.npy", "--glove").refusal()
    Path("v.words.txt").write_text(TEXT)
    assert "written over" in cli("convert", "v.words.txt", "v.npy").refusal()


def test_compress(cli):
    assert cli("compress", "v.txt", "-o", "small.fastlm", "--ratio", 2).code == 0
    assert WordVectors.load("small.fastlm").table.is_compressed
    assert cli("similar", "small.fastlm", "king", "--topn", 1).out == "queen  0.8000\n"
    assert cli("convert", "small.fastlm", "-").out == TEXT
    assert ".fastlm" in cli("compress", "v.txt", "-o", "small.txt").refusal()
    assert "--ratio" in cli("compress", "v.txt", "-o", "s.fastlm", "--ratio", 0.1).refusal()


def test_build_index(cli):
    pytest.importorskip("faiss")
    assert "recall is 1.000" in cli("build-index", "v.txt", "-o", "index.fastlm").err
    assert isinstance(fastlm.load("index.fastlm"), fastlm.VectorIndex)
    assert cli("similar", "index.fastlm", "king", "--topn", 1).out == "queen  0.8000\n"


def test_align(cli):
    Path("later.txt").write_text("man 0 1 0\nwoman 0 0 1\nking 2 1 0\nqueen -2 0 -1\n")
    Path("fixed.txt").write_text("man\nwoman\nking\n")
    run = cli("align", "v.txt", "later.txt", "--anchors", "fixed.txt", "--top", 1, "-o", "out.txt")
    assert run.out == "queen  2.0000\n"
    np.testing.assert_allclose(WordVectors.load("out.txt")["queen"], [2, 0, 1], atol=1e-5)
    assert "written over" in cli("align", "v.txt", "later.txt", "-o", "later.txt").refusal()


def test_align_says_when_its_output_loses_the_subwords(cli, sentences):
    settings = {"vector_size": 4, "epochs": 1, "buckets": 100, "workers": 1, "sample": 0}
    fastlm.FastText(**settings).fit(sentences).vectors.save("s.fastlm")
    assert "unseen words" in cli("align", "s.fastlm", "s.fastlm", "-o", "out.txt").err
    assert "unseen words" not in cli("align", "s.fastlm", "s.fastlm", "-o", "out.fastlm").err

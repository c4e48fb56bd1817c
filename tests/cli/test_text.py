import json
from pathlib import Path

import pytest

import fastlm

TRAIN = ("train", "cbow", "news.txt", "--min-count", 1, "--sample", 0, "--vector-size", 4)


@pytest.fixture(autouse=True)
def news(tmp_path):
    (tmp_path / "news.txt").write_text(
        "".join(f"a{i} b{i} c{i} new york\n" for i in range(10))
        + "".join(f"d{i}\n" for i in range(300))
    )


def test_encode_a_field_and_whole_files(cli):
    Path("a.csv").write_text("id,post\n1,Ox elk\n")
    assert "--field" in cli("encode", "a.csv", "-o", "c").refusal()
    assert cli("encode", "a.csv", "-o", "c", "--field", "post", "--tokenizer", "words").code == 0
    assert list(fastlm.load("c")) == [["ox", "elk"]]
    assert "not text" in cli("encode", "c", "news.txt", "-o", "d").refusal()
    assert cli("encode", "news.txt", "news.txt", "-o", "d", "--whole-files").code == 0
    assert len(fastlm.load("d")) == 2


def test_phrases_writes_text_or_phrases(cli):
    listed = json.loads(cli("phrases", "news.txt", "-o", "joined.txt", "--json").out)
    assert listed == [{"phrase": "new_york", "score": pytest.approx(5 / 100 * 363)}]
    assert Path("joined.txt").read_text().startswith("a0 b0 c0 new_york\n")
    assert cli("phrases", "news.txt", "-o", "-").out == Path("joined.txt").read_text()
    assert "new+york" in cli("phrases", "news.txt", "-o", "p.fastlm", "--delimiter", "+").out
    assert cli(*TRAIN, "--phrases-from", "p.fastlm", "--save-model", "m").code == 0
    assert "new+york" in fastlm.load("m").vocabulary
    assert "--passes" in cli("phrases", "news.txt", "--passes", 0).refusal()
    assert (
        "not a file that fastlm" in cli(*TRAIN, "--phrases-from", "news.txt", "-o", "v").refusal()
    )


@pytest.mark.parametrize("again", [(), ("--phrases",), ("--tokenizer", "words")])
def test_resuming_and_updating_keep_the_phrases(cli, again):
    first = ("--phrases", "--tokenizer", "words", "--epochs", 1)
    assert cli(*TRAIN, *first, "--checkpoint", "m", "-o", "v").code == 0
    assert cli(*TRAIN, *again, "--epochs", 2, "--checkpoint", "m", "--resume", "-o", "v").code == 0
    Path("news.txt").write_text("in New York\n" * 6)
    assert cli(*TRAIN, *again, "--update", "m", "--save-model", "n").code == 0
    words = fastlm.load("n").vocabulary
    assert words.counts[words.index["new_york"]] == 16 and "york" not in words

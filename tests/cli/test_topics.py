import json
import re
from pathlib import Path

import pytest

import fastlm


def page_data(name):
    return json.loads(re.search(r'json">(.*?)</script>', Path(name).read_text("utf-8"))[1])


@pytest.mark.parametrize("method", ["lda", "lsa"])
def test_the_table_and_a_saved_model(cli, corpus_file, method):
    run = cli("topics", corpus_file, "--topics", 4, "--method", method, "--save-model", "m.fastlm")
    header, *rows = map(str.split, run.out.splitlines())
    assert header == ["topic", "size", "words"] and {len(row) for row in rows} == {12}
    assert sorted("".join({word[0] for word in row[2:]}) for row in rows) == [*"abcd"]
    assert cli("topics", "m.fastlm").out == run.out
    found = json.loads(cli("topics", "m.fastlm", "--json", "--top", 2).out)
    assert [*map(tuple, found[1]["words"])] == fastlm.load("m.fastlm").topics(2)[1]
    assert "--seed cannot apply" in cli("topics", "m.fastlm", "--seed", 2).refusal()


@pytest.mark.parametrize("method", ["lda", "lsa"])
def test_the_page_shows_documents_as_they_were_written(cli, sentences, method):
    lines = ["", *(", ".join(sentence).upper() + "!" for sentence in sentences)]
    Path("posts.txt").write_text("\r\n".join(lines), "utf-8-sig", newline="")
    run = cli("topics", "posts.txt", "--topics", 4, "--method", method, "-o", "t.html")
    assert (run.code, run.out) == (0, "")
    for topic in page_data("t.html")["topics"]:
        first = topic["words"][topic["rankings"][-1][0]][0]
        assert len(topic["documents"]) == 5
        for number, _, text in topic["documents"]:
            assert text == lines[number - 1] and text[0] == first[0].upper()


def test_mistakes(cli, corpus_file):
    Path("a.mm").write_text("%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 2\n")
    for command in (["topics", "a.mm"], ["search", "a.mm", "1"], ["stats", "a.mm"]):
        assert "a.mm has counts" in cli(*command).refusal()
    assert ".html" in cli("topics", corpus_file, "-o", "topics.png").refusal()
    assert "more topics than words" in cli("topics", corpus_file, "--topics", 41).refusal()
    assert "--method lda" in cli("topics", corpus_file, "--method", "lsa", "--beta", 1).refusal()


def test_chinese_topics_have_no_punctuation(cli):
    pytest.importorskip("rjieba")
    Path("zh.txt").write_text("《国王》的王后，国王。\n" * 9, "utf-8")
    run = cli(
        "topics", "zh.txt", "--tokenizer", "chinese", "--stop-words", "chinese", "--topics", 1
    )
    assert run.out.split()[3:] == ["0", "100.0%", "国王", "王后"]


def test_too_many_topics_for_lsa_name_this_commands_option(cli):
    Path("a.txt").write_text("ox elk\nyak ox\n")
    assert "--topic-count" in cli("topics", "a.txt", "--method", "lsa").refusal()


def test_several_counts_are_compared(cli, corpus_file):
    pytest.importorskip("matplotlib")
    options = "topics", corpus_file, "--topic-count", "4,1", "--sweeps", 40, "--starts", 2
    run = cli(*options, "-o", "counts.svg", "--save-model", "best.fastlm")
    header, *rows = map(str.split, run.out.splitlines())
    assert header == ["topics", "c_v", "npmi", "u_mass", "diversity"]
    assert [row[0] for row in rows] == ["1", "4"] and "c_v" in Path("counts.svg").read_text("utf-8")
    assert "By npmi, 4 topics" in run.err
    best = fastlm.load("best.fastlm")
    found = json.loads(cli(*options, "--json").out)[1]
    assert found["topic_count"] == best.topic_count == 4
    assert found["c_v"] == best.coherence(corpus_file, measure="c_v")
    assert ".png" in cli(*options, "-o", "counts.html").refusal()
    assert "--method lda" in cli(*options, "--method", "lsa").refusal()
    assert "10,20,50" in cli("topics", corpus_file, "--topics", "4;8").refusal()

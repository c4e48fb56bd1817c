import json
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def files(cli):
    Path("v.txt").write_text("man 1 0 0\nwoman 0 1 0\nking 1 0 2\nqueen 0 1 2\n")
    Path("questions").write_text(": royal\nMan King Woman Queen\n: other\nox oxen cat cats\n")
    Path("pairs").write_text("king,queen,9\nman,king,5\nman,woman,1\nox,elk,3\n")


def test_each_set_is_recognised(cli):
    analogies, pairs = json.loads(cli("evaluate", "v.txt", "questions", "pairs", "--json").out)
    assert (analogies["accuracy"], analogies["coverage"]) == (1, 0.5)
    assert (pairs["spearman"], pairs["coverage"]) == (pytest.approx(1), 0.75)


def test_the_table_has_a_row_for_each_section(cli):
    lines = cli("evaluate", "v.txt", "questions", "--count-unknown").out.splitlines()
    assert [line.split()[2] for line in lines] == ["score", "50.0%", "100.0%", "0.0%"]


def test_a_bad_set_is_one_line(cli):
    Path("pairs").write_bytes("国王 女王 9\n".encode("gbk"))
    assert "--set-encoding" in cli("evaluate", "v.txt", "pairs").refusal()
    assert cli("evaluate", "v.txt", "pairs", "--set-encoding", "gbk").code == 0


def test_a_pattern_that_the_shell_left_is_expanded(cli):
    scores = json.loads(cli("evaluate", "v.txt", "[pq]*s", "--json").out)
    assert [score["set"] for score in scores] == ["pairs", "questions"]


def test_columns_name_the_words_and_the_score(cli):
    Path("set.csv").write_text("x,k,y,z\nking,1,queen,9\nman,2,king,5\nman,3,woman,1\n")
    run = cli("evaluate", "v.txt", "set.csv", "--columns", "x,y,z", "--json")
    assert (json.loads(run.out)[0]["spearman"], run.err) == (pytest.approx(1), "")
    assert "--columns" in cli("evaluate", "v.txt", "set.csv").err

import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def vector_file(cli):
    Path("v.txt").write_text("man 1 0 0\nwoman 0 1 0\nking 1 0 2\nqueen 0 1 2\n")


def test_a_picture_of_neighbours(cli):
    pytest.importorskip("matplotlib")
    assert "Drew 2 words" in cli("plot", "v.txt", "king", "--topn", 1, "-o", "map.png").err
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")


def test_a_page_of_frequent_words(cli):
    pytest.importorskip("plotly")
    assert cli("plot", "v.txt", "-o", "map.html").code == 0
    assert "The 4 most frequent words" in Path("map.html").read_text("utf-8")


def test_mistakes(cli, monkeypatch):
    assert ".png" in cli("plot", "missing.txt", "-o", "map.doc").refusal()
    assert "--clusters" in cli("plot", "v.txt", "king", "--clusters", 2, "-o", "m.png").refusal()
    monkeypatch.setitem(sys.modules, "plotly.graph_objects", None)
    assert "[plot]" in cli("plot", "v.txt", "-o", "map.html").refusal()
    assert not Path("map.html").exists()

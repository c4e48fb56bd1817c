import re
import warnings

import numpy as np
import pytest

from fastlm import FastlmError, FastlmWarning, WordVectors
from fastlm.plots import map_frequent_words, map_neighbours

font_manager = pytest.importorskip("matplotlib.font_manager")
pytest.importorskip("plotly")

AWKWARD = ["</script>", "$x$", "$\\bad{$", "<b>", "&amp;", "_ox", "%{x}", "<a href='x'>y</a>"]


def table(words):
    return WordVectors(words, np.random.default_rng(0).normal(size=(len(words), 5)))


@pytest.fixture
def topics():
    noise = np.random.default_rng(0).normal(0, 0.05, (18, 5))
    words = [f"{topic}{i}" for i in range(6) for topic in "abc"]
    return WordVectors(words, np.eye(5)[np.arange(18) % 3] + noise)


@pytest.mark.parametrize("method", ["pca", "tsne"])
def test_topics_stay_together(topics, method):
    word_map = map_frequent_words(topics, clusters=3, method=method)
    assert word_map.legend == ["a0, a1, a2", "b0, b1, b2", "c0, c1, c2"]
    distances = np.linalg.norm(word_map.points[:, None] - word_map.points, axis=2)
    assert np.array_equal(word_map.groups[distances.argsort()[:, 1]], word_map.groups)


def test_neighbours_take_the_colour_of_the_nearest_word(topics):
    word_map = map_neighbours(topics, ["b0", "a0", "b0"], topn=17)
    groups = dict(zip(word_map.words, word_map.groups, strict=True))
    assert word_map.legend == word_map.words[:2] == ["b0", "a0"]
    assert all(groups[f"b{i}"] == 0 and groups[f"a{i}"] == 1 for i in range(6))


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (5, 1)])
def test_tiny_and_identical_vectors(shape):
    points = map_frequent_words(WordVectors(range(shape[0]), np.ones(shape)), method="tsne").points
    assert points.shape == (shape[0], 2) and np.isfinite(points).all()


def test_words_stay_text_in_a_picture(tmp_path):
    word_map = map_neighbours(table([*AWKWARD, "a\0b"]), AWKWARD)
    word_map.save(tmp_path / "map.PNG")
    assert (tmp_path / "map.PNG").read_bytes().startswith(b"\x89PNG")
    figure = word_map.to_matplotlib()
    assert {text.get_text() for text in figure.axes[0].texts} == {*AWKWARD, "a\\x00b"}
    assert [text.get_text() for text in figure.legends[0].texts] == AWKWARD


def test_labels_never_overlap():
    figure = map_frequent_words(WordVectors(range(40), np.ones((40, 2)))).to_matplotlib()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert 4 < len(boxes) < 40
    assert all(box.padded(-0.5).count_overlaps(boxes) == 1 for box in boxes)


def test_a_missing_font_is_named_once(tmp_path, monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with pytest.warns(FastlmWarning, match="Noto Sans CJK") as caught:
        map_frequent_words(table(["国王", "ox"])).save(tmp_path / "map.png")
    assert len(caught) == 1


def test_an_installed_chinese_font_is_used():
    if not re.search("cjk|wqy", " ".join(font_manager.findSystemFonts()), re.I):
        pytest.skip("no Chinese font is installed")
    figure = map_frequent_words(table(["国王", "ox"])).to_matplotlib()
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # matplotlib warns of each glyph that it lacks
        figure.canvas.draw()


def test_mistakes(topics, tmp_path):
    with pytest.raises(FastlmError, match=r"\.png"):
        map_frequent_words(topics).save(tmp_path / "map.txt")
    with pytest.raises(FastlmError, match="give a word"):
        map_neighbours(topics, [])
    with pytest.raises(FastlmError, match="`method`"):
        map_frequent_words(topics, method="umap")


PROBE = """addEventListener("load", async () => {
  const map = document.getElementById("map");
  const texts = selector => [...map.querySelectorAll(selector)].map(node => node.textContent);
  const seen = {labels: texts(".textpoint text"), legend: texts(".legendtext")};
  Plotly.Fx.hover(map, [{curveNumber: 0, pointNumber: 0}]);
  seen.hover = texts(".hovertext text");
  const width = () => map._fullLayout.xaxis.range[1] - map._fullLayout.xaxis.range[0];
  const before = width();
  map.querySelector('[data-title="Zoom in"]').click();
  seen.zoomed = width() < before;
  seen.fetched = performance.getEntriesByType("resource").length;
  document.documentElement.textContent = JSON.stringify(seen);
})"""


def test_the_page_works_offline_in_a_browser(browse, tmp_path):
    words, path = [*AWKWARD, "国王"], tmp_path / "map.html"
    map_neighbours(table(words), words).save(path)
    assert not re.search(r"<script[^>]* src=", path.read_text("utf-8"))
    assert browse(path, PROBE) == {
        "labels": words,
        "legend": words,
        "hover": words[:1],
        "zoomed": True,
        "fetched": 0,
    }

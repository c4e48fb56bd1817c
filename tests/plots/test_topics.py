import numpy as np
import pytest

import fastlm
from fastlm.plots import map_topics
from fastlm.plots.topics import layout_circles

AWKWARD = ["</script><img/src=x>", "<!--<script>", "{{data}}", "&amp;"]
TEXTS = [" ".join(AWKWARD)] * 30 + ["国王 王后 国王"] * 20

PROBE = """
document.querySelectorAll("#map g")[1].dispatchEvent(new Event("click"));
const texts = selector => [...document.querySelectorAll(selector)].map(node => node.textContent);
const seen = {clicked: texts("#words bdi")[0], documents: texts("article p")};
byId("choice").value = 0;
byId("relevance").value = 10;
byId("relevance").dispatchEvent(new Event("input"));
seen.words = texts("#words bdi").slice(0, 4).sort();
seen.fetched = performance.getEntriesByType("resource").length + document.images.length;
document.documentElement.textContent = JSON.stringify(seen);
"""


def test_the_page_works_offline_in_a_browser(browse, tmp_path):
    path = tmp_path / "topics.html"
    map_topics(fastlm.LDA(topic_count=2, sweeps=50, tokenizer="whitespace").fit(TEXTS), TEXTS).save(
        path
    )
    assert browse(path, PROBE) == {
        "clicked": "国王",
        "documents": TEXTS[-1:],
        "words": sorted(AWKWARD),
        "fetched": 0,
    }


def test_relevance_moves_a_common_word_down(sentences):
    model = fastlm.LDA(topic_count=4, sweeps=50).fit(
        [[*words, "the", "the"] for words in sentences]
    )
    for topic in map_topics(model, topn=11).topics:
        rare, *_, frequent = (
            [topic["words"][i][0] for i in ranking] for ranking in topic["rankings"]
        )
        assert frequent[0] == rare[-1] == "the" and topic["documents"] == []


@pytest.mark.parametrize("count", [1, 2, 40])
def test_circles_fit_and_do_not_overlap_even_for_equal_topics(count):
    random = np.random.default_rng(0)
    probabilities = random.dirichlet(np.full(50, 0.1), 8)[np.arange(count) // 5]
    circles = layout_circles(probabilities, random.dirichlet(np.ones(count)))
    points, radii = circles[:, :2], circles[:, 2:]
    assert (np.abs(points - 0.5) + radii < 0.5001).all()
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    assert (distances + np.eye(count) * 2 > radii + radii.T).all()
    if count > 2:
        alike = np.arange(count) // 5 == np.arange(count)[:, None] // 5
        assert distances[alike].mean() < distances[~alike].mean() / 2


@pytest.mark.parametrize("held", [list, tuple, np.array])
def test_documents_are_shown_as_they_were_written(held):
    texts = ["Ox, elk!"] * 9 + ["Tea & jam."] * 8
    model = fastlm.LDA(topic_count=2, sweeps=50, tokenizer="words").fit(texts)
    shown = [topic["documents"][0][2] for topic in map_topics(model, held(texts)).topics]
    assert shown == ["Ox, elk!", "Tea & jam."]
    with pytest.raises(fastlm.WrongTypeError, match="`texts` must be a list"):
        map_topics(model, texts, texts=dict(enumerate(texts)))


@pytest.mark.parametrize("count", [1, 2, 30, 700])
@pytest.mark.parametrize("evenness", [0.05, 100])
def test_circles_never_overlap_even_for_equal_topics(count, evenness):
    sizes = np.random.default_rng(0).dirichlet(np.full(count, evenness))
    circles = layout_circles(np.full((count, 4), 0.25), sizes)
    distances = np.linalg.norm(circles[:, None, :2] - circles[:, :2], axis=2)
    np.fill_diagonal(distances, np.inf)
    assert (distances > circles[:, 2] + circles[:, None, 2]).all()

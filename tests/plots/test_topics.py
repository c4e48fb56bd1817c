import html
import json
import shutil
import subprocess

import numpy as np
import pytest

import fastlm
from fastlm.plots import map_topics
from fastlm.plots.bubbles import place_bubbles

AWKWARD = ["</script><img/src=x>", "<!--<script>", "{{data}}", "&amp;"]
TEXTS = [" ".join(AWKWARD)] * 30 + ["国王 王后 国王"] * 20

PROBE = """<script>
document.querySelectorAll("#map g")[1].dispatchEvent(new Event("click"));
const texts = selector => [...document.querySelectorAll(selector)].map(node => node.textContent);
const seen = {clicked: texts("#words bdi")[0], documents: texts("article p")};
byId("choice").value = 0;
byId("relevance").value = 10;
byId("relevance").dispatchEvent(new Event("input"));
seen.words = texts("#words bdi").slice(0, 4).sort();
seen.fetched = performance.getEntriesByType("resource").length + document.images.length;
document.documentElement.textContent = JSON.stringify(seen);
</script></body>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_page_works_offline_in_a_browser(tmp_path):
    path = tmp_path / "topics.html"
    map_topics(fastlm.LDA(topic_count=2, sweeps=50).fit(TEXTS), TEXTS).save(path)
    path.write_text(PROBE.join(path.read_text("utf-8").rsplit("</body>", 1)), "utf-8")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}"]
    command = ["chromium", *flags, "--dump-dom", path.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120).stdout
    seen = json.loads(html.unescape(dom[dom.index("{") : dom.rindex("}") + 1]))
    assert seen == {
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
        rare, *_, frequent = ([topic["words"][i][0] for i in own] for own in topic["rankings"])
        assert frequent[0] == rare[-1] == "the" and topic["documents"] == []


@pytest.mark.parametrize("count", [1, 2, 40])
def test_circles_fit_and_do_not_overlap_even_for_equal_topics(count):
    random = np.random.default_rng(0)
    chances = random.dirichlet(np.full(50, 0.1), 8)[np.arange(count) // 5]
    circles = place_bubbles(chances, random.dirichlet(np.ones(count)))
    points, radii = circles[:, :2], circles[:, 2:]
    assert (np.abs(points - 0.5) + radii < 0.5001).all()
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    assert (distances + np.eye(count) * 2 > radii + radii.T).all()
    if count > 2:
        alike = np.arange(count) // 5 == np.arange(count)[:, None] // 5
        assert distances[alike].mean() < distances[~alike].mean() / 2

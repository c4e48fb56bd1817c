"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import warnings
from pathlib import Path

import numpy as np
import pytest

import fastlm

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
WORDS = (
    "the of and a in is to king queen man woman paris france berlin germany cat dog new york "
    "machine learning city 12 305 1,870 war music apple banana car"
)


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.fixture
def files(tmp_path, monkeypatch):
    """What the manual takes the reader to have."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    words = np.array([*WORDS.split(), *(f"w{number}" for number in range(400))])
    chances = 1 / np.arange(3, len(words) + 3)
    lines = random.choice(words, (600, 20), p=chances / chances.sum())
    Path("corpus.txt").write_text("".join(" ".join(line) + "\n" for line in lines))
    Path("questions-words.txt").write_text(": royal\nman king woman queen\n")
    Path("wordsim353.tsv").write_text("cat\tdog\t7\nking\tqueen\t8\nwar\tmusic\t1\n")
    vectors = fastlm.WordVectors(words.tolist(), random.normal(size=(len(words), 100)))
    vectors.save_word2vec("vectors.txt")


def test_the_commands_of_the_tutorial_run(cli, files):
    commands = re.findall(r"^fastlm (.*)", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.M)
    for command in commands:
        assert cli(*shlex.split(command)).code == 0, command
    assert len(fastlm.WordVectors.load("vectors.bin")) > 100


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, files):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", fastlm.FastlmWarning)  # the text is not English
        exec(compile("\n".join(examples(page)), page, "exec"), {"__name__": "example"})


@each_page
def test_the_links_lead_to_pages_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]

"""The manual's examples run, in Python and in the shell, and its links lead somewhere on GitHub.

`mkdocs build --strict` checks the links of the site, which lacks the README.
"""

import gzip
import json
import re
import shlex
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm.cli.app import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
KNOWN = (
    "the of and a in is to king queen man woman paris france berlin germany cat dog new york "
    "machine learning city 12 305 1,870 war music apple banana car seven"
)
WORDS = [*KNOWN.split(), *(f"w{number}" for number in range(400))]


def read(page):
    return page.read_text("utf-8")


def examples(page):
    """Yield each block of Python, and the words of each of our commands, in order."""
    for language, code in FENCE.findall(read(page)):
        if language == "python":
            yield code
        elif language in ("sh", ""):
            for line in re.findall(r"^fastlm ([^>\n]*)", code.replace("\\\n", ""), re.MULTILINE):
                yield shlex.split(line, comments=True)


@cache
def texts():
    """The files that the manual takes the reader to have."""
    chances = 1 / np.arange(3, len(WORDS) + 3)
    tokens = np.random.default_rng(0).choice(WORDS, (300, 20), p=chances / chances.sum())
    lines = list(map(" ".join, tokens))
    rows = [f"{number}\t{line}" for number, line in enumerate(lines)]
    labelled = [f"__label__{('de', 'en')[n % 2]} {line}" for n, line in enumerate(lines[:40])]
    records = [json.dumps({"text": line, "review": line}) for line in lines]
    return {
        **dict.fromkeys(["corpus.txt", "corpus.txt.gz", "more.txt", "docs.txt"], lines),
        **dict.fromkeys(["posts.txt", "texts.txt", "notes/a.txt", "articles/a.txt"], lines),
        **dict.fromkeys(["train.txt", "test.txt"], labelled),
        **dict.fromkeys(["reviews.jsonl", "pages.jsonl.gz", "shards/00.jsonl"], records),
        "rated.jsonl": [
            json.dumps({"text": line, "label": ("good", "bad")[n % 2]})
            for n, line in enumerate(lines[:40])
        ],
        "reviews.csv": ["id,review", *(f'{n},"{line}"' for n, line in enumerate(lines))],
        "edges.txt": [f"{word} {WORDS[n - 1]}" for n, word in enumerate(WORDS[:20])],
        "faq.csv": ["question,answer", *(f'"{line[:20]}","{line}"' for line in lines[:9])],
        "docs.tsv": rows,
        "queries.tsv": rows[:2],
        "qrels.tsv": ["0\t0", "1\t1"],
        "questions-words.txt": [": royal", "man king woman queen"],
        "questions.csv": ["royal,man,king,woman,queen"],
        "wordsim353.tsv": ["cat\tdog\t7", "king\tqueen\t8", "war\tmusic\t1"],
        "ratings.csv": ["left,right,mean", "cat,dog,7", "war,music,1"],
    }


def write_files(page):
    for name, lines in texts().items():
        Path(name).parent.mkdir(exist_ok=True)
        data = "\n".join([*lines, ""]).encode()
        Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    vectors = fastlm.WordVectors(WORDS, np.random.default_rng(0).normal(size=(len(WORDS), 100)))
    vectors.save_word2vec("vectors.txt")
    vectors.save_word2vec("vectors.bin", binary=True)
    vectors.save_word2vec("glove.6B.100d.txt", header=False)
    if "lid.176.ftz" in read(page):
        languages = fastlm.Classifier.classic(vector_size=4).fit("train.txt")
        languages.quantise().save_fasttext("lid.176.ftz")


def parse(words, command=app):
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    command.make_context("fastlm", words)


@pytest.mark.filterwarnings("ignore::fastlm.FastlmWarning")  # the text is not English
@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_the_examples_run(page, cli):
    write_files(page)
    names = {"__name__": "example"}
    for example in examples(page):
        if "to_gensim(" in example:
            pytest.importorskip("gensim")
        if isinstance(example, str):
            exec(compile(example, page, "exec"), names)
        elif {"--scheduler", "--benchmark", "demo"} & set(example):  # a cluster, or some seconds
            parse(example)
        else:
            run = cli(*example)
            assert run.code == 0, f"fastlm {shlex.join(example)}\n{run.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_to_pages_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", FENCE.sub("", read(page))):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", FENCE.sub("", read(linked)), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]

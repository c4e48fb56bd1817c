"""Each script in examples/ does its job on tiny data with four groups, named a to d."""

import gzip
import json
import re
import runpy
import sys
from itertools import combinations
from pathlib import Path

import pytest

import fastlm

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a script in this process, in an empty folder, and return the lines that it prints."""
    monkeypatch.chdir(tmp_path)

    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / script), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


def write(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return name


def prose(sentence):
    """Spell c3 as cccd, since LDA leaves out a letter with digits."""
    words = (3 * word[0] + "abcdefghij"[int(word[1])] for word in sentence)
    return " ".join(words).capitalize() + "."


def test_word_vectors(run, sentences):
    corpus = write("corpus.txt", map(prose, sentences))
    known, unknown = run("word_vectors.py", corpus, "Bbba", "zebra")
    assert re.fullmatch(r"Bbba: bbb.(, bbb.){4}", known)
    assert "zebra" in unknown
    assert len(fastlm.WordVectors.load("vectors.txt")) == 40


def test_basket_items(run, sentences):
    baskets = [",".join(f"brand {item}" for item in items[:4]) for items in sentences]
    [line] = run("basket_items.py", write("baskets.csv", ["brand a0,,", *baskets]), "brand c1")
    assert re.fullmatch(r"brand c1: brand c\d(, brand c\d){4}", line)
    assert len(fastlm.load("items.fastlm")) == 40


def test_graph_nodes(run):
    cliques = [f"{g}{i},{g}{j}" for g in "abcd" for i, j in combinations(range(8), 2)]
    edges = write("edges.csv", ["source,target", *cliques, "a0,b0", "b0,c0", "c0,d0"])
    [line] = run("graph_nodes.py", edges, "d3")
    assert re.fullmatch(r"d3: d\d(, d\d){4}", line)
    assert len(fastlm.load("nodes.fastlm")) == 32


def test_semantic_search(run, sentences):
    documents = [*map(prose, sentences[:60]), "Okapi ccca cccb cccc."]
    lines = run("semantic_search.py", write("documents.txt", documents), "okapi")
    assert lines[3].endswith("line 61: Okapi ccca cccb cccc.")
    assert ": Ccc" in lines[4]  # a document on its subject, without the query's word
    assert fastlm.load("index.fastlm").search("okapi")[0].id == 61


def test_topics(run, sentences):
    documents = write("documents.txt", map(prose, sentences[:200]))
    *topics, coherence = run("topics.py", documents, "--topic-count", 4)
    groups = ["".join({word[0] for word in topic.split()[1:]}) for topic in topics]
    assert sorted(groups) == list("abcd")
    assert float(coherence.split()[-1]) > 0.5
    assert "ddda" in Path("topics.html").read_text("utf-8")


def test_filter_shards(run, sentences):
    texts = list(map(prose, sentences[:200]))
    labels = [sentence[0][0] for sentence in sentences[:200]]
    fastlm.Classifier().fit(texts[:100], labels[:100]).save("model.fastlm")
    records = [json.dumps({"id": number, "text": text}) for number, text in enumerate(texts)]
    Path("shards").mkdir()
    write("shards/0.jsonl", [*records[100:150], "", '{"text": null}'])
    Path("shards/1.jsonl.gz").write_bytes(gzip.compress("\n".join([*records[150:], ""]).encode()))

    lines = run("filter_shards.py", "shards", "model.fastlm", "b")
    first, second = ([records[n] for n in range(s, s + 50) if labels[n] == "b"] for s in (100, 150))
    assert Path("filtered/0.jsonl").read_text().splitlines() == first
    assert gzip.decompress(Path("filtered/1.jsonl.gz").read_bytes()).decode().splitlines() == second
    assert lines == [f"0.jsonl: kept {len(first)} of 51", f"1.jsonl.gz: kept {len(second)} of 50"]

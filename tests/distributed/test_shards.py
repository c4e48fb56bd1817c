import gzip
import json
import os

import dask.bag
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import fastlm
from fastlm.distributed import partitioning
from fastlm.distributed.cluster import Cluster
from fastlm.distributed.shards import Shards


@pytest.fixture(scope="module")
def lines():
    """Text with many ties of count, which only the first occurrence can order."""
    random = np.random.default_rng(0)
    rows = (random.zipf(1.3, random.integers(12)) for _ in range(900))
    return [" ".join(f"é{number}" for number in row) for row in rows]


def write(path, lines, encoding="utf-8", end="\n"):
    data = "".join(line + end for line in lines).encode(encoding)
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def in_files(folder, lines, suffix, encoding="utf-8"):
    return [write(folder / f"{n}{suffix}", lines[n * 100 :][:100], encoding) for n in range(9)]


def as_records(lines):
    return [json.dumps({"text": line}) for line in lines]


SOURCES = {
    "one file": lambda to, lines: (write(to / "a.txt", lines), {}),
    "from Windows": lambda to, lines: (write(to / "a.txt", lines, "utf-8-sig", "\r\n"), {}),
    "pattern": lambda to, lines: (in_files(to, lines, ".gz") and str(to / "*.gz"), {}),
    "utf-16": lambda to, lines: (in_files(to, lines, ".txt", "utf-16"), {"encoding": "utf-16"}),
    "records": lambda to, lines: (in_files(to, as_records(lines), ".jsonl"), {"field": "text"}),
    "bag": lambda to, lines: (dask.bag.from_sequence(lines, npartitions=7), {}),
    "token bag": lambda to, lines: (
        dask.bag.from_sequence(lines, npartitions=3).map(str.split),
        {},
    ),
    "corpus": lambda to, lines: (fastlm.Corpus(lines), {}),
    "generator": lambda to, lines: (iter(lines), {}),
}


@pytest.mark.parametrize("form", SOURCES)
def test_the_shards_add_up_to_the_corpus_of_one_machine(form, lines, client, tmp_path):
    source, reading = SOURCES[form](tmp_path, lines)
    shards, whole = Shards(source, Cluster(client), {"workers": 1, **reading}), fastlm.Corpus(lines)
    assert shards.vocabulary.words == whole.vocabulary.words
    assert shards.vocabulary.counts.tolist() == whole.vocabulary.counts.tolist()
    corpora = client.gather(shards.corpora())
    assert len(corpora) == 3
    assert [s for shard in corpora for s in shard if s] == [s for s in whole if s]


def test_ready_phrases_are_joined(lines, client, tmp_path):
    path, phrases = write(tmp_path / "a.txt", lines), fastlm.Phrases(threshold=0.5).fit(lines)
    shards = Shards(path, Cluster(client), {"workers": 1, "phrases": phrases})
    assert any("_" in word for word in shards.vocabulary.words)
    assert shards.vocabulary.words == fastlm.Corpus(path, phrases=phrases).vocabulary.words


@example(["aaaa\n\ufeffb\nc\n"], 3)
@given(st.lists(st.text("ab \n\ufeff", max_size=30), min_size=1, max_size=4), st.integers(1, 6))
def test_any_partition_reads_each_line_once_and_in_order(tmp_path_factory, texts, count):
    folder = tmp_path_factory.mktemp("files")
    for number, text in enumerate(texts):
        (folder / f"{number}.txt").write_text(text, "utf-8")
    ranges = partitioning.partition_files(
        partitioning.list_sizes([str(folder)]), count, may_split=True
    )
    assert len(ranges) <= count
    assert [line for shard in ranges for line in fastlm.Corpus(shard)] == list(
        fastlm.Corpus(folder)
    )


def test_a_file_that_cannot_be_split_warns_of_idle_workers(lines, client, tmp_path):
    with pytest.warns(fastlm.FastlmWarning, match="one of 3 workers has 100%"):
        Shards(write(tmp_path / "a.gz", lines), Cluster(client), {"workers": 1})


def test_a_table_stays_with_its_header(lines, client, tmp_path):
    path = write(tmp_path / "a.csv", ["id,text", *map("7,{}".format, lines)])
    with pytest.warns(fastlm.FastlmWarning, match="idle"):
        shards = Shards(path, Cluster(client), {"workers": 1})
    assert shards.vocabulary.words == fastlm.Corpus(lines).vocabulary.words


def test_unsegmented_chinese_warns_on_the_client(client, tmp_path):
    path = write(tmp_path / "a.txt", ["自然语言处理是人工智能的一个分支"] * 90)
    with pytest.warns(fastlm.FastlmWarning, match="looks like Chinese"):
        Shards(path, Cluster(client), {"workers": 1})


def test_bad_bytes_are_placed_in_their_range(lines, client, tmp_path):
    path = write(tmp_path / "a.txt", lines)
    path.write_bytes(path.read_bytes() + b"\xff\n")
    with pytest.raises(fastlm.FastlmError, match=r"a\.txt from byte [\d,]+ on, line \d+: this is"):
        Shards(path, Cluster(client), {"workers": 1})


def test_a_path_that_workers_cannot_read_is_named(client, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"on the worker tcp://127.*missing\.txt"):
        Shards(tmp_path / "missing.txt", Cluster(client), {"workers": 1})


@pytest.mark.skipif(
    not os.path.isdir("/proc/self/cwd"), reason="needs a path of each process's own"
)
def test_workers_must_find_the_same_text(client, tmp_path):
    odd, home = min(client.nthreads()), client.run(os.getcwd)
    for address in home:
        folder = tmp_path / str(address == odd)
        folder.mkdir(exist_ok=True)
        write(folder / "a.txt", ["a b"] * (50 + (address == odd)))
        client.run(os.chdir, folder, workers=[address])
    try:
        with pytest.raises(fastlm.FastlmError, match="find different files"):
            Shards("/proc/self/cwd/a.txt", Cluster(client), {"workers": 1})
    finally:
        client.run(os.chdir, home[odd])


@pytest.mark.parametrize("as_bag", [False, True])
@pytest.mark.parametrize(("first", "name"), [("Ox, elk.", "words"), ("ox_1 elk", "whitespace")])
def test_the_start_chooses_the_tokenizer_of_all_shards(client, tmp_path, as_bag, first, name):
    texts = [first] * 9000 + ["Ox, elk."] * 9000 + ["ox_1 elk"] * 9000
    source = dask.bag.from_sequence(texts, 4500) if as_bag else write(tmp_path / "a.txt", texts)
    model = fastlm.distributed.fit(fastlm.Phrases(), source, client)
    assert model.tokenizer_.name == name
    assert model.vocabulary.words == fastlm.Phrases().fit(texts).vocabulary.words

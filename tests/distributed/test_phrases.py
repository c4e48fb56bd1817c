import os
import signal

import dask.bag
import numpy as np
import pytest

import fastlm
from fastlm.distributed import fit, phrases, update
from fastlm.distributed.cluster import connected
from fastlm.distributed.shards import Shards
from fastlm.text.phrases.learning import PhraseSettings

SETTINGS = {"min_count": 3, "threshold": 0.15, "workers": 1}


@pytest.fixture
def path(tmp_path):
    """Many pairs reach `min_count` only in the sum of the corpora."""
    random = np.random.default_rng(0)
    rows = (random.zipf(1.4, random.integers(14)) % 90 for _ in range(900))
    (path := tmp_path / "a.txt").write_text("".join(" ".join(map(str, r)) + "\n" for r in rows))
    return path


@pytest.mark.parametrize(
    "settings",
    [
        {"passes": 2, "connector_words": ["1", "3"], "stop_words": ["2"]},
        {"scoring": "npmi", "threshold": 0.1, "max_vocab": 30},
    ],
)
def test_the_phrases_are_those_of_one_machine(settings, client, path, tmp_path):
    alone = fastlm.Phrases(**SETTINGS | settings).fit(path)
    fit(fastlm.Phrases(**SETTINGS | settings), path, client).save(tmp_path / "p.fastlm")
    model = fastlm.load(tmp_path / "p.fastlm")
    assert model.scores == alone.scores and len(model.scores) > 10
    assert model.vocabulary.words == alone.vocabulary.words
    assert list(model.transform(path)) == list(alone.transform(path))


def test_a_model_learns_phrases_as_it_reads_but_an_update_does_not(client, path):
    reading = {"phrases": fastlm.Phrases(**SETTINGS)}
    model = fastlm.Word2Vec(vector_size=4, epochs=1, workers=1, min_count=1)
    fit(model, path, client, reading=reading)
    assert model.vocabulary.words == fastlm.Corpus(path, **reading).vocabulary.words
    assert model.tokenize(path.read_text()) != path.read_text().split()
    with pytest.raises(fastlm.FastlmError, match="without these `phrases`"):
        update(model.fit(path), path, client, reading=reading)


@pytest.mark.parametrize("form", ["corpus", "file", "bag"])
def test_a_killed_workers_text_is_joined_again(form, client, path):
    model = fastlm.Phrases(**SETTINGS, passes=2)
    bag = dask.bag.from_sequence(path.read_text().splitlines(), npartitions=9)
    source = {"corpus": fastlm.Corpus(path), "file": path, "bag": bag}[form]
    with connected(client) as cluster:
        shards = Shards(source, cluster, {"workers": 1})
        shards.join_phrases(phrases.learn(PhraseSettings._of(model), shards, False).tokenizer)
        os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
        corpora = cluster.retrying(lambda: cluster.gather(shards.corpora()))
    assert cluster.moves
    assert [s for shard in corpora for s in shard if s] == [
        s for s in model.fit_transform(path) if s
    ]


def test_the_command_lists_and_saves_them(cli, client, path):
    command = "phrases", path, "--threshold", 0.15, "--tokenizer", "words", "--json"
    cluster = "--scheduler", client.scheduler.address
    assert cli(*command, *cluster, "-o", "p.fastlm").out == cli(*command).out
    assert fastlm.load("p.fastlm").scores
    assert ".fastlm" in cli(*command, *cluster, "-o", "joined.txt").refusal()


def test_phrases_refuse_what_they_cannot_use_or_fit_in_memory(client, path):
    with pytest.raises(ValueError, match="Phrases take no"):
        fit(fastlm.Phrases(), path, client, checkpoint="run.fastlm")
    with pytest.raises(MemoryError, match="add workers"):
        fit(fastlm.Phrases(memory="20kB"), path, client)

import gc
import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastlm
from fastlm.distributed import block_rotation, cluster, fit, replicas, resume, training, update
from fastlm.distributed.shards import Shards
from fastlm.models.counts.tiling import as_cells

KINDS = {
    "skipgram": lambda **s: fastlm.Word2Vec(sample=0, **s),
    "cbow tree": lambda **s: fastlm.Word2Vec(architecture="cbow", objective="hierarchical", **s),
    "subwords": lambda **s: fastlm.FastText(sample=0, **s),
    "glove": fastlm.GloVe,
}
each_model = pytest.mark.parametrize("kind", ["skipgram", "glove"])


def new(kind, **settings):
    return KINDS[kind](**{"vector_size": 16, "epochs": 4, "workers": 1, **settings})


def assert_same(model, other):
    np.testing.assert_array_equal(model.input_weights, other.input_weights)
    np.testing.assert_array_equal(model.output_weights, other.output_weights)
    assert [(e.loss, e.tokens) for e in model.history] == [
        (e.loss, e.tokens) for e in other.history
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_a_cluster_learns_what_one_machine_does(kind, client, corpus_file, tmp_path, capsys):
    seen, alone = [], new(kind, epochs=8).fit(corpus_file)
    callbacks = [lambda model, epoch: seen.append(epoch)]
    model = fit(new(kind, epochs=8), corpus_file, client, callbacks=callbacks, progress=True)
    assert model.vocabulary.words == alone.vocabulary.words
    assert [epoch.tokens for epoch in seen] == [epoch.tokens for epoch in alone.history]
    assert seen[-1].loss == pytest.approx(alone.history[-1].loss, rel=0.1)
    assert "epoch 8 loss" in capsys.readouterr().err
    for word in ("a0", "c5") if kind != "glove" else ():  # its biases alone fit such even counts
        assert {near[0] for near, _ in model.vectors.most_similar(word, topn=5)} == {word[0]}
    model.save(tmp_path / "model.fastlm")
    assert_same(fastlm.load(tmp_path / "model.fastlm"), model)


@pytest.mark.parametrize("kind", ["cbow tree", "subwords", "glove"])
def test_an_update_adds_words_as_on_one_machine(kind, client, sentences, corpus_file):
    old = [sentence for sentence in sentences if sentence[0][0] != "c"]
    alone = new(kind).fit(old).update(corpus_file, freeze=["a0"])
    model = new(kind).fit(old)
    fixed = model.vectors["a0"]
    assert update(model, corpus_file, client, freeze=["a0"]) is model
    assert model.vocabulary.words == alone.vocabulary.words
    assert model.vocabulary.counts.tolist() == alone.vocabulary.counts.tolist()
    assert [epoch.tokens for epoch in model.history] == [epoch.tokens for epoch in alone.history]
    assert model.history[-1].loss == pytest.approx(alone.history[-1].loss, rel=0.2)
    np.testing.assert_array_equal(model.vectors["a0"], fixed)


@pytest.mark.parametrize("change", [{}, {"epochs": 3}, {"epochs": 1}, {"seed": 5}], ids=str)
def test_beginning_a_period_early_changes_no_bit(change, client, corpus_file, monkeypatch):
    callbacks = [lambda model, epoch: model.set_params(**change)]
    early = fit(new("skipgram"), corpus_file, client, callbacks=callbacks)
    monkeypatch.setattr(replicas.ReplicasJob, "_next_period", lambda job, period: None)
    assert_same(fit(new("skipgram"), corpus_file, client, callbacks=callbacks), early)


def test_periods_and_threads_train_each_token_once(client, corpus_file, monkeypatch):
    monkeypatch.setattr(replicas, "PERIOD_TOKENS", 30)
    monkeypatch.setattr(replicas, "MIN_CHUNK", 500)  # so that some rounds have no tokens
    assert (
        fit(new("skipgram", epochs=1, workers=2), corpus_file, client).history[0].tokens == 18_000
    )


@pytest.mark.parametrize("settings", [{}, {"memory": "8kB", "symmetric": False, "window": 3}])
def test_the_cells_equal_those_of_one_machine(settings, client, corpus_file, monkeypatch):
    monkeypatch.setattr(block_rotation, "BATCH_PAIRS", 20_000)
    model = new("glove", **settings)
    shards = Shards(corpus_file, cluster.Cluster(client), {"workers": 1})
    job = block_rotation.BlockRotationJob(model._new_state(shards), shards, False)
    stripes = job.cluster.run_each(lambda stripe: list(map(list, stripe.blocks)), job.stripes())
    found = []
    for shard, stripe in enumerate(stripes):
        for group, pieces in enumerate(stripe):
            for cells in map(as_cells, pieces):
                assert set(job._groups[cells["row"]]) == {shard}
                assert set(job._groups[cells["column"]]) == {group}
                found += cells.tolist()
    matrix = fastlm.Cooccurrence(**settings).fit(corpus_file).to_sparse().tocoo()
    assert sorted(found) == sorted(zip(matrix.row, matrix.col, matrix.data, strict=True))


def kill_before(monkeypatch, task, calls, meanwhile=lambda: None):
    """Kill the worker that is about to be given `task`, at each of these calls."""
    submit, count = cluster.Cluster.submit, 0

    def killing(self, shard, function, *arguments):
        nonlocal count
        count += function is task
        if function is task and count in calls:
            address = self.hosts[shard].address
            os.kill(self.client.run(os.getpid, workers=[address])[address], signal.SIGKILL)
            meanwhile()
        return submit(self, shard, function, *arguments)

    monkeypatch.setattr(cluster.Cluster, "submit", killing)
    return lambda: count


@pytest.mark.parametrize(
    ("kind", "task", "call", "most_repeated"),
    [
        # Two periods were handed out, and one is again when the shard moves back to a new worker.
        ("skipgram", replicas.Replica.exchange, 5, 9),
        ("skipgram", replicas.Replica.end, 7, 9),
        ("glove", block_rotation.RowStripe.add, 2, 4),
        ("glove", block_rotation.StripeTrainer.train, 14, 9),
    ],
)
def test_a_killed_worker_costs_a_period_and_changes_no_bit(
    kind, task, call, most_repeated, client, corpus_file, monkeypatch
):
    with monkeypatch.context() as patch:
        calls = kill_before(patch, task, ())
        unharmed, usual = fit(new(kind), corpus_file, client), calls()
    calls = kill_before(monkeypatch, task, [call])
    callbacks = [lambda model, epoch: client.wait_for_workers(3, 60)]
    assert_same(fit(new(kind), corpus_file, client, callbacks=callbacks), unharmed)
    assert usual < calls() <= usual + most_repeated


@each_model
def test_a_retiring_worker_is_let_go_and_changes_no_bit(kind, spare, corpus_file):
    def retire(model, epoch):
        if len(model.history) == 1:
            retiring.append(pool.submit(spare.retire_workers, [leaver]))
            while leaver in spare.sync(spare.scheduler.ncores_running):
                time.sleep(0.01)

    unharmed, leaver, retiring = fit(new(kind), corpus_file, spare), min(spare.nthreads()), []
    pool = ThreadPoolExecutor()
    assert_same(fit(new(kind), corpus_file, spare, callbacks=[retire]), unharmed)
    assert list(retiring[0].result(30)) == [leaver]


def test_a_worker_that_stays_paused_is_named(spare, corpus_file, monkeypatch, caplog):
    def pause(dask_worker):
        dask_worker.status = type(dask_worker.status).paused

    monkeypatch.setattr(cluster, "PAUSE_SECONDS", 1)
    full = min(spare.nthreads())
    callbacks = [lambda model, epoch: spare.run(pause, workers=[full])]
    with pytest.raises(fastlm.FastlmError, match=f"paused the worker {full}.*--memory-limit"):
        fit(new("skipgram"), corpus_file, spare.scheduler.address, callbacks=callbacks)
    gc.collect()
    assert "never retrieved" not in caplog.text


def test_a_scheduler_that_dies_is_named(spare, corpus_file, tmp_path):
    saved = tmp_path / "run.fastlm"
    command = [sys.executable, "-m", "fastlm", "train", "glove", corpus_file, "--epochs", "9999"]
    command += ["-o", tmp_path / "v.txt", "--checkpoint", saved]
    command += ["--scheduler", spare.scheduler.address]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        while not saved.exists() and run.poll() is None:
            time.sleep(0.05)
        spare.close()  # or it would wait to reconnect
        spare.cluster.sync(spare.cluster.scheduler.close)
        said = run.stderr.read()
    assert "no longer answers" in said


@each_model
@pytest.mark.filterwarnings("ignore:.*will be idle")
def test_a_shard_without_tokens_is_left_out(kind, client, corpus_file, tmp_path, monkeypatch):
    (blank := tmp_path / "blank.txt").write_text("\n" * corpus_file.stat().st_size)
    kill_before(monkeypatch, replicas.Replica.end, [1])
    model = fit(new(kind, epochs=1), [blank, corpus_file], client)
    assert model.history[0].tokens == new(kind, epochs=1).fit(corpus_file).history[0].tokens


def test_a_tiny_corpus_trains_with_the_automatic_sample(client):
    model = fit(fastlm.Word2Vec(vector_size=4, epochs=1), ["a b a b"] * 50, client)
    assert model.history[0].tokens == 200


def test_text_that_changed_is_not_read_again(client, corpus_file, monkeypatch):
    def change():
        corpus_file.write_text(corpus_file.read_text().replace("a0", "a1"))

    kill_before(monkeypatch, replicas.Replica.begin, [4], change)
    with pytest.raises(fastlm.FastlmError, match="text has changed"):
        fit(new("skipgram"), corpus_file, client)


CLIENT = """
import os, sys, fastlm
def die(model, epoch):
    if len(model.history) == 2:
        os.kill(os.getpid(), 9)
model = fastlm.GloVe(vector_size=16, epochs=4, workers=1)
fastlm.distributed.fit(model, *sys.argv[1:3], checkpoint=sys.argv[3], callbacks=[die])
"""


def test_a_killed_client_resumes_from_its_checkpoint(client, corpus_file, tmp_path):
    saved = tmp_path / "run.fastlm"
    command = [sys.executable, "-c", CLIENT, corpus_file, client.scheduler.address, saved]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    assert len(fastlm.load(saved).history) == 2
    unbroken = fit(new("glove"), corpus_file, client)
    assert_same(resume(fastlm.load(saved), corpus_file, client), unbroken)
    assert len(fastlm.load(saved).resume(corpus_file).history) == 4
    with pytest.raises(fastlm.FastlmError, match="not the corpus"):
        resume(fastlm.load(saved), ["a0 a1 a2"] * 30, client)


@each_model
def test_frozen_words_stay_and_workers_keep_nothing(kind, client, corpus_file):
    start = fastlm.WordVectors(["a0"], np.full((1, 16), 0.1))
    before = set(client.who_has())
    model = fit(new(kind), corpus_file, client, pretrained=start, freeze=["a0"])
    np.testing.assert_array_equal(model.input_weights[model.vocabulary.index["a0"]], start["a0"])
    deadline = time.monotonic() + 20
    while client.who_has().keys() - before:
        assert time.monotonic() < deadline
        time.sleep(0.05)


@each_model
def test_divergence_reaches_the_client(kind, client, corpus_file):
    with pytest.raises(fastlm.FastlmError, match="Lower `learning_rate`"):
        fit(new(kind, learning_rate=1e4), corpus_file, client)


def test_a_worker_with_another_version_is_named(client, corpus_file):
    def claim(version):
        client.run(lambda: setattr(__import__("fastlm"), "__version__", version), workers=[odd])

    odd = max(client.nthreads())
    claim("0.0.1")
    try:
        with pytest.raises(fastlm.FastlmError, match=f"{odd} has fastlm 0.0.1"):
            fit(new("skipgram"), corpus_file, client)
    finally:
        claim(fastlm.__version__)


def test_too_many_replicas_warn(client, corpus_file, monkeypatch):
    monkeypatch.setattr(training, "PROVEN_REPLICAS", 2)
    with pytest.warns(fastlm.FastlmWarning, match="up to 2 workers, and this run has 3"):
        fit(new("skipgram", epochs=1), corpus_file, client)


def test_mistakes_in_the_call(client, corpus_file):
    with pytest.raises(fastlm.FastlmError, match="one `objective`"):
        fit(fastlm.Word2Vec(objective="both"), corpus_file, client)
    with pytest.raises(fastlm.FastlmError, match="not the adapter's Word2Vec"):
        fit(fastlm.compat.Word2Vec(), corpus_file, client)
    with pytest.raises(fastlm.FastlmError, match="a dictionary"):
        fit(new("glove"), corpus_file, client, reading="text")
    with pytest.raises(TypeError, match="not LSA"):
        fit(fastlm.LSA(), corpus_file, client)
    with pytest.raises(TypeError, match="not Node2Vec"):  # which would take edges for sentences
        fit(fastlm.Node2Vec(), corpus_file, client)
    with pytest.raises(TypeError, match="`client` must be"):
        fit(new("glove"), corpus_file, None)
    with pytest.raises(ValueError, match="not 'column'"):
        fit(new("glove"), corpus_file, client, reading={"column": "text"})
    corpus_file.write_text("\n")
    with pytest.raises(ValueError, match="corpus is empty"):
        fit(new("glove"), corpus_file, client)


def test_the_command_trains_resumes_and_updates(cli, client, corpus_file):
    command = ["train", "cbow", "corpus.txt", "-o", "v.txt", "--tokenizer", "words", "--json"]
    command += ["--scheduler", client.scheduler.address, "--checkpoint", "run.fastlm"]
    assert len(json.loads(cli(*command, "--epochs", 2).out)["history"]) == 2
    assert len(json.loads(cli(*command, "--epochs", 3, "--resume").out)["history"]) == 3
    assert len(fastlm.WordVectors.load("v.txt")) == 40
    assert (
        len(json.loads(cli(*command, "--epochs", 1, "--update", "run.fastlm").out)["history"]) == 4
    )
    assert fastlm.load("run.fastlm").tokenize("A0!") == ["a0"]


def test_a_scheduler_that_does_not_answer_is_one_line(cli, corpus_file, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        run = cli("train", "glove", corpus_file, "-o", "v.txt", "--scheduler", address)
    assert f"no Dask scheduler answers at {address}" in run.refusal()

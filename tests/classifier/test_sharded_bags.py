from dataclasses import replace

import numpy as np
import pytest

import fastlm
from fastlm._base import memory
from fastlm._native.classifier.feature_rows import PermutedRows
from fastlm._native.isa import kernels
from fastlm.models.classifier import model as classifier
from fastlm.models.classifier import training
from fastlm.models.classifier.features import select_features, text_batch
from fastlm.models.classifier.settings import resolve_settings
from fastlm.models.classifier.training import ClassifierJob, ShardedBags, start_job
from fastlm.text.labels.labelled_texts import read_labelled
from fastlm.training.epochs import epoch_random

NGRAMS = {"min_n": 1, "max_n": 3, "word_ngrams": 2, "buckets": 50_000}
MAKERS = [
    lambda **more: fastlm.Classifier(learning_rate=0.16, **NGRAMS, **more),
    lambda **more: fastlm.Classifier.classic(vector_size=8, learning_rate=1.0, **NGRAMS, **more),
    lambda **more: fastlm.Classifier.classic(vector_size=20, learning_rate=1.0, **NGRAMS, **more),
]
each_kind = pytest.mark.parametrize("make", MAKERS, ids=["tfidf", "narrow", "wide"])


@each_kind
@pytest.mark.parametrize("spare_bytes", [0, 1 << 30])
def test_the_bags_number_their_rows_by_first_use(isa, examples, make, spare_bytes, monkeypatch):
    monkeypatch.setattr(training, "usable_memory", lambda: spare_bytes)
    data = read_labelled(examples[0] * 4, examples[1] * 4)
    settings = resolve_settings(make(workers=3)._settings, data, None)
    sharded = ShardedBags(
        select_features(settings, data), data, settings, np.ones(len(data.corpus))
    )
    assert sharded.threads > 1
    assert sorted(np.concatenate(sharded.shards)) == list(range(len(data.corpus)))
    extractor, rows = kernels().FeatureExtractor(sharded.features.table), []
    for shard, texts in enumerate(sharded.shards):
        entries, offsets = sharded.bags(shard)
        expected, expected_offsets = extractor.extract(
            text_batch(data.corpus), texts, entries.shape[1] == 2
        )
        expected[:, 0] = sharded.positions[expected[:, 0]]
        assert np.array_equal(entries, expected) and np.array_equal(offsets, expected_offsets)
        rows += entries[:, 0].tolist()
    words = len(sharded.features.words)
    firsts = [row for row in dict.fromkeys(rows) if row >= words]
    assert firsts == list(range(words, len(sharded.features)))
    assert len(sharded.features.buckets) < NGRAMS["buckets"]


@pytest.mark.parametrize("size", [0, 1, 2, 16, 17, 1000])
@pytest.mark.parametrize("cycle", [1, 2, 3, 1000])
def test_rows_are_put_in_order_and_permuted_again(size, cycle):
    random, starts = np.random.default_rng(size), range(0, size + 1, cycle)
    positions = np.concatenate(
        [random.permutation(np.arange(size)[at : at + cycle]) for at in starts]
    )
    before = random.random((size, 3), np.float32)
    rows = PermutedRows(matrix := before.copy(), positions.astype(np.int32))
    for _ in range(2):
        rows.restore_order()
        assert np.array_equal(matrix, before[positions])
    for _ in range(2):
        rows.permute()
        assert np.array_equal(matrix, before)


@each_kind
def test_renumbering_changes_no_bit_of_a_model(examples, make):
    model, data = make(workers=1, epochs=1), read_labelled(*examples)
    job = start_job(resolve_settings(model._settings, data), data, np.ones(len(data.corpus)))
    sharded = job.sharded
    extractor = kernels().FeatureExtractor(sharded.features.table)
    worker, merged = job.new_worker(), sharded.bags(0)[0].shape[1] == 2
    for shard, rates, key in job.chunks(epoch_random(model.seed, 0), (0, 1)):
        texts = sharded.shards[shard]
        worker.train(*extractor.extract(text_batch(data.corpus), texts, merged), texts, *rates, key)
    assert np.array_equal(model.fit(*examples).input_weights, job.state.inputs)


@each_kind
def test_the_model_never_shows_permuted_rows(examples, make, monkeypatch):
    def look(model, epoch):
        seen.append(model.input_weights.copy())

    def stop_the_third_epoch(job, random, span):
        assert not stopped._is_fitted
        if span[0] >= 0.5:
            raise KeyboardInterrupt
        return chunks(job, random, span)

    seen, chunks = [], ClassifierJob.chunks
    watched = make(workers=1, epochs=4).fit(*examples, callbacks=[look])
    assert np.array_equal(seen[-1], watched.input_weights)
    monkeypatch.setattr(ClassifierJob, "chunks", stop_the_third_epoch)
    for callbacks in ([], [look]):
        with pytest.raises(KeyboardInterrupt):
            (stopped := make(workers=1, epochs=4)).fit(*examples, callbacks=callbacks)
        assert np.array_equal(stopped.input_weights, seen[1])


def test_a_run_resumes_with_rows_that_no_text_has(examples):
    def stop(model, epoch):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        (model := MAKERS[1](workers=1)).fit(*examples, callbacks=[stop])
    state = model._state
    words = len(state.features.words)
    inputs = np.zeros((words + NGRAMS["buckets"], 8), np.float32)
    inputs[np.append(np.arange(words), words + state.features.buckets)] = state.inputs
    features = replace(state.features, buckets=np.arange(NGRAMS["buckets"], dtype=np.uint32))
    state.features, state.inputs = features, inputs
    whole = MAKERS[1](workers=1).fit(*examples)
    assert np.array_equal(model.resume(*examples).input_weights, whole.input_weights)


def test_ctrl_c_while_the_rows_are_put_in_order_loses_nothing(examples, monkeypatch):
    class Interrupted:
        def __init__(self, *arguments):
            self.rows = PermutedRows(*arguments)

        def restore_order(self):
            self.rows.restore_order()
            self.is_in_order = self.rows.is_in_order
            raise KeyboardInterrupt

    whole = MAKERS[1](workers=1).fit(*examples)
    monkeypatch.setattr(classifier, "PermutedRows", Interrupted)
    with pytest.raises(KeyboardInterrupt):
        (model := MAKERS[1](workers=1)).fit(*examples)
    assert np.array_equal(model.input_weights, whole.input_weights)


def test_weights_that_cannot_fit_are_refused_before_all_bags_are_made(examples, monkeypatch):
    made, make = [], ShardedBags._extract
    monkeypatch.setattr(ShardedBags, "_extract", lambda *a: made.append(1) or make(*a))
    for module in (training, memory):
        monkeypatch.setattr(module, "memory_limit", lambda: 1 << 20)
    monkeypatch.setattr(memory, "_MIN_USABLE_BYTES", 0)
    with pytest.raises(fastlm.MemoryLimitError, match="lower `vector_size`"):
        fastlm.Classifier.classic(vector_size=1000, workers=1, **NGRAMS).fit(*examples)
    assert 0 < len(made) < 8

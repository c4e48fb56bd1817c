from dataclasses import replace

import numpy as np
import pytest

import fastlm
from fastlm._base import memory
from fastlm._native.classifier.rows import Shuffled
from fastlm._native.isa import kernels
from fastlm.models.classifier import batches as decks
from fastlm.models.classifier import model as classifier
from fastlm.models.classifier.feature_selection import choose_features
from fastlm.models.classifier.features import kernel_texts
from fastlm.models.classifier.job import ClassifierJob
from fastlm.models.classifier.settings import resolve_settings
from fastlm.models.classifier.state import ClassifierState
from fastlm.text.labels.reader import read_labelled
from fastlm.training.epochs import epoch_random

GRAMS = {"min_n": 1, "max_n": 3, "word_ngrams": 2, "buckets": 50_000}
MAKERS = [
    lambda **more: fastlm.Classifier(**GRAMS, **more),
    lambda **more: fastlm.Classifier.classic(vector_size=8, learning_rate=1.0, **GRAMS, **more),
    lambda **more: fastlm.Classifier.classic(vector_size=20, learning_rate=1.0, **GRAMS, **more),
]
each_kind = pytest.mark.parametrize("make", MAKERS, ids=["tfidf", "narrow", "wide"])


@each_kind
@pytest.mark.parametrize("room", [0, 1 << 30])
def test_a_deck_has_the_bags_of_its_features_numbered_as_they_occur(
    isa, examples, make, room, monkeypatch
):
    monkeypatch.setattr(decks, "spare_memory", lambda: room)
    data = read_labelled(examples[0] * 4, examples[1] * 4)
    settings = resolve_settings(make(workers=3)._settings, data, None)
    deck = decks.TrainingBatches(choose_features(settings, data), data, settings)
    assert deck.threads > 1
    assert sorted(np.concatenate(deck.blocks)) == list(range(len(data.corpus)))
    bagger, rows = kernels().Bagger(deck.features.table), []
    for block, texts in enumerate(deck.blocks):
        entries, cuts = deck.bags(block)
        own, own_cuts = bagger.bags(kernel_texts(data.corpus), texts, entries.shape[1] == 2)
        own[:, 0] = deck.places[own[:, 0]]
        assert np.array_equal(entries, own) and np.array_equal(cuts, own_cuts)
        rows += entries[:, 0].tolist()
    words = len(deck.features.words)
    firsts = [row for row in dict.fromkeys(rows) if row >= words]
    assert firsts == list(range(words, len(deck.features)))
    assert len(deck.features.buckets) < GRAMS["buckets"]


@pytest.mark.parametrize("size", [0, 1, 2, 16, 17, 1000])
@pytest.mark.parametrize("cycle", [1, 2, 3, 1000])
def test_rows_are_put_in_order_and_shuffled_again(size, cycle):
    random, starts = np.random.default_rng(size), range(0, size + 1, cycle)
    places = np.concatenate([random.permutation(np.arange(size)[at : at + cycle]) for at in starts])
    before = random.random((size, 3), np.float32)
    rows = Shuffled(matrix := before.copy(), places.astype(np.int32))
    for _ in range(2):
        rows.put_in_order()
        assert np.array_equal(matrix, before[places])
    for _ in range(2):
        rows.shuffle_again()
        assert np.array_equal(matrix, before)


@each_kind
def test_the_decks_order_changes_no_bit_of_a_model(examples, make):
    model, data = make(workers=1, epochs=1), read_labelled(*examples)
    state, deck = ClassifierState.start(model._settings, data, None)
    job, bagger = ClassifierJob(state, deck), kernels().Bagger(deck.features.table)
    worker, merged = job.new_worker(), deck.bags(0)[0].shape[1] == 2
    for block, rates, key in job.chunks(epoch_random(model.seed, 0), (0, 1)):
        texts = deck.blocks[block]
        worker.train(*bagger.bags(kernel_texts(data.corpus), texts, merged), texts, *rates, key)
    assert np.array_equal(model.fit(*examples).input_weights, state.network.inputs)


@each_kind
def test_the_model_never_shows_the_decks_order(examples, make, monkeypatch):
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
    network, words = model._state.network, len(model._state.network.features.words)
    inputs = np.zeros((words + GRAMS["buckets"], 8), np.float32)
    inputs[np.append(np.arange(words), words + network.features.buckets)] = network.inputs
    features = replace(network.features, buckets=np.arange(GRAMS["buckets"], dtype=np.uint32))
    model._state.network = replace(network, features=features, inputs=inputs)
    whole = MAKERS[1](workers=1).fit(*examples)
    assert np.array_equal(model.resume(*examples).input_weights, whole.input_weights)


def test_ctrl_c_while_the_rows_are_put_in_order_loses_nothing(examples, monkeypatch):
    class Interrupted:
        def __init__(self, *arguments):
            self.rows = Shuffled(*arguments)

        def put_in_order(self):
            self.rows.put_in_order()
            self.is_in_order = self.rows.is_in_order
            raise KeyboardInterrupt

    whole = MAKERS[1](workers=1).fit(*examples)
    monkeypatch.setattr(classifier, "Shuffled", Interrupted)
    with pytest.raises(KeyboardInterrupt):
        (model := MAKERS[1](workers=1)).fit(*examples)
    assert np.array_equal(model.input_weights, whole.input_weights)


def test_weights_that_cannot_fit_are_refused_before_all_bags_are_made(examples, monkeypatch):
    made, make = [], decks.TrainingBatches._make_bags
    monkeypatch.setattr(decks.TrainingBatches, "_make_bags", lambda *a: made.append(1) or make(*a))
    for module in (decks, memory):
        monkeypatch.setattr(module, "machine_memory", lambda: 1 << 20)
    with pytest.raises(fastlm.MemoryLimitError, match="lower `vector_size`"):
        fastlm.Classifier.classic(vector_size=1000, workers=1, **GRAMS).fit(*examples)
    assert 0 < len(made) < 8

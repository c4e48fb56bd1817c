import numpy as np
import pytest
from twins import classifier as twin

import fastlm
from fastlm._native.classifier.texts import TextBatch
from fastlm._native.isa import kernels
from fastlm.models.classifier.fasttext_file import output_order
from fastlm.models.classifier.prediction import _kernel_task
from fastlm.models.classifier.settings import resolve_settings
from fastlm.models.classifier.state import label_paths
from fastlm.models.classifier.training import start_job
from fastlm.text.labels.labelled_texts import read_labelled

MEAN = {"weighting": "mean", "fold": False}
SHAPES = [
    {"learning_rate": 0.1},
    {"learning_rate": 0.1, "objective": "ova", "stop_words": ["the1", "New"]},
    {"vector_size": 150, "max_n": 0},
    {**MEAN, "vector_size": 3, "min_n": 3, "max_n": 6, "word_ngrams": 3},
    {**MEAN, "vector_size": 21, "objective": "hierarchical", "min_n": 2, "stop_words": ["a"]},
    {**MEAN, "vector_size": 16, "objective": "ova", "max_n": 1},
    {**MEAN, "vector_size": 40, "objective": "negative", "max_n": 0},
]
SVM_SHAPES = [{}, {"objective": "ova", "max_n": 3}]


@pytest.mark.parametrize("settings", SHAPES + SVM_SHAPES, ids=str)
def test_prediction_agrees_with_its_twin(isa, examples, odd_texts, settings):
    model = fastlm.Classifier(buckets=9000, epochs=3, workers=1, **settings).fit(*examples)
    texts, state = odd_texts * 2 + examples[0][::90], model._state
    hidden = np.array([twin.weights(text, state.features) for text in texts]) @ state.dense_inputs()
    if state.calibration:
        hidden = twin.logits(hidden, *state.calibration)
    in_order = hidden[:, state.label_of_class] if state.outputs is None else hidden
    np.testing.assert_allclose(model.text_vectors(texts), in_order, atol=5e-5)
    how = state.objective, state.label_counts.tolist(), model.weighting == "mean"
    expected = [twin.probabilities(model.output_weights @ vector, *how) for vector in hidden]
    probabilities = model.predict_proba(texts)
    np.testing.assert_allclose(
        probabilities, np.array(expected)[:, state.label_of_class], atol=1e-4
    )
    indices, best = model.rank(texts, 3)
    probabilities[[not text.strip() for text in texts]] = 0
    np.testing.assert_allclose(best, -np.sort(-probabilities)[:, :3], atol=1e-6)
    np.testing.assert_allclose(best, np.take_along_axis(probabilities, indices, 1), atol=1e-6)


@pytest.mark.parametrize("settings", SHAPES + SVM_SHAPES[:1], ids=str)
def test_a_text_in_parts_has_the_vector_of_the_whole(examples, odd_texts, settings):
    model = fastlm.Classifier(buckets=9000, epochs=1, workers=1, **settings).fit(*examples)
    long_text = " ".join(examples[0][:40])
    unlabelled = [
        text for text in odd_texts if "__label__" not in text
    ]  # a part is longer than one
    texts = [*unlabelled, long_text, f"a {long_text.replace(' ', 'é')} a", "a" + " " * 99]
    texts.append(long_text.replace(" ", ".\u0301it's\u3002", 200))
    for source in (texts, fastlm.Corpus(list(map(str.split, texts)))):
        batch, found = model._predictor()._batch(source, 1), model.text_vectors(source) * 0
        for part_bytes in (1, 20):
            worker = kernels().PredictionWorker(_kernel_task(model._state), part_bytes)
            worker.fill_vectors(batch, 0, len(texts), found)
            order = model._state.label_of_class if model._state.outputs is None else slice(None)
            np.testing.assert_allclose(found[:, order], model.text_vectors(source), atol=2e-5)
            indices, _ = worker.rank(batch, 0, len(texts), (1, 0, False, False)).arrays()
            np.testing.assert_array_equal(indices < 0, model.rank(source, 1)[0] < 0)


def test_the_word_cache_tells_similar_words_apart_and_changes_no_bit(isa, examples):
    settings = {**MEAN, "vector_size": 5, "max_n": 3, "word_ngrams": 2, "stop_words": ["ab"]}
    model = fastlm.Classifier(buckets=500, epochs=1, workers=1, **settings).fit(*examples)
    words = ["a" * at + "b" + "a" * (size - at - 1) for size in range(1, 27) for at in range(size)]
    texts = [f"{word} ab {'a' * len(word)}" for word in words]
    state = model._state
    expected = np.array([twin.weights(text, state.features) for text in texts]) @ state.inputs
    first = model.text_vectors(texts)
    np.testing.assert_allclose(first, expected, atol=1e-6)
    np.testing.assert_array_equal(model.text_vectors(texts[::-1]), first[::-1])


def test_a_text_has_the_same_scores_alone_and_in_a_tile(isa, examples):
    texts = examples[0][:70]
    model = fastlm.Classifier.classic(vector_size=20, workers=1).fit(texts, range(70))
    alone = np.array(list(map(model.predict_proba, texts[:19])))
    np.testing.assert_array_equal(model.predict_proba(texts[:19]), alone)
    scores = np.exp(model.text_vectors(texts[:19]) @ model.output_weights.T)
    expected = scores / scores.sum(1, keepdims=True)
    np.testing.assert_allclose(alone, expected[:, model._state.label_of_class], rtol=1e-5)


def start(texts, labels, **settings):
    data = read_labelled(texts, labels)
    settings = fastlm.Classifier(buckets=300, workers=1, **settings)._settings
    job = start_job(resolve_settings(settings, data), data, np.ones(len(texts)))
    for matrix in (job.state.inputs, job.state.outputs):
        if matrix is not None:
            matrix[:] = np.random.default_rng(0).normal(0, 0.3, matrix.shape)
    return job.state, job.task


def train(state, task, texts, key=1):
    every = np.arange(len(texts))
    merged = task.inputs.shape[1] > 16  # as in ShardedBags
    bags = (
        kernels()
        .FeatureExtractor(state.features.table)
        .extract(TextBatch.from_strings(texts), every, merged)
    )
    return kernels().ClassifierWorker(task).train(*bags, every, 0.2, 0.2, key)


@pytest.mark.parametrize("count", [2, 133])
@pytest.mark.parametrize("settings", SHAPES, ids=str)
def test_training_agrees_with_its_twin(isa, examples, settings, count):
    texts, labels = examples[0][:135], [n % count for n in range(135)]
    if settings.get("objective") == "ova":
        labels = [[label + 5, 6] for label in labels]
    elif settings.get("objective") == "negative":  # of two labels, the other is always drawn
        labels, settings = [label % 2 for label in labels], settings | {"negative": 1}
    state, task = start(texts, labels, **settings)
    signs = -np.ones((len(texts), len(state.labels)))
    for targets, label in zip(signs, labels, strict=True):
        targets[[state.labels.index(each) for each in np.atleast_1d(label)]] = 1
        if state.objective == "hierarchical":
            rows, turns = np.transpose(twin.tree(state.label_counts.tolist())[targets.argmax()])
            targets[:] = 0
            targets[output_order("hierarchical", count)[rows]] = turns
    inputs = state.inputs.astype(float)
    outputs = None if state.outputs is None else state.outputs.astype(float)
    bags, loss = np.array([twin.weights(text, state.features) for text in texts]), 0
    for at in range(0, len(texts), task.batch_size):
        batch = bags[at : at + task.batch_size], signs[at : at + task.batch_size]
        loss += twin.train_batch(inputs, outputs, *batch, task.objective, task.margin, 0.2)
    assert train(state, task._replace(importance_threshold=0), texts) == pytest.approx(
        loss, rel=1e-3
    )
    np.testing.assert_allclose(state.inputs, inputs, atol=2e-3)
    if outputs is not None:
        np.testing.assert_allclose(state.outputs, outputs, atol=2e-3)


def test_importance_sampling_skips_easy_examples_without_bias(isa):
    state, task = start(["ox", "elk"], [0, 1], vector_size=4, **MEAN)
    before = state.inputs.copy(), state.outputs.copy()

    def change(threshold, key):
        state.inputs[:], state.outputs[:] = before
        train(state, task._replace(importance_threshold=threshold), ["ox"], key)
        return state.outputs - before[1]

    changes = np.array([change(3, key) for key in range(600)])
    assert 0.2 < changes.any((1, 2)).mean() < 0.5
    np.testing.assert_allclose(changes.mean(0), change(0, 0), rtol=0.15)


@pytest.mark.parametrize("counts", [[5, 5], [4, 2, 2, 1, 1], [1] * 7, [8, 4, 4, 2, 2, 2, 1, 1]])
def test_ties_in_the_tree_are_broken_as_in_fasttext(counts):
    offsets, nodes, signs = label_paths(np.array(counts))
    steps = list(
        zip(output_order("hierarchical", len(counts))[nodes].tolist(), signs.tolist(), strict=True)
    )
    assert [steps[offsets[n] : offsets[n + 1]][::-1] for n in range(len(counts))] == twin.tree(
        counts
    )

import numpy as np
import pytest
from twins import classifier as twin

import fastlm
from fastlm._native.classifier.texts import Texts
from fastlm._native.isa import kernels
from fastlm.models.classifier.job import ClassifierJob
from fastlm.models.classifier.state import ClassifierState
from fastlm.models.classifier.tree import fasttext_order, label_paths
from fastlm.text.labels.reader import read_labelled

MEAN = {"weighting": "mean", "fold": False}
SHAPES = [
    {},
    {"objective": "ova", "stop_words": ["the1", "New"]},
    {"vector_size": 150, "max_n": 0},
    {**MEAN, "vector_size": 3, "min_n": 3, "max_n": 6, "word_ngrams": 3},
    {**MEAN, "vector_size": 21, "objective": "hierarchical", "min_n": 2, "stop_words": ["a"]},
    {**MEAN, "vector_size": 16, "objective": "ova", "max_n": 1},
    {**MEAN, "vector_size": 40, "objective": "negative", "max_n": 0},
]


@pytest.mark.parametrize("settings", SHAPES, ids=str)
def test_prediction_agrees_with_its_twin(isa, examples, odd_texts, settings):
    model = fastlm.Classifier(buckets=9000, epochs=3, workers=1, **settings).fit(*examples)
    texts, network = odd_texts * 2 + examples[0][::90], model._state.network
    hidden = np.array([twin.weights(text, network.features) for text in texts]) @ network.inputs
    np.testing.assert_allclose(model.text_vectors(texts), hidden, atol=2e-5)
    how = network.objective, network.counts.tolist(), model.weighting == "mean"
    expected = [twin.chances(model.output_weights @ vector, *how) for vector in hidden]
    chances = model.predict_proba(texts)
    np.testing.assert_allclose(chances[:, network.places], expected, atol=1e-4)
    places, best = model.rank(texts, 3)
    np.testing.assert_allclose(best, -np.sort(-chances)[:, :3], atol=1e-6)
    np.testing.assert_allclose(best, np.take_along_axis(chances, places, 1), atol=1e-6)


def start(texts, labels, **settings):
    data = read_labelled(texts, labels)
    chosen = fastlm.Classifier(buckets=300, workers=1, **settings)._settings
    state, deck = ClassifierState.start(chosen, data, None)
    for matrix in (state.network.inputs, state.network.outputs):
        if matrix is not None:
            matrix[:] = np.random.default_rng(0).normal(0, 0.3, matrix.shape)
    return state.network, ClassifierJob(state, deck).task


def train(network, task, texts, key=1):
    every = np.arange(len(texts))
    merged = task.inputs.shape[1] > 16  # as in a deck
    bags = kernels().Bagger(network.features.table).bags(Texts.written(texts), every, merged)
    return kernels().ClassifierWorker(task).train(*bags, every, 0.2, 0.2, key)


@pytest.mark.parametrize("count", [2, 133])
@pytest.mark.parametrize("settings", SHAPES, ids=str)
def test_training_agrees_with_its_twin(isa, examples, settings, count):
    texts, labels = examples[0][:135], [n % count for n in range(135)]
    if settings.get("objective") == "ova":
        labels = [[label + 5, 6] for label in labels]
    elif settings.get("objective") == "negative":  # of two labels, the other is always drawn
        labels, settings = [label % 2 for label in labels], settings | {"negative": 1}
    network, task = start(texts, labels, **settings)
    signs = -np.ones((len(texts), len(network.labels)))
    for own, label in zip(signs, labels, strict=True):
        own[[network.labels.index(each) for each in np.atleast_1d(label)]] = 1
        if network.objective == "hierarchical":
            rows, turns = np.transpose(twin.tree(network.counts.tolist())[own.argmax()])
            own[:] = 0
            own[fasttext_order(count)[rows]] = turns
    inputs = network.inputs.astype(float)
    outputs = None if network.outputs is None else network.outputs.astype(float)
    bags, loss = np.array([twin.weights(text, network.features) for text in texts]), 0
    for at in range(0, len(texts), task.batch):
        batch = bags[at : at + task.batch], signs[at : at + task.batch]
        loss += twin.train_batch(inputs, outputs, *batch, task.objective, task.margin, 0.2)
    assert train(network, task._replace(faint=0), texts) == pytest.approx(loss, rel=1e-3)
    np.testing.assert_allclose(network.inputs, inputs, atol=2e-3)
    if outputs is not None:
        np.testing.assert_allclose(network.outputs, outputs, atol=2e-3)


def test_faint_steps_are_fewer_and_add_up_to_the_same(isa):
    network, task = start(["ox", "elk"], [0, 1], vector_size=4, **MEAN)
    before = network.inputs.copy(), network.outputs.copy()

    def change(faint, key):
        network.inputs[:], network.outputs[:] = before
        train(network, task._replace(faint=faint), ["ox"], key)
        return network.outputs - before[1]

    changes = np.array([change(3, key) for key in range(600)])
    assert 0.2 < changes.any((1, 2)).mean() < 0.5
    np.testing.assert_allclose(changes.mean(0), change(0, 0), rtol=0.15)


@pytest.mark.parametrize("counts", [[5, 5], [4, 2, 2, 1, 1], [1] * 7, [8, 4, 4, 2, 2, 2, 1, 1]])
def test_ties_in_the_tree_fall_as_in_fasttext(counts):
    offsets, nodes, signs = label_paths(np.array(counts))
    steps = list(zip(fasttext_order(len(counts))[nodes].tolist(), signs.tolist(), strict=True))
    assert [steps[offsets[n] : offsets[n + 1]][::-1] for n in range(len(counts))] == twin.tree(
        counts
    )

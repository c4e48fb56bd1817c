import numpy as np
import pytest
from twins.doc2vec import DocumentTwin

from fastlm import Corpus, Doc2Vec
from fastlm._base.arrays import aligned_zeros
from fastlm._native.isa import kernels
from fastlm._native.training.records import InferenceSchedule
from fastlm.models.doc2vec.job import Doc2VecJob
from fastlm.models.doc2vec.tags import Documents

MODES = [
    {"architecture": architecture, **objective}
    for architecture in ("dbow", "dm")
    for objective in (
        {"negative": 3, "learning_rate": 0.01},
        {"negative": 15, "window": 20},
        {"fresh_negatives": True},
        {"fresh_negatives": True, "learning_rate": 0.05},
        {"objective": "hierarchical"},
        {"objective": "softmax"},
    )
]
each_mode = pytest.mark.parametrize("mode", MODES, ids=lambda m: "-".join(map(str, m.values())))
LENGTHS = (9, 1, 0, 1, 50, 2, 13)
TAGS = (["a", "b"], "c", "d", [], ["e", "a", "f"], "b", [])


def make_task(lengths=LENGTHS, tags=TAGS, locked=False, **settings):
    """Few words, so that rows repeat within a step; some of them too rare to keep."""
    random = np.random.default_rng(5)
    corpus = Corpus([(random.zipf(1.3, length) % 17).tolist() for length in lengths])
    model, documents = Doc2Vec(sample=0.05, workers=1, **settings), Documents.of(corpus, tags)
    state = model._new_state(corpus)
    state.weights.add_tags(documents.tags.vocabulary)
    for weights in state.weights.parts().values():
        weights[:] = random.normal(size=weights.shape) / model.vector_size**0.25
    sizes = len(state.vocabulary), len(state.weights.documents)
    locks = [np.linspace(0, 1, size, dtype=np.float32) for size in sizes if locked]
    task = Doc2VecJob(state, documents, *locks).tasks[-1]
    return task._replace(words=task.words._replace(text=task.words.text._replace(segment_size=22)))


def assert_agrees(task):
    twin, before, starts = DocumentTwin(task), task.tags.matrix.copy(), np.array([44, 0, 66, 22])
    loss, predictions = kernels().Doc2VecWorker(task).train(starts, 12345, 0.02)
    expected_loss, expected_predictions = twin.train(starts, 12345, 0.02)
    assert predictions == expected_predictions > 0
    assert loss == pytest.approx(expected_loss, rel=1e-4)
    assert abs(task.tags.matrix - before).max() > 1e-3
    inputs = np.vstack([task.words.inputs.matrix, task.tags.matrix])
    np.testing.assert_allclose(inputs, twin.inputs, atol=3e-5)
    np.testing.assert_allclose(task.words.outputs.matrix, twin.outputs, atol=3e-5)


@each_mode
@pytest.mark.parametrize("size", [1, 100, 300])
def test_training_agrees_with_the_twin(isa, mode, size):
    assert_agrees(make_task(vector_size=size, **mode))


@pytest.mark.parametrize("architecture", ["dbow", "dm"])
def test_copied_tags_take_their_fraction_and_frozen_words_nothing(isa, architecture):
    task = make_task(architecture=architecture)
    slots, fractions = np.array([1, -1, -1, -1, 0, -1], np.int32), np.array([0.5, 0.25], np.float32)
    frozen = (np.arange(len(task.words.frozen_inputs)) % 2).astype(np.uint8)
    tags = task.tags._replace(slots=slots, merge_fractions=fractions)
    assert_agrees(task._replace(tags=tags, words=task.words._replace(frozen_inputs=frozen)))


@each_mode
def test_inference_agrees_with_the_twin_and_changes_only_its_row(isa, mode):
    task = make_task((80,), None, vector_size=20, **mode)
    schedule = InferenceSchedule(7, 2, 0.05, 0.01)
    tags = task.tags._replace(matrix=aligned_zeros(1, 20))
    task = task._replace(infers=True, tags=tags, words=task.words._replace(row_rates=None))
    weights = task.words.inputs.matrix, task.words.outputs.matrix
    before, twin, worker = np.vstack(weights), DocumentTwin(task), kernels().Doc2VecWorker(task)
    for first in (0, 3, 6):
        worker.infer(np.array([0]), schedule, first, first + 3)
    assert abs(tags.matrix).max() > 0.01 and (np.vstack(weights) == before).all()
    np.testing.assert_allclose(tags.matrix[0], twin.infer(schedule), atol=3e-5)


@each_mode
def test_locked_rows_take_their_fractions(isa, mode):
    task = make_task(vector_size=7, locked=True, **mode)
    assert (task.words.bags is not None) == task.is_dm and 0 in task.tags.merge_fractions
    assert_agrees(task)

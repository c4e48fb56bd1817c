import numpy as np
import pytest

from fastlm._base.errors import InputError
from fastlm.models.classifier.scores import score_predictions
from fastlm.text.labels.label_ids import Labels


def test_single_labels_match_scikit_learn():
    metrics = pytest.importorskip("sklearn.metrics")
    truth, predicted = np.random.default_rng(1).integers(0, 4, (2, 200))
    scores = score_predictions(Labels.of(truth), predicted, np.arange(4))
    assert scores.precision == scores.recall == metrics.accuracy_score(truth, predicted)
    assert scores.macro_f1 == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    found = [(s.precision, s.recall, s.f1, s.support) for s in scores.labels.values()]
    np.testing.assert_allclose(
        np.transpose(found), metrics.precision_recall_fscore_support(truth, predicted)
    )
    assert scores.confusions == dict(np.ndenumerate(metrics.confusion_matrix(truth, predicted)))


def test_several_labels_unknown_ones_and_no_prediction():
    truth = Labels.of([["a", "b"], ["c", "new"], ["new"], ["b"]])
    predicted = np.array([[0, 2], [1, 0], [0, 1], [-1, -1]])
    scores = score_predictions(truth, predicted, "abc")
    assert (scores.texts, scores.skipped, scores.precision, scores.recall) == (4, 0, 1 / 6, 1 / 6)
    assert scores.labels == {"a": (1, 3, 1), "b": (0, 2, 2), "c": (0, 1, 1), "new": (0, 0, 2)}
    mistakes = {("c", "b"): 1, ("new", "b"): 1, ("new", "a"): 1}
    assert scores.confusions == {("b", None): 2, ("a", "a"): 1, **mistakes}


def test_a_file_has_integer_labels_as_text():
    assert score_predictions(Labels.of(["7", "10"]), np.array([0, 1]), [7, 10]).f1 == 1


def test_other_labels_are_an_error():
    with pytest.raises(InputError, match="like 'a', and the texts have ones like 'x'"):
        score_predictions(Labels.of(["x"]), np.array([0]), ["a", "b"])

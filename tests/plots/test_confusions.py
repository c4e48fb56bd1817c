import numpy as np
import pytest

from fastlm import WrongTypeError
from fastlm.models.classifier.scores import score_predictions
from fastlm.plots import confusions, plot_confusions
from fastlm.text.labels.label_ids import Labels


def test_labels_with_few_mistakes_are_pooled(monkeypatch):
    monkeypatch.setattr(confusions, "MAX_LABELS", 2)
    scores = score_predictions(Labels.of(list("abccdd")), np.array([0, 1, 3, 3, 3, -1]), "abcd")
    counts, rows, columns = confusions.confusion_matrix(scores)
    assert (rows, columns) == (["c", "d", "(2 others)"], ["c", "d", "(2 others)", "(none)"])
    assert counts.tolist() == [[0, 2, 0, 0], [0, 1, 0, 1], [0, 0, 2, 0]]


def test_labels_stay_text(tmp_path):
    pytest.importorskip("matplotlib")
    names = [r"$\nonsense$", "<b>\n"]
    scores = score_predictions(Labels.of(names), np.array([0, 0]), names)
    plot_confusions(tmp_path / "c.svg", scores)
    picture = (tmp_path / "c.svg").read_text("utf-8")
    assert names[0] in picture and "<b>" not in picture
    with pytest.raises(WrongTypeError, match="ClassifierScores"):
        plot_confusions(tmp_path / "c.svg", scores.confusions)

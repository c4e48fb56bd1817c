"""Keeps an updated SVM near what it has learnt, without the earlier texts.

As in elastic weight consolidation (Kirkpatrick et al., 2017), a weight moves the less, the more
earlier texts had its feature. Many small moves could still add up, so each label's intercept then
undoes most of the change in its mean score. The features' IDF tells enough of those texts for both.
"""

from typing import Any

import numpy as np

from fastlm._base.arrays import Float64s, Int64s
from fastlm._native.classifier.records import Bags, Calibration
from fastlm.models.classifier.calibration import linear_link
from fastlm.models.classifier.scores import find_labels
from fastlm.models.classifier.settings import HINGE_MARGIN
from fastlm.models.classifier.sparse_weights import SparseWeights, Weights
from fastlm.models.classifier.state import ClassifierState
from fastlm.models.classifier.weighting import class_shifts

_STIFFNESS = 0.5  # what a feature's summed squares add to its weight's precision
_RESTORED_FRACTION = 0.7  # of the change in a mean score: all of it would hold new labels back


class SvmPrior:
    """An old state, in the rows and classes of an update.

    The solver holds all weights equally stiffly. So features are multiplied by their `row_scales`,
    in place in the bags, and `weights` are divided by them.

    Attributes:
        calibration: without the class weights. A new label starts as one that no text has.
    """

    def __init__(
        self, old: ClassifierState, old_rows: Int64s, classes: list[Any], bags: Bags
    ) -> None:
        old_labels = find_labels(old.labels, classes)
        self.label_counts = np.zeros(len(classes), np.int64)
        self.label_counts[old_labels] = old.label_counts
        self.calibration = _extend_calibration(old, old_labels, len(classes))

        rows = bags.entries[:, 0]
        values = bags.entries.view(np.float32)[:, 1]
        sums = np.bincount(rows, values, bags.row_count)
        usual_values = sums / np.bincount(rows, minlength=bags.row_count).clip(1)
        frequencies = np.zeros(bags.row_count)
        frequencies[old_rows] = old.features.document_frequencies
        precisions = 1 + _STIFFNESS * frequencies * usual_values**2
        self.row_scales = (precisions**-0.5).astype(np.float32)
        values *= self.row_scales[rows]
        self._mean_text = frequencies / old.features.text_count * usual_values * self.row_scales

        weights = _svm_weights(old)
        rows = old_rows[weights.rows].astype(np.int32)
        labels = old_labels[weights.labels].astype(np.int32)
        self.weights = Weights(rows, labels, weights.values / self.row_scales[rows])

    def finish(self, parts: list[Weights]) -> tuple[list[Weights], Calibration]:
        """Return the solver's weights without the scaling, and their calibration."""
        drift = sum(map(self._mean_scores, parts)) - self._mean_scores(self.weights)
        intercepts = (self.calibration.intercepts - _RESTORED_FRACTION * drift).astype(np.float32)
        parts = [part._replace(values=part.values * self.row_scales[part.rows]) for part in parts]
        return parts, self.calibration._replace(intercepts=intercepts)

    def _mean_scores(self, weights: Weights) -> Float64s:
        terms = weights.values * self._mean_text[weights.rows]
        return np.bincount(weights.labels, terms, len(self.label_counts)).astype(float)


def _svm_weights(state: ClassifierState) -> Weights:
    if isinstance(state.inputs, SparseWeights):
        return state.inputs.coordinates()
    matrix = state.dense_inputs()
    rows, labels = (indices.astype(np.int32) for indices in np.nonzero(matrix))
    scale = np.float32(1 if state.calibration else 1 / HINGE_MARGIN)
    return Weights(rows, labels, scale * matrix[rows, labels])


def _extend_calibration(old: ClassifierState, old_labels: Int64s, count: int) -> Calibration:
    intercepts = np.full(count, -1, np.float32)
    shifts = np.zeros(count, np.float32)
    if old.calibration is None:  # it was trained by SGD
        intercepts[old_labels] = 0
        return Calibration(intercepts, linear_link(HINGE_MARGIN), shifts)
    by_class = class_shifts(old.settings.class_weight, old.labels, old.label_counts)
    intercepts[old_labels] = old.calibration.intercepts
    shifts[old_labels] = old.calibration.shifts - by_class
    return old.calibration._replace(intercepts=intercepts, shifts=shifts)

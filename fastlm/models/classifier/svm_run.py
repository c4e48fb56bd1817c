"""A run of the default classifier: from labelled texts to SVMs, and from those to a state."""

from dataclasses import replace
from typing import cast

import numpy as np

from fastlm._base.arrays import Float64s
from fastlm._native.classifier.records import Calibration
from fastlm.models.classifier.calibration import HeldOut, fit_link
from fastlm.models.classifier.continuation import fingerprint
from fastlm.models.classifier.features import (
    END_OF_TEXT,
    Features,
    extend_features,
    extract_bags,
    select_features,
)
from fastlm.models.classifier.settings import ClassifierSettings
from fastlm.models.classifier.sparse_weights import SparseWeights
from fastlm.models.classifier.state import ClassifierState
from fastlm.models.classifier.svm import SvmJob, SvmProblem
from fastlm.models.classifier.svm_prior import SvmPrior
from fastlm.models.classifier.weighting import class_shifts
from fastlm.text.labels.label_ids import Labels, text_indices
from fastlm.text.labels.labelled_texts import LabelledTexts
from fastlm.training.epochs import Epoch, WorkerPool, epoch_random

_COST = 1.0  # the SVM's C, for texts whose words have the norm 1
_MULTILABEL_COST = 0.3  # lists of labels are seldom complete, so fit them less closely
_MAX_COST = 1e9  # as good as infinite, and its square fits a float
_CHARACTER_COST = 0.3  # how far the squared norm of a text's character n-grams lowers either
_MISSING_TEXT_LIFT = 0.75  # what one more text adds to a label's scores, relative to each other one
_MIN_TEXTS_OF_EMPTY_ROW = 8  # a feature without weights stays if texts' norms need its IDF


class SvmRun:
    """With an `old` state, the run is an update, and `data` must list the old classes too.

    Attributes:
        state: what the training loop records its epochs in. It has no weights.
        job: what that loop runs.
    """

    def __init__(
        self,
        settings: ClassifierSettings,
        data: LabelledTexts,
        weights: Float64s,
        old: ClassifierState | None = None,
    ) -> None:
        self._labels = Labels(data.classes, data.ids, data.offsets)
        self._weights = weights
        counts = np.bincount(data.ids, minlength=len(data.classes))
        self._prior = start = None
        if old is None:
            features = select_features(settings, data)
            bags = extract_bags(features, data.corpus, settings.workers)
            self._intercepts = (2 * counts / len(data.corpus) - 1).astype(np.float32)  # mean signs
            importance = features.importance
        else:
            features, old_rows = extend_features(old.features, settings, data)
            bags = extract_bags(features, data.corpus, settings.workers)
            self._prior = SvmPrior(old, old_rows, data.classes, bags)
            counts += self._prior.label_counts
            start = self._prior.weights
            self._intercepts = self._prior.calibration.intercepts
            importance = features.importance * self._prior.row_scales
        self._class_shifts = class_shifts(settings.class_weight, data.classes, counts)

        costs = (weights * _cost(settings, features)).clip(max=_MAX_COST).astype(np.float32)
        problem = SvmProblem(bags, self._labels, costs, self._intercepts, importance, start)
        self.job = SvmJob(problem, settings, data.corpus.token_count)
        inputs = SparseWeights.of([], len(features), len(counts))
        tokenizer = old.tokenizer if old else data.corpus.tokenizer
        self.state = ClassifierState(
            settings, tokenizer, features, data.classes, counts, inputs, None
        )
        if old is None:
            self.state.fingerprint = fingerprint(data, weights)
        else:
            self.state.history = old.history
            self.state.first_epoch = len(old.history)

    def replay(self, history: tuple[Epoch, ...]) -> None:
        """Repeat the epochs of an interrupted run, since a state has no dual variables."""
        settings = self.state.settings
        epochs = cast(int, settings.epochs)
        workers = WorkerPool(self.job)
        for done in range(len(history)):
            span = done / epochs, (done + 1) / epochs
            workers.run(self.job.chunks(epoch_random(settings.seed, done), span))
        self.state.history = history

    def result(self) -> ClassifierState:
        """Return the model as it is now."""
        parts = self.job.weights()
        if self._prior is None:
            calibration = self._calibrate()
        else:
            parts, calibration = self._prior.finish(parts)
        inputs = SparseWeights.of(parts, *self.state.inputs.shape)
        features = self.state.features
        is_common = features.document_frequencies >= _MIN_TEXTS_OF_EMPTY_ROW
        is_common[features.words.find(END_OF_TEXT)] = True
        kept = np.flatnonzero(is_common | (np.diff(inputs.offsets) > 0))
        return replace(
            self.state,
            features=features.prune(kept),
            inputs=inputs.without_empty_rows(kept),
            calibration=calibration._replace(shifts=calibration.shifts + self._class_shifts),
        )

    def _calibrate(self) -> Calibration:
        settings = self.state.settings
        texts = self.job.held_out
        text_of_label = text_indices(self._labels.offsets)
        is_held_out = np.isin(text_of_label, texts, kind="table")
        rows = np.searchsorted(texts, text_of_label[is_held_out])
        labels = self._labels.ids[is_held_out]
        scores = self.job.held_out_scores.copy()
        is_true = np.zeros(scores.shape, np.bool_)
        is_true[rows, labels] = True
        # A held-out text's own label is one text short of its rivals, which matters if it has few.
        lifts = (scores[rows, labels] - self._intercepts[labels]).clip(0)
        scores[rows, labels] += _MISSING_TEXT_LIFT * lifts / (self.state.label_counts[labels] - 1)
        held_out = HeldOut(scores, is_true, self._weights[texts])
        link, shifts = fit_link(held_out, settings.objective == "softmax", settings.seed)
        return Calibration(self._intercepts, link, shifts)


def _cost(settings: ClassifierSettings, features: Features) -> float:
    characters = features.spec.character_norm**2 if features.spec.max_n else 0
    return (_MULTILABEL_COST if settings.multilabel else _COST) / (1 + _CHARACTER_COST * characters)

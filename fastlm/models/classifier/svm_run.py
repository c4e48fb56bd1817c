"""A run of the default classifier: from labelled texts to SVMs, and from those to a state."""

from dataclasses import replace
from typing import cast

import numpy as np

from fastlm._base.arrays import Float32s, Float64s, row_ids
from fastlm._native.classifier.records import Calibration
from fastlm.models.classifier.calibration import HeldOut, calibrate
from fastlm.models.classifier.continuation import fingerprint
from fastlm.models.classifier.features import (
    END_OF_TEXT,
    Features,
    extend_features,
    extract_bags,
    select_features,
)
from fastlm.models.classifier.folds import draw_folds, no_folds
from fastlm.models.classifier.settings import ClassifierSettings
from fastlm.models.classifier.sparse_weights import SparseWeights
from fastlm.models.classifier.state import ClassifierState
from fastlm.models.classifier.svm import SvmJob, SvmProblem
from fastlm.models.classifier.svm_prior import SvmPrior
from fastlm.models.classifier.weighting import class_shifts
from fastlm.text.labels.label_ids import Labels
from fastlm.text.labels.labelled_texts import LabelledTexts
from fastlm.training.epochs import Epoch, WorkerPool, epoch_random

_COST = 1.0  # the SVM's C, for texts whose words have the norm 1
_MULTILABEL_COST = 0.3  # lists of labels are seldom complete, so fit them less closely
_MAX_COST = 1e9  # as good as infinite, and its square fits a float
_CHARACTER_COST = 0.3  # how far the squared norm of a text's character n-grams lowers either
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
            intercepts = (2 * counts / len(data.corpus) - 1).astype(np.float32)  # mean signs
            importance = features.importance
        else:
            features, old_rows = extend_features(old.features, settings, data)
            bags = extract_bags(features, data.corpus, settings.workers)
            self._prior = SvmPrior(old, old_rows, data.classes, bags)
            counts += self._prior.label_counts
            start = self._prior.weights
            intercepts = self._prior.calibration.intercepts
            importance = features.importance * self._prior.row_scales
        self._class_shifts = class_shifts(settings.class_weight, data.classes, counts)

        costs = (weights * _cost(settings, features)).clip(max=_MAX_COST).astype(np.float32)
        if old is None:
            folds = draw_folds(bags, self._labels, costs, settings.seed)
        else:
            folds = no_folds(len(costs))
        self._folds = folds
        problem = SvmProblem(bags, self._labels, costs, intercepts, importance, folds, start)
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
        parts, intercepts, held_out_scores = self.job.solution()
        if self._prior is None:
            calibration = self._calibrate(held_out_scores, intercepts)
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

    def _calibrate(self, scores: Float32s, intercepts: Float32s) -> Calibration:
        settings = self.state.settings
        texts = self._folds.held_out
        text_of_label = row_ids(self._labels.offsets)
        is_held_out = np.isin(text_of_label, texts, kind="table")
        rows = np.searchsorted(texts, text_of_label[is_held_out])
        labels = self._labels.ids[is_held_out]
        is_true = np.zeros(scores.shape, np.bool_)
        is_true[rows, labels] = True
        held_out = HeldOut(scores, is_true, self._weights[texts] * self._folds.weights)
        return calibrate(held_out, intercepts, settings.objective == "softmax", settings.seed)


def _cost(settings: ClassifierSettings, features: Features) -> float:
    characters = features.spec.character_norm**2 if features.spec.max_n else 0
    return (_MULTILABEL_COST if settings.multilabel else _COST) / (1 + _CHARACTER_COST * characters)

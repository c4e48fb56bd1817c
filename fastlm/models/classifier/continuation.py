"""Checks and prepares what `resume` and `update` go on from."""

from dataclasses import replace
from typing import Any

from fastlm._base.arrays import Float64s
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm.models.classifier.scores import find_labels
from fastlm.models.classifier.settings import ClassifierSettings, is_svm, resolve_settings
from fastlm.models.classifier.state import AUTOMATIC_SETTINGS, SHAPING_SETTINGS, ClassifierState
from fastlm.text.labels.label_ids import Labels
from fastlm.text.labels.labelled_texts import LabelledTexts
from fastlm.text.vocab.vocabulary import fingerprint_of


def fingerprint(data: LabelledTexts, weights: Float64s) -> str:
    arrays: list[Any] = [data.ids, data.offsets, *([weights] if (weights != 1).any() else [])]
    return data.corpus.fingerprint + fingerprint_of(*arrays)


def resumed_settings(
    settings: ClassifierSettings, data: LabelledTexts, weights: Float64s, old: ClassifierState
) -> ClassifierSettings:
    if not old.fingerprint:
        raise InputError(
            "a compressed or updated model, or one of fastText's, cannot resume: fit anew"
        )
    if fingerprint(data, weights) != old.fingerprint or sorted(old.labels) != data.classes:
        raise InputError(
            "these are not the texts and labels of the checkpoint, with its weights: give the same"
        )
    automatic = {n: getattr(settings, n) or getattr(old.settings, n) for n in AUTOMATIC_SETTINGS}
    return _keep_solver(replace(settings, **automatic), old)


def updated_settings(
    settings: ClassifierSettings, data: LabelledTexts, old: ClassifierState
) -> ClassifierSettings:
    has_several = len(data.ids) > len(data.corpus)
    if has_several and settings.multilabel is None and not old.settings.multilabel:
        raise InputError(
            "some new texts have several labels, but the model predicts one: fit it with "
            "`multilabel`"
        )
    shaping = {name: getattr(old.settings, name) for name in SHAPING_SETTINGS}
    return resolve_settings(_keep_solver(replace(settings, **shaping), old), data)


def _keep_solver(settings: ClassifierSettings, old: ClassifierState) -> ClassifierSettings:
    if old.calibration is not None and not is_svm(settings):
        raise SettingError("this SVM was fitted without a `learning_rate`: set it back to None")
    return settings


def with_old_classes(data: LabelledTexts, old: ClassifierState) -> LabelledTexts:
    """List a model's classes too, and spell the texts' labels as it does."""
    indices = find_labels(data.classes, old.labels).tolist()
    names = [
        old.labels[index] if index >= 0 else _as_type_of(old.labels[0], name)
        for name, index in zip(data.classes, indices, strict=True)
    ]
    classes, ids, offsets = Labels.tidy([*names, *old.labels], data.ids, data.offsets)
    return data._replace(classes=classes, ids=ids, offsets=offsets)


def _as_type_of(known: Any, label: Any) -> Any:
    """A file has the label 7 as "7"."""
    if isinstance(known, str):
        return str(label)
    if isinstance(known, bool) or not str(label).removeprefix("-").isdecimal():
        raise WrongTypeError(f"the new label {label!r} is not of the type of the model's {known!r}")
    return int(label)

"""The weights that the user gives to texts and to classes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastlm._base.arrays import Float32s, Float64s, Int64s
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm.models.classifier.scores import find_labels
from fastlm.text.labels.labelled_texts import LabelledTexts


def check_sample_weight(sample_weight: Any, count: int) -> Float64s:
    """Return a weight for each of `count` texts."""
    if sample_weight is None:
        return np.ones(count)
    try:
        weights = np.asarray(sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise WrongTypeError(f"`sample_weight` must be a list of numbers ({error})") from error
    if weights.shape != (count,):
        raise InputError(f"`sample_weight` must have a number for each of {count:,} texts")
    wrong = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if len(wrong):
        raise InputError(
            f"`sample_weight` is {weights[wrong[0]]} for text {wrong[0] + 1:,}: a weight must be "
            "finite, and at least 0"
        )
    return weights


def text_weights(sample_weight: Any, data: LabelledTexts) -> Float64s:
    """Return the weights of the texts that are trained on, given those of all that were read."""
    weights = check_sample_weight(sample_weight, len(data.corpus) + len(data.unlabelled))
    weights = np.delete(weights, data.unlabelled)
    if not weights.any():
        raise InputError("`sample_weight` is 0 for every labelled text: there is nothing to learn")
    return weights


def class_weights(class_weight: Any, labels: Sequence[Any], counts: Int64s) -> Float64s:
    """Return a weight for each of the labels, which so many texts have."""
    if class_weight == "balanced":
        return counts.mean() / counts.clip(1)
    weights = np.ones(len(labels))
    if isinstance(class_weight, Mapping):
        names = list(class_weight)
        indices = find_labels(names, labels)
        # As in scikit-learn, a fold of a cross-validation may lack a class.
        if (indices < 0).any() and (indices >= 0).sum() < len(labels):
            raise SettingError(
                f"`class_weight` names {names[indices.argmin()]!r}, which no text has. The labels "
                f"are such as {labels[0]!r}"
            )
        weights[indices[indices >= 0]] = np.array(list(class_weight.values()))[indices >= 0]
    return weights


def class_shifts(class_weight: Any, labels: Sequence[Any], counts: Int64s) -> Float32s:
    """Weighting a class multiplies its odds, so calibrated logits need only these added."""
    weights = class_weights(class_weight, labels, counts).astype(np.float32)
    return np.log(weights.clip(np.finfo(np.float32).tiny))


def class_weight_to_json(class_weight: Any) -> Any:
    """Return a dict as pairs, since the keys of JSON can only be strings."""
    if not isinstance(class_weight, Mapping):
        return class_weight
    return [[np.asarray(label).item(), float(weight)] for label, weight in class_weight.items()]


def class_weight_of_json(stored: Any) -> Any:
    return dict(stored) if isinstance(stored, list) else stored

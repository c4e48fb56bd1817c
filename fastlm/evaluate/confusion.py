"""The confusion counts of a binary classification, and the measures that follow from them."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm.io.dataframes import is_missing


@dataclass(frozen=True, kw_only=True)
class Confusion:
    """The confusion matrix of a binary classification. A measure whose denominator is 0 is 0.

    Attributes:
        true_positives: positives that were predicted to be positive.
        false_positives: negatives that were predicted to be positive.
        false_negatives: positives that were predicted to be negative.
        true_negatives: negatives that were predicted to be negative.

    Raises:
        SettingError: if a count is negative.
        WrongTypeError: if a count is not an integer.

    Example:
        >>> from fastlm.evaluate import Confusion
        >>> counts = Confusion(true_positives=3, false_positives=1, false_negatives=3)
        >>> counts.precision, counts.recall, counts.f1
        (0.75, 0.5, 0.6)
    """

    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int = 0

    def __post_init__(self) -> None:
        for name, count in asdict(self).items():
            check_int(name, count, 0)

    @property
    def precision(self) -> float:
        """The fraction of the predicted positives that are right."""
        return self.true_positives / max(self.true_positives + self.false_positives, 1)

    @property
    def recall(self) -> float:
        """The fraction of the real positives that were found."""
        return self.true_positives / max(self.true_positives + self.false_negatives, 1)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        errors = self.false_positives + self.false_negatives
        return 2 * self.true_positives / max(2 * self.true_positives + errors, 1)

    @property
    def accuracy(self) -> float:
        """The fraction of all decisions that are right."""
        return (self.true_positives + self.true_negatives) / max(sum(asdict(self).values()), 1)


def evaluate_labels(truth: ArrayLike, predicted: ArrayLike, *, positive: Any = None) -> Confusion:
    """Count how predicted labels agree with the true ones, for one class against all others.

    Args:
        truth: the true label of each item.
        predicted: the predicted label of each item.
        positive: the positive class. Without it, labels must be booleans, or 0 and 1.

    Returns:
        The four counts, with precision, recall, F1 and accuracy.

    Raises:
        InputError: if the lists differ in length or in their type of label, or a label is NaN.
        SettingError: if `positive` is needed and missing, or is none of the labels.
        WrongTypeError: if the labels are not flat lists.
    """
    labels = _labels("truth", truth), _labels("predicted", predicted)
    if len(labels[0]) != len(labels[1]):
        raise InputError(f"there are {len(labels[0]):,} true labels and {len(labels[1]):,} others")
    kinds = [{isinstance(label, str) for label in side} for side in labels]
    if len(labels[0]) and kinds[0].isdisjoint(kinds[1]):
        raise InputError(
            f"the true labels are like {labels[0][0]!r} and the predicted ones like "
            f"{labels[1][0]!r}, so none can agree: make them one type"
        )
    if positive is None:
        if not all(((side == 0) | (side == 1)).all() for side in labels):
            raise SettingError("the labels are not all 0 or 1: name the `positive` one")
        positive = 1
    elif not any((side == positive).any() for side in labels):
        raise SettingError(f"`positive` is {positive!r}, and no label is")
    is_positive, is_predicted = (side == positive for side in labels)
    tn, fp, fn, tp = np.bincount(2 * is_positive + is_predicted, minlength=4).tolist()
    return Confusion(true_positives=tp, false_positives=fp, false_negatives=fn, true_negatives=tn)


def _labels(name: str, values: ArrayLike) -> NDArray[Any]:
    labels = np.asarray(values, object)  # so that 1 and "1" stay apart
    if labels.ndim != 1:
        raise WrongTypeError(f"`{name}` must be a flat list of labels")
    if any(label is not None and is_missing(label) for label in labels):
        raise InputError(f"`{name}` has a missing label (NaN)")
    return labels

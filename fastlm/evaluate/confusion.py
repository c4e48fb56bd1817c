"""The confusion counts of yes-or-no decisions, and the measures made of them."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm.io.dataframes import is_missing


@dataclass(frozen=True, kw_only=True)
class Confusion:
    """The four counts. A measure whose denominator is 0 is 0."""

    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int = 0

    def __post_init__(self) -> None:
        for name, count in asdict(self).items():
            check_int(name, count, 0)

    @property
    def precision(self) -> float:
        """The share of the predicted positives that are right."""
        return self.true_positives / max(self.true_positives + self.false_positives, 1)

    @property
    def recall(self) -> float:
        """The share of the real positives that were found."""
        return self.true_positives / max(self.true_positives + self.false_negatives, 1)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        wrong = self.false_positives + self.false_negatives
        return 2 * self.true_positives / max(2 * self.true_positives + wrong, 1)

    @property
    def accuracy(self) -> float:
        """The share of all decisions that are right."""
        return (self.true_positives + self.true_negatives) / max(sum(asdict(self).values()), 1)


def evaluate_labels(truth: ArrayLike, predicted: ArrayLike, *, positive: Any = None) -> Confusion:
    """Count how predicted labels agree with the true ones.

    Labels are booleans or 0 and 1, unless `positive` names the class to set against all others.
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
    real, said = (side == positive for side in labels)
    counts = np.bincount(2 * real + said, minlength=4).tolist()
    return Confusion(
        true_negatives=counts[0],
        false_positives=counts[1],
        false_negatives=counts[2],
        true_positives=counts[3],
    )


def _labels(name: str, values: ArrayLike) -> NDArray[Any]:
    labels = np.asarray(values, object)  # so that 1 and "1" stay apart
    if labels.ndim != 1:
        raise WrongTypeError(f"`{name}` must be a flat list of labels")
    if any(label is not None and is_missing(label) for label in labels):
        raise InputError(f"`{name}` has a missing label (NaN)")
    return labels

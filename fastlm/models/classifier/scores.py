"""How well predicted labels agree with the true ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Int64s
from fastlm._base.errors import InputError
from fastlm.text.labels.encoding import Labels, texts_of
from fastlm.text.labels.fasttext_lines import PREFIX


class LabelScores(NamedTuple):
    """Counts for one label, or for all. A measure whose denominator is 0 is 0."""

    hits: int
    predicted: int
    support: int

    @property
    def precision(self) -> float:
        """The share of its predictions that are true."""
        return self.hits / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        """The share of its texts that it was predicted for."""
        return self.hits / max(self.support, 1)

    @property
    def f1(self) -> float:
        """The harmonic mean of the two."""
        return 2 * self.hits / max(self.predicted + self.support, 1)


@dataclass(frozen=True, repr=False)
class ClassifierScores:
    """Precision, recall and F1 over all predictions, as fastText's `test` counts them.

    Attributes:
        texts: how many were scored.
        skipped: how many were not, since the model knows none of their labels.
        labels: the `LabelScores` of each of the model's labels.
        confusions: how often each pair of a true and a predicted label came up, the most frequent
            first. Each true label is paired with itself if it was predicted, and otherwise with
            the best prediction, or with None if that is right too or there is none.
    """

    texts: int
    skipped: int
    precision: float
    recall: float
    f1: float
    labels: dict[Any, LabelScores]
    confusions: dict[tuple[Any, Any], int]

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the labels that were true or predicted at all."""
        return float(np.mean([s.f1 for s in self.labels.values() if s.support or s.predicted]))

    def __repr__(self) -> str:
        return (
            f"<ClassifierScores of {self.texts:,} texts: precision {self.precision:.4f}, "
            f"recall {self.recall:.4f}, F1 {self.f1:.4f}>"
        )


def score_predictions(
    truth: Labels, predicted: NDArray[np.integer], classes: Sequence[Any] | NDArray[Any]
) -> ClassifierScores:
    """`predicted` has a row for each text: places in `classes`, the best first, and then -1."""
    names = classes.tolist() if isinstance(classes, np.ndarray) else list(classes)
    true, texts = find_labels(truth.classes, names)[truth.ids], texts_of(truth.offsets)
    true, texts = true[true >= 0], texts[true >= 0]
    if not len(true):
        raise InputError(
            f"the model knows none of the labels: it has ones like {names[0]!r}, and the texts "
            f"have ones like {truth.classes[0]!r}"
        )
    predicted = predicted.reshape(len(truth.offsets) - 1, -1)
    scored = predicted[np.unique(texts)]
    matches = predicted[texts] == true[:, None]
    is_hit = matches.any(1)
    counts = [np.bincount(ids, minlength=len(names)) for ids in (true[is_hit], scored[scored >= 0])]
    table = np.column_stack([*counts, np.bincount(true, minlength=len(names))])
    total = LabelScores(*table.sum(0).tolist())
    rivals = np.where(np.isin(texts, texts[matches[:, 0]]), -1, predicted[texts, 0])
    return ClassifierScores(
        texts=len(scored),
        skipped=len(predicted) - len(scored),
        precision=total.precision,
        recall=total.recall,
        f1=total.f1,
        labels=dict(zip(names, map(LabelScores._make, table.tolist()), strict=True)),
        confusions=_count_pairs(true, np.where(is_hit, true, rivals), names),
    )


def find_labels(labels: list[Any], classes: list[Any]) -> Int64s:
    """A file spells the label 7 as "7", or as "7.0" beside a missing one. Each finds the others."""

    def plain(label: Any) -> str:
        return str(label).removeprefix(PREFIX).removesuffix(".0")

    places = {plain(name): place for place, name in enumerate(classes)}
    exact = {name: place for place, name in enumerate(classes)}
    found = [exact.get(label, places.get(plain(label), -1)) for label in labels]
    return np.array(found, np.int64)


def _count_pairs(true: Int64s, said: Int64s, classes: list[Any]) -> dict[tuple[Any, Any], int]:
    names = [None, *classes]
    pairs, counts = np.unique((true + 1) * len(names) + said + 1, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    rows = np.column_stack([*np.divmod(pairs, len(names)), counts])[order].tolist()
    return {(names[first], names[second]): count for first, second, count in rows}

"""Precision, recall, F1 and confusion counts of a classifier's predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastlm._base.arrays import Int32s, Int64s, row_ids
from fastlm._base.errors import InputError
from fastlm.text.labels.fasttext_lines import PREFIX
from fastlm.text.labels.label_ids import Labels


class LabelScores(NamedTuple):
    """How well one label was predicted. A measure whose denominator is 0 is 0.

    Attributes:
        hits: the texts that have the label and were given it: the true positives.
        predicted: the texts that were given it.
        support: the texts that have it.

    Example:
        >>> from fastlm.evaluate import LabelScores
        >>> scores = LabelScores(hits=3, predicted=4, support=6)
        >>> scores.precision, scores.recall, scores.f1
        (0.75, 0.5, 0.6)
    """

    hits: int
    predicted: int
    support: int

    @property
    def precision(self) -> float:
        """The fraction of its predictions that are true."""
        return self.hits / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        """The fraction of its texts that it was predicted for."""
        return self.hits / max(self.support, 1)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return 2 * self.hits / max(self.predicted + self.support, 1)


@dataclass(frozen=True, repr=False)
class ClassifierScores:
    """The result of `Classifier.evaluate`: micro-averaged scores.

    Attributes:
        texts: how many texts were scored.
        skipped: 0, except under fastText's rule, which leaves out texts of only unknown labels.
        precision: the fraction of predicted labels that are true.
        recall: the fraction of true labels that were predicted.
        f1: the harmonic mean of precision and recall.
        labels: the `LabelScores` of each of the model's labels, and then of each true label that
            it does not know.
        confusions: how often each pair of a true and a predicted label came up, the most frequent
            first. Each true label is paired with itself if it was predicted, and otherwise with
            the best prediction, or with None if that is right too or there is none.

    Example:
        >>> import fastlm
        >>> model = fastlm.Classifier().fit(["late goal", "rates rose"], ["sport", "money"])
        >>> scores = model.evaluate(["a goal", "rates fell"], ["sport", "sport"])
        >>> scores.precision, scores.labels["sport"].recall
        (0.5, 0.5)
        >>> scores.confusions
        {('sport', 'money'): 1, ('sport', 'sport'): 1}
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
    truth: Labels, predicted: Int32s, names: Sequence[Any], prefix: str = PREFIX
) -> ClassifierScores:
    """`predicted` has a row for each text: indices into `names`, best first, padded with -1.

    A true label that is none of the `names` is a miss.
    """
    found = find_labels(truth.classes, names, prefix)
    unknown = np.flatnonzero(found < 0)
    if len(unknown) == len(found):
        raise InputError(
            f"the model knows none of the labels: it has ones like {names[0]!r}, and the texts "
            f"have ones like {truth.classes[0]!r}. Check `label_field` and `label_prefix`"
        )
    found[unknown] = len(names) + np.arange(len(unknown))
    names = [*names, *(truth.classes[index] for index in unknown)]
    true = found[truth.ids]
    texts = row_ids(truth.offsets)  # the text of each true label
    predicted = predicted.reshape(len(truth.offsets) - 1, -1)
    scored = predicted[np.unique(texts)]
    matches = predicted[texts] == true[:, None]
    is_hit = matches.any(1)
    columns = true[is_hit], scored[scored >= 0], true  # as in `LabelScores`
    table = np.column_stack([np.bincount(ids, minlength=len(names)) for ids in columns])
    total = LabelScores(*table.sum(0).tolist())
    mistaken_for = np.where(np.isin(texts, texts[matches[:, 0]]), -1, predicted[texts, 0])
    return ClassifierScores(
        texts=len(scored),
        skipped=len(predicted) - len(scored),
        precision=total.precision,
        recall=total.recall,
        f1=total.f1,
        labels=dict(zip(names, map(LabelScores._make, table.tolist()), strict=True)),
        confusions=_count_pairs(true, np.where(is_hit, true, mistaken_for), [None, *names]),
    )


def find_labels(labels: list[Any], classes: Sequence[Any], prefix: str = PREFIX) -> Int64s:
    """Return the index of each label in `classes`, or -1.

    A file has the label 7 as "7", or as "7.0" if another is missing, so those all match. So do
    labels with and without the `prefix`, which a model of fastText's may have kept.
    """

    def as_text(label: Any) -> str:
        return str(label).removeprefix(PREFIX).removeprefix(prefix).removesuffix(".0")

    exact = {name: index for index, name in enumerate(classes)}
    if all(label in exact for label in labels):
        return np.array([exact[label] for label in labels], np.int64)
    by_text = {as_text(name): index for index, name in enumerate(classes)}
    return np.array([exact.get(x, by_text.get(as_text(x), -1)) for x in labels], np.int64)


def _count_pairs(true: Int64s, predicted: Int64s, names: list[Any]) -> dict[tuple[Any, Any], int]:
    """`names` starts with that of the index -1."""
    pairs, counts = np.unique((true + 1) * len(names) + predicted + 1, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    rows = np.column_stack([*np.divmod(pairs, len(names)), counts])[order].tolist()
    return {(names[first], names[second]): count for first, second, count in rows}

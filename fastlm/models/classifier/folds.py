"""Stratified folds: which texts each copy of the SVMs leaves out, for calibration.

Every label loses the same fraction of its texts to every fold, and one text at least. With random
folds, a held-out text's own label would have fewer texts than its rivals, which no new text meets.
Duplicates go into the same folds, or a copy would be scored on a text that it was trained on.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Float64s, Int64s, offsets_of
from fastlm._native.classifier.records import Bags
from fastlm._native.classifier.svm import BLOCK_COLUMNS
from fastlm.text.labels.label_ids import Labels

_MAX_FOLD_FRACTION = 0.2
_MAX_FOLDS = 4  # unless a block has spare columns
_MAX_HELD_OUT_SCORES = 1 << 25
_MIN_HELD_OUT, _ENOUGH_HELD_OUT = 2000, 4000  # texts: for fewer than the first, folds are added
_ENOUGH_FOR_FEW_LABELS = 1 << 16  # scores: a rare class needs many texts


class Folds(NamedTuple):
    """Copy 0 of an SVM is the final one, and copy f leaves out fold f."""

    is_seen: NDArray[np.bool_]  # a row for each text, and a column for each copy
    held_out: Int64s  # the texts to score, in ascending order
    copies: Int64s  # for each of those, a copy that has not seen it
    weights: Float64s  # for each of those, how many texts it stands for


def no_folds(text_count: int) -> Folds:
    none = np.zeros(0, np.int64)
    return Folds(np.ones((text_count, 1), np.bool_), none, none, np.zeros(0))


def draw_folds(bags: Bags, labels: Labels, costs: Float32s, seed: int) -> Folds:
    """A text's stratum is its rarest label. A stratum's only text is in no fold."""
    # The 2 keeps this stream apart from that of the first epoch, whose key is [seed, 0].
    random = np.random.default_rng([seed, 0, 2])
    label_count = len(labels.classes)
    strata = _rarest_labels(labels)
    originals = _originals(bags, costs, seed)
    is_original = originals == np.arange(len(costs))
    texts = random.permutation(np.flatnonzero(is_original & (costs > 0)))
    texts = texts[np.bincount(strata[texts])[strata[texts]] > 1]
    if not len(texts):
        return no_folds(len(costs))
    texts = texts[np.argsort(strata[texts], kind="stable")]
    in_folds = _deal(strata[texts], label_count)
    is_seen = np.ones((len(costs), 1 + in_folds.shape[1]), np.bool_)
    is_seen[texts, 1:] = ~in_folds

    held_out = texts[in_folds.any(1)]
    totals = np.bincount(strata, costs > 0)[strata[held_out]]
    weights = totals / np.bincount(strata[held_out])[strata[held_out]]
    scored = random.permutation(len(held_out))[: _MAX_HELD_OUT_SCORES // label_count]
    scored = scored[np.argsort(held_out[scored])]
    copies = is_seen[held_out[scored]].argmin(1)
    return Folds(is_seen[originals], held_out[scored], copies, weights[scored])


def _deal(strata: Int64s, label_count: int) -> NDArray[np.bool_]:
    """Return whether each text is in each fold, given their strata in ascending order."""
    sizes = np.bincount(strata)
    wanted = min(_MIN_HELD_OUT, len(strata))
    needed = math.ceil(wanted / _shares(sizes, _MAX_FOLD_FRACTION).sum())
    spare = BLOCK_COLUMNS // label_count - 1  # a block's spare columns are free
    folds = np.arange(max(min(needed, _MAX_FOLDS), spare))
    enough = max(_ENOUGH_HELD_OUT, _ENOUGH_FOR_FEW_LABELS // label_count)
    fraction = min(_MAX_FOLD_FRACTION, enough / (len(folds) * len(strata)))
    shares = _shares(sizes, fraction)[strata]
    ranks = np.arange(len(strata)) - offsets_of(sizes)[strata]
    # The folds of a small stratum wrap around, so that each has its share.
    return np.column_stack([(ranks - fold * shares) % sizes[strata] < shares for fold in folds])


def _shares(sizes: Int64s, fraction: float) -> Int64s:
    """Return how many texts of each stratum a fold has."""
    return np.maximum(np.rint(fraction * sizes).astype(np.int64), sizes > 0)


def _rarest_labels(labels: Labels) -> Int64s:
    """Return that of each text."""
    by_count = np.argsort(np.bincount(labels.ids), kind="stable")
    ranks = np.argsort(by_count)
    return by_count[np.minimum.reduceat(ranks[labels.ids], labels.offsets[:-1])]


def _originals(bags: Bags, costs: Float32s, seed: int) -> Int64s:
    """Return for each text the one that stands for all with its bag, whose labels may differ."""
    hashes = np.add.reduceat(bags.entries.view(np.uint64).ravel(), bags.offsets[:-1])
    hashes[costs == 0] = 0
    distinct, groups = np.unique(hashes, return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(groups))
    originals = np.empty(len(distinct), np.int64)
    originals[groups[order]] = order
    return originals[groups]

"""What the classifier's kernels are given. They know labels by number, the most frequent first."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._native.training.records import NegativeSampling, Paths, SharedRows

OBJECTIVES = ("softmax", "ova", "hierarchical", "negative")  # as the kernels number them


class Grams(NamedTuple):
    """Which features a text has."""

    min_n: int
    max_n: int
    word_ngrams: int
    buckets: int
    fold: bool = False  # lower-case it, and set its punctuation apart
    as_fasttext: bool = False  # cut it at ASCII spaces alone, and end it at a </s>


class FeatureTable(NamedTuple):
    """Finds the rows of features: first come those of the words, and then those of the buckets."""

    grams: Grams
    text: NDArray[np.uint8]  # the words, and then the stop words
    offsets: NDArray[np.int64]
    slots: NDArray[np.uint32]  # from `index_words`
    words: int
    # For 32 buckets: a bit for each that has a row, and the first row. None if all have one.
    ranks: NDArray[np.uint32] | None
    idf: NDArray[np.float32] | None  # of each row; without it, a text is the mean of its rows
    counts_absent: bool  # a bucket without a row is zeros; else it drops out
    absent_idf: float


class ClassifierTask(NamedTuple):
    inputs: NDArray[np.float32]
    outputs: SharedRows | None  # without them, an input row holds a score for each label
    vector_size: int
    objective: str
    label_count: int
    label_offsets: NDArray[np.int64]  # of each text
    labels: NDArray[np.int32]
    paths: Paths | None
    negatives: NegativeSampling | None
    margin: float  # if not 0, softmax and ova both learn by a squared hinge at this score
    batch: int  # texts that meet the output rows at once
    faint: float  # a smaller error is learnt from less often, and then as if it were this large


class PredictionTask(NamedTuple):
    features: FeatureTable
    inputs: NDArray[np.uint8]  # as bytes, since the floats of a mapped file may lie at any address
    outputs: NDArray[np.float32] | None  # padded
    objective: str
    children: NDArray[np.int32]  # of each node of the tree, the root first; ~label for a leaf
    classes: NDArray[np.int32]  # the number that each label is reported by

"""The inputs of the classifier's kernels. There, labels are numbered by falling frequency."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from fastlm._native.training.records import NegativeSampling, Paths, SharedRows

OBJECTIVES = ("softmax", "ova", "hierarchical", "negative")  # in the order of `ClassifierLoss`

LINK_LIMIT = 1.5  # the knots of a `Calibration` reach from minus this to plus this


class FeatureSpec(NamedTuple):
    """Which features a text has. The names of the fields are keys in saved files."""

    min_n: int
    max_n: int
    word_ngrams: int
    buckets: int
    fold: bool = False  # fold spellings, and make each punctuation mark a word
    as_fasttext: bool = False  # split it at ASCII white space alone, and end it at a </s>
    fold_edition: int = 0  # of the `words` tokeniser whose rules it folds by; 0 for case alone
    word_ngram_weight: float = 1.0  # under TF-IDF, beside that of a word
    character_norm: float = 1.6  # under TF-IDF, of all character n-grams; the others' norm is 1


class FoldRules(Protocol):
    """How text is folded. An entry is a folded code point plus flags of `Folded`."""

    characters: NDArray[np.uint32]  # the entry of each code point, or 0 until it is learnt
    roles: NDArray[np.uint8]  # by which the folded text is split

    def learn_character(self, code: int) -> None: ...

    def fold(self, text: str) -> str: ...


class FeatureTable(NamedTuple):
    """Maps features to input rows: first come the rows of the words, and then those of buckets."""

    spec: FeatureSpec
    fold_rules: FoldRules | None
    text: NDArray[np.uint8]  # the words, and then the stop words
    offsets: NDArray[np.int64]
    slots: NDArray[np.uint32]  # their hash table, from `build_word_table`
    word_count: int
    rank_blocks: NDArray[np.uint32] | None  # see `RankBlock`; None if every bucket has a row
    idf: NDArray[np.float32] | None  # of each row; without it, a text is the mean of its rows
    counts_missing: bool  # whether a bucket without a row counts as zeros, or is skipped
    missing_idf: float = 0  # of a feature without a row


class Bags(NamedTuple):
    """Text i has the `entries` at `offsets[i]:offsets[i + 1]`: a row and the bits of its weight."""

    entries: NDArray[np.int32]
    offsets: NDArray[np.int64]
    row_count: int


class ClassifierTask(NamedTuple):
    inputs: NDArray[np.float32]
    outputs: SharedRows | None  # without them, an input row holds a score for each label
    vector_size: int
    objective: str
    label_count: int
    label_offsets: NDArray[np.int64]  # of each text, into `labels`
    labels: NDArray[np.int32]
    rate_factors: NDArray[np.float32] | None  # of each text
    paths: Paths | None  # for hierarchical softmax
    negatives: NegativeSampling | None
    margin: float  # if not 0, softmax and ova both train with a squared hinge loss at this margin
    batch_size: int  # texts in a minibatch
    importance_threshold: float = 0.05  # a gradient with a smaller L1 norm is importance-sampled


# The most labels for a text, their least probability, whether the best label is exempt from that,
# and whether a blank text gets labels. A named tuple would take as long to make as a prediction.
Limits = tuple[int, float, bool, bool]


class Calibration(NamedTuple):
    """Makes logits of SVMs' sums: `link(score) + rival_weight * rival + shift`, for each label.

    A score is a sum plus an intercept, and its rival is the best score of the other labels.
    The link is piecewise linear. Its knots are evenly spaced, and its outer pieces have no end.
    """

    intercepts: NDArray[np.float32]
    link: NDArray[np.float32]  # its value at each knot
    shifts: NDArray[np.float32]
    rival_weight: float = 0


class SparseRows(NamedTuple):
    """Row i is the `data` at `offsets[i]:offsets[i + 1]`, as sparse_rows.pxd lays it out."""

    data: NDArray[np.uint8]
    offsets: NDArray[np.int64]
    scales: NDArray[np.float32]  # a weight is its code times its label's scale


class PredictionTask(NamedTuple):
    features: FeatureTable
    # Dense rows come as bytes, since the floats of a mapped file may be unaligned.
    inputs: NDArray[np.uint8] | SparseRows
    calibration: Calibration | None
    outputs: NDArray[np.float32] | None  # padded
    objective: str
    children: NDArray[np.int32] | None  # of each Huffman node, the root first; ~label for a leaf
    class_indices: NDArray[np.int32]  # of each label, in the sorted classes

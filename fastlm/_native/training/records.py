"""What the training kernels are given. They know rows, and not what a row stands for.

A segment is a stretch of consecutive tokens that is trained in order. An integer probability is
out of 2^31.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Bytes, Float32s, Int32s, Int64s

MAX_REACH = 10_000  # tokens on each side of a centre; gensim cuts its sentences at this length


class TrainingText(NamedTuple):
    ids: Int32s
    offsets: Int64s
    subsampling_table: NDArray[np.uint32]  # for each id: its row, and the probability to keep it
    window: int
    fixed_window: bool
    segment_size: int
    reach: int = MAX_REACH  # at which any window is cut, so that it need not fit in a buffer
    weighted: bool = False  # weigh a word by its probability to be in a random window


class SharedRows(NamedTuple):
    """A matrix whose threads each keep a local copy of its first `len(merge_fractions)` rows."""

    matrix: Float32s
    merge_fractions: Float32s  # of a copy's change, that a merge adds to the shared row
    merge_every: int  # examples: centre words, or texts


class Bags(NamedTuple):
    """Input i is the sum of `rows[offsets[i]:offsets[i + 1]]`, by `weights` that add up to 1."""

    offsets: Int64s
    rows: Int32s
    weights: Float32s


class SharedSums(NamedTuple):
    """The sums of the first bags, which all threads train in place of those bags' rows."""

    sums: Float32s
    snapshots: Float32s  # of the sums, when each was last synchronised with its bag
    sync_probabilities: Float32s  # that an occurrence does so, before a chunk's `sync_factor`
    min_probability: float  # after that factor


class SharedBags(NamedTuple):
    """Bags whose updates are damped: see models/word2vec/bags.py."""

    bags: Bags
    update_fractions: Float32s  # of its bag's change, that each of `bags.rows` receives
    shared_sums: SharedSums | None = None


class NegativeSampling(NamedTuple):
    table: NDArray[np.uint32]  # for the alias method
    size: int  # the negatives in a set
    pool_sets: int  # that are used in rotation
    uses: int  # of each set, before the pool is drawn anew
    weight: float = 1.0  # of each negative in the loss


class RowRates(NamedTuple):
    """At the common rate r, the rows of a word at level k learn at `scales[k] * r ** powers[k]`."""

    levels: Bytes  # of each word
    scales: Float32s
    powers: Float32s
    weight_decay: float  # times that rate: the fraction by which each token shrinks those rows


class Paths(NamedTuple):
    """The path to leaf w is `nodes[offsets[w]:offsets[w + 1]]`, from the root down."""

    offsets: Int64s
    nodes: Int32s  # numbered from 0, the most visited first
    signs: NDArray[np.int8]  # +1 or -1: the branch taken


class TopNodeBranches(NamedTuple):
    """The first 8 nodes of a tree, if its paths leave them out."""

    branches: Bytes  # for each leaf: 1 at the nodes where its sign is +1, and then where it is -1
    batch_size: int  # inputs that are scored against them in one step


class HierarchicalSoftmax(NamedTuple):
    paths: Paths  # whose nodes and signs end with 16 spare ones
    top_nodes: TopNodeBranches | None


class Word2VecTask(NamedTuple):
    text: TrainingText
    cbow: bool
    objective: NegativeSampling | HierarchicalSoftmax | None  # None is the full softmax
    vector_size: int
    centres: int  # that share a step's negatives; or 0, if each prediction has a new set
    max_inputs: int  # of one step
    inputs: SharedRows
    outputs: SharedRows
    frozen_inputs: Bytes
    bags: SharedBags | None = None  # or each input is one row. With them, no input is thread-local
    row_rates: RowRates | None = None  # or all rows have the common rate. Only with negatives


class SharedTags(NamedTuple):
    """Sentence i is a document, whose tags have the rows `ids[offsets[i]:offsets[i + 1]]`."""

    ids: Int32s
    offsets: Int64s
    matrix: Float32s
    slots: Int32s  # for each row: its index in `merge_fractions` if threads copy it, or -1
    merge_fractions: Float32s  # of a copy's change in a segment, that is added to the row


class Doc2VecTask(NamedTuple):
    words: Word2VecTask  # as for CBOW
    tags: SharedTags
    is_dm: bool  # PV-DM, and not PV-DBOW
    groups: int  # of `words.centres` words, that a tag predicts in a step; or 0, for single words
    infers: bool = False  # only the tags learn, and `words` has no row rates


class InferenceSchedule(NamedTuple):
    """How the row of a new text is trained."""

    key: int
    epochs: int
    first_rate: float
    last_rate: float


class GloveTask(NamedTuple):
    """`fastlm.models.glove.weights` describes the rows."""

    inputs: Float32s
    outputs: Float32s
    frozen_inputs: Bytes
    rates: Float32s  # of each column of an input row, a frozen one and an output row
    vector_size: int
    x_max: float
    alpha: float

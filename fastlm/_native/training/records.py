"""What the training kernels are given. They know rows, and not what a row stands for."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Text(NamedTuple):
    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    lottery: NDArray[np.uint32]  # for each id, its row and the chance out of 2^31 to keep a token
    window: int
    fixed_window: bool
    run_size: int  # consecutive tokens that are trained in their order


class SharedRows(NamedTuple):
    matrix: NDArray[np.float32]
    shares: NDArray[np.float32]  # of a worker's change, for each first row that it keeps private
    merge_every: int  # centres


class Bags(NamedTuple):
    """Input i is the sum of `rows[offsets[i]:offsets[i + 1]]`, by `weights` that add up to 1."""

    offsets: NDArray[np.int64]
    rows: NDArray[np.int32]
    weights: NDArray[np.float32]


class SharedBags(NamedTuple):
    bags: Bags
    shares: NDArray[np.float32]  # for each of `bags.rows`, of what a run has changed in its input


class NegativeSampling(NamedTuple):
    table: NDArray[np.uint32]
    size: int  # of a set
    pool: int  # sets that take turns
    uses: int  # of each set, before the pool is drawn anew


class Paths(NamedTuple):
    """The path to leaf w is `nodes[offsets[w]:offsets[w + 1]]`, from the root down."""

    offsets: NDArray[np.int64]
    nodes: NDArray[np.int32]  # numbered from 0, the most visited first
    signs: NDArray[np.int8]  # +1 or -1: the branch taken


class Crown(NamedTuple):
    """The first 8 nodes, if the paths leave them out."""

    turns: NDArray[np.uint8]  # for each leaf: 1 at the nodes where its sign is +1, and then -1
    block: int  # inputs that meet them at once


class Tree(NamedTuple):
    paths: Paths  # whose nodes and signs end with 16 spare ones
    crown: Crown | None


class Word2VecTask(NamedTuple):
    text: Text
    cbow: bool
    objective: NegativeSampling | Tree | None  # the last is the full softmax
    vector_size: int
    centres: int  # that share a step's negatives; or 0, if each prediction has its own
    most_inputs: int  # of one step
    inputs: SharedRows
    outputs: SharedRows
    frozen_inputs: NDArray[np.uint8]
    frozen_outputs: bool = False
    bags: SharedBags | None = None  # or each input is one row. With them, no input is private


class SharedTags(NamedTuple):
    """Sentence i is a document, whose tags have the rows `ids[offsets[i]:offsets[i + 1]]`."""

    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    matrix: NDArray[np.float32]
    slots: NDArray[np.int32]  # for each row: its place in `shares` if runs train a copy, or -1
    shares: NDArray[np.float32]  # of what a run has changed in a copy, that the row takes


class Doc2VecTask(NamedTuple):
    words: Word2VecTask  # as for CBOW. If its outputs are frozen, only the tags learn
    tags: SharedTags
    has_context: bool  # PV-DM, and not PV-DBOW
    block: int  # groups of `words.centres` that a tag predicts in a step; or 0, for single words


class Schedule(NamedTuple):
    """How the row of a new text is trained."""

    key: int
    epochs: int
    first_rate: float
    last_rate: float


class GloveTask(NamedTuple):
    """`fastlm.models.glove.weights` describes the rows."""

    inputs: NDArray[np.float32]
    outputs: NDArray[np.float32]
    frozen_inputs: NDArray[np.uint8]
    rates: NDArray[np.float32]  # of each column of an input row, a frozen one and an output row
    vector_size: int
    x_max: float
    alpha: float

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


class NegativeSampling(NamedTuple):
    table: NDArray[np.uint32]
    size: int  # of a set
    fresh: bool  # a set for each pair


class Paths(NamedTuple):
    """The path to leaf w is `nodes[offsets[w]:offsets[w + 1]]`, from the root down."""

    offsets: NDArray[np.int64]
    nodes: NDArray[np.int32]  # numbered from 0, the most visited first
    signs: NDArray[np.int8]  # +1 or -1: the branch taken


class Word2VecTask(NamedTuple):
    text: Text
    cbow: bool
    objective: NegativeSampling | Paths | None  # the last is the full softmax
    vector_size: int
    most_inputs: int  # of one step
    inputs: SharedRows
    outputs: SharedRows
    merge_every: int  # centres
    frozen_inputs: NDArray[np.uint8]
    frozen_outputs: bool = False


class GloveTask(NamedTuple):
    """`fastlm.glove.weights` describes the rows."""

    inputs: NDArray[np.float32]
    outputs: NDArray[np.float32]
    frozen_inputs: NDArray[np.uint8]
    rates: NDArray[np.float32]  # of each column of an input row, a frozen one and an output row
    vector_size: int
    x_max: float
    alpha: float

"""The Gibbs kernel's arguments. Rows over the topics are padded with zeros to cache lines."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Tiles(NamedTuple):
    """Tokens, sorted by the shard of their document and the block of their word."""

    documents: NDArray[np.int32]
    words: NDArray[np.int32]
    offsets: NDArray[np.int64]  # where each shard's blocks start and end: shards x (2 shards + 1)
    batch_size: int  # consecutive tokens that are drawn at once


class GibbsTask(NamedTuple):
    """The tokens and the state of the Markov chain."""

    tiles: Tiles
    assignments: NDArray[np.uint16]  # the topic of each token
    document_topic_counts: NDArray[np.int32]  # documents x topics
    topic_word_counts: NDArray[np.int32]  # words x topics, so that a draw reads one row
    topic_count: int
    key: int  # of the counter-based random number generator

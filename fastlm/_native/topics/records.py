"""What the topic kernels are given. Rows over the topics are padded with zeros to cache lines."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Tiles(NamedTuple):
    """Tokens, sorted by the shard of their document and the block of their word."""

    documents: NDArray[np.int32]
    words: NDArray[np.int32]
    offsets: NDArray[np.int64]  # where each shard's blocks start and end: shards x (2 shards + 1)
    batch: int  # neighbours that are drawn at once


class GibbsTask(NamedTuple):
    tiles: Tiles
    topics: NDArray[np.uint16]  # of each token
    document_counts: NDArray[np.int32]  # documents x topics
    word_counts: NDArray[np.int32]  # words x topics
    topic_count: int
    key: int  # of all random bits

"""Cuts the tokens into tiles: shards of the documents by blocks of the words.

`_native/topics/rota.h` tells how threads take turns at them.
"""

import math

import numpy as np
from scipy.sparse import csr_matrix

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.threads import map_slices
from fastlm._native.topics.records import Tiles
from fastlm._native.topics.tiles import lay_shard

_LEAST_TOKENS = 4096  # of a tile; with fewer, threads would mostly wait for each other
_MOST_WORK = 1 << 28  # a tile's tokens times the padded topics; Ctrl-C waits for it
_BATCH = 32
_TOKENS_PER_DRAW = 2000  # a draw does not count the others of its batch, so they must be few


def count_shards(tokens: int, width: int, threads: int) -> int:
    """Give each thread a shard, within the limits on a tile. P shards make 2 P^2 tiles."""
    fewest = math.ceil(math.sqrt(tokens * width / (2 * _MOST_WORK)))
    return max(fewest, min(threads, math.isqrt(tokens // (2 * _LEAST_TOKENS))))


def lay_tiles(counts: csr_matrix, word_totals: Int64s, shards: int, threads: int) -> Tiles:
    """Spell out a matrix of int32 counts as tokens."""
    rows, columns = counts.indptr.astype(np.int64), counts.indices.astype(np.int32, copy=False)
    starts = np.concatenate([[0], np.cumsum(counts.sum(axis=1, dtype=np.int64).A1)])
    cuts = np.searchsorted(starts, np.arange(shards + 1) * starts[-1] // shards)
    blocks = _deal_words(word_totals, 2 * shards)
    offsets = np.zeros((shards, 2 * shards + 1), np.int64)
    offsets[:, 0] = starts[cuts[:-1]]
    documents, words = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int32)
    batch = int(np.clip(starts[-1] // _TOKENS_PER_DRAW, 1, _BATCH))

    def lay(shard: slice) -> None:
        first, end, edges = cuts[shard.start], cuts[shard.stop], offsets[shard.start]
        own = rows[first : end + 1]
        lay_shard(own, columns, counts.data, blocks, first, batch, edges, documents, words)

    map_slices(lay, shards, 1, threads)
    return Tiles(documents, words, offsets, batch)


def _deal_words(totals: Int64s, count: int) -> Int32s:
    """Give each block as many tokens, and its part of both the common and the rare words."""
    ranked = np.argsort(-totals, kind="stable")
    order = np.concatenate([ranked[block::count] for block in range(count)])
    middles = np.cumsum(totals[order]) - totals[order] / 2
    blocks = np.empty(len(totals), np.int32)
    blocks[order] = np.minimum(middles * count // totals.sum(), count - 1)
    return blocks

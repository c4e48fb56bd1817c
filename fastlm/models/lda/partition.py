"""The block partition of the document-word matrix, for parallel Gibbs sampling.

P shards of documents by 2P blocks of words make 2 P^2 tiles. Tiles in different shards and blocks
have no document and no word in common, so threads sample them at once. `TileScheduler`, in
`_native/topics/scheduler.h`, hands them out.
"""

import math

import numpy as np
from scipy.sparse import csr_matrix

from fastlm._base.arrays import Int32s, Int64s, offsets_of
from fastlm._base.threads import map_slices
from fastlm._native.topics.records import Tiles
from fastlm._native.topics.tiles import fill_shard

_MIN_TILE_TOKENS = 4096  # with fewer, threads would mostly wait for each other
_MAX_TILE_WORK = 1 << 28  # tokens times padded topics; Ctrl-C waits for a tile
_MAX_BATCH = 32  # the kernel's MAX_GIBBS_BATCH
# A draw does not count the rest of its batch, so a batch must be a tiny part of the corpus.
_CORPUS_TO_BATCH_RATIO = 2000


def count_shards(tokens: int, padded_topics: int, threads: int) -> int:
    """Give each thread a shard, within the limits on the size of a tile."""
    fewest = math.ceil(math.sqrt(tokens * padded_topics / (2 * _MAX_TILE_WORK)))
    return max(fewest, min(threads, math.isqrt(tokens // (2 * _MIN_TILE_TOKENS))))


def partition_tokens(counts: csr_matrix, word_totals: Int64s, shards: int, threads: int) -> Tiles:
    """Expand a document-word matrix of int32 counts into tokens, sorted by tile."""
    indptr = counts.indptr.astype(np.int64)
    indices = counts.indices.astype(np.int32, copy=False)
    document_starts = offsets_of(counts.sum(axis=1, dtype=np.int64).A1)
    tokens = document_starts[-1]
    first_documents = np.searchsorted(document_starts, np.arange(shards + 1) * tokens // shards)
    blocks = _assign_blocks(word_totals, 2 * shards)
    offsets = np.zeros((shards, 2 * shards + 1), np.int64)
    offsets[:, 0] = document_starts[first_documents[:-1]]
    documents = np.empty(tokens, np.int32)
    words = np.empty(tokens, np.int32)
    batch = int(np.clip(tokens // _CORPUS_TO_BATCH_RATIO, 1, _MAX_BATCH))

    def fill(shard: slice) -> None:
        first = first_documents[shard.start]
        end = first_documents[shard.stop]
        rows = indptr[first : end + 1], indices, counts.data
        fill_shard(*rows, blocks, first, batch, offsets[shard.start], documents, words)

    map_slices(fill, shards, 1, threads)
    return Tiles(documents, words, offsets, batch)


def _assign_blocks(totals: Int64s, count: int) -> Int32s:
    """Return each word's block. Blocks get equal tokens, and a mix of frequent and rare words."""
    ranked = np.argsort(-totals, kind="stable")
    order = np.concatenate([ranked[block::count] for block in range(count)])
    midpoints = np.cumsum(totals[order]) - totals[order] / 2
    blocks = np.empty(len(totals), np.int32)
    blocks[order] = np.minimum(midpoints * count // totals.sum(), count - 1)
    return blocks

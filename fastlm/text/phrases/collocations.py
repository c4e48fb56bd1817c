"""Counts bigrams exactly, and scores them as collocations."""

from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float64s, Int32s, Int64s
from fastlm._base.errors import MemoryLimitError
from fastlm._base.memory import describe_size, threads_within
from fastlm._base.pages import release_pages
from fastlm._base.spill import Partitioned, SpillArray, read_partition
from fastlm._base.threads import map_in_threads, map_slices
from fastlm._native.text.phrases import PairCounter, partition_pairs
from fastlm.text.corpora.encoder import Encoded
from fastlm.text.corpora.resources import Resources

_CHUNK_TOKENS = 1 << 20
_CHUNKS_PER_READ = 32
_PARTITION_TOKENS = 1 << 15  # so that a partition's hash table stays in cache
_MAX_PARTITION_TOKENS = 1 << 22  # so that Ctrl-C need not wait long
_FAST_PARTITIONS = 512  # scattering into more is slower
_MAX_PARTITIONS = 4096
_MAX_BUFFER_BYTES = 2 << 30
_BYTES_PER_TOKEN = 12  # of a chunk, while it is partitioned
_BYTES_PER_SLOT = 96  # of a partition's hash table, while it grows
_BYTES_PER_PAIR = 96  # at the peak of scoring


class Pairs(NamedTuple):
    word_ids: Int32s  # the words of each pair in turn, with any connector words between them
    lengths: Int64s
    counts: Int64s
    distinct: int  # the number of all pairs, the rare ones too

    @staticmethod
    def concatenate(pieces: "list[Pairs]") -> "Pairs":
        word_ids, lengths, counts, distinct = zip(*pieces, strict=True)
        arrays = np.concatenate(word_ids), np.concatenate(lengths), np.concatenate(counts)
        return Pairs(*arrays, sum(distinct))


def count_pairs(
    encoded: Encoded, is_connector: NDArray[np.bool_], min_count: int, resources: Resources
) -> Pairs:
    """Return the pairs that reach `min_count`. They are partitioned by hash, and then counted."""
    ids, offsets, vocabulary = encoded
    table_memory = resources.working_memory // 2
    buffer_memory = min(resources.memory // 4, _MAX_BUFFER_BYTES)
    worst_case_bytes = _BYTES_PER_SLOT * len(ids)  # if no pair occurred twice
    needed = max(
        min(len(ids) // _PARTITION_TOKENS, _FAST_PARTITIONS),
        worst_case_bytes * resources.threads // table_memory,
        len(ids) // _MAX_PARTITION_TOKENS,
    )
    partitions = min(needed + 1, _MAX_PARTITIONS)
    flags = is_connector.view(np.uint8) if is_connector.any() else np.zeros(0, np.uint8)

    def scatter(span: slice) -> Partitioned:
        pairs = partition_pairs(ids, offsets, flags, span.start, span.stop, partitions)
        if ids.nbytes > buffer_memory:
            release_pages(ids)
        return buffer.set_aside(*pairs)

    def count(partition: int) -> Pairs:
        capacity = min(len(ids) // partitions, _PARTITION_TOKENS) * 2 // 3  # some pairs repeat
        counter = PairCounter(len(vocabulary), capacity)
        for start in range(0, len(chunks), _CHUNKS_PER_READ):
            counter.add(read_partition(chunks[start : start + _CHUNKS_PER_READ], partition))
        return Pairs(*counter.frequent(min_count))

    found = []
    frequent = 0
    with SpillArray(np.int32, buffer_memory, resources.temp_dir) as buffer:
        threads = threads_within(table_memory, _BYTES_PER_TOKEN * _CHUNK_TOKENS, resources.threads)
        chunks = map_slices(scatter, len(ids), _CHUNK_TOKENS, threads)
        threads = threads_within(table_memory, worst_case_bytes // partitions, resources.threads)
        with closing(map_in_threads(count, range(partitions), threads)) as counted:
            for pairs in counted:
                found.append(pairs)
                frequent += len(pairs.counts)
                if frequent * _BYTES_PER_PAIR > resources.memory:
                    raise MemoryLimitError(
                        f"{frequent:,} frequent pairs have used up the `memory` budget of "
                        f"{describe_size(resources.memory)}: raise it, or raise `min_count`"
                    )
    return Pairs.concatenate(found)


def word2phrase_score(pair: Int64s, a: Int64s, b: Int64s, min_count: int, size: int) -> Float64s:
    """Mikolov et al. (2013), scaled as gensim does by the number of distinct words and pairs."""
    return (pair - min_count) / (a.astype(np.float64) * b) * size


def npmi_score(pair: Int64s, a: Int64s, b: Int64s, tokens: int) -> Float64s:
    """Normalised pointwise mutual information (Bouma, 2009), from -1 to 1."""
    joint = pair / tokens
    return np.log(joint / ((a / tokens) * (b / tokens))) / -np.log(joint)

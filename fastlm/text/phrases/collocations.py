"""Counts pairs of neighbouring words, and scores how much more they meet than by chance."""

from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float64s, Int32s, Int64s
from fastlm._base.errors import MemoryLimitError
from fastlm._base.memory import describe_size, release_pages, threads_within
from fastlm._base.scratch import Kept, Scratch, read_across
from fastlm._base.threads import map_in_threads, map_slices
from fastlm._native.text.phrases import PairCounter, deal_pairs
from fastlm.text.corpora.encoder import Encoded, Resources

_STRETCH_TOKENS = 1 << 20
_PART_TOKENS = 1 << 15  # so that a part's table stays in cache
_MAX_PART_TOKENS = 1 << 22  # so that Ctrl-C need not wait long
_FAST_PARTS, _MAX_PARTS = 512, 4096  # dealing into more is slower
_STRETCHES_AT_ONCE = 32
_MAX_HELD_BYTES = 2 << 30
_BYTES_PER_CELL = 96  # of a part's table, while it grows
_BYTES_PER_PAIR = 96  # at the peak of scoring


class Pairs(NamedTuple):
    parts: Int32s
    """The words of each pair in turn, with the connector words between them."""
    lengths: Int64s
    counts: Int64s
    distinct: int
    """The number of pairs, the rare ones too."""


def count_pairs(
    encoded: Encoded, connector: NDArray[np.bool_], min_count: int, resources: Resources
) -> Pairs:
    """Count exactly. One pass deals the pairs into parts by a hash, and each is counted alone."""
    ids, offsets, vocabulary = encoded
    threads, room = resources.threads, resources.working_memory // 2
    worst = _BYTES_PER_CELL * len(ids)  # if no pair came twice
    parts = max(
        min(len(ids) // _PART_TOKENS, _FAST_PARTS),
        worst * threads // room,
        len(ids) // _MAX_PART_TOKENS,
    )
    parts, held = min(parts + 1, _MAX_PARTS), min(resources.memory // 4, _MAX_HELD_BYTES)
    flags = connector.view(np.uint8) if connector.any() else np.zeros(0, np.uint8)

    def deal(stretch: slice) -> Kept:
        pairs = deal_pairs(ids, offsets, flags, stretch.start, stretch.stop, parts)
        if ids.nbytes > held:
            release_pages(ids)
        return scratch.keep(*pairs)

    def count(part: int) -> Pairs:
        counter = PairCounter(len(vocabulary), min(len(ids) // parts, _PART_TOKENS) * 2 // 3)
        for start in range(0, len(dealt), _STRETCHES_AT_ONCE):
            counter.add(read_across(dealt[start : start + _STRETCHES_AT_ONCE], part))
        return Pairs(*counter.frequent(min_count))

    found, frequent = [], 0
    with Scratch(resources.temp_dir, held) as scratch:
        dealers = threads_within(room, 12 * _STRETCH_TOKENS, threads)
        dealt = map_slices(deal, len(ids), _STRETCH_TOKENS, dealers)
        counters = threads_within(room, worst // parts, threads)
        with closing(map_in_threads(count, range(parts), counters)) as counted:
            for pairs in counted:
                found.append(pairs)
                frequent += len(pairs.counts)
                if frequent * _BYTES_PER_PAIR > resources.memory:
                    raise MemoryLimitError(
                        f"{frequent:,} frequent pairs have used up the `memory` budget of "
                        f"{describe_size(resources.memory)}: raise it, or raise `min_count`"
                    )
    words, lengths, counts, distinct = zip(*found, strict=True)
    return Pairs(
        np.concatenate(words), np.concatenate(lengths), np.concatenate(counts), sum(distinct)
    )


def word2phrase_score(pair: Int64s, a: Int64s, b: Int64s, min_count: int, types: int) -> Float64s:
    """Mikolov et al. (2013), scaled as gensim does by the number of distinct words and pairs."""
    return (pair - min_count) / (a.astype(np.float64) * b) * types


def npmi_score(pair: Int64s, a: Int64s, b: Int64s, tokens: int) -> Float64s:
    """Normalised pointwise mutual information (Bouma, 2009), from -1 to 1."""
    joint = pair / tokens
    return np.log(joint / ((a / tokens) * (b / tokens))) / -np.log(joint)

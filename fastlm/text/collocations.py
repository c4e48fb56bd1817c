"""Counts pairs of neighbouring words, and scores how much more they meet than by chance."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float64s, Int32s, Int64s
from fastlm._base.errors import MemoryLimitError
from fastlm._base.memory import describe_size
from fastlm._base.threads import map_in_threads
from fastlm._native.text.phrases import PairCounter
from fastlm.text.encoder import Encoded, Resources

_MAX_SHARE_TOKENS = 1 << 26  # so that Ctrl-C need not wait long
_MIN_SHARE_TOKENS = 1 << 12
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
    """Count exactly. Each job scans the corpus for a share of the first words."""
    ids, offsets, vocabulary = encoded
    counts = np.where(connector, 0, vocabulary.counts)
    bytes_per_token = 64 if connector.any() else 4
    affordable = resources.memory // (2 * resources.threads * bytes_per_token)
    share = min(int(counts.sum()) // resources.threads + 1, affordable, _MAX_SHARE_TOKENS)
    flags = connector.view(np.uint8)

    def count(words: slice) -> Pairs:
        counter = PairCounter(ids, offsets, flags, words.start, counts[words], min_count)
        return Pairs(*counter.frequent(), counter.distinct)

    found, frequent = [], 0
    shares = _shares(counts, max(share, _MIN_SHARE_TOKENS))
    for pairs in map_in_threads(count, shares, resources.threads, ahead=1):
        found.append(pairs)
        frequent += len(pairs.counts)
        if frequent * _BYTES_PER_PAIR > resources.memory:
            raise MemoryLimitError(
                f"{frequent:,} frequent pairs have used up the `memory` budget of "
                f"{describe_size(resources.memory)}: raise it, or raise `min_count`"
            )
    parts, lengths, pair_counts, distinct = zip(*found, strict=True)
    return Pairs(
        np.concatenate(parts), np.concatenate(lengths), np.concatenate(pair_counts), sum(distinct)
    )


def _shares(counts: Int64s, tokens: int) -> Iterator[slice]:
    """Cut the words into ranges of about so many tokens. A word with more stands alone."""
    ends, start = np.cumsum(counts), 0
    while start < len(counts):
        stop = int(np.searchsorted(ends, ends[start] - counts[start] + tokens)) + 1
        if start + 1 < stop <= len(counts) and counts[stop - 1] > tokens:
            stop -= 1
        yield slice(start, stop)
        start = stop


def word2phrase_score(pair: Int64s, a: Int64s, b: Int64s, min_count: int, types: int) -> Float64s:
    """Mikolov et al. (2013), scaled as gensim does by the number of distinct words and pairs."""
    return (pair - min_count) / (a.astype(np.float64) * b) * types


def npmi_score(pair: Int64s, a: Int64s, b: Int64s, tokens: int) -> Float64s:
    """Normalised pointwise mutual information (Bouma, 2009), from -1 to 1."""
    joint = pair / tokens
    return np.log(joint / ((a / tokens) * (b / tokens))) / -np.log(joint)

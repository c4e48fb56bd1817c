"""The tables for subsampling frequent words and for negative sampling (Mikolov et al., 2013)."""

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float64s, Int32s, Int64s

PROBABILITY_SCALE = 2**31  # the kernels take a probability as an integer out of this
SMALLEST_SUM = 1e-300  # in place of a sum of 0, so that dividing its terms by it gives zeros


def counts_by_row(type_counts: Int64s, rows: Int32s, row_count: int) -> Int64s:
    """Move the counts of a text's types to their `rows` in a model. An unknown type has -1."""
    counts = np.zeros(row_count, np.int64)
    counts[rows[rows >= 0]] = type_counts[rows >= 0]
    return counts


def keep_probabilities(counts: Int64s, sample: float, formula: str) -> Float64s:
    """The paper keeps a word of frequency f with sqrt(t / f). word2vec's code adds t / f."""
    if sample == 0:
        return np.ones(len(counts))
    ratio = sample * counts.sum() / np.maximum(counts, 1)
    return np.minimum(np.sqrt(ratio) + (ratio if formula == "word2vec" else 0), 1)


def subsampling_table(probabilities: Float64s) -> NDArray[np.uint32]:
    """Return each word's row and probability to be kept. Row -1, an unknown word, is never kept."""
    table = np.zeros((len(probabilities) + 1, 2), np.uint32)
    table[:-1, 0] = np.arange(len(probabilities))
    table[:-1, 1] = np.ceil(probabilities * PROBABILITY_SCALE)
    return table


def negative_probabilities(counts: Int64s, exponent: float) -> Float64s:
    """Return the noise distribution: the unigram distribution, raised to a power."""
    weights = np.maximum(counts, 1).astype(np.float64) ** exponent
    return weights / weights.sum()


def negative_table(probabilities: Float64s) -> NDArray[np.uint32]:
    """Build the table that negatives are drawn from: first a group, and then a word in it.

    A group is a range of equally likely words. Most words are rare and have the same few counts, so
    the table stays in cache. A row is the group's alias table entry, its first word and its size.
    """
    firsts = np.flatnonzero(np.diff(probabilities, prepend=-1))
    sizes = np.diff(firsts, append=len(probabilities))
    aliases = _alias_table(probabilities[firsts] * sizes)
    return np.column_stack([aliases, firsts, sizes]).astype(np.uint32)


def _alias_table(probabilities: Float64s) -> NDArray[np.uint32]:
    """Walker's alias method: a draw picks a slot uniformly, then stays or goes to the slot's alias.

    A row is the probability to stay, and the alias. Light slots are topped up by heavy ones, both
    in order. A heavy one that has given too much is topped up by the next.
    """
    mass = probabilities * len(probabilities)
    is_heavy = mass >= min(1, mass.max())
    light, heavy = np.flatnonzero(~is_heavy), np.flatnonzero(is_heavy)
    deficits = np.concatenate([[0], np.cumsum(1 - mass[light])])
    surpluses = np.cumsum(mass[heavy] - 1)[:-1]

    alias = np.arange(len(mass))
    alias[light] = heavy[np.searchsorted(surpluses, deficits[:-1], side="right")]
    alias[heavy[:-1]] = heavy[1:]
    keep = np.minimum(mass, 1)
    given = deficits[np.searchsorted(deficits[:-1], surpluses, side="left")]
    keep[heavy[:-1]] = 1 - (given - surpluses)
    return np.column_stack([np.rint(keep.clip(0, 1) * PROBABILITY_SCALE), alias]).astype(np.uint32)

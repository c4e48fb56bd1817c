"""Word2Vec's two lotteries: which tokens are kept, and which words are drawn as negatives."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

CERTAIN = 2**31  # the kernels take a chance as a whole number out of this

# The chance to keep a token, from the threshold divided by its word's share of the corpus.
SUBSAMPLING: dict[str, Callable[[NDArray[np.float64]], NDArray[np.float64]]] = {
    "word2vec": lambda ratio: np.sqrt(ratio) + ratio,
    "paper": np.sqrt,
}


def keep_probabilities(
    counts: NDArray[np.int64], sample: float, formula: str
) -> NDArray[np.float64]:
    if sample == 0:
        return np.ones(len(counts))
    ratio = sample * counts.sum() / np.maximum(counts, 1)
    return np.minimum(SUBSAMPLING[formula](ratio), 1)


def negative_probabilities(counts: NDArray[np.int64], exponent: float) -> NDArray[np.float64]:
    weights = np.maximum(counts, 1).astype(np.float64) ** exponent
    return weights / weights.sum()


def negative_table(chances: NDArray[np.float64]) -> NDArray[np.uint32]:
    """Build the table that negatives are drawn from: first a group, and then a word in it.

    A group is a run of equally likely words. Most words are rare and share their count, so the
    table stays in cache. A row is the group's alias slot, its first word and its size.
    """
    firsts = np.flatnonzero(np.diff(chances, prepend=-1))
    sizes = np.diff(firsts, append=len(chances))
    return np.column_stack([_alias_slots(chances[firsts] * sizes), firsts, sizes]).astype(np.uint32)


def _alias_slots(chances: NDArray[np.float64]) -> NDArray[np.uint32]:
    """Walker's method: a draw picks a slot evenly, then stays there or goes to the slot's alias.

    A row is (the chance to stay, out of CERTAIN; the alias). Light slots are topped up by heavy
    ones, both in order; a heavy one that has given too much is topped up by the next.
    """
    mass = chances * len(chances)
    is_heavy = mass >= min(1, mass.max())
    light, heavy = np.flatnonzero(~is_heavy), np.flatnonzero(is_heavy)
    needed = np.concatenate([[0], np.cumsum(1 - mass[light])])
    spare = np.cumsum(mass[heavy] - 1)

    keep, alias = np.minimum(mass, 1), np.arange(len(mass))
    alias[light] = heavy[np.searchsorted(spare[:-1], needed[:-1], side="right")]
    given = needed[np.searchsorted(needed[:-1], spare[:-1], side="left")]
    keep[heavy[:-1]] = 1 - (given - spare[:-1])
    alias[heavy[:-1]] = heavy[1:]
    return np.column_stack([np.rint(keep.clip(0, 1) * CERTAIN), alias]).astype(np.uint32)

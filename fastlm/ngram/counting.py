"""Counts n-grams by sorting, one order at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm.ngram.sentences import START


class Counts(NamedTuple):
    """The distinct n-grams of one order."""

    keys: NDArray[np.int64]
    """As in the trie."""
    counts: NDArray[Any]
    suffixes: NDArray[Any]
    """The node, one order down, of each n-gram without its first word."""


def count_orders(tokens: NDArray[np.int32], width: int, order: int) -> Iterator[Counts]:
    """Yield the unigrams of a marked stream, then its bigrams, and so on."""
    index = np.int32 if len(tokens) < 2**31 else np.int64
    counts = np.bincount(tokens, minlength=width)
    counts[START] = 0  # it is never predicted
    yield Counts(np.arange(width, dtype=np.int64), counts, np.zeros(width, index))
    nodes = tokens.astype(index)
    for _ in range(1, order):
        yield _lengthen(tokens, nodes, width)


def _lengthen(tokens: NDArray[np.int32], nodes: NDArray[Any], width: int) -> Counts:
    """Count the next order. `nodes` has the n-gram that ends at each token, or -1; update it."""
    fits = (nodes[:-1] >= 0) & (tokens[1:] != START)
    keys = nodes[:-1][fits].astype(np.int64) * width + tokens[1:][fits]
    keys, longer = np.unique(keys, return_inverse=True)
    suffixes = np.empty(len(keys), nodes.dtype)
    suffixes[longer] = nodes[1:][fits]
    nodes.fill(-1)
    nodes[1:][fits] = longer
    return Counts(keys, np.bincount(longer).astype(nodes.dtype), suffixes)

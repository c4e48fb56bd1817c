"""Counts n-grams by sorting, one order at a time."""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Int64s
from fastlm._base.scratch import Column
from fastlm.models.ngram.external_sort import Runs
from fastlm.models.ngram.sentences import END, START, Sentences
from fastlm.models.ngram.workspace import Workspace


class Counts(NamedTuple):
    """The distinct n-grams of one order."""

    size: int
    keys: Column
    """As in the trie."""
    counts: Column
    suffixes: Column
    """The node, one order down, of each n-gram without its first word."""


def count_orders(
    sentences: Sentences,
    width: int,
    order: int,
    workspace: Workspace,
    step_done: Callable[[], None],
) -> list[Counts]:
    """Return the unigrams, the bigrams, and so on."""
    counter = _Counter(sentences, width, order, workspace)
    orders = [counter.unigrams()]
    for length in range(2, order + 1):
        step_done()
        orders.append(counter.lengthen(length))
    counter.close()
    step_done()
    return orders


class _Counter:
    """An n-gram's key is made of the node that ends one token earlier, which the last order gave.

    Each block of tokens is led by the last few of the block before, so that it needs no other.
    """

    def __init__(self, sentences: Sentences, width: int, order: int, workspace: Workspace) -> None:
        self._sentences, self._width, self._order, self._workspace = (
            sentences,
            width,
            order,
            workspace,
        )
        self._spans = sentences.spans(workspace.block)
        capacities = [sentences.most_tokens(span) + order for span in self._spans]
        self._starts = list(accumulate(capacities, initial=0))
        self._tokens = workspace.column(self._starts[-1], np.int32)
        self._runs = Runs(workspace, capacities, np.int32)
        self._blocks: list[tuple[slice, int]] = []  # each one's tokens, and how many of them lead

    def close(self) -> None:
        self._runs.close()
        self._workspace.free(self._tokens)

    def unigrams(self) -> Counts:
        def mark(block: int) -> tuple[slice, int, int]:
            tokens, lead, _ = self._sentences.marked(self._spans[block], self._order - 1)
            part = slice(self._starts[block], self._starts[block] + len(tokens))
            self._tokens[part] = tokens
            return part, lead, int(np.count_nonzero(tokens == END))

        counts = self._sentences.word_counts(self._width)
        for part, lead, ends in self._workspace.map(mark, range(len(self._spans))):
            self._blocks.append((part, lead))
            counts[END] += ends
        keys = np.arange(self._width, dtype=np.int64)
        return Counts(self._width, keys, counts, np.zeros_like(keys))

    def lengthen(self, length: int) -> Counts:
        """Count the next order."""

        def add(block: int) -> None:
            part, lead = self._blocks[block]
            tokens, shorter = self._tokens[part], length - 2
            # The node of the shorter n-gram that ends at each token, or -1.
            nodes = self._runs.answers(block, self._bases) if shorter else tokens.astype(np.int64)
            words = tokens[length - 1 :]
            keys = nodes[:-1] * self._width + words  # negative without a context
            keys[words == START] = -1
            self._runs.add(block, keys, nodes[1:], max(0, lead - length + 1))

        def take(part: slice, *values: Int64s) -> None:
            for column, array in zip(columns, values, strict=True):
                column[part] = array

        self._workspace.run(add, range(len(self._blocks)))
        columns = [self._workspace.column(self._starts[-1], np.int64) for _ in range(3)]
        starts = self._runs.merge(take, answer=length < self._order)
        self._bases: Int64s = starts[:-1]
        return Counts(int(starts[-1]), *columns)

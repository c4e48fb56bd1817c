"""Counts n-grams by external sort, one order at a time.

As in the trie, an n-gram's key is the node of its context times the vocabulary's size, plus its
last word, and its own node is the rank of that key. So sorting the keys of one order counts them,
and also gives each token the node from which the next order's key is made.
"""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from fastlm._base.spill import Column
from fastlm.models.ngram.external_sort import ExternalSort, Workspace
from fastlm.models.ngram.sentences import END, START, Sentences


class NGramCounts(NamedTuple):
    """The distinct n-grams of one order, sorted by key."""

    size: int
    keys: Column
    counts: Column
    suffixes: Column  # the node, one order down, of each n-gram without its first word


def count_ngrams(
    text: Sentences, vocab_size: int, order: int, workspace: Workspace, tick: Callable[[], None]
) -> list[NGramCounts]:
    """Return the unigrams, the bigrams, and so on. Call `tick` after each order."""
    # Each block of tokens overlaps the end of the one before, so that it needs no other.
    spans = text.spans(workspace.block)
    capacities = [text.max_tokens(span) + order for span in spans]
    starts = list(accumulate(capacities, initial=0))
    tokens = workspace.column(starts[-1], np.int32)
    sort = ExternalSort(workspace, capacities, np.int32)

    def store_block(run: int) -> tuple[slice, int, int]:
        ids, overlap = text.tokens(spans[run], order - 1)
        block = slice(starts[run], starts[run] + len(ids))
        tokens[block] = ids
        return block, overlap, int(np.count_nonzero(ids == END))

    blocks, overlaps, ends = zip(*workspace.map(store_block, range(len(spans))), strict=True)
    counts = text.word_counts(vocab_size)
    counts[END] = sum(ends)
    word_ids = np.arange(vocab_size, dtype=np.int64)
    orders = [NGramCounts(vocab_size, word_ids, counts, np.zeros_like(word_ids))]
    bases: list[int] = []  # the first node in each partition of the last order
    tick()

    def add_next_order(run: int) -> None:
        ids = tokens[blocks[run]]
        n = len(orders)
        # The node of the n-gram that ends at each token, or -1.
        nodes = sort.replies(run, np.array(bases, np.int64)) if n > 1 else ids.astype(np.int64)
        keys = nodes[:-1] * vocab_size + ids[n:]  # negative without a context
        keys[ids[n:] == START] = -1
        sort.add_run(run, keys, payloads=nodes[1:], skip=max(0, overlaps[run] - n))

    while len(orders) < order:
        workspace.run(add_next_order, range(len(blocks)))
        keys, totals, suffixes = (workspace.column(starts[-1], np.int64) for _ in range(3))
        bases.clear()
        for nodes, *merged in sort.merge(reply=len(orders) + 1 < order):
            keys[nodes], totals[nodes], suffixes[nodes] = merged
            bases.append(nodes.start)
        orders.append(NGramCounts(nodes.stop, keys, totals, suffixes))
        tick()
    sort.close()
    workspace.free(tokens)
    return orders

"""Estimates probabilities from counts, by interpolated modified Kneser-Ney or add-k smoothing.

Kneser-Ney is in the form of Chen and Goodman (1998). For a word w after the context h,

    p(w | h) = (a(hw) - D(a(hw))) / a(h.) + gamma(h) p(w | h')

h' is h without its first word, and a(h.) is the sum of a(hw) over w. The adjusted count a is the
plain count at the top order, and below it the number of distinct words that precede the n-gram.
D is the discount for a count of 1, 2, or more, and the back-off weight gamma(h) is the probability
mass that the discounts free. Unigrams are interpolated with the uniform distribution.

Each order is processed in blocks of whole contexts, so no sum depends on the size of a block.
"""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float64s, Int64s
from fastlm._base.progress import progress_bar
from fastlm._base.spill import Column
from fastlm._native.ngram.checks import SPECIAL_TOKENS
from fastlm.models.ngram.counting import NGramCounts, count_ngrams
from fastlm.models.ngram.external_sort import ExternalSort, Workspace
from fastlm.models.ngram.sentences import START, Sentences
from fastlm.models.ngram.trie import BackoffTrie, NGramTable
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.resources import Resources
from fastlm.text.vocab.vocabulary import Vocabulary

Discounts = tuple[float, float, float]
FALLBACK_DISCOUNTS: Discounts = (0.5, 1.0, 1.5)

# The most bytes that the workspace needs for each token, as it does if no n-gram repeats.
_SORT_BYTES = 80
_BYTES_PER_ORDER = 40
_SUM_BLOCKS = 4  # an array of sums may be this many blocks long, as it takes little for each entry


class _Block(NamedTuple):
    """Some consecutive contexts, and all n-grams that continue them."""

    number: int
    contexts: slice
    ngrams: slice

    def sum_by_context(self, contexts: Int64s, values: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(contexts, values, self.contexts.stop - self.contexts.start)


# Takes a block, and each n-gram's context within it and its count. Returns the n-grams'
# probabilities and the contexts' back-off weights.
_Estimator = Callable[[_Block, Int64s, Int64s], tuple[Float64s, Float64s]]


def estimate(
    corpus: Corpus, words: Vocabulary, order: int, k: float | None, limits: Resources, show: bool
) -> tuple[BackoffTrie, list[Discounts | None]]:
    """Count and smooth. Without `k` use Kneser-Ney, and return each order's discounts too."""
    text = Sentences(corpus, corpus.vocabulary.ids_in(words))
    tokens = corpus.token_count
    token_bytes = _SORT_BYTES + _BYTES_PER_ORDER * order
    with (
        Workspace(text.max_tokens(slice(0, tokens)), token_bytes, limits) as workspace,
        progress_bar("counting", total=2 * order * tokens, unit="n-grams", show=show) as bar,
    ):
        tick = partial(bar.update, tokens)
        orders = count_ngrams(text, len(SPECIAL_TOKENS) + len(words), order, workspace, tick)
        smoother = _Smoother(orders, workspace, tick)
        return smoother.kneser_ney() if k is None else (smoother.add_k(k), [])


class _Smoother:
    def __init__(
        self, orders: list[NGramCounts], space: Workspace, tick: Callable[[], None]
    ) -> None:
        self._orders = orders
        self._workspace = space
        self._tick = tick
        self._vocab_size = orders[0].size
        self._context_counts = [1, *(order.size for order in orders)]
        self._blocks = list(map(self._split, orders, self._context_counts))
        self._columns: list[tuple[Column, int]] = []  # the trie's arrays so far, with their sizes

    def add_k(self, k: float) -> BackoffTrie:
        """p(w | h) = (c(hw) + k) / (c(h) + k V). An unseen context is uniform."""
        added = k * (self._vocab_size - 1)  # <s> is never predicted

        def estimator(block: _Block, contexts: Int64s, counts: Int64s) -> tuple[Float64s, Float64s]:
            totals = block.sum_by_context(contexts, counts) + added
            return (counts + k) / totals[contexts], _backoff_weights(added, totals)

        for depth in range(len(self._orders)):
            self._estimate_order(depth, estimator, None)
        return self._trie(backs_off=False)

    def kneser_ney(self) -> tuple[BackoffTrie, list[Discounts | None]]:
        """Return the model and each order's discounts, or None where the fallback was used."""
        discounts: list[Discounts | None] = []
        lower = None  # has p(w | h') for the n-grams of this order
        for depth, order in enumerate(self._orders):
            join = None
            if depth + 1 < len(self._orders):
                longer = self._orders[depth + 1].suffixes
                join = _SuffixJoin(longer, self._blocks[depth + 1], order.size, self._workspace)
                join.adjust_counts(order.counts)
            discounts.append(self._discounts(order) if order.size else FALLBACK_DISCOUNTS)
            estimator = partial(self._interpolate, discounts[-1] or FALLBACK_DISCOUNTS, lower)
            self._estimate_order(depth, estimator, join.probabilities if join else None)
            if lower:
                lower.close()
            lower = join.send_probabilities() if join else None
        return self._trie(backs_off=True), discounts

    def _discounts(self, order: NGramCounts) -> Discounts | None:
        """Estimate D(1), D(2) and D(3+) from the counts of counts n, if those allow it."""

        def counts_of_counts(part: slice) -> list[int]:
            counts = order.counts[part]
            return [int(np.count_nonzero(counts == count)) for count in range(5)]

        parts = self._workspace.map(counts_of_counts, self._workspace.slices(order.size))
        n = np.sum(list(parts), 0).tolist()
        if not all(n[1:4]):
            return None
        y = n[1] / (n[1] + 2 * n[2])
        one, two, more = (k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3))
        return (one, two, more) if min(one, two, more) > 0 else None

    def _interpolate(
        self, d: Discounts, lower: ExternalSort | None, block: _Block, contexts: Int64s, a: Int64s
    ) -> tuple[Float64s, Float64s]:
        """Apply the formula at the top of this file."""
        discounts = np.array([0, *d]).take(a, mode="clip")
        totals = block.sum_by_context(contexts, a)
        gamma = _backoff_weights(block.sum_by_context(contexts, discounts), totals)
        probabilities = np.subtract(a, discounts, out=discounts)
        probabilities /= totals[contexts]
        lower_order = lower.replies(block.number) if lower else 1 / (self._vocab_size - 1)
        probabilities += gamma[contexts] * lower_order
        return probabilities, gamma

    def _split(self, order: NGramCounts, contexts: int) -> list[_Block]:
        def context_of(node: int) -> int:
            return int(order.keys[node : node + 1][0]) // self._vocab_size

        step = self._workspace.block
        nodes = range(order.size)
        # A block starts after so many n-grams or so many contexts, whichever comes first.
        firsts = {*map(context_of, nodes[::step]), *range(0, contexts, _SUM_BLOCKS * step)}
        edges = [(c, bisect_left(nodes, c, key=context_of)) for c in sorted(firsts | {contexts})]
        return [_Block(n, *map(slice, *pair)) for n, pair in enumerate(pairwise(edges))]

    def _estimate_order(self, depth: int, estimator: _Estimator, plain: Column | None) -> None:
        """Store an order's logarithms, and in `plain` the probabilities themselves."""
        order = self._orders[depth]
        context_count = self._context_counts[depth]
        log_probs = self._workspace.column(order.size, np.float64)
        backoffs = self._workspace.column(context_count, np.float64)

        def estimate_block(block: _Block) -> None:
            contexts = order.keys[block.ngrams] // self._vocab_size - block.contexts.start
            probabilities, weights = estimator(block, contexts, order.counts[block.ngrams])
            if plain is not None:
                plain[block.ngrams] = probabilities
            if depth == 0:
                probabilities[START] = 0
            log_probs[block.ngrams] = _log(probabilities)
            backoffs[block.contexts] = _log(weights)

        self._workspace.run(estimate_block, self._blocks[depth])
        self._workspace.free(order.counts, order.suffixes)
        if depth:  # the back-offs belong to the contexts, which are the order below
            self._columns.append((backoffs, context_count))
        self._columns += (order.keys, order.size), (log_probs, order.size)
        self._tick()

    def _trie(self, backs_off: bool) -> BackoffTrie:
        arrays = [*self._workspace.keep(self._columns), np.empty(0)]  # no back-offs at the top
        tables = map(NGramTable, arrays[::3], arrays[1::3], arrays[2::3])
        return BackoffTrie(list(tables), backs_off)


class _SuffixJoin:
    """Joins the n-grams of one order to their suffixes: counts go down, and probabilities up."""

    def __init__(self, suffixes: Column, blocks: list[_Block], size: int, space: Workspace) -> None:
        self._size = size
        self._workspace = space
        sizes = [block.ngrams.stop - block.ngrams.start for block in blocks]
        self._sort = ExternalSort(space, sizes, np.float64)
        space.run(lambda block: self._sort.add_run(block.number, suffixes[block.ngrams]), blocks)
        self._partitions = self._sort.partition(range(0, size, _SUM_BLOCKS * space.block))
        self.probabilities = space.column(size, np.float64)  # the caller fills in the suffixes'

    def _read(self, partition: int) -> tuple[slice, Int64s]:
        """Return the nodes that a partition covers, and the index of each suffix among them."""
        start, stop = np.minimum(self._sort.splitters[partition:][:2], self._size).tolist()
        return slice(start, stop), self._sort.read(self._sort.keys, partition) - start

    def adjust_counts(self, counts: Column) -> None:
        """Replace each suffix's count by the number of distinct words that precede it."""

        def adjust(partition: int) -> None:
            nodes, suffixes = self._read(partition)
            adjusted = counts[nodes]
            # Only n-grams that start with <s> are no suffix, and they keep their counts.
            adjusted[suffixes] = 0
            np.add.at(adjusted, suffixes, self._sort.read(self._sort.counts, partition))
            counts[nodes] = adjusted

        self._workspace.run(adjust, self._partitions)

    def send_probabilities(self) -> ExternalSort:
        """Return a sort whose replies are the probability of each longer n-gram's suffix."""
        sort = self._sort

        def reply(partition: int) -> None:
            nodes, suffixes = self._read(partition)
            sort.reply(partition, self.probabilities[nodes].take(suffixes))

        self._workspace.run(reply, self._partitions if self._size else ())
        self._workspace.free(self.probabilities, sort.keys, sort.counts, sort.payloads)
        return sort


def _backoff_weights(freed: Float64s | float, totals: Float64s) -> Float64s:
    """A context that nothing follows passes on all of its mass."""
    return np.divide(freed, totals, out=np.ones(len(totals)), where=totals > 0)


def _log(values: Float64s) -> Float64s:
    with np.errstate(divide="ignore"):
        return np.log10(np.minimum(values, 1, out=values), out=values)

"""From counts to probabilities: add-k, and interpolated modified Kneser-Ney.

An order is worked on in blocks of whole contexts, so no sum depends on where they are cut.
"""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float64s, Int64s
from fastlm._base.scratch import Column
from fastlm.models.ngram.counting import Counts
from fastlm.models.ngram.external_sort import Runs
from fastlm.models.ngram.sentences import START
from fastlm.models.ngram.trie import Level, Trie
from fastlm.models.ngram.workspace import Workspace

Discounts = tuple[float, float, float]
FALLBACK: Discounts = (0.5, 1.0, 1.5)

_SPARSE = 4  # an array of sums may be so many blocks long, as it takes little for each entry


class _Block(NamedTuple):
    """Some consecutive contexts, and all n-grams that continue them."""

    number: int
    contexts: slice
    grams: slice


# Takes a block, each n-gram's context within it, and its count. Returns the probabilities, and
# the mass that each context leaves to share out.
_Formula = Callable[[_Block, Int64s, Int64s], tuple[Float64s, Float64s]]


class Smoother:
    def __init__(
        self, orders: list[Counts], workspace: Workspace, step_done: Callable[[], None]
    ) -> None:
        self._orders, self._workspace, self._step_done = orders, workspace, step_done
        self._width = orders[0].size
        parents = [1, *(order.size for order in orders)]
        self._blocks = list(map(self._cut, orders, parents))
        self._logs: list[Column] = []
        self._freed: list[Column] = []

    def add_k(self, k: float) -> Trie:
        """(c(hw) + k) / (c(h) + k V). A context never seen gets the uniform distribution."""
        added = k * (self._width - 1)

        def formula(block: _Block, contexts: Int64s, counts: Int64s) -> tuple[Float64s, Float64s]:
            totals = _sums(block, contexts, counts) + added
            return (counts + k) / totals[contexts], _share(np.full(len(totals), added), totals)

        for depth in range(len(self._orders)):
            self._estimate(depth, formula, None)
        return self._trie(backs_off=False)

    def kneser_ney(self) -> tuple[Trie, list[Discounts | None]]:
        """Return the model and each order's discounts: None where `FALLBACK` had to serve."""
        found: list[Discounts | None] = []
        lower: _Suffixes | None = None
        for depth, order in enumerate(self._orders):
            longer = None
            if depth + 1 < len(self._orders):
                blocks = self._blocks[depth + 1]
                longer = _Suffixes(self._orders[depth + 1], blocks, order.size, self._workspace)
                longer.adjust(order.counts)
            found.append(self._discounts(order) if order.size else FALLBACK)
            formula = partial(self._interpolate, found[-1] or FALLBACK, lower)
            self._estimate(depth, formula, longer.probabilities if longer else None)
            if lower:
                lower.runs.close()
            if lower := longer:
                lower.answer()
        return self._trie(backs_off=True), found

    def _discounts(self, order: Counts) -> Discounts | None:
        """Chen and Goodman's discounts for counts of 1, 2, and 3 or more, if they are usable."""

        def tally(part: slice) -> list[int]:
            counts = order.counts[part]
            return [int(np.count_nonzero(counts == count)) for count in range(5)]

        n = np.sum(list(self._workspace.map(tally, self._workspace.slices(order.size))), 0).tolist()
        if not all(n[1:4]):
            return None
        y = n[1] / (n[1] + 2 * n[2])
        one, two, more = (k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3))
        return (one, two, more) if min(one, two, more) > 0 else None

    def _interpolate(
        self,
        discounts: Discounts,
        lower: "_Suffixes | None",
        block: _Block,
        contexts: Int64s,
        counts: Int64s,
    ) -> tuple[Float64s, Float64s]:
        taken = np.array([0, *discounts]).take(counts, mode="clip")
        totals = _sums(block, contexts, counts)
        freed = _share(_sums(block, contexts, taken), totals)
        probabilities = np.subtract(counts, taken, out=taken)
        probabilities /= totals[contexts]
        shorter = lower.runs.answers(block.number) if lower else 1 / (self._width - 1)
        probabilities += freed[contexts] * shorter
        return probabilities, freed

    def _cut(self, order: Counts, parents: int) -> list[_Block]:
        def context(node: int) -> int:
            return int(order.keys[node : node + 1][0]) // self._width

        step, nodes = self._workspace.block, range(order.size)
        firsts = {*map(context, nodes[::step]), *range(0, parents, _SPARSE * step), parents}
        edges = [(first, bisect_left(nodes, first, key=context)) for first in sorted(firsts)]
        return [_Block(n, *map(slice, *pair)) for n, pair in enumerate(pairwise(edges))]

    def _estimate(self, depth: int, formula: _Formula, plain: Column | None) -> None:
        """Store an order's logarithms, and in `plain` the probabilities themselves."""
        order, parents = self._orders[depth], self._orders[depth - 1].size if depth else 1
        logs, freed = (self._workspace.column(size, np.float64) for size in (order.size, parents))

        def estimate(block: _Block) -> None:
            contexts = order.keys[block.grams] // self._width - block.contexts.start
            probabilities, shares = formula(block, contexts, order.counts[block.grams])
            if plain is not None:
                plain[block.grams] = probabilities
            if depth == 0:
                probabilities[START] = 0
            logs[block.grams], freed[block.contexts] = _log(probabilities), _log(shares)

        self._workspace.run(estimate, self._blocks[depth])
        self._workspace.free(order.counts, order.suffixes)
        self._logs.append(logs)
        self._freed.append(freed)
        self._step_done()

    def _trie(self, backs_off: bool) -> Trie:
        columns: list[tuple[Column, int]] = []
        for order, logs, freed in zip(
            self._orders, self._logs, [*self._freed[1:], None], strict=True
        ):
            backoffs = (np.empty(0), 0) if freed is None else (freed, order.size)
            columns += [(order.keys, order.size), (logs, order.size), backoffs]
        arrays = self._workspace.keep(columns)
        return Trie(list(map(Level, arrays[::3], arrays[1::3], arrays[2::3])), backs_off)


class _Suffixes:
    """Carries counts from the n-grams of one order to their suffixes, and probabilities back."""

    def __init__(
        self, longer: Counts, blocks: list[_Block], size: int, workspace: Workspace
    ) -> None:
        self._size, self._workspace = size, workspace
        self.runs = Runs(workspace, [b.grams.stop - b.grams.start for b in blocks], np.float64)
        workspace.run(
            lambda block: self.runs.add(block.number, longer.suffixes[block.grams]), blocks
        )
        self._bands = self.runs.cut(range(0, size, _SPARSE * workspace.block))
        self.probabilities = workspace.column(size, np.float64)
        """Those of the shorter order, to be filled in before `answer`."""

    def _nodes(self, band: int) -> tuple[slice, Int64s]:
        """Return the nodes that a band covers, and the place of each of its suffixes there."""
        start, stop = np.minimum(self.runs.edges[band : band + 2], self._size).tolist()
        return slice(start, stop), self.runs.band(self.runs.keys, band) - start

    def adjust(self, counts: Column) -> None:
        """Below the top order, count the distinct words before an n-gram instead of its uses."""

        def adjust(band: int) -> None:
            nodes, suffixes = self._nodes(band)
            own = counts[nodes]
            # Only n-grams that start with <s> have no word before them, and they keep their count.
            own[suffixes] = 0
            np.add.at(own, suffixes, self.runs.band(self.runs.counts, band))
            counts[nodes] = own

        self._workspace.run(adjust, self._bands)

    def answer(self) -> None:
        def answer(band: int) -> None:
            nodes, suffixes = self._nodes(band)
            self.runs.answer(band, self.probabilities[nodes].take(suffixes))

        self._workspace.run(answer, self._bands if self._size else ())
        self._workspace.free(self.probabilities, self.runs.keys, self.runs.counts, self.runs.tags)


def _sums(block: _Block, contexts: Int64s, values: NDArray[Any]) -> NDArray[Any]:
    return np.bincount(contexts, values, block.contexts.stop - block.contexts.start)


def _share(part: NDArray[Any], whole: NDArray[Any]) -> Float64s:
    """A context that nothing follows keeps no mass for itself."""
    return np.divide(part, whole, out=np.ones(len(whole)), where=whole > 0)


def _log(values: Float64s) -> Float64s:
    with np.errstate(divide="ignore"):
        return np.log10(np.minimum(values, 1, out=values), out=values)

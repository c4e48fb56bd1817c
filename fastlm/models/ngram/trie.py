"""The back-off trie: n-grams and their probabilities in sorted arrays, one table for each order.

An n-gram's node is its index in its table, and its key is the node of its context times the
vocabulary's size, plus its last word. So a node's children are adjacent. A hash index
finds a child, or without one a binary search. All logarithms are to base 10.
"""

import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float64s, Int32s, Int64s
from fastlm._base.pages import is_mapped, release_pages
from fastlm._native.ngram.checks import MAX_LOG_PROB, damaged_file
from fastlm._native.ngram.lookup import SLOTS_PER_KEY, TrieSearcher, hash_slots
from fastlm.formats.arpa import MAX_BACKOFF, MAX_ORDER
from fastlm.io.container import Contents
from fastlm.models.ngram.external_sort import Workspace
from fastlm.models.ngram.sentences import START
from fastlm.text.corpora.resources import Resources

_KEYS_PER_GROUP = 1 << 10  # roughly, on average: so many that the groups' starts stay in cache
_KEYS_PER_SEARCH = 64  # an index costs as much for this many keys as it saves in one search
_NEVER = -99  # the log10 probability that ARPA files write for 0
_INDEX_BYTES = SLOTS_PER_KEY * np.dtype(np.uint32).itemsize  # for each key
_ONE_GROUP = 63  # the shift that puts every node in the first group


class NGramTable(NamedTuple):
    """The n-grams of one order."""

    keys: Int64s  # ascending
    log_probs: Float64s
    backoffs: Float64s  # the log weight of an unseen word after each n-gram; none at the top order


class HashIndex(NamedTuple):
    """A hash table for the children of each group of 2 ** `shift` consecutive nodes.

    Unlike one table for all, it is written in order, so it may be larger than memory.
    """

    starts: Int64s  # of each group's children among the keys
    shift: int
    slots: NDArray[np.uint32] | None  # without them, a group is searched by bisection


@dataclass
class BackoffTrie:
    """The first table has every id, so a unigram's node is its id.

    An unseen n-gram gets its context's back-off weight times its probability after a shorter
    context if the trie `backs_off`, and otherwise times the uniform probability.
    """

    tables: list[NGramTable]
    backs_off: bool
    indexes: list[HashIndex] = field(default_factory=list)  # of the tables after the first, so far
    _searches_left: int = 0  # until building the indexes pays
    start_log_prob: float = _NEVER  # what an ARPA file gives <s>, which is never predicted here

    def __post_init__(self) -> None:
        self.vocab_size = len(self.tables[0].keys)
        self._building = threading.Lock()
        self.searcher = self.make_searcher(self.tables[0])

    @property
    def sizes(self) -> list[int]:
        return [len(table.keys) for table in self.tables]

    @property
    def is_indexed(self) -> bool:
        return len(self.indexes) == len(self.tables) - 1 and not self._building.locked()

    def make_searcher(self, unigrams: NGramTable) -> TrieSearcher:
        """A table without an index is searched whole, which reads little of a mapped one."""
        whole = [HashIndex(np.array([0, size], np.int64), _ONE_GROUP, None) for size in self.sizes]
        known = [whole[0], *self.indexes]
        levels = [unigrams, *self.tables[1:]]
        return TrieSearcher(levels, known + whole[len(known) :], self.backs_off)

    def replace_from(self, depth: int, *tables: NGramTable) -> None:
        """Replace the table at `depth` and all above it."""
        self.tables[depth:] = tables
        del self.indexes[max(0, depth - 1) :]
        self.searcher = self.make_searcher(self.tables[0])

    def count_searches(self, searches: int) -> bool:
        """Count coming searches, and say if there have been enough to pay for the indexes."""
        self._searches_left -= searches
        return self._searches_left <= 0

    def build_indexes(self, resources: Resources) -> None:
        with self._building:  # or every thread's first query would build its own
            depths = range(len(self.indexes) + 1, len(self.tables))
            self.indexes += [self._index(depth, resources) for depth in depths]
            self.searcher = self.make_searcher(self.tables[0])

    def _index(self, depth: int, resources: Resources) -> HashIndex:
        """The slots of a mapped table keep to the memory budget."""
        keys = self.tables[depth].keys
        parents = self.sizes[depth - 1]
        shift = min(_KEYS_PER_GROUP * parents // (len(keys) + 1), parents).bit_length()
        first_keys = np.arange((parents >> shift) + 2) * (self.vocab_size << shift)
        starts = np.maximum.accumulate(keys.searchsorted(first_keys), dtype=np.int64)
        starts[0] = 0  # even if a mapped file is damaged
        starts[-1] = len(keys)
        budget = resources.memory // len(self.tables) if is_mapped(keys) else sys.maxsize
        with Workspace(len(keys), _INDEX_BYTES, resources._replace(memory=budget)) as space:
            slots = space.column(SLOTS_PER_KEY * len(keys), np.uint32)

            def fill(groups: tuple[int, int]) -> None:
                own = starts[groups[0] : groups[1] + 1]
                slots[SLOTS_PER_KEY * own[0] : SLOTS_PER_KEY * own[-1]] = hash_slots(keys, own)
                release_pages(keys)

            edges = starts.searchsorted([*range(0, len(keys), space.block), len(keys)])
            space.run(fill, pairwise(sorted(set(map(int, edges)))))
            return HashIndex(starts, shift, *space.keep([(slots, SLOTS_PER_KEY * len(keys))]))

    def distribution(self, context: list[int], ids: Int64s | None = None) -> Float64s:
        """Return the log probabilities after `context`: of all ids, or of some in ascending order.

        Those must include the words that have followed the context or any end of it.
        """
        unigrams = self.tables[0].log_probs
        log_probs = unigrams.copy() if ids is None else unigrams[ids]
        for backoff, words, seen in self._continuations(context):
            if not self.backs_off:
                log_probs.fill(self.searcher.uniform)
            log_probs += backoff
            log_probs[words if ids is None else ids.searchsorted(words)] = seen
        log_probs[START if ids is None else ids == START] = -np.inf
        return _checked_scores(log_probs)

    def likeliest(self, context: list[int], count: int) -> tuple[Int64s, Float64s]:
        """Return the `count` likeliest ids after a context, and their log probabilities.

        Words that have never followed the context keep their order, so few of them can compete.
        """
        seen = [words for _, words, _ in self._continuations(context)]
        limit = min(self.vocab_size, count + 1 + sum(map(len, seen)))
        is_uniform = seen and not self.backs_off
        others = np.arange(limit) if is_uniform else self._ranked_unigrams[:limit]
        ids = np.sort(np.concatenate([others, *seen]))
        ids = ids[np.diff(ids, prepend=-1) > 0]
        losses = -self.distribution(context, ids)
        last = min(count, len(ids)) - 1
        best = np.flatnonzero((losses <= np.partition(losses, last)[last]) & (losses < np.inf))
        best = best[np.argsort(losses[best], kind="stable")[:count]]
        return ids[best], -losses[best]

    @cached_property
    def _ranked_unigrams(self) -> Int64s:
        return np.argsort(-self.tables[0].log_probs, kind="stable")

    def _continuations(self, context: list[int]) -> Iterator[tuple[float, Int64s, Float64s]]:
        """Yield each end of a context, the shortest first: its back-off weight and its children."""
        size = self.vocab_size
        for length in range(1, min(len(context) + 1, len(self.tables))):
            node = self.searcher.nodes(np.array([context[-length:]], np.int32))[0]
            table = self.tables[length]
            first = node * size
            children = slice(*table.keys.searchsorted([first, first + size]))
            backoff = self.tables[length - 1].backoffs[node] if node >= 0 else 0
            yield backoff, _in_range(table.keys[children] - first, size), table.log_probs[children]

    def ngrams(self, order: int, nodes: Int64s | slice) -> Int32s:
        """Return the n-grams at some nodes of one order, as rows of ids."""
        keys = self.tables[order - 1].keys[nodes]
        columns = []
        for table in reversed(self.tables[: order - 1]):
            contexts, words = np.divmod(keys, self.vocab_size)
            columns.append(words.astype(np.int32))
            keys = table.keys[_in_range(contexts, len(table.keys))]
        return np.column_stack([keys.astype(np.int32), *reversed(columns)])

    def store(self, contents: Contents, resources: Resources) -> None:
        """The indexes are stored too, so that a mapped model is fast at once."""
        self.build_indexes(resources)
        contents.facts["index_shifts"] = [index.shift for index in self.indexes]
        for n, index in enumerate(self.indexes, 2):
            contents.arrays[f"starts_{n}"] = index.starts
            contents.arrays[f"slots_{n}"] = np.asarray(index.slots)
        contents.facts.update(levels=len(self.tables), backs_off=self.backs_off)
        if self.start_log_prob != _NEVER:
            # JSON has no infinity.
            contents.facts["start_log_prob"] = max(float(self.start_log_prob), -sys.float_info.max)
        for n, table in enumerate(self.tables, 1):
            names = f"keys_{n}", f"logs_{n}", f"backoffs_{n}"
            contents.arrays.update(zip(names, table, strict=True))

    @staticmethod
    def restore(contents: Contents, vocab_size: int) -> "BackoffTrie":
        top = contents.facts["levels"]
        backs_off = contents.facts["backs_off"]
        if not 1 <= top <= MAX_ORDER or not isinstance(backs_off, bool):
            raise ValueError("no n-gram model has this form")
        tables: list[NGramTable] = []
        for n in range(1, top + 1):
            keys = contents.array(f"keys_{n}", np.int64, vocab_size if n == 1 else None)
            log_probs = contents.array(f"logs_{n}", np.float64, len(keys))
            backoffs = contents.array(f"backoffs_{n}", np.float64, len(keys) * (n < top))
            limit = vocab_size * (len(tables[-1].keys) if tables else 1)
            if len(keys) and (n == 1 or not is_mapped(keys)):  # a check would read a mapped table
                if keys[0] < 0 or keys[-1] >= limit or (keys[1:] <= keys[:-1]).any():
                    raise ValueError(f"the {n}-grams are out of order")
                if not ((log_probs <= 0).all() and (backoffs <= MAX_BACKOFF).all()):
                    raise ValueError(f"a {n}-gram has an impossible probability")
            tables.append(NGramTable(keys, log_probs, backoffs))
        indexes = [
            HashIndex(
                contents.array(f"starts_{n}", np.int64, None),
                min(shift, _ONE_GROUP),
                contents.array(f"slots_{n}", np.uint32, SLOTS_PER_KEY * len(tables[n - 1].keys)),
            )
            for n, shift in enumerate(contents.facts.get("index_shifts", ()), 2)
        ]
        # A mapped file without indexes is not read through for a few queries.
        mapped_keys = sum(len(table.keys) for table in tables if is_mapped(table.keys))
        searches_left = mapped_keys // _KEYS_PER_SEARCH
        start_log_prob = float(contents.facts.get("start_log_prob", _NEVER))
        return BackoffTrie(tables, backs_off, indexes, searches_left, start_log_prob)


def _in_range(indices: Int64s, size: int) -> Int64s:
    if len(indices) and not 0 <= indices.min() <= indices.max() < size:
        raise damaged_file()
    return indices


def _checked_scores(log_probs: Float64s) -> Float64s:
    if not log_probs.max(initial=0) <= MAX_LOG_PROB:
        raise damaged_file()
    return log_probs

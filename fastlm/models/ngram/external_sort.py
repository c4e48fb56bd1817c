"""A parallel external sort of integer keys, which can also send a reply back to each key.

Each block of keys is sorted into a run. As in a sample sort, splitters from a sample of the keys
then divide all runs into partitions of about one block's size, and each partition is merged by
itself. Threads take whole runs and whole partitions, so they need no locks.

The replies make it a sort-merge join: a value is found for each key in sorted order, and returned
in the order in which the keys were given, with sequential reads and writes only.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastlm._base.arrays import Int64s, slices
from fastlm._base.spill import Column, SpillArray
from fastlm._base.threads import map_in_threads
from fastlm._native.ngram.counting import sort_unique
from fastlm.text.corpora.resources import Resources

Item = TypeVar("Item")
Result = TypeVar("Result")

_BLOCK_BYTES = 160  # that a thread needs for each entry of its block
_LARGEST_BLOCK = 1 << 22  # Ctrl-C waits for one
# The external sort reads a piece of every block for every other, so blocks must grow with the
# square root of the job. These are the limits, as multiples of that root.
_MIN_ROOTS = 16
_MAX_ROOTS = 64
_MAX_KEY = np.iinfo(np.int64).max


class Workspace:
    """The storage and the threads for a job of `size` entries, each of which takes `entry_bytes`.

    Half of the budget is for the blocks that threads work on. The long arrays, or columns, take the
    other half if they fit it, and otherwise all go to files. Use it in a `with` block.
    """

    def __init__(self, size: int, entry_bytes: int, resources: Resources) -> None:
        root = math.isqrt(size) + 1
        capacity = resources.memory // 2 // _BLOCK_BYTES  # of all threads' blocks together
        block = min(_MAX_ROOTS * root, capacity // resources.threads)
        self.block = min(max(_MIN_ROOTS * root, block), _LARGEST_BLOCK)
        self.threads = max(1, min(resources.threads, capacity // self.block))
        self._resources = resources
        self._spills = size * entry_bytes > resources.memory // 2
        self._in_use: set[SpillArray] = set()
        self._reusable: list[SpillArray] = []  # overwriting a file costs less than growing one

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, *_: object) -> None:
        for column in (*self._in_use, *self._reusable):
            column.close()

    def column(self, capacity: int, dtype: DTypeLike) -> Column:
        """Return an uninitialised column."""
        if not self._spills:
            return np.empty(capacity, dtype)
        if self._reusable:
            column = copy(self._reusable.pop())  # so that freeing the old one again is harmless
            column.dtype = np.dtype(dtype)
        else:
            column = SpillArray(dtype, 0, self._resources.temp_dir)
        self._in_use.add(column)
        return column

    def free(self, *columns: Column) -> None:
        for column in columns:
            if isinstance(column, SpillArray) and column in self._in_use:
                self._in_use.remove(column)
                self._reusable.append(column)

    def keep(self, columns: list[tuple[Column, int]]) -> list[NDArray[Any]]:
        """Return the start of each column as an array, which maps its file if they are large."""
        total_bytes = sum(size * column.dtype.itemsize for column, size in columns)
        is_large = total_bytes > self._resources.memory // 4
        arrays = []
        for column, size in columns:
            while self._reusable:  # each map takes a file descriptor too
                self._reusable.pop().close()
            if is_large and size and isinstance(column, SpillArray):
                arrays.append(column.finish(size))
            else:
                arrays.append(column[0:size])
            self.free(column)
        return arrays

    def slices(self, size: int) -> list[slice]:
        return slices(size, self.block)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        if self.threads == 1:
            return map(function, items)
        return map_in_threads(function, items, self.threads, ahead=1)

    def run(self, function: Callable[[Item], object], items: Iterable[Item]) -> None:
        for _ in self.map(function, items):
            pass


class ExternalSort:
    """Call `add_run` for every run, `partition`, `reply` for every partition, and then `replies`.

    `merge` does the middle two. A run whose replies have been read may be added again.
    """

    def __init__(self, workspace: Workspace, capacities: Sequence[int], reply: DTypeLike) -> None:
        self._workspace = workspace
        self._run_starts = np.cumsum([0, *capacities])
        self.keys, self.counts, self.payloads, self._inverse, self._replies = (
            workspace.column(self._run_starts[-1], dtype)
            for dtype in (np.int64, np.int32, np.int64, np.int32, reply)
        )
        runs = len(capacities)
        self._given = [slice(0)] * runs  # each run's rows, for its keys as they were given
        self._unique = [slice(0)] * runs  # and for its unique keys
        self._samples = [np.empty(0, np.int64)] * runs
        # A partition is off by less than a stride in each run, so by half a block at most.
        self._stride = max(1, workspace.block // (2 * runs + 1))

    def close(self) -> None:
        self._workspace.free(self.keys, self.counts, self.payloads, self._inverse, self._replies)

    def add_run(
        self, run: int, keys: Int64s, payloads: Int64s | None = None, skip: int = 0
    ) -> None:
        """Sort a block. Negative keys are left out. The first `skip` get replies, but no counts."""
        keys, counts, last_payloads, inverse = sort_unique(keys, None, payloads)
        np.subtract.at(counts, inverse[:skip][inverse[:skip] >= 0], 1)
        start = self._run_starts[run]
        given = slice(start, start + len(inverse))
        unique = slice(start, start + len(keys))
        self._given[run] = given
        self._unique[run] = unique
        self.keys[unique] = keys
        self.counts[unique] = counts
        if payloads is not None:
            self.payloads[unique] = last_payloads
        self._inverse[given] = inverse
        self._samples[run] = keys[run % self._stride :: self._stride].copy()

    def partition(self, extra: Sequence[int] = ()) -> range:
        """Choose splitters, with any `extra`, and find them in each run. Return the partitions."""
        step = self._workspace.block // self._stride
        sampled = np.sort(np.concatenate([np.empty(0, np.int64), *self._samples]))[step::step]
        edges = np.union1d(sampled, np.array([0, *extra, _MAX_KEY], np.int64))
        self.splitters = edges
        found = self._workspace.map(lambda run: self.keys[run].searchsorted(edges), self._unique)
        offsets = np.array(list(found), np.int64).reshape(-1, len(edges))
        # These three are indexed by run and partition. Replies are stored partition by partition.
        self._lengths = np.diff(offsets)
        self._starts = offsets[:, :-1] + self._run_starts[:-1, None]
        by_partition = self._lengths.T
        self._reply_starts = (np.cumsum(by_partition).reshape(by_partition.shape) - by_partition).T
        return range(len(edges) - 1)

    def read(self, column: Column, partition: int) -> Int64s:
        """Return a partition's `keys`, `counts` or `payloads`: its piece of each run in turn."""
        return _gather(column, self._starts[:, partition], self._lengths[:, partition], np.int64)

    def reply(self, partition: int, values: NDArray[Any]) -> None:
        """Store a reply for each key of a partition, in the order of `read`."""
        start = self._reply_starts[0, partition]
        self._replies[start : start + len(values)] = values

    def replies(self, run: int, bases: Int64s | None = None) -> NDArray[Any]:
        """Return the reply to each key of a run plus its partition's base, or -1 if it has none."""
        dtype = self._replies.dtype if bases is None else bases.dtype
        replies = _gather(self._replies, self._reply_starts[run], self._lengths[run], dtype)
        if bases is not None:
            replies += np.repeat(bases, self._lengths[run])
        return np.append(replies, -1).take(self._inverse[self._given[run]])

    def merge(self, reply: bool) -> Iterator[tuple[slice, Int64s, Int64s, Int64s]]:
        """Yield each partition's ranks among all unique keys, and its keys, counts and payloads.

        With `reply`, each key's reply is its rank within its partition.
        """

        def merge_partition(partition: int) -> tuple[Int64s, Int64s, Int64s]:
            columns = (self.read(c, partition) for c in (self.keys, self.counts, self.payloads))
            keys, counts, payloads, inverse = sort_unique(*columns)
            if reply:
                self.reply(partition, inverse)
            return keys, counts, payloads

        start = 0
        for keys, counts, payloads in self._workspace.map(merge_partition, self.partition()):
            yield slice(start, start + len(keys)), keys, counts, payloads
            start += len(keys)


def _gather(column: Column, starts: Int64s, lengths: Int64s, dtype: DTypeLike) -> NDArray[Any]:
    pieces = map(slice, starts[lengths > 0].tolist(), (starts + lengths)[lengths > 0].tolist())
    return np.concatenate([np.empty(0, dtype), *(column[piece] for piece in pieces)])

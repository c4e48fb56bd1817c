"""Long arrays that are worked on a slice at a time: in memory, or in temporary files."""

import math
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastlm._base.spill import Column, SpillArray
from fastlm._base.threads import map_in_threads
from fastlm.text.corpora.resources import Resources

Item = TypeVar("Item")
Result = TypeVar("Result")

_BLOCK_BYTES = 160  # that a thread needs for each entry of its block
_LARGEST_BLOCK = 1 << 22  # Ctrl-C waits for one
# The external sort reads a piece of every block for every other, so blocks must grow with the
# square root of the job. These are the least and the most multiples of that root.
_MIN_ROOTS = 16
_MAX_ROOTS = 64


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
        return [slice(at, min(at + self.block, size)) for at in range(0, size, self.block)]

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        if self.threads == 1:
            return map(function, items)
        return map_in_threads(function, items, self.threads, ahead=1)

    def run(self, function: Callable[[Item], object], items: Iterable[Item]) -> None:
        for _ in self.map(function, items):
            pass

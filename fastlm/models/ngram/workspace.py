"""Long arrays that are worked on a slice at a time: in memory, or in temporary files."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastlm._base.scratch import Column, FileArray, Scratch
from fastlm._base.threads import map_in_threads
from fastlm.text.corpora.encoder import Resources

Item = TypeVar("Item")
Result = TypeVar("Result")

_BLOCK_BYTES = 160  # that a thread needs for each entry of its block
_LARGEST_BLOCK = 1 << 22  # Ctrl-C waits for one


class Workspace:
    """The room and the threads for a job of `size` entries, each of which takes `entry_bytes`.

    Half of the budget is for the blocks that threads work on. The long arrays take the other half
    if they fit it, and otherwise all go to files. Use it in a `with` block.
    """

    def __init__(self, size: int, entry_bytes: int, resources: Resources) -> None:
        threads, memory, temp_dir = resources
        # Every block has a piece for every other, so blocks must grow with the root of the job.
        root, room = math.isqrt(size) + 1, memory // 2 // _BLOCK_BYTES
        self.block = min(max(16 * root, min(64 * root, room // threads)), _LARGEST_BLOCK)
        self.threads = max(1, min(threads, room // self.block))
        self._memory, self._temp_dir = memory, temp_dir
        self._spills = size * entry_bytes > memory // 2
        self._used: set[FileArray] = set()
        self._spare: list[Scratch] = []  # writing over a file costs much less than growing one

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, *_: object) -> None:
        for scratch in (*(column.scratch for column in self._used), *self._spare):
            scratch.close()

    def column(self, most: int, dtype: DTypeLike) -> Column:
        if not self._spills:
            return np.empty(most, dtype)
        column = FileArray(self._spare.pop() if self._spare else Scratch(self._temp_dir), dtype)
        self._used.add(column)
        return column

    def free(self, *columns: Column) -> None:
        for column in columns:
            if isinstance(column, FileArray) and column in self._used:
                self._used.remove(column)
                self._spare.append(column.scratch)

    def keep(self, columns: list[tuple[Column, int]]) -> list[NDArray[Any]]:
        """Return the start of each column as an array. Large ones together stay in their files."""
        is_large = sum(size * column.dtype.itemsize for column, size in columns) > self._memory // 4
        arrays = []
        for column, size in columns:
            while self._spare:  # each map takes a descriptor of its own
                self._spare.pop().close()
            if is_large and size and isinstance(column, FileArray):
                arrays.append(column.scratch.mapped(column.dtype, size))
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

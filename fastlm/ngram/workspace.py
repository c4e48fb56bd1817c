"""Long arrays that are worked on a slice at a time: in memory, or in temporary files."""

import math
import mmap
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import IO, Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastlm._base.files import PathLike
from fastlm._base.spool import anonymous_file, spilling_to
from fastlm._base.threads import map_in_threads
from fastlm.text.encoder import Resources

Item = TypeVar("Item")
Result = TypeVar("Result")

_BLOCK_BYTES = 160  # that a thread needs for each entry of its block
_LARGEST_BLOCK = 1 << 22  # Ctrl-C waits for one


class FileArray:
    """Takes and gives slices as an array does, on any thread. None stays in the process."""

    def __init__(self, file: IO[bytes], dtype: DTypeLike, temp_dir: PathLike | None) -> None:
        self.dtype, self._temp_dir = np.dtype(dtype), temp_dir
        self._file, self._lock = file, threading.Lock()

    def __setitem__(self, part: slice, values: NDArray[Any]) -> None:
        data = np.ascontiguousarray(values, self.dtype).data
        with self._lock, spilling_to(self._temp_dir):
            self._file.seek(part.start * self.dtype.itemsize)
            self._file.write(data)
            self._file.flush()

    def __getitem__(self, part: slice) -> NDArray[Any]:
        values = np.empty(part.stop - part.start, self.dtype)
        place = part.start * self.dtype.itemsize
        if not hasattr(os, "preadv") or (  # which needs no lock
            os.preadv(self._file.fileno(), [values.data], place) < values.nbytes
        ):
            with self._lock:
                self._file.seek(place)
                self._file.readinto(values.data)  # type: ignore[attr-defined]
        return values

    def mapped(self, size: int) -> NDArray[Any]:
        with spilling_to(self._temp_dir):
            self._file.truncate(size * self.dtype.itemsize)
            memory = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.frombuffer(memory, self.dtype)


Column = NDArray[Any] | FileArray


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
        self._files: dict[FileArray, IO[bytes]] = {}
        self._spare: list[IO[bytes]] = []  # writing over a file costs much less than growing one

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, *_: object) -> None:
        for file in (*self._files.values(), *self._spare):
            with suppress(OSError):  # on a full disk, closing would fail a second time
                file.close()

    def column(self, most: int, dtype: DTypeLike) -> Column:
        if not self._spills:
            return np.empty(most, dtype)
        file = self._spare.pop() if self._spare else anonymous_file(self._temp_dir)
        column = FileArray(file, dtype, self._temp_dir)
        self._files[column] = file
        return column

    def free(self, *columns: Column) -> None:
        for column in columns:
            if isinstance(column, FileArray) and column in self._files:
                self._spare.append(self._files.pop(column))

    def keep(self, columns: list[tuple[Column, int]]) -> list[NDArray[Any]]:
        """Return the start of each column as an array. Large ones together stay in their files."""
        is_large = sum(size * column.dtype.itemsize for column, size in columns) > self._memory // 4
        arrays = []
        for column, size in columns:
            while self._spare:  # each map takes a descriptor of its own
                self._spare.pop().close()
            if is_large and size and isinstance(column, FileArray):
                arrays.append(column.mapped(size))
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

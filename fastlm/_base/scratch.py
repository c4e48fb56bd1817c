"""Arrays that threads put aside, and later read and rewrite in parts."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastlm._base.arrays import Int64s
from fastlm._base.spool import anonymous_file, map_file, spilling_to
from fastlm.io.files import PathLike


class Scratch:
    """Holds the first `memory` bytes, and has one temporary file for all the rest.

    The file is read and not mapped, so it never counts toward the process's memory.
    """

    def __init__(self, temp_dir: PathLike | None, memory: int = 0) -> None:
        self._temp_dir, self._room, self._end = temp_dir, memory, 0
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> "Scratch":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._file is not None:
            with suppress(OSError):  # on a full disk, closing would fail a second time
                self._file.close()

    def keep(self, values: NDArray[Any], cuts: Int64s | None = None) -> "Kept":
        """Put an array aside. Part i of it is `values[cuts[i]:cuts[i + 1]]`."""
        cuts = np.array([0, len(values)]) if cuts is None else cuts
        with self._lock:
            if values.nbytes <= self._room:
                self._room -= values.nbytes
                return Kept(values, cuts)
            start, self._end = self._end, self._end + values.nbytes
        self.write(start, values)
        return Kept(FileArray(self, values.dtype, start), cuts)

    def _opened(self) -> Any:
        with self._lock:
            self._file = self._file or anonymous_file(self._temp_dir)
            return self._file

    def write(self, start: int, values: NDArray[Any]) -> None:
        file = self._file or self._opened()
        with self._lock, spilling_to(self._temp_dir):
            file.seek(start)
            file.write(np.ascontiguousarray(values).data)
            file.flush()

    def read(self, start: int, size: int, dtype: DTypeLike) -> NDArray[Any]:
        file: Any = self._file or self._opened()
        data = (values := np.empty(size, dtype)).data
        # `preadv` needs no lock, but is not everywhere and may stop short.
        if not hasattr(os, "preadv") or os.preadv(file.fileno(), [data], start) < data.nbytes:
            with self._lock, spilling_to(self._temp_dir):
                file.seek(start)
                file.readinto(data)
        return values

    def mapped(self, dtype: DTypeLike, size: int | None = None) -> NDArray[Any]:
        """Return the first `size` values, or all, as one array that outlives the `with` block."""
        file = self._opened()
        if size is not None:
            with spilling_to(self._temp_dir):
                file.truncate(size * np.dtype(dtype).itemsize)
        return map_file(file, dtype)


class FileArray:
    """Takes and gives slices as an array does, on any thread. None stays in the process."""

    def __init__(self, scratch: Scratch, dtype: DTypeLike, start: int = 0) -> None:
        self.scratch, self.dtype, self._start = scratch, np.dtype(dtype), start

    def __setitem__(self, part: slice, values: NDArray[Any]) -> None:
        self.scratch.write(self._place(part), np.asarray(values, self.dtype))

    def __getitem__(self, part: slice) -> NDArray[Any]:
        return self.scratch.read(self._place(part), part.stop - part.start, self.dtype)

    def _place(self, part: slice) -> int:
        return self._start + int(part.start) * self.dtype.itemsize


Column = NDArray[Any] | FileArray


class Kept(NamedTuple):
    values: Column
    cuts: Int64s

    def _span(self, part: int | None) -> slice:
        first, last = (0, -1) if part is None else (part, part + 1)
        return slice(int(self.cuts[first]), int(self.cuts[last]))

    def read(self, part: int | None = None) -> NDArray[Any]:
        """Return one part, or all."""
        return self.values[self._span(part)]

    def write(self, values: NDArray[Any], part: int | None = None) -> None:
        self.values[self._span(part)] = values


def read_across(arrays: Sequence[Kept], part: int) -> NDArray[Any]:
    """Join the same part of several arrays."""
    return np.concatenate([array.read(part) for array in arrays])


def write_across(arrays: Sequence[Kept], part: int, values: NDArray[Any]) -> None:
    """Put back what `read_across` gave."""
    for array in arrays:
        size = array.cuts[part + 1] - array.cuts[part]
        array.write(values[:size], part)
        values = values[size:]

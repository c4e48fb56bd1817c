"""Arrays that threads put aside, and later read and rewrite in parts."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastlm._base.arrays import Int64s
from fastlm._base.files import PathLike
from fastlm._base.spool import anonymous_file, map_file, spilling_to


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
        if self._file is not None:
            with suppress(OSError):  # on a full disk, closing would fail a second time
                self._file.close()

    def keep(self, values: NDArray[Any], cuts: Int64s | None = None) -> "Kept":
        """Put an array aside. Part i of it is `values[cuts[i]:cuts[i + 1]]`."""
        cuts = np.array([0, len(values)]) if cuts is None else cuts
        with self._lock:
            if values.nbytes <= self._room:
                self._room -= values.nbytes
                return Kept(values, cuts, self, None)
            start, self._end = self._end, self._end + values.nbytes
        self.write(start, values)
        return Kept(np.empty(0, values.dtype), cuts, self, start)

    def write(self, start: int, values: NDArray[Any]) -> None:
        with self._lock:
            file = self._file = self._file or anonymous_file(self._temp_dir)
            with spilling_to(self._temp_dir):
                file.seek(start)
                file.write(np.ascontiguousarray(values).data)
                file.flush()

    def read(self, start: int, out: NDArray[Any]) -> None:
        file: Any = self._file
        with self._lock, spilling_to(self._temp_dir):
            file.seek(start)
            file.readinto(out.data)

    def mapped(self, dtype: DTypeLike) -> NDArray[Any]:
        """Return all that was written as one array, which outlives the `with` block."""
        assert self._file is not None
        return map_file(self._file, dtype)


class Kept(NamedTuple):
    values: NDArray[Any]  # empty if they are in the file
    cuts: Int64s
    scratch: Scratch
    start: int | None  # in the file

    def span(self, part: int | None) -> tuple[int, int]:
        first, last = (0, -1) if part is None else (part, part + 1)
        return int(self.cuts[first]), int(self.cuts[last])

    def read(self, part: int | None = None) -> NDArray[Any]:
        """Return one part, or all."""
        first, stop = self.span(part)
        if self.start is None:
            return self.values[first:stop]
        values = np.empty(stop - first, self.values.dtype)
        self.scratch.read(self.start + first * values.itemsize, values)
        return values

    def write(self, values: NDArray[Any], part: int | None = None) -> None:
        first, stop = self.span(part)
        if self.start is None:
            self.values[first:stop] = values
        else:
            self.scratch.write(self.start + first * values.itemsize, values)


def read_across(arrays: Sequence[Kept], part: int) -> NDArray[Any]:
    """Join the same part of several arrays."""
    return np.concatenate([array.read(part) for array in arrays])


def write_across(arrays: Sequence[Kept], part: int, values: NDArray[Any]) -> None:
    """Put back what `read_across` gave."""
    for array in arrays:
        first, stop = array.span(part)
        array.write(values[: stop - first], part)
        values = values[stop - first :]

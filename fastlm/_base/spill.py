"""Arrays that stay in memory while they fit a budget, and then spill to a temporary file."""

import errno
import io
import mmap
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import accumulate, chain
from tempfile import TemporaryFile, gettempdir
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.checks import PathLike
from fastlm._base.errors import MemoryLimitError
from fastlm._base.pages import SharedFileMap
from fastlm._base.threads import run_in_threads

_MIN_MAPPED_CHUNK = 1 << 15  # ids


class SpillArray:
    """A growing array whose slices any thread may read and write.

    Past `memory` bytes it moves to a file without a name, which not even `kill -9` leaves behind.
    Slices are copied from the file and not mapped, so they do not stay in the process's memory.
    Use it in a `with` block.
    """

    def __init__(self, dtype: DTypeLike, memory: int, temp_dir: PathLike | None) -> None:
        self.dtype = np.dtype(dtype)
        self.size = 0
        self.spilled = False
        self._memory = memory
        self._temp_dir = temp_dir
        self._file: Any = io.BytesIO()
        self._lock = threading.RLock()  # for the size and the file's position

    def __enter__(self) -> "SpillArray":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self.spilled:
            with suppress(OSError):  # on a full disk, closing would fail a second time
                self._file.close()

    def __getitem__(self, span: slice) -> NDArray[Any]:
        values = np.empty(span.stop - span.start, self.dtype)
        position = int(span.start) * self.dtype.itemsize
        # `preadv` needs no lock, but Windows lacks it, and it may stop short.
        can_pread = self.spilled and hasattr(os, "preadv")
        if not can_pread or os.preadv(self._file.fileno(), [values.data], position) < values.nbytes:
            with self._locked():
                self._file.seek(position)
                self._file.readinto(values.data)
        return values

    def __setitem__(self, span: slice, values: NDArray[Any]) -> None:
        data = np.ascontiguousarray(values, self.dtype.base).data
        with self._locked():
            self._grow_to(int(span.start) + len(values))
            self._file.seek(int(span.start) * self.dtype.itemsize)
            self._file.write(data)
            self._file.flush()

    def extend(self, values: NDArray[Any]) -> int:
        """Append a copy of `values`, and return the index of the first."""
        with self._lock:
            start = self.size
            self[start:] = values
        return start

    def set_aside(self, values: NDArray[Any], offsets: Int64s | None = None) -> "Partitioned":
        """Keep `values` for later: as they are if the budget has room, and else at our end."""
        offsets = np.array([0, len(values)]) if offsets is None else offsets
        with self._lock:
            if values.nbytes <= self._memory:
                self._memory -= values.nbytes
                return Partitioned(values, offsets)
        return Partitioned(self, offsets + self.extend(values))

    def finish(self, size: int | None = None) -> NDArray[Any]:
        """Return the first `size` values, or all, as a writable array that outlives `close`."""
        with self._locked():
            if size is not None:
                self._file.truncate(size * self.dtype.itemsize)
            data = SharedFileMap(self._file.fileno(), 0) if self.spilled else self._file.getbuffer()
        return np.frombuffer(data, self.dtype)

    def _grow_to(self, size: int) -> None:
        self.size = max(self.size, size)
        if not self.spilled and self.size * self.dtype.itemsize > self._memory:
            in_memory = self._file.getbuffer()
            self._file = TemporaryFile(dir=self._temp_dir)  # noqa: SIM115
            self.spilled = True
            self._file.write(in_memory)

    def _reserve(self, values: NDArray[Any]) -> Callable[[], None]:
        """Make room at the end of the file, and return a task that copies `values` there.

        The tasks write through maps, since `write` would lock the whole file. The space is
        allocated first, so that a full disk is an error here and not a SIGBUS in a map.
        """
        position = self.size * self.dtype.itemsize
        with self._locked():
            self._grow_to(self.size + len(values))
        try:
            os.posix_fallocate(self._file.fileno(), position, values.nbytes)
        except (AttributeError, OSError):  # not every system or file system has it
            self[self.size - len(values) :] = np.zeros_like(values)

        def copy() -> None:
            skip = position % mmap.ALLOCATIONGRANULARITY
            with self._locked():  # on Windows, mapping rewinds the file
                window = mmap.mmap(
                    self._file.fileno(), skip + values.nbytes, offset=position - skip
                )
            np.frombuffer(window, self.dtype, offset=skip)[:] = values

        return copy

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Hold the lock, and make a system error say where the file is and what to do."""
        try:
            with self._lock:
                yield
        except OSError as error:
            if error.errno == errno.ENOMEM:
                raise MemoryLimitError(
                    "there is no address space left to map the temporary data: raise ulimit -v"
                ) from error
            advice = f"{error.strerror} for temporary data; make room or choose another `temp_dir`"
            raise OSError(error.errno, advice, os.fspath(self._temp_dir or gettempdir())) from error


Column = NDArray[Any] | SpillArray


class Partitioned(NamedTuple):
    """Values in consecutive partitions. Partition i is `values[offsets[i]:offsets[i + 1]]`."""

    values: Column
    offsets: Int64s

    def read(self, partition: int | None = None) -> NDArray[Any]:
        """Return one partition, or all."""
        return self.values[self._span(partition)]

    def write(self, values: NDArray[Any], partition: int | None = None) -> None:
        self.values[self._span(partition)] = values

    def _span(self, partition: int | None) -> slice:
        first, last = (0, -1) if partition is None else (partition, partition + 1)
        return slice(int(self.offsets[first]), int(self.offsets[last]))


def read_partition(arrays: Sequence[Partitioned], partition: int) -> NDArray[Any]:
    """Concatenate the same partition of several arrays."""
    return np.concatenate([array.read(partition) for array in arrays])


def write_partition(arrays: Sequence[Partitioned], partition: int, values: NDArray[Any]) -> None:
    """Put back what `read_partition` gave."""
    for array in arrays:
        size = array.offsets[partition + 1] - array.offsets[partition]
        array.write(values[:size], partition)
        values = values[size:]


def empty_chunk(size: int) -> Int32s:
    """Allocate ids whose memory returns to the system when they are freed. malloc's would not."""
    if size >= _MIN_MAPPED_CHUNK and sys.platform == "linux":
        with suppress(OSError):
            return np.frombuffer(mmap.mmap(-1, 4 * size, mmap.MAP_PRIVATE), np.int32)
    return np.empty(size, np.int32)


def concatenate_chunks(
    chunks: Iterable[Int32s], memory: int, temp_dir: PathLike | None, threads: int
) -> Int32s:
    """Join ids on several threads into one array, which maps a file if it is over `memory` bytes.

    Each chunk is freed once it is copied, so the ids are never in memory twice.
    """
    chunks = filter(len, chunks)
    pending: deque[Int32s] = deque()
    drained = _drain(pending)
    size = 0
    for chunk in chunks:
        pending.append(chunk)
        size += len(chunk)
        if size * chunk.itemsize > memory:
            with SpillArray(np.int32, 0, temp_dir) as spilled:
                run_in_threads(map(spilled._reserve, chain(drained, chunks)), threads)
                return spilled.finish()
    whole = np.empty(size, np.int32)
    starts = list(accumulate(map(len, pending), initial=0))
    copies = (
        partial(np.copyto, whole[start : start + len(chunk)], chunk)
        for start, chunk in zip(starts, drained, strict=False)
    )
    run_in_threads(copies, min(threads, len(pending)))
    return whole


def _drain(queue: deque[Int32s]) -> Iterator[Int32s]:
    """Yield the chunks, and keep none of them."""
    while queue:
        yield queue.popleft()

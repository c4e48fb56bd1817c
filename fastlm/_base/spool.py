"""An array that grows at its end: in memory while it is small, then in a temporary file."""

import errno
import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastlm._base.errors import MemoryLimitError, SettingError
from fastlm._base.memory import FileMap
from fastlm.io.files import PathLike, check_path


def check_temp_dir(temp_dir: PathLike | None) -> None:
    if temp_dir is not None:
        check_path(temp_dir)
        if not os.path.isdir(temp_dir):
            raise SettingError(f"`temp_dir` must be a folder, and {os.fspath(temp_dir)} is none")


@contextmanager
def spilling_to(temp_dir: PathLike | None) -> Iterator[None]:
    """Make a system error from an anonymous temporary file say where it is, and what to do."""
    try:
        yield
    except OSError as error:
        folder = os.fspath(temp_dir or tempfile.gettempdir())
        advice = f"{error.strerror} for temporary data; make room or choose another `temp_dir`"
        raise OSError(error.errno, advice, folder) from error


def anonymous_file(temp_dir: PathLike | None) -> IO[bytes]:
    """Open a file without a name, so that not even `kill -9` leaves it behind."""
    with spilling_to(temp_dir):
        return tempfile.TemporaryFile(dir=temp_dir)


def map_file(file: IO[bytes], dtype: DTypeLike) -> NDArray[Any]:
    """Return a temporary file as a writable array, which keeps it alive."""
    try:
        return np.frombuffer(FileMap(file.fileno(), 0), dtype)
    except OSError as error:
        if error.errno != errno.ENOMEM:
            raise
        raise MemoryLimitError(
            "there is no address space left to map the temporary data: raise ulimit -v"
        ) from error


class Spool:
    """Collects one array. Use it in a `with` block; the finished array outlives the block."""

    def __init__(self, dtype: DTypeLike, memory: int, temp_dir: PathLike | None) -> None:
        self._dtype = np.dtype(dtype)
        self._memory = memory
        self._temp_dir = temp_dir
        self._file: IO[bytes] = io.BytesIO()
        self.size = 0

    def __enter__(self) -> "Spool":
        return self

    def __exit__(self, *_: object) -> None:
        if not isinstance(self._file, io.BytesIO):
            with suppress(OSError):  # on a full disk, closing would fail a second time
                self._file.close()

    def extend(self, values: NDArray[Any]) -> None:
        self.size += len(values)
        pieces = [np.ascontiguousarray(values, self._dtype).data]
        if isinstance(self._file, io.BytesIO) and self.size * self._dtype.itemsize > self._memory:
            pieces.insert(0, self._file.getbuffer())
            self._file = anonymous_file(self._temp_dir)
        with spilling_to(self._temp_dir):
            self._file.writelines(pieces)
            self._file.flush()

    def finish(self) -> NDArray[Any]:
        """Return the whole array, writable and without a copy."""
        if isinstance(self._file, io.BytesIO):
            return np.frombuffer(self._file.getbuffer(), self._dtype)
        return map_file(self._file, self._dtype)

"""Cells of the co-occurrence matrix, kept in pieces in memory and then in a temporary file."""

import mmap
import weakref
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.spool import anonymous_file, spilling_to
from fastlm.io.files import PathLike

CELL = np.dtype([("row", "<i4"), ("column", "<i4"), ("count", "<f8")])

# A cell's bytes in each row. NumPy copies these far faster than a structured array.
Records = NDArray[np.uint8]


def as_cells(records: Records) -> NDArray[Any]:
    return records.view(CELL)[:, 0]


def as_records(cells: NDArray[Any]) -> Records:
    return cells.view(np.uint8).reshape(-1, CELL.itemsize)


class CellStore:
    """Pieces past `memory` bytes go to one file, however many there are.

    Each is read back only while it is used, so the file never counts toward the process's memory.
    """

    def __init__(self, memory: int, temp_dir: PathLike | None) -> None:
        self.sizes: list[int] = []
        self._pieces: list[Records | int] = []  # the records, or their place in the file
        self._room, self._temp_dir = memory, temp_dir
        self._file: IO[bytes] | None = None

    def __len__(self) -> int:
        return len(self.sizes)

    def __iter__(self) -> Iterator[Records]:
        return (self[number] for number in range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return CellStore.of, (list(self),)

    @staticmethod
    def of(pieces: list[Records]) -> "CellStore":
        store = CellStore(sum(piece.nbytes for piece in pieces), None)
        for piece in pieces:
            store.append(piece)
        return store

    @property
    def spilled(self) -> bool:
        return self._file is not None

    def append(self, records: Records) -> None:
        self.sizes.append(len(records))
        self._room -= records.nbytes
        if self._room >= 0 or not len(records):
            self._pieces.append(records)
            return
        if self._file is None:
            self._file = anonymous_file(self._temp_dir)
            weakref.finalize(self, _discard, self._file)
        with spilling_to(self._temp_dir):
            self._pieces.append(self._file.seek(0, 2))
            self._file.write(records.data)
            self._file.flush()

    def __getitem__(self, number: int) -> Records:
        piece = self._pieces[number]
        if not isinstance(piece, int):
            return piece
        assert self._file is not None
        # A map of its own shares no file position with other threads, or with a forked process.
        skip = piece % mmap.ALLOCATIONGRANULARITY
        length, fileno = skip + self.sizes[number] * CELL.itemsize, self._file.fileno()
        with mmap.mmap(fileno, length, access=mmap.ACCESS_READ, offset=piece - skip) as window:
            return np.frombuffer(window[skip:], np.uint8).reshape(-1, CELL.itemsize)


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # on a full disk, closing would fail a second time
        file.close()

"""Cells of the co-occurrence matrix, kept in pieces in memory and then in a temporary file."""

import sys
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import PathLike
from fastlm._base.spill import Partitioned, SpillArray
from fastlm.formats.stanford import CELL

# A cell's bytes in each row. NumPy copies these far faster than a structured array.
Records = NDArray[np.uint8]


def as_cells(records: Records) -> NDArray[Any]:
    return records.view(CELL)[:, 0]


def as_records(cells: NDArray[Any]) -> Records:
    return cells.view(np.uint8).reshape(-1, CELL.itemsize)


class CellStore:
    """A list of arrays of records. Those past `memory` bytes share one temporary file."""

    def __init__(self, memory: int, temp_dir: PathLike | None, pieces: Iterable[Records] = ()):
        self.sizes: list[int] = []
        self.storage = SpillArray((np.uint8, CELL.itemsize), memory, temp_dir)
        self._pieces: list[Partitioned] = []
        weakref.finalize(self, self.storage.close)
        for piece in pieces:
            self.append(piece)

    def __reduce__(self) -> tuple[Any, ...]:
        """A Dask worker pickles its data when it is short of memory."""
        return CellStore, (sys.maxsize, None, list(self))

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: int) -> Records:
        return self._pieces[index].read()

    def __iter__(self) -> Iterator[Records]:
        return map(Partitioned.read, self._pieces)

    def append(self, records: Records) -> None:
        self._pieces.append(self.storage.set_aside(records))
        self.sizes.append(len(records))

"""Cells of the co-occurrence matrix, kept in pieces in memory and then in a temporary file."""

import weakref
from collections.abc import Iterator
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

    def __init__(self, memory: int, temp_dir: PathLike | None) -> None:
        self.sizes: list[int] = []
        self._pieces: list[Partitioned] = []
        self._records = SpillArray((np.uint8, CELL.itemsize), memory, temp_dir)
        weakref.finalize(self, self._records.close)

    @staticmethod
    def of(pieces: list[Records]) -> "CellStore":
        store = CellStore(sum(piece.nbytes for piece in pieces), None)
        for piece in pieces:
            store.append(piece)
        return store

    def __reduce__(self) -> tuple[Any, ...]:
        """A Dask worker pickles what it holds when it is short of memory."""
        return CellStore.of, (list(self),)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: int) -> Records:
        return self._pieces[index].read()

    def __iter__(self) -> Iterator[Records]:
        return map(Partitioned.read, self._pieces)

    @property
    def spilled(self) -> bool:
        return self._records.spilled

    def append(self, records: Records) -> None:
        self._pieces.append(self._records.set_aside(records))
        self.sizes.append(len(records))

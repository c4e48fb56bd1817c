"""Co-occurrence tiling: builds the matrix out of core, in the order in which GloVe trains on it.

With B bands, the cell (row, column) is in the tile (row % B, column % B). The vectors that a tile
touches fit in cache. A band, which is one row of tiles, is the unit of counting, merging and
spilling. A *part* is what one portion of the input adds to a band, and a *piece* is a short run of
a finished band's cells.
"""

import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import PathLike
from fastlm._base.memory import counting_budget
from fastlm._base.spill import Partitioned, SpillArray
from fastlm._base.threads import count_threads, map_in_threads
from fastlm._native.counts.cooccurrence import arrange_tiles
from fastlm.formats.stanford import CELL
from fastlm.text.vocab.settings import MemorySettings

BAND_ROWS = 256
PIECE_CELLS = 1 << 14  # at most; an epoch shuffles whole pieces
_MIN_BANDS = 32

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


class Tiler:
    """Arranges the cells of a vocabulary of `size` words into tiles, within a memory budget."""

    def __init__(self, size: int, settings: MemorySettings) -> None:
        self.size = size
        self.bands = max(min(size, _MIN_BANDS), size // BAND_ROWS)
        self.memory = counting_budget(settings.memory)
        self.temp_dir = settings.temp_dir
        self.threads = count_threads(settings.workers)

    def sort(self, blocks: Iterable[Records]) -> CellStore:
        """Arrange cells that come in any order."""
        parts = CellStore(self.memory // 2, self.temp_dir)
        for block in blocks:
            bands = as_cells(block)["row"] % self.bands
            ends = np.cumsum(np.bincount(bands, minlength=self.bands))
            for part in np.split(np.argsort(bands, kind="stable"), ends[:-1]):
                parts.append(block.take(part, axis=0))
        return self.arrange(lambda b: concatenate_cells(self.band_of(parts, b)), self.memory // 2)

    def band_of(self, parts: CellStore, band: int) -> list[Records]:
        """Pick a band's parts from a store to which all bands were appended in turn."""
        return [parts[number] for number in range(band, len(parts), self.bands)]

    def arrange(self, cells_of: Callable[[int], Records], memory: int) -> CellStore:
        """Store the cells of each band tile by tile, shuffled within each tile."""
        tiles = np.arange(self.size, dtype=np.int32) % self.bands
        store = CellStore(memory, self.temp_dir)

        def arranged(band: int) -> Records:
            return arrange_tiles(cells_of(band), tiles, band)

        for records in map_in_threads(arranged, range(self.bands), self.threads, ahead=1):
            for piece in split_into_pieces(records):
                store.append(piece)
        return store


def concatenate_cells(parts: Iterable[Records]) -> Records:
    return np.concatenate([np.empty((0, CELL.itemsize), np.uint8), *parts])


def split_into_pieces(records: Records) -> Iterator[Records]:
    """Split cells into the pieces that an epoch visits in a random order."""
    if len(records):
        yield from np.array_split(records, -(-len(records) // PIECE_CELLS))

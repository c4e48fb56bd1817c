"""Builds the co-occurrence matrix in the order that it is trained in, within a memory budget.

With B bands, a cell lies in the tile (row % B, column % B). The rows of a tile fit in cache, and a
band of tiles is the unit of counting, merging and spilling.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.files import PathLike
from fastlm._base.threads import map_in_threads
from fastlm._native.pairs import Counter, Segment, arrange_tiles
from fastlm.counts.cells import CELL, CellStore, Records, as_cells
from fastlm.text.corpus import Corpus

UNIT = math.lcm(*range(1, 23))  # sums are whole numbers of 1 / UNIT: exact for a window up to 22
BAND_ROWS = 256
PIECE_CELLS = 1 << 14
_MIN_BANDS = 32
_MAX_SEGMENT_PAIRS = 10 << 26  # tokens x window; more at once would keep Ctrl-C waiting
_BYTES_PER_TOKEN = 8  # of a segment and its index


@dataclass(frozen=True)
class Tiler:
    size: int  # of the vocabulary
    memory: int
    temp_dir: PathLike | None
    threads: int

    @property
    def bands(self) -> int:
        return max(min(self.size, _MIN_BANDS), self.size // BAND_ROWS)

    def count(
        self,
        corpus: Corpus,
        rows: NDArray[np.int32],
        weights: NDArray[np.int64],
        symmetric: bool,
        bar: Any,
    ) -> CellStore:
        """Count a corpus whose types are the `rows`. A pair at distance d adds `weights[d - 1]`."""
        most = _MAX_SEGMENT_PAIRS // max(len(weights), 10)
        segment_size = min(self.memory // 2 // _BYTES_PER_TOKEN, most)
        local = threading.local()

        def counter() -> Counter:
            if not hasattr(local, "counter"):
                local.counter = Counter(self.size, self.bands, weights, symmetric)
            return local.counter

        def counting(start: int) -> Callable[[int], Records]:
            end = min(start + segment_size, corpus.token_count)
            segment = Segment(corpus.ids, corpus.offsets, rows, start, end, len(weights), self.size)

            def count(band: int) -> Records:
                bar.update((end - start) / self.bands)
                return counter().count(segment, band)

            return count

        if corpus.token_count <= segment_size:
            sums, in_use = counting(0), _BYTES_PER_TOKEN * corpus.token_count
        else:
            parts = CellStore(0, self.temp_dir)
            for start in range(0, corpus.token_count, segment_size):
                for part in map_in_threads(counting(start), range(self.bands), self.threads):
                    parts.append(part)
            sums, in_use = lambda band: counter().merge(*self._join(parts, band), band), 0
        return self._arrange(lambda band: _in_floats(sums(band)), self.memory - in_use)

    def sort(self, blocks: Iterable[Records]) -> CellStore:
        """Arrange cells that come in any order."""
        parts = CellStore(self.memory // 2, self.temp_dir)
        for block in blocks:
            bands = as_cells(block)["row"] % self.bands
            ends = np.cumsum(np.bincount(bands, minlength=self.bands))
            for part in np.split(np.argsort(bands, kind="stable"), ends[:-1]):
                parts.append(block.take(part, axis=0))
        return self._arrange(lambda band: self._join(parts, band)[0], self.memory // 2)

    def _join(self, parts: CellStore, band: int) -> tuple[Records, NDArray[np.int64]]:
        """Gather a band from `parts`, which holds all bands in turn, with the start of each."""
        own = [parts[number] for number in range(band, len(parts), self.bands)]
        nothing = np.empty((0, CELL.itemsize), np.uint8)
        return np.concatenate([nothing, *own]), np.cumsum([0, *map(len, own)], dtype=np.int64)

    def _arrange(self, cells_of: Callable[[int], Records], memory: int) -> CellStore:
        tiles = np.arange(self.size, dtype=np.int32) % self.bands
        store = CellStore(memory, self.temp_dir)

        def arranged(band: int) -> Records:
            return arrange_tiles(cells_of(band), tiles, band)

        for records in map_in_threads(arranged, range(self.bands), self.threads, ahead=1):
            for piece in in_pieces(records):
                store.append(piece)
        return store


def in_pieces(records: Records) -> Iterator[Records]:
    """Cut cells into the pieces that an epoch visits in a random order."""
    if len(records):
        yield from np.array_split(records, -(-len(records) // PIECE_CELLS))


def _in_floats(sums: Records) -> Records:
    counts = as_cells(sums)["count"]
    np.divide(counts.view(np.int64), UNIT, out=counts)
    return sums

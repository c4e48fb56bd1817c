"""Builds the co-occurrence matrix in the order that it is trained in, within a memory budget.

With B bands, a cell lies in the tile (row % B, column % B). The rows of a tile fit in cache, and a
band of tiles is the unit of counting, merging and spilling.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.errors import InputError
from fastlm._base.threads import map_in_threads
from fastlm._native.counts.pairs import PairCounter, Segment, arrange_tiles
from fastlm.io.files import PathLike
from fastlm.models.counts.cells import CELL, CellStore, Records, as_cells
from fastlm.text.corpora.corpus import Corpus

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

    def count(self, sums: "BandSums") -> CellStore:
        return self._arrange(lambda band: in_floats(sums.of(band)), self.memory - sums.nbytes)

    def sort(self, blocks: Iterable[Records]) -> CellStore:
        """Arrange cells that come in any order."""
        parts = CellStore(self.memory // 2, self.temp_dir)
        for block in blocks:
            bands = as_cells(block)["row"] % self.bands
            ends = np.cumsum(np.bincount(bands, minlength=self.bands))
            for part in np.split(np.argsort(bands, kind="stable"), ends[:-1]):
                parts.append(block.take(part, axis=0))
        return self._arrange(lambda band: _joined(self.band_of(parts, band)), self.memory // 2)

    def band_of(self, parts: CellStore, band: int) -> list[Records]:
        """Pick a band's parts from a store that holds all bands in turn."""
        return [parts[number] for number in range(band, len(parts), self.bands)]

    def _arrange(self, cells_of: Callable[[int], Records], memory: int) -> CellStore:
        tiles = np.arange(self.size, dtype=np.int32) % self.bands
        store = CellStore(memory, self.temp_dir)

        def arranged(band: int) -> Records:
            return arrange_tiles(cells_of(band), tiles, band)

        for records in map_in_threads(arranged, range(self.bands), self.threads, ahead=1):
            for piece in in_pieces(records):
                store.append(piece)
        return store


class BandSums:
    """A corpus's sums in whole numbers, which any thread may ask for a band at a time.

    The corpus's types are the `rows`, and a pair at distance d adds `weights[d - 1]`. A corpus of
    one segment is counted on demand. A longer one is counted now, into a temporary file.
    """

    def __init__(
        self, tiler: Tiler, corpus: Corpus, rows: Int32s, weights: Int64s, symmetric: bool, bar: Any
    ) -> None:
        self._tiler, self._bar, self._local = tiler, bar, threading.local()
        self._corpus, self._rows, self._weights, self._symmetric = corpus, rows, weights, symmetric
        most = _MAX_SEGMENT_PAIRS // max(len(weights), 10)
        size, tokens = min(tiler.memory // 2 // _BYTES_PER_TOKEN, most), corpus.token_count
        fits = 0 < tokens <= size
        self._whole = self._segment(0, tokens) if fits else None
        self.nbytes = _BYTES_PER_TOKEN * tokens * fits
        self._parts = CellStore(0, tiler.temp_dir)
        for start in range(0, 0 if fits else tokens, size):
            self._spill(start, min(start + size, tokens))

    def of(self, band: int) -> Records:
        if self._whole is None:
            return self.merge(self._tiler.band_of(self._parts, band), band)
        return self._count(self._whole, self._corpus.token_count, band)

    def merge(self, parts: Sequence[Records], band: int) -> Records:
        """Add up a band's sums from several stretches of text."""
        starts = np.cumsum([0, *map(len, parts)], dtype=np.int64)
        try:
            return self._counter().merge(_joined(parts), starts, band)
        except OverflowError:  # one segment is too short for that
            raise InputError(
                f"a pair's count is past the limit of {2**63 / UNIT:.2g}: lower `window`, or leave "
                "out the most frequent words"
            ) from None

    def _segment(self, start: int, end: int) -> Segment:
        corpus, window = self._corpus, len(self._weights)
        return Segment(corpus.ids, corpus.offsets, self._rows, start, end, window, self._tiler.size)

    def _spill(self, start: int, end: int) -> None:
        count = partial(self._count, self._segment(start, end), end - start)
        for part in map_in_threads(count, range(self._tiler.bands), self._tiler.threads):
            self._parts.append(part)

    def _count(self, segment: Segment, tokens: int, band: int) -> Records:
        self._bar.update(tokens / self._tiler.bands)
        return self._counter().count(segment, band)

    def _counter(self) -> PairCounter:
        if not hasattr(self._local, "counter"):
            size, bands = self._tiler.size, self._tiler.bands
            self._local.counter = PairCounter(size, bands, self._weights, self._symmetric)
        return self._local.counter


def _joined(parts: Sequence[Records]) -> Records:
    return np.concatenate([np.empty((0, CELL.itemsize), np.uint8), *parts])


def in_pieces(records: Records) -> Iterator[Records]:
    """Cut cells into the pieces that an epoch visits in a random order."""
    if len(records):
        yield from np.array_split(records, -(-len(records) // PIECE_CELLS))


def in_floats(sums: Records) -> Records:
    counts = as_cells(sums)["count"]
    np.divide(counts.view(np.int64), UNIT, out=counts)
    return sums

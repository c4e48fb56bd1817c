"""Co-occurrence tiling: builds the matrix out of core, in the order in which GloVe trains on it.

With B bands, the cell (row, column) is in the tile (row % B, column % B). The vectors that a tile
touches fit in cache. A band, which is one row of tiles, is the unit of counting, merging and
spilling. A long corpus is counted in segments, and each band's partial sums are merged afterwards.
A *part* is one segment's sums for a band. A *piece* is a short run of a finished band's cells.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from tqdm import tqdm

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.errors import InputError
from fastlm._base.threads import map_in_threads
from fastlm._native.counts.cooccurrence import PairCounter, Segment, arrange_tiles
from fastlm.io.files import PathLike
from fastlm.models.counts.cells import CELL, CellStore, Records, as_cells
from fastlm.text.corpora.corpus import Corpus

FIXED_POINT_SCALE = math.lcm(*range(1, 23))  # so that 1/d is exact for distances up to 22
BAND_ROWS = 256
PIECE_CELLS = 1 << 14  # at most; an epoch shuffles whole pieces
_MIN_BANDS = 32
_MAX_SEGMENT_TOKENS = 1 << 26  # more at once would keep Ctrl-C waiting
_USUAL_WINDOW = 10  # with a wider one, segments are shorter in proportion
_BYTES_PER_TOKEN = 8  # of a segment and its index


@dataclass(frozen=True)
class Tiler:
    """Arranges cells into tiles, within a memory budget."""

    size: int  # of the vocabulary
    memory: int
    temp_dir: PathLike | None
    threads: int

    @property
    def bands(self) -> int:
        return max(min(self.size, _MIN_BANDS), self.size // BAND_ROWS)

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


class BandSums:
    """A corpus's fixed-point counts, which any thread may ask for a band at a time.

    `ids` maps the corpus's types to rows, and a pair at distance d adds `weights[d - 1]`. A corpus
    of one segment is counted on demand. A longer one is counted at once, into a temporary file.
    """

    def __init__(
        self, tiler: Tiler, corpus: Corpus, ids: Int32s, weights: Int64s, symmetric: bool, bar: tqdm
    ) -> None:
        self._tiler, self._bar = tiler, bar
        self._local = threading.local()
        self._new_counter = partial(PairCounter, tiler.size, tiler.bands, weights, symmetric)
        self._tokens = tokens = corpus.token_count
        self._parts = CellStore(0, tiler.temp_dir)
        longest = _MAX_SEGMENT_TOKENS * _USUAL_WINDOW // max(len(weights), _USUAL_WINDOW)
        step = min(tiler.memory // 2 // _BYTES_PER_TOKEN, longest)

        def segment(start: int, end: int) -> Segment:
            return Segment(corpus.ids, corpus.offsets, ids, start, end, len(weights), tiler.size)

        self._whole = segment(0, tokens) if 0 < tokens <= step else None
        if self._whole:
            return
        for start in range(0, tokens, step):
            end = min(start + step, tokens)
            count = partial(self._count, segment(start, end), end - start)
            for part in map_in_threads(count, range(tiler.bands), tiler.threads):
                self._parts.append(part)
            del count  # and so the segment, before the next is made

    def all_cells(self) -> CellStore:
        memory = self._tiler.memory - (_BYTES_PER_TOKEN * self._tokens if self._whole else 0)
        return self._tiler.arrange(lambda band: fixed_to_float(self.sums_of_band(band)), memory)

    def sums_of_band(self, band: int) -> Records:
        if self._whole is None:
            return self.merge(self._tiler.band_of(self._parts, band), band)
        return self._count(self._whole, self._tokens, band)

    def merge(self, parts: Sequence[Records], band: int) -> Records:
        """Add up a band's sums from several segments."""
        starts = np.cumsum([0, *map(len, parts)], dtype=np.int64)
        try:
            return self._counter().merge(concatenate_cells(parts), starts, band)
        except OverflowError:  # one segment alone is too short to overflow
            raise InputError(
                f"a pair's count is past the limit of {2**63 / FIXED_POINT_SCALE:.2g}: lower "
                "`window`, or leave out the most frequent words"
            ) from None

    def _count(self, segment: Segment, tokens: int, band: int) -> Records:
        self._bar.update(tokens / self._tiler.bands)
        return self._counter().count(segment, band)

    def _counter(self) -> PairCounter:
        if not hasattr(self._local, "counter"):
            self._local.counter = self._new_counter()
        return self._local.counter


def concatenate_cells(parts: Iterable[Records]) -> Records:
    return np.concatenate([np.empty((0, CELL.itemsize), np.uint8), *parts])


def split_into_pieces(records: Records) -> Iterator[Records]:
    """Split cells into the pieces that an epoch visits in a random order."""
    if len(records):
        yield from np.array_split(records, -(-len(records) // PIECE_CELLS))


def fixed_to_float(sums: Records) -> Records:
    """Convert fixed-point sums to floats, in place."""
    counts = as_cells(sums)["count"]
    np.divide(counts.view(np.int64), FIXED_POINT_SCALE, out=counts)
    return sums

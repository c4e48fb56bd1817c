"""Sorts more keys than fit in memory, and brings an answer back to each.

Each block of keys is sorted into a run. All runs are then cut at the same keys, into bands of
about a block's size. Threads take whole blocks and whole bands, so they share nothing.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastlm._base.arrays import Int64s
from fastlm._base.scratch import Column
from fastlm._native.ngram.counting import sort_unique
from fastlm.models.ngram.workspace import Workspace

_MOST = np.iinfo(np.int64).max


class Runs:
    """`add` every block, `cut`, `answer` every band, and ask for each block's `answers`.

    A block that has had its answers may be added anew.
    """

    def __init__(self, workspace: Workspace, capacities: Sequence[int], answer: DTypeLike) -> None:
        self._workspace, blocks = workspace, len(capacities)
        self._starts = np.cumsum([0, *capacities])
        self.keys, self.counts, self.tags, self._places, self._answers = (
            workspace.column(self._starts[-1], dtype)
            for dtype in (np.int64, np.int32, np.int64, np.int32, answer)
        )
        self._given, self._sizes = [0] * blocks, [0] * blocks
        self._samples = [np.empty(0, np.int64)] * blocks
        # A band is off by less than a stride in each run, so by half a block at most.
        self._stride = max(1, workspace.block // (2 * blocks + 1))

    def close(self) -> None:
        self._workspace.free(self.keys, self.counts, self.tags, self._places, self._answers)

    def _part(self, block: int, size: int) -> slice:
        return slice(self._starts[block], self._starts[block] + size)

    def add(self, block: int, keys: Int64s, tags: Int64s | None = None, lead: int = 0) -> None:
        """Negative keys are left out. The first `lead` keys get answers, but are not counted."""
        keys, counts, merged_tags, places = sort_unique(keys, None, tags)
        np.subtract.at(counts, places[:lead][places[:lead] >= 0], 1)
        run = self._part(block, len(keys))
        self.keys[run], self.counts[run] = keys, counts
        if tags is not None:
            self.tags[run] = merged_tags
        self._places[self._part(block, len(places))] = places
        self._given[block], self._sizes[block] = len(places), len(keys)
        self._samples[block] = keys[block % self._stride :: self._stride].copy()

    def cut(self, forced: Sequence[int] = ()) -> range:
        """Choose the bands, which also start at the `forced` keys. Return their numbers."""
        step = self._workspace.block // self._stride
        even = np.sort(np.concatenate([np.empty(0, np.int64), *self._samples]))[step::step]
        self.edges = np.union1d(even, np.array([0, *forced, _MOST], np.int64))

        def cuts_of(block: int) -> Int64s:
            return np.searchsorted(self.keys[self._part(block, self._sizes[block])], self.edges)

        cuts = np.array(list(self._workspace.map(cuts_of, range(len(self._sizes)))), np.int64)
        cuts = cuts.reshape(-1, len(self.edges))
        self._lengths = np.diff(cuts)  # of the pieces, by block and band
        self._pieces = cuts[:, :-1] + self._starts[:-1, None]
        by_band = self._lengths.T
        self._replies = (np.cumsum(by_band).reshape(by_band.shape) - by_band).T
        return range(len(self.edges) - 1)

    def band(self, column: Column, band: int) -> Int64s:
        """Return a band's `keys`, `counts` or `tags`. A key comes once from each block with it."""
        return _joined(column, self._pieces[:, band], self._lengths[:, band], np.int64)

    def answer(self, band: int, answers: NDArray[Any]) -> None:
        """Take an answer for each key, in the order of `band`."""
        self._answers[self._replies[0, band] : self._replies[0, band] + len(answers)] = answers

    def answers(self, block: int, bases: Int64s | None = None) -> NDArray[Any]:
        """Return the answer to each key that was added, plus its band's base; or else -1."""
        dtype = self._answers.dtype if bases is None else bases.dtype
        answers = _joined(self._answers, self._replies[block], self._lengths[block], dtype)
        if bases is not None:
            answers += np.repeat(bases, self._lengths[block])
        return np.append(answers, -1).take(self._places[self._part(block, self._given[block])])

    def merge(self, take: Callable[[slice, Int64s, Int64s, Int64s], None], answer: bool) -> Int64s:
        """Hand on the distinct keys in order, a part at a time, with their counts and tags.

        Return where each band starts among them, and their number. With those as `bases`, a key's
        answer is its place.
        """

        def merged(band: int) -> list[Int64s]:
            columns = self.keys, self.counts, self.tags
            *entries, places = sort_unique(*(self.band(column, band) for column in columns))
            if answer:
                self.answer(band, places)
            return entries

        starts = [0]
        for keys, counts, tags in self._workspace.map(merged, self.cut()):
            starts.append(starts[-1] + len(keys))
            take(slice(*starts[-2:]), keys, counts, tags)
        return np.array(starts)


def _joined(column: Column, starts: Int64s, lengths: Int64s, dtype: DTypeLike) -> NDArray[Any]:
    pieces = map(slice, starts[lengths > 0].tolist(), (starts + lengths)[lengths > 0].tolist())
    return np.concatenate([np.empty(0, dtype), *(column[piece] for piece in pieces)])

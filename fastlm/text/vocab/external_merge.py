"""Merges vocabularies that do not fit in memory together, exactly and in linear time.

A run is a stretch of the text that was counted by itself. Its types go to a file in rows, each
dealt into the same parts by a hash. So one part of all rows has every entry of its types, and the
rows in turn have the types as they first appear. Passes go by parts and by rows alternately:

1. by parts, a type's first entry learns the total count, and the others where the first is;
2. by rows, the first entries get their ids, and are written to their places in the vocabulary;
3. by parts, the other entries learn those ids;
4. by rows, the tokens are renumbered.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastlm._base.arrays import Bytes, Int32s, Int64s
from fastlm._base.errors import InputError, MemoryLimitError
from fastlm._base.memory import describe_size, release_pages, threads_within
from fastlm._base.scratch import Kept, Scratch, read_across, write_across
from fastlm._base.threads import map_in_threads, map_slices
from fastlm._native.text import strings
from fastlm._native.text.tokens import Types, hash_all, release_memory, renumber
from fastlm.io.files import PathLike
from fastlm.text.vocab.vocabulary import Vocabulary, order_by_count

PARTS = 256  # a power of two, and at most the values of a byte
MAX_TYPES = 2**31 - 1
_ROW_TYPES = 1 << 19
_RENUMBER_TOKENS = 1 << 21
_BYTES_PER_ENTRY, _COPIES_OF_TEXT = 160, 4  # while a row or a part is worked on


class _Row(NamedTuple):
    text: Kept
    lengths: Kept
    values: Kept
    """Each entry's count; after pass 1, its total or ~(its type's first entry); then its id."""
    entries: Kept
    """Where each type is among them, in the order that the types appear."""


class _Run(NamedTuple):
    rows: list[_Row]
    places: Kept
    """Of each key among the types."""
    stop: int
    """The token after its last."""


class _Groups(NamedTuple):
    """Types of equal count, the most frequent first."""

    counts: Int64s
    sizes: Int64s
    """For each group, how many types and how many bytes it has."""

    @staticmethod
    def of(counts: Int64s, offsets: Int64s) -> "_Groups":
        starts = np.flatnonzero(np.diff(counts, prepend=0))
        edges = np.append(starts, len(counts))
        return _Groups(counts[starts], np.diff(np.column_stack([edges, offsets[edges]]), axis=0))


class _Layout:
    """Hands out the places in the whole vocabulary, to the types in the order that they appear."""

    def __init__(self, parts: Iterable[_Groups]) -> None:
        counts, sizes = map(np.concatenate, zip(*parts, strict=True))
        self._keys, groups = np.unique(-counts, return_inverse=True)
        totals = np.zeros((len(self._keys), 2), np.int64)
        np.add.at(totals, groups, sizes)
        if totals[:, 0].sum() > MAX_TYPES:
            raise InputError(f"the text has over {MAX_TYPES:,} distinct tokens: use part of it")
        self._next = totals.cumsum(axis=0) - totals

    def claim(self, groups: _Groups) -> Int64s:
        """Return the first id and the first byte for each group."""
        rows = np.searchsorted(self._keys, -groups.counts)
        starts = self._next[rows]
        self._next[rows] += groups.sizes
        return starts


class Runs(ExitStack):
    """Use it in a `with` block; the merged vocabulary outlives the block."""

    def __init__(self, memory: int, threads: int, temp_dir: PathLike | None) -> None:
        super().__init__()
        self._memory, self._threads = memory, threads
        self._files = [self.enter_context(Scratch(temp_dir)) for _ in range(4)]
        self._scratch, self._text, self._offsets, self._counts = self._files
        self._runs: list[_Run] = []
        self._rows: list[_Row] = []
        self._part_bytes = np.zeros(PARTS, np.int64)
        self._row_bytes = 0

    def __len__(self) -> int:
        return len(self._runs)

    def add(self, types: Vocabulary, places: Int32s, stop: int) -> None:
        """Take what a census has found in the tokens since the last run, up to `stop`."""
        text, offsets, counts = types.text, types.offsets, types.counts
        most = max(1, min(_ROW_TYPES, self._memory // 1024))
        step = len(counts) // (len(counts) // most + 1) + 1  # rows of equal size
        threads = threads_within(self._memory // 2, step * _BYTES_PER_ENTRY, self._threads)

        def keep(row: slice) -> _Row:
            return self._keep(text, offsets[row.start : row.stop + 1], counts[row])

        rows = map_slices(keep, len(counts), step, threads)
        self._runs += [_Run(rows, self._scratch.keep(places), stop)] if rows else []
        self._rows += rows
        for row in rows:
            needs = np.diff(_BYTES_PER_ENTRY * row.values.cuts + _COPIES_OF_TEXT * row.text.cuts)
            self._part_bytes += needs
            self._row_bytes = max(self._row_bytes, int(needs.sum()))
        if self._part_bytes.max() > self._memory:
            raise MemoryLimitError(
                f"the first {stop:,} tokens have too many distinct ones to be merged within the "
                f"`memory` budget of {describe_size(self._memory)}: raise it"
            )

    def _keep(self, text: Bytes, offsets: Int64s, counts: Int64s) -> _Row:
        parts = (hash_all(text, offsets) >> np.uint64(56)).astype(np.uint8) & (PARTS - 1)
        order = np.argsort(parts, kind="stable")
        cuts = _offsets(np.bincount(parts, minlength=PARTS))
        entries = np.empty(len(order), np.int32)
        entries[order] = np.arange(len(order), dtype=np.int32)
        text, offsets = strings.take(text, offsets, order)
        keep, lengths = self._scratch.keep, np.diff(offsets).astype(np.int32)
        return _Row(
            keep(text, offsets[cuts]), keep(lengths, cuts), keep(counts[order], cuts), keep(entries)
        )

    def merge(self, keys: Int32s, integer: bool, bar: Any) -> Vocabulary:
        """Return the vocabulary of all runs, as mapped files. Turn the `keys` into its ids."""

        def each(function: Callable[[Any], Any], items: Iterable[Any], size: int) -> Any:
            threads = threads_within(self._memory, size, self._threads)
            return closing(map_in_threads(function, items, threads, ahead=1))

        def done(results: Iterable[Any]) -> Iterator[Any]:
            for result in results:
                bar.update(1)
                yield result
            release_memory()

        bar.reset(2 * PARTS + len(self._rows) + len(self._runs))
        part_bytes, row_bytes = int(self._part_bytes.max()), 2 * self._row_bytes
        with each(self._total, range(PARTS), part_bytes) as groups:
            layout = _Layout(done(groups))
        self._offsets.write(0, np.zeros(1, np.int64))
        with each(_first_seen, self._rows, row_bytes) as found:
            claims = (partial(self._place, new, layout.claim(new.groups)) for new in found)
            with each(lambda place: place(), claims, row_bytes) as placed:
                list(done(placed))
        with each(self._share_ids, range(PARTS), part_bytes) as shared:
            list(done(shared))
        starts = [0, *(run.stop for run in self._runs)]
        for run, start in done(zip(self._runs, starts, strict=False)):
            self._renumber(run, keys[start : run.stop])
        arrays = self._offsets.mapped(np.int64), self._counts.mapped(np.int64)
        return Vocabulary(self._text.mapped(np.uint8), *arrays, integer)

    def _total(self, part: int) -> _Groups:
        texts, lengths, values, _ = zip(*self._rows, strict=True)
        sizes = read_across(lengths, part)
        types = Types(len(sizes))
        ids = types.merge(read_across(texts, part), _offsets(sizes), read_across(values, part))
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(ids), prepend=np.int32(-1)))
        answers, totals = ~firsts[ids], types.arrays()[2]
        answers[firsts] = totals
        write_across(values, part, answers)
        order = order_by_count(totals)
        return _Groups.of(totals[order], _offsets(sizes[firsts[order]]))

    def _place(self, new: "_NewTypes", starts: Int64s) -> None:
        words, edges = new.words, _offsets(new.groups.sizes[:, 0]).tolist()
        for (id, byte), (first, stop) in zip(starts.tolist(), pairwise(edges), strict=True):
            cuts = words.offsets[first : stop + 1]
            self._text.write(byte, words.text[cuts[0] : cuts[-1]])
            self._offsets.write(8 * (id + 1), cuts[1:] + (byte - cuts[0]))
            self._counts.write(8 * id, words.counts[first:stop])
            new.values[new.entries[first:stop]] = np.arange(id, id + stop - first)
        new.row.values.write(new.values)

    def _share_ids(self, part: int) -> None:
        values = [row.values for row in self._rows]
        ids = read_across(values, part)
        later = np.flatnonzero(ids < 0)
        ids[later] = ids[~ids[later]]
        write_across(values, part, ids)

    def _renumber(self, run: _Run, keys: Int32s) -> None:
        ids = [row.values.read().astype(np.int32)[row.entries.read()] for row in run.rows]
        new_ids = np.concatenate(ids)[run.places.read()]

        def renumber_part(part: slice) -> None:
            renumber(keys[part], new_ids)
            release_pages(keys)

        map_slices(renumber_part, len(keys), _RENUMBER_TOKENS, self._threads)


class _NewTypes(NamedTuple):
    """The types that first appear in a row, the most frequent first."""

    row: _Row
    values: Int64s
    entries: Int64s
    words: Vocabulary
    groups: _Groups


def _first_seen(row: _Row) -> _NewTypes:
    values, entries = row.values.read(), row.entries.read()
    totals = values[entries]
    is_first = totals > 0
    entries = entries[is_first][order_by_count(totals[is_first])].astype(np.int64)
    words = Vocabulary(row.text.read(), _offsets(row.lengths.read()), values).take(entries)
    return _NewTypes(row, values, entries, words, _Groups.of(words.counts, words.offsets))


def _offsets(lengths: Any) -> Int64s:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets

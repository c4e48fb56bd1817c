"""Merges word counts that do not fit in memory together, exactly, by Grace hash partitioning.

It takes linear time: partitioning by hash, as in a Grace hash join (Kitsuregawa et al., 1983),
brings equal words together, and a counting sort orders them by frequency.

A spill holds the words of a stretch of text that was counted by itself. It is written in batches,
and each batch is split into the same partitions by a hash. So one partition of all batches has
every entry of its words, and the batches in turn have the words in the order of first occurrence.
The passes alternate:

1. by partition, a word's first entry gets the total count, and the others a link to the first;
2. by batch, the first entries get their ids, and are written to the vocabulary;
3. by partition, the other entries follow their links to those ids;
4. by spill, the tokens are renumbered.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastlm._base.arrays import Bytes, Int32s, Int64s, offsets_of
from fastlm._base.errors import InputError, MemoryLimitError
from fastlm._base.memory import describe_size, threads_within
from fastlm._base.pages import release_pages
from fastlm._base.progress import ProgressBar
from fastlm._base.spill import Partitioned, SpillArray, read_partition, write_partition
from fastlm._base.threads import map_in_threads, map_slices
from fastlm._native.text import strings
from fastlm._native.text.tokens import StringTable, hash_all, renumber, trim_heap
from fastlm.text.corpora.resources import Resources
from fastlm.text.vocab.vocabulary import Vocabulary, order_by_count

PARTITIONS = 256  # a power of two that fits a byte
MAX_WORDS = 2**31 - 1
_MAX_BATCH_WORDS = 1 << 19
_BUDGET_PER_BATCH_WORD = 1024  # bytes, so that several batches fit at once
_TOKENS_PER_TASK = 1 << 21
# The memory that a batch or a partition takes while a thread works on it.
_BYTES_PER_ENTRY = 160
_COPIES_OF_TEXT = 4


class _Batch(NamedTuple):
    text: Partitioned
    lengths: Partitioned
    values: Partitioned  # each entry's count; then its total or ~(the first entry); then its id
    entries: Partitioned  # the entry of each word, in the order of first occurrence


class _Spill(NamedTuple):
    batches: list[_Batch]
    indices: Partitioned  # of each key among the words
    stop: int  # the token after its last


class _Buckets(NamedTuple):
    """The counting sort's histogram: a bucket for each distinct count, the largest first."""

    counts: Int64s
    sizes: Int64s  # a row for each bucket: its number of words, and their bytes

    @staticmethod
    def of(counts: Int64s, offsets: Int64s) -> "_Buckets":
        starts = np.flatnonzero(np.diff(counts, prepend=0))
        edges = np.append(starts, len(counts))
        return _Buckets(counts[starts], np.diff(np.column_stack([edges, offsets[edges]]), axis=0))


class _BucketCursors:
    """Where the next word of each count goes in the merged vocabulary."""

    def __init__(self, histograms: Iterable[_Buckets]) -> None:
        counts, sizes = map(np.concatenate, zip(*histograms, strict=True))
        self._keys, buckets = np.unique(-counts, return_inverse=True)
        totals = np.zeros((len(self._keys), 2), np.int64)
        np.add.at(totals, buckets, sizes)
        if totals[:, 0].sum() > MAX_WORDS:
            raise InputError(f"the text has over {MAX_WORDS:,} distinct tokens: use part of it")
        self._cursors = totals.cumsum(axis=0) - totals

    def advance(self, buckets: _Buckets) -> Int64s:
        """Make room for these words, and return the first id and the first byte of each bucket."""
        rows = np.searchsorted(self._keys, -buckets.counts)
        starts = self._cursors[rows]
        self._cursors[rows] += buckets.sizes
        return starts


class _FirstEntries(NamedTuple):
    """The words that first occur in a batch, the most frequent first."""

    batch: _Batch
    values: Int64s
    entries: Int64s
    words: Vocabulary
    buckets: _Buckets

    @staticmethod
    def of(batch: _Batch) -> "_FirstEntries":
        values = batch.values.read()
        entries = batch.entries.read()
        totals = values[entries]
        is_first = totals > 0
        entries = entries[is_first][order_by_count(totals[is_first])].astype(np.int64)
        unsorted = Vocabulary(batch.text.read(), offsets_of(batch.lengths.read()), values)
        words = unsorted.take(entries)
        buckets = _Buckets.of(words.counts, words.offsets)
        return _FirstEntries(batch, values, entries, words, buckets)


class GraceHashMerge(ExitStack):
    """Collects spills and merges them. Use it in a `with` block, which the result outlives."""

    def __init__(self, resources: Resources) -> None:
        super().__init__()
        self._resources = resources
        self._memory = resources.working_memory
        self._spills: list[_Spill] = []
        self._batches: list[_Batch] = []
        self._partition_bytes = np.zeros(PARTITIONS, np.int64)
        self._batch_bytes = 0

    def __len__(self) -> int:
        return len(self._spills)

    def _open(self, *dtypes: type) -> list[SpillArray]:
        folder = self._resources.temp_dir
        return [self.enter_context(SpillArray(dtype, 0, folder)) for dtype in dtypes]

    def _threads_for(self, task_bytes: int) -> int:
        return threads_within(self._memory, task_bytes, self._resources.threads)

    def add(self, words: Vocabulary, indices: Int32s, stop: int) -> None:
        """Write out the words of the tokens since the last spill, up to the token `stop`."""
        if not len(words):
            return
        if not self._spills:
            self._bytes, self._int32s, self._int64s = self._open(np.uint8, np.int32, np.int64)
        limit = max(1, min(_MAX_BATCH_WORDS, self._memory // _BUDGET_PER_BATCH_WORD))
        step = len(words) // (len(words) // limit + 1) + 1  # batches of equal size
        threads = self._threads_for(2 * step * _BYTES_PER_ENTRY)  # in half of the budget

        def write(span: slice) -> _Batch:
            offsets = words.offsets[span.start : span.stop + 1]
            return self._write_batch(words.text, offsets, words.counts[span])

        batches = map_slices(write, len(words), step, threads)
        self._spills.append(_Spill(batches, self._int32s.set_aside(indices), stop))
        self._batches += batches
        for batch in batches:
            sizes = _BYTES_PER_ENTRY * np.diff(batch.values.offsets)
            sizes += _COPIES_OF_TEXT * np.diff(batch.text.offsets)
            self._partition_bytes += sizes
            self._batch_bytes = max(self._batch_bytes, int(sizes.sum()))
        if self._partition_bytes.max() > self._memory:
            raise MemoryLimitError(
                f"the first {stop:,} tokens have too many distinct ones to be merged within the "
                f"`memory` budget of {describe_size(self._memory)}: raise it"
            )

    def _write_batch(self, text: Bytes, offsets: Int64s, counts: Int64s) -> _Batch:
        top_bytes = (hash_all(text, offsets) >> np.uint64(56)).astype(np.uint8)
        partitions = top_bytes & (PARTITIONS - 1)
        order = np.argsort(partitions, kind="stable")
        starts = offsets_of(np.bincount(partitions, minlength=PARTITIONS))
        entries = np.empty(len(order), np.int32)
        entries[order] = np.arange(len(order), dtype=np.int32)
        text, offsets = strings.take(text, offsets, order)
        return _Batch(
            self._bytes.set_aside(text, offsets[starts]),
            self._int32s.set_aside(np.diff(offsets), starts),
            self._int64s.set_aside(counts[order], starts),
            self._int32s.set_aside(entries),
        )

    def merge(self, keys: Int32s, integer: bool, bar: ProgressBar) -> Vocabulary:
        """Return the vocabulary of all spills, as mapped files. Turn the `keys` into its ids."""

        def in_threads(function: Callable[[Any], Any], items: Iterable[Any], size: int) -> Any:
            return closing(map_in_threads(function, items, self._threads_for(size), ahead=1))

        def with_progress(results: Iterable[Any]) -> Iterator[Any]:
            for result in results:
                bar.update(1)
                yield result
            trim_heap()

        bar.reset(2 * PARTITIONS + len(self._batches) + len(self._spills))
        partition_bytes = int(self._partition_bytes.max())
        batch_bytes = 2 * self._batch_bytes  # batches are read and written at the same time
        self._text, self._offsets, self._counts = self._open(np.uint8, np.int64, np.int64)
        self._offsets.extend(np.zeros(1))

        with in_threads(self._sum_counts, range(PARTITIONS), partition_bytes) as histograms:
            cursors = _BucketCursors(with_progress(histograms))
        with in_threads(_FirstEntries.of, self._batches, batch_bytes) as firsts:
            tasks = ((first, cursors.advance(first.buckets)) for first in firsts)
            with in_threads(lambda task: self._write_words(*task), tasks, batch_bytes) as done:
                list(with_progress(done))
        with in_threads(self._follow_links, range(PARTITIONS), partition_bytes) as done:
            list(with_progress(done))
        start = 0
        for spill in with_progress(self._spills):
            self._renumber(spill, keys[start : spill.stop])
            start = spill.stop
        arrays = self._text.finish(), self._offsets.finish(), self._counts.finish()
        return Vocabulary(*arrays, integer)

    def _sum_counts(self, partition: int) -> _Buckets:
        texts, lengths, values, _ = zip(*self._batches, strict=True)
        sizes = read_partition(lengths, partition)
        table = StringTable(len(sizes))
        text = read_partition(texts, partition)
        ids = table.merge(text, offsets_of(sizes), read_partition(values, partition))
        # The table numbers words as they come, so a first entry raises the largest id so far.
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(ids), prepend=np.int32(-1)))
        _, _, totals = table.arrays()
        links = ~firsts[ids]
        links[firsts] = totals
        write_partition(values, partition, links)
        order = order_by_count(totals)
        return _Buckets.of(totals[order], offsets_of(sizes[firsts[order]]))

    def _write_words(self, firsts: _FirstEntries, starts: Int64s) -> None:
        words = firsts.words
        edges = offsets_of(firsts.buckets.sizes[:, 0]).tolist()
        for (id, byte), (first, stop) in zip(starts.tolist(), pairwise(edges), strict=True):
            offsets = words.offsets[first : stop + 1]
            self._text[byte:] = words.text[offsets[0] : offsets[-1]]
            self._offsets[id + 1 :] = offsets[1:] + (byte - offsets[0])
            self._counts[id:] = words.counts[first:stop]
            firsts.values[firsts.entries[first:stop]] = np.arange(id, id + stop - first)
        firsts.batch.values.write(firsts.values)

    def _follow_links(self, partition: int) -> None:
        values = [batch.values for batch in self._batches]
        ids = read_partition(values, partition)
        links = np.flatnonzero(ids < 0)
        ids[links] = ids[~ids[links]]
        write_partition(values, partition, ids)

    def _renumber(self, spill: _Spill, keys: Int32s) -> None:
        ids = [b.values.read().astype(np.int32)[b.entries.read()] for b in spill.batches]
        new_ids = np.concatenate(ids)[spill.indices.read()]

        def renumber_span(span: slice) -> None:
            renumber(keys[span], new_ids)
            release_pages(keys)

        map_slices(renumber_span, len(keys), _TOKENS_PER_TASK, self._resources.threads)

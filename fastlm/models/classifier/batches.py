"""A classifier's training texts, dealt into blocks and turned into bags of rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.memory import machine_memory, padded, require_memory, spare_memory
from fastlm._base.threads import count_threads, map_in_threads
from fastlm._native.classifier.rows import number_new_rows
from fastlm._native.isa import kernels
from fastlm.models.classifier.feature_selection import count_features, cut_by_cost
from fastlm.models.classifier.features import Features, kernel_texts
from fastlm.models.classifier.settings import ClassifierSettings
from fastlm.text.labels.reader import Labelled

_BLOCK_WORK = 3e7  # floats in the rows that a block visits: some milliseconds
_LEAST_BLOCKS = 16
_TEXTS_FOR_A_THREAD = 500


def require_weights(rows: int, labels: int, size: int | None) -> None:
    require_memory(
        4 * (rows + labels) * padded(size or labels),
        f"the weights of {rows:,} features",
        "lower `vector_size` or `buckets`, or raise `min_count`",
    )


class TrainingBatches:
    """The bags number the n-grams' rows as they first occur, and not by their buckets.

    Common rows then share pages, and the rare ones of a text lie side by side.

    Attributes:
        features: the given ones, less the buckets that no text has.
        kept: for each of those, its row among the given ones.
        places: for each of those, its number in the bags.
    """

    def __init__(self, features: Features, data: Labelled, settings: ClassifierSettings) -> None:
        self.data, corpus, words = data, data.corpus, len(features.words)
        self.threads = min(count_threads(settings.workers), 1 + len(corpus) // _TEXTS_FOR_A_THREAD)
        width = padded(settings.vector_size or len(data.classes))
        outputs = len(data.classes) * (settings.objective in ("softmax", "ova"))
        costs = max(width, 64) * (count_features(corpus, features.grams) + 16 + outputs / 4)
        order = np.random.default_rng([settings.seed, 0, 2]).permutation(len(corpus))
        limit = min(_BLOCK_WORK, costs.sum() / max(_LEAST_BLOCKS, 4 * self.threads))
        self.blocks = cut_by_cost(order, costs[order], limit)

        self._table, self._texts, self._merges = features.table, kernel_texts(corpus), width > 16
        self._idle: list[Any] = []
        self._held: list[tuple[Int32s, Int64s]] = []
        self._numbers = np.arange(len(features), dtype=np.int32)
        self._numbers[words:] ^= -1  # so far they have none
        count, room, most = words, spare_memory() // 4, machine_memory() // (4 * width)
        for bags in map_in_threads(self._make_bags, self.blocks, self.threads):
            count = number_new_rows(bags[0], self._numbers, count)
            if count > most:  # the rest need not be read
                require_weights(count, len(data.classes), settings.vector_size)
            if room > 0:
                self._held.append(bags)
                room -= bags[0].nbytes

        self.kept = np.flatnonzero(self._numbers >= 0)
        self.places = self._numbers[self.kept]
        self.features = features
        if len(self.kept) < len(features):  # only in a mean
            self.features = replace(features, buckets=features.buckets[self.kept[words:] - words])

    def bags(self, block: int) -> tuple[Int32s, Int64s]:
        """Those that there was no room for are made again."""
        return self._held[block] if block < len(self._held) else self._make_bags(self.blocks[block])

    def _make_bags(self, texts: Int64s) -> tuple[Int32s, Int64s]:
        try:
            bagger = self._idle.pop()
        except IndexError:
            bagger = kernels().Bagger(self._table)
        bags: tuple[Int32s, Int64s] = bagger.bags(self._texts, texts, self._merges, self._numbers)
        self._idle.append(bagger)
        return bags

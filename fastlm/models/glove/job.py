"""Lays out a state and its counts as the GloVe kernel's task."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastlm._base.arrays import Int64s
from fastlm._base.errors import InputError
from fastlm._base.threads import count_threads
from fastlm._native.isa import kernels
from fastlm._native.training.records import GloveTask
from fastlm.models.counts.cells import CellStore
from fastlm.models.glove.settings import GloveSettings, adagrad_rate
from fastlm.models.glove.weights import column_rates
from fastlm.training.epochs import ChunkResult
from fastlm.training.state import EmbeddingState

CHUNK_WORK = 5e7  # floats in the rows that a chunk visits: some tens of milliseconds


def no_pairs() -> InputError:
    return InputError(
        "no two words ever share a window, so there are no pairs to learn from: "
        "give longer sentences, or lower `min_count`"
    )


class GloveJob:
    unit = "cells"

    def __init__(self, state: EmbeddingState[GloveSettings], cells: CellStore) -> None:
        self.cells, self.size = cells, sum(cells.sizes)
        if not self.size:
            raise no_pairs()
        settings, weights = state.settings, state.weights
        rates = column_rates(weights.size, adagrad_rate(settings, state.vocabulary.counts.sum()))
        rows = weights.inputs, weights.outputs, state.frozen.mask
        self.task = GloveTask(*rows, rates, weights.size, settings.x_max, settings.alpha)

        threads = count_threads(settings.workers)
        cells_per_chunk = min(CHUNK_WORK / weights.inputs.shape[1], self.size / (16 * threads))
        self.pieces_per_chunk = max(1, int(cells_per_chunk * len(cells) / self.size))
        self.threads = min(threads, len(cells))

    def new_worker(self) -> Any:
        return kernels().GloveWorker(self.task)

    def chunks(self, random: np.random.Generator, span: tuple[float, float]) -> Iterator[Int64s]:
        order, step = random.permutation(len(self.cells)), self.pieces_per_chunk
        return (order[start : start + step] for start in range(0, len(order), step))

    def train(self, worker: Any, chunk: Int64s) -> ChunkResult:
        cost, untrained = np.sum([worker.train(self.cells[piece]) for piece in chunk], axis=0)
        cells = sum(self.cells.sizes[piece] for piece in chunk)
        return ChunkResult(float(cost), 5 * float(untrained) + cells, cells, cells)

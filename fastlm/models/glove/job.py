"""Prepares a state and its co-occurrence counts for the GloVe kernel.

The store keeps the cells in pieces, each from one tile of the matrix. An epoch shuffles the pieces.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from fastlm._base.arrays import Int64s
from fastlm._base.errors import InputError
from fastlm._base.threads import count_threads
from fastlm._native.isa import kernels
from fastlm._native.training.records import GloveTask
from fastlm.models.counts.tiling import CellStore
from fastlm.models.glove.settings import GloveSettings, adagrad_rate
from fastlm.models.glove.weights import column_rates
from fastlm.training.epochs import DIVERGED_LOSS, MIN_THREAD_CHUNKS, ChunkResult
from fastlm.training.state import EmbeddingState

if TYPE_CHECKING:
    from fastlm._native.kernels_baseline import GloveWorker

CHUNK_WORK = 5e7  # floats in the rows that a chunk visits: some tens of milliseconds


def no_pairs() -> InputError:
    return InputError(
        "no two words ever share a window, so there are no pairs to learn from: "
        "give longer sentences, or lower `min_count`"
    )


class GloveJob:
    unit = "cells"

    def __init__(self, state: EmbeddingState[GloveSettings], cells: CellStore) -> None:
        self.cells = cells
        self.size = sum(cells.sizes)
        if not self.size:
            raise no_pairs()
        settings, weights = state.settings, state.weights
        rates = column_rates(weights.size, adagrad_rate(settings, state.vocabulary.counts.sum()))
        rows = weights.inputs, weights.outputs, state.frozen.mask
        self.task = GloveTask(*rows, rates, weights.size, settings.x_max, settings.alpha)

        threads = count_threads(settings.workers)
        max_cells = CHUNK_WORK / weights.inputs.shape[1]
        cells_per_chunk = min(max_cells, self.size / (MIN_THREAD_CHUNKS * threads))
        self.pieces_per_chunk = max(1, int(cells_per_chunk * len(cells) / self.size))
        self.threads = min(threads, len(cells))

    def new_worker(self) -> "GloveWorker":
        return kernels().GloveWorker(self.task)

    def chunks(self, random: np.random.Generator, span: tuple[float, float]) -> Iterator[Int64s]:
        order = random.permutation(len(self.cells))
        for start in range(0, len(order), self.pieces_per_chunk):
            yield order[start : start + self.pieces_per_chunk]

    def train(self, worker: "GloveWorker", chunk: Int64s) -> ChunkResult:
        loss, untrained = np.sum([worker.train(self.cells[piece]) for piece in chunk], axis=0)
        cells = sum(self.cells.sizes[piece] for piece in chunk)
        return ChunkResult(float(loss), DIVERGED_LOSS * float(untrained) + cells, cells, cells)

"""Lays out a model and its counts as the arrays that the GloVe kernel reads."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.errors import InputError
from fastlm._base.threads import count_threads
from fastlm._native.isa import kernels
from fastlm.counts.cells import CellStore
from fastlm.training.epochs import Outcome

if TYPE_CHECKING:
    from fastlm.glove.model import GloVe

CHUNK_WORK = 5e7  # floats in the rows that a chunk visits: some tens of milliseconds


def no_pairs() -> InputError:
    return InputError(
        "no two words ever share a window, so there are no pairs to learn from: "
        "give longer sentences, or lower `min_count`"
    )


class GloveJob:
    unit = "cells"

    def __init__(self, model: "GloVe", cells: CellStore) -> None:
        self.cells, self.size = cells, sum(cells.sizes)
        if not self.size:
            raise no_pairs()
        self.vector_size, self.x_max, self.alpha = model.vector_size, model.x_max, model.alpha
        self.inputs, self.outputs = model._weights.inputs, model._weights.outputs
        self.rates, self.frozen = model._weights.rates(model._rate()), model._frozen.mask

        threads = count_threads(model.workers)
        cells_per_chunk = min(CHUNK_WORK / self.inputs.shape[1], self.size / (16 * threads))
        self.pieces_per_chunk = max(1, int(cells_per_chunk * len(cells) / self.size))
        self.threads = min(threads, len(cells))

    def new_worker(self) -> Any:
        return kernels().GloveWorker(self)

    def chunks(
        self, random: np.random.Generator, span: tuple[float, float]
    ) -> Iterator[NDArray[np.int64]]:
        order, step = random.permutation(len(self.cells)), self.pieces_per_chunk
        return (order[start : start + step] for start in range(0, len(order), step))

    def train(self, worker: Any, chunk: NDArray[np.int64]) -> Outcome:
        cost, untrained = np.sum([worker.train(self.cells[piece]) for piece in chunk], axis=0)
        cells = sum(self.cells.sizes[piece] for piece in chunk)
        return Outcome(float(cost), 5 * float(untrained) + cells, cells, cells)

    def finish(self, worker: Any) -> None:
        """Workers keep no rows of their own."""

"""Prepares a state and its passages for the contrastive kernel. An epoch shuffles the passages."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastlm._base.arrays import Int64s
from fastlm._base.threads import count_threads
from fastlm._native.encoder.records import ContrastiveTask, Passages, QuerySampling
from fastlm._native.isa import kernels
from fastlm.models.encoder.settings import choose_temperature
from fastlm.models.encoder.state import EncoderState
from fastlm.training.epochs import MIN_THREAD_CHUNKS, ChunkResult, draw_key

if TYPE_CHECKING:
    from fastlm._native.kernels_baseline import ContrastiveWorker

# Spans are as long as queries tend to be. A text's opening, often its title, is most like one.
SAMPLING = QuerySampling(min_span=4, max_span=24, given=0.8, opening=0.3, overlap=0.1, keep=0.6)

MAX_CHUNK_PASSAGES = 4096  # some tens of milliseconds


class Chunk(NamedTuple):
    batches: list[Int64s]
    key: int


class ContrastiveJob:
    unit = "tokens"

    def __init__(self, state: EncoderState, passages: Passages) -> None:
        settings = state.settings
        self.lengths = passages.bounds[:, 1] - passages.bounds[:, 0]
        self.size = int(self.lengths.sum())
        self.batch_count = math.ceil(len(self.lengths) / settings.batch_size)
        self.threads = min(count_threads(settings.workers), self.batch_count)
        batches = self.batch_count // (MIN_THREAD_CHUNKS * self.threads)
        self.chunk_batches = max(1, min(batches, MAX_CHUNK_PASSAGES // settings.batch_size))
        self.task = ContrastiveTask(
            passages,
            SAMPLING,
            state.weights,
            state.idf,
            state.adagrad_sums,
            min(settings.batch_size, len(self.lengths)),
            choose_temperature(settings, state.passage_count),
            settings.learning_rate,
        )

    def new_worker(self) -> "ContrastiveWorker":
        return kernels().ContrastiveWorker(self.task)

    def chunks(self, random: np.random.Generator, span: tuple[float, float]) -> Iterator[Chunk]:
        key = draw_key(random)
        batches = np.array_split(random.permutation(len(self.lengths)), self.batch_count)
        for first in range(0, len(batches), self.chunk_batches):
            yield Chunk(batches[first : first + self.chunk_batches], key)

    def train(self, worker: "ContrastiveWorker", chunk: Chunk) -> ChunkResult:
        loss = sum(worker.step(batch, chunk.key) for batch in chunk.batches)
        passages = np.concatenate(chunk.batches)
        # Cosines bound the loss, so only a NaN shows divergence.
        return ChunkResult(loss, math.inf, len(passages), int(self.lengths[passages].sum()))

"""Lays out a state and a corpus as the Word2Vec kernel's task."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.threads import count_threads
from fastlm._native.isa import kernels
from fastlm._native.training.records import NegativeSampling, Paths, SharedRows, Text, Word2VecTask
from fastlm.text.corpus import Corpus
from fastlm.training.epochs import Outcome
from fastlm.training.state import State
from fastlm.word2vec import hot_rows, sampling
from fastlm.word2vec.huffman import huffman_paths
from fastlm.word2vec.settings import Word2VecSettings

CHUNK_WORK = 3e8  # multiply-adds in the dot products of a chunk: some tens of milliseconds
MIN_CHUNK = 4096  # tokens, unless so many would be too much work
STEP_RATE = 0.61  # a step sums its inputs' gradients, and overshoots if their rates add up to more
RUN_SIZE = 1024  # consecutive tokens that are trained in their order
SHUFFLE_SPAN = 1 << 26  # tokens; a mapped corpus needs this many in memory at a time


class Chunk(NamedTuple):
    starts: NDArray[np.int64]  # of its runs
    key: int
    rate: float


class Word2VecJob:
    unit = "tokens"

    def __init__(
        self, state: State[Word2VecSettings], corpus: Corpus, is_shard: bool = False
    ) -> None:
        """A shard is a part of the text that the state's vocabulary was counted on."""
        settings, weights, self.size = state.settings, state.weights, corpus.token_count
        self.first_rate = settings.rate(state.most_tokens)
        self.last_rate = min(settings.min_learning_rate, self.first_rate)
        lottery, kept = _subsampling(state, corpus, is_shard)
        objective, outputs = _objective(state, kept / max(kept.sum(), 1e-300))
        untrained_loss = outputs.sum() * math.log(2) if objective else math.log(len(outputs))
        self.loss_limit = 5 * max(untrained_loss, 1.0)
        context, cbow = settings.mean_context, settings.architecture == "cbow"
        inputs_per_step = 1 if cbow else context
        work = (inputs_per_step * outputs.sum() + context) * weights.inputs.shape[1]
        self._plan_chunks(count_threads(settings.workers), work)

        def shared(matrix: Any, visits: Any, updates: int, needed: int) -> SharedRows:
            pace, row_bytes = updates * hot_rows.MERGE_EVERY / max(kept.sum(), 1), matrix.strides[0]
            return SharedRows(
                matrix, hot_rows.merge_shares(visits, pace, needed, self.threads, row_bytes)
            )

        # The full softmax writes every row, but a row learns from its own word.
        visits = outputs * kept.sum() if objective else kept
        needed = hot_rows.NODE_VISITS if isinstance(objective, Paths) else hot_rows.WORD_VISITS
        fresh = isinstance(objective, NegativeSampling) and objective.fresh
        windows = settings.window, settings.fixed_window
        self.task = Word2VecTask(
            text=Text(corpus.ids, corpus.offsets, lottery, *windows, self.run_size),
            cbow=cbow,
            objective=objective,
            vector_size=weights.size,
            most_inputs=1 if fresh else int(np.clip(STEP_RATE / self.first_rate, 1, 2**20)),
            inputs=shared(weights.inputs, kept, context, hot_rows.WORD_VISITS),
            outputs=shared(weights.outputs, visits, inputs_per_step, needed),
            merge_every=hot_rows.MERGE_EVERY,
            frozen_inputs=state.frozen.mask,
        )

    def _plan_chunks(self, threads: int, work_per_token: float) -> None:
        # Many chunks keep the rate's decay smooth, and the threads busy to the end of an epoch.
        # More would keep them waiting for the GIL.
        many = max(self.size // max(128, 16 * threads), MIN_CHUNK)
        self.chunk_size = max(1, min(many, int(CHUNK_WORK / work_per_token)))
        self.run_size = min(RUN_SIZE, self.chunk_size)
        self.threads = max(1, min(threads, self.size // self.chunk_size))

    def new_worker(self) -> Any:
        return kernels().Word2VecWorker(self.task)

    def chunks(self, random: np.random.Generator, span: tuple[float, float]) -> Iterator[Chunk]:
        key, done = int(random.integers(2**63)), 0
        for starts in self._shuffled_runs(random):
            tokens = min(self.run_size * len(starts), self.size)
            progress = span[0] + (span[1] - span[0]) * min(1, (done + tokens / 2) / self.size)
            yield Chunk(
                starts, key, self.first_rate + (self.last_rate - self.first_rate) * progress
            )
            done += tokens

    def _shuffled_runs(self, random: np.random.Generator) -> Iterator[NDArray[np.int64]]:
        """Mix the topics. SGD learns more from that than from one article after another."""
        span, runs = SHUFFLE_SPAN // RUN_SIZE * self.run_size, self.chunk_size // self.run_size
        for first in random.permutation(np.arange(0, self.size, span, dtype=np.int64)):
            starts = np.arange(first, min(first + span, self.size), self.run_size, dtype=np.int64)
            random.shuffle(starts)
            yield from (starts[at : at + runs] for at in range(0, len(starts), runs))

    def train(self, worker: Any, chunk: Chunk) -> Outcome:
        loss, predictions = worker.train(*chunk)
        tokens = np.minimum(self.size - chunk.starts, self.run_size).sum()
        return Outcome(loss, self.loss_limit * predictions, predictions, int(tokens))

    def finish(self, worker: Any) -> None:
        worker.merge()


def _subsampling(
    state: State[Word2VecSettings], corpus: Corpus, is_shard: bool
) -> tuple[NDArray[np.uint32], NDArray[np.float64]]:
    """Return the kernel's lottery, and how many tokens of each word an epoch keeps."""
    settings, rows = state.settings, corpus.vocabulary.ids_in(state.vocabulary)
    known, counts = rows >= 0, np.zeros(len(state.vocabulary), np.int64)
    counts[rows[known]] = corpus.vocabulary.counts[known]
    whole, threshold = (
        state.vocabulary.counts if is_shard else counts,
        settings.threshold(corpus.token_count),
    )
    chances = sampling.keep_chances(whole, threshold, settings.subsampling)
    lottery = np.zeros((len(rows), 2), np.uint32)
    lottery[known, 0] = rows[known]
    lottery[known, 1] = np.ceil(chances[rows[known]] * sampling.CERTAIN)
    return lottery, counts * chances


def _objective(
    state: State[Word2VecSettings], centres: NDArray[np.float64]
) -> tuple[NegativeSampling | Paths | None, NDArray[np.float64]]:
    """Return the objective, and how often each output row meets a centre."""
    settings, counts = state.settings, state.vocabulary.counts
    if settings.objective == "negative":
        chances = sampling.negative_chances(counts, settings.ns_exponent)
        table, size = sampling.negative_table(chances), settings.negative
        return NegativeSampling(table, size, settings.fresh_negatives), centres + size * chances
    if settings.objective == "hierarchical":
        paths = huffman_paths(counts)
        visits: Any = np.bincount(paths.nodes, np.repeat(centres, np.diff(paths.offsets)))
        return paths, visits
    return None, np.ones(len(counts))

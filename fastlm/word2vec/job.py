"""Lays out a model and a corpus as the arrays that the Word2Vec kernel reads."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.threads import count_threads
from fastlm._native.isa import kernels
from fastlm.text.corpus import Corpus
from fastlm.training.epochs import Outcome
from fastlm.word2vec import hot_rows, sampling
from fastlm.word2vec.huffman import huffman_paths

if TYPE_CHECKING:
    from fastlm.word2vec.model import Word2Vec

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

    def __init__(self, model: "Word2Vec", corpus: Corpus, is_shard: bool = False) -> None:
        """A shard is a part of the text that the model's vocabulary was counted on."""
        self.is_shard = is_shard
        self.architecture, self.objective = model.architecture, model.objective
        self.vector_size, self.negative = model.vector_size, model.negative
        self.window, self.fixed_window = model.window, model.fixed_window
        self.fresh_negatives = model.fresh_negatives and model.objective == "negative"
        self.first_rate = model._rate(corpus.token_count)
        self.last_rate = min(model.min_learning_rate, self.first_rate)
        self.most_inputs = (
            1 if self.fresh_negatives else int(np.clip(STEP_RATE / self.first_rate, 1, 2**20))
        )
        self.inputs, self.outputs = model._weights.inputs, model._weights.outputs
        self.frozen = model._frozen.mask
        self.ids, self.offsets, self.size = corpus.ids, corpus.offsets, corpus.token_count

        kept = self._plan_subsampling(model, corpus)
        centres = kept / max(kept.sum(), 1e-300)
        outputs = self._plan_objective(model, centres)
        context = model._mean_context
        inputs_per_step = context if self.architecture == "skipgram" else 1
        work = (inputs_per_step * outputs.sum() + context) * self.inputs.shape[1]
        self._plan_chunks(count_threads(model.workers), work)

        self.merge_every = hot_rows.MERGE_EVERY
        # The full softmax writes every row, but a row learns from its own word.
        output_visits = kept if self.objective == "softmax" else outputs * kept.sum()
        needed = hot_rows.NODE_VISITS if self.objective == "hierarchical" else hot_rows.WORD_VISITS
        pace, row_bytes = self.merge_every / max(kept.sum(), 1), self.inputs.strides[0]
        self.input_shares = hot_rows.merge_shares(
            kept, pace * context, hot_rows.WORD_VISITS, self.threads, row_bytes
        )
        self.output_shares = hot_rows.merge_shares(
            output_visits, pace * inputs_per_step, needed, self.threads, row_bytes
        )

    def _plan_subsampling(self, model: "Word2Vec", corpus: Corpus) -> NDArray[np.float64]:
        """Decide the fate of each type. Return how many tokens of each word an epoch keeps."""
        rows = corpus.vocabulary.ids_in(model.vocabulary)
        known = rows >= 0
        counts = np.zeros(len(model.vocabulary), np.int64)
        counts[rows[known]] = corpus.vocabulary.counts[known]
        whole = model.vocabulary.counts if self.is_shard else counts
        chances = sampling.keep_chances(whole, model._sample(corpus.token_count), model.subsampling)
        self.fates = np.zeros((len(rows), 2), np.uint32)
        self.fates[known, 0] = rows[known]
        self.fates[known, 1] = np.ceil(chances[rows[known]] * sampling.CERTAIN)
        return counts * chances

    def _plan_objective(
        self, model: "Word2Vec", centres: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Build the objective's table. Return how often each output row meets a centre."""
        counts = model.vocabulary.counts
        if self.objective == "negative":
            chances = sampling.negative_chances(counts, model.ns_exponent)
            self.negative_table = sampling.negative_table(chances)
            self.most_outputs = self.negative + 2
            outputs = centres + self.negative * chances
        elif self.objective == "hierarchical":
            self.paths = huffman_paths(counts)
            depths = np.diff(self.paths.offsets)
            self.most_outputs = int(depths.max())
            outputs = np.zeros(len(counts) - 1)
            np.add.at(outputs, self.paths.nodes, np.repeat(centres, depths))
        else:
            self.most_outputs = len(counts)
            outputs = np.ones(len(counts))
        is_softmax = self.objective == "softmax"
        untrained_loss = math.log(len(counts)) if is_softmax else outputs.sum() * math.log(2)
        self.loss_limit = 5 * max(untrained_loss, 1.0)
        return outputs

    def _plan_chunks(self, threads: int, work_per_token: float) -> None:
        # Many chunks keep the rate's decay smooth, and the threads busy to the end of an epoch.
        # More would keep them waiting for the GIL.
        many = max(self.size // max(128, 16 * threads), MIN_CHUNK)
        self.chunk_size = max(1, min(many, int(CHUNK_WORK / work_per_token)))
        self.run_size = min(RUN_SIZE, self.chunk_size)
        self.threads = max(1, min(threads, self.size // self.chunk_size))

    def new_worker(self) -> Any:
        return kernels().Word2VecWorker(self)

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

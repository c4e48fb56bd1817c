"""Lays out a state and a corpus as the Word2Vec kernel's task."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Float64s
from fastlm._base.errors import SettingError
from fastlm._base.threads import count_threads
from fastlm._native.isa import kernels
from fastlm._native.training.records import Bags, Text, Word2VecTask
from fastlm.models.word2vec import sampling
from fastlm.models.word2vec.hot_rows import NODES, WORDS, Load, Run, share_bags, share_rows
from fastlm.models.word2vec.minibatch import Steps, plan_steps
from fastlm.models.word2vec.settings import (
    Word2VecSettings,
    initial_rate,
    mean_context,
    predictions_per_token,
    subsampling_threshold,
)
from fastlm.text.corpora.corpus import Corpus
from fastlm.training.epochs import ChunkResult
from fastlm.training.state import EmbeddingState

CHUNK_WORK = 6e9  # multiply-adds in the dot products of a chunk: about a tenth of a second
FETCH_WORK = 4  # fetching a row takes as long as so many dot products with it
MIN_CHUNK = 4096  # tokens, unless so many would be over MIN_CHUNK_WORK
MIN_CHUNK_WORK = 1e9
RUN_SIZE = 1024  # consecutive tokens that are trained in their order
BAG_RUN_SIZES = (32, 256)  # at least, and in skip-gram at most: it minds stale inputs more
BAGS_IN_FLIGHT = 2048  # tokens in the runs of all threads; more would cost quality
SHUFFLE_SPAN = 1 << 26  # tokens; a mapped corpus needs this many in memory at a time


class Chunk(NamedTuple):
    starts: NDArray[np.int64]  # of its runs
    key: int
    rate: float


class Word2VecJob:
    unit = "tokens"

    def __init__(
        self,
        state: EmbeddingState[Word2VecSettings],
        corpus: Corpus,
        is_shard: bool = False,
        *,
        other_work: float = 0,
        locks: Float32s | None = None,
    ) -> None:
        """A shard is a part of the text that the state's vocabulary was counted on.

        `other_work` is how many more predictions of each centre its chunks should leave time for.
        `locks` has the share of its updates that each input row takes.
        """
        if state.settings.objective == "both":
            raise SettingError("this kind of run trains one `objective`: choose another than both")
        settings, weights, self.size = state.settings, state.weights, corpus.token_count
        self.first_rate = initial_rate(settings, state.most_tokens, state.vocabulary.counts)
        self.last_rate = min(settings.min_learning_rate, self.first_rate)
        lottery, kept = _subsampling(state, corpus, is_shard)
        shares = kept / max(kept.sum(), 1e-300)
        (bags, frozen), threads = _inputs(state, locks), count_threads(settings.workers)
        counts = state.vocabulary.counts
        steps = plan_steps(settings, counts, shares, self.first_rate, composed=bags is not None)
        self.steps, self.loss_limit = steps, 5 * max(steps.untrained_loss, 1.0)
        cbow, met = settings.architecture == "cbow", steps.meetings.sum()
        sets = predictions_per_token(settings) if settings.fresh_negatives else 1  # of outputs
        fetched = met * (sets + other_work) + mean_context(settings)
        if bags is not None:
            fetched += (shares * np.diff(bags.offsets)).sum()
        work = (predictions_per_token(settings) + other_work) * met + FETCH_WORK * fetched
        self.work = work * max(weights.inputs.shape[1], 64)  # narrower rows save little time
        least, most = BAG_RUN_SIZES
        bag_run = int(np.clip(BAGS_IN_FLIGHT // threads, least, RUN_SIZE if cbow else most))
        self._plan_chunks(threads, settings.epochs, RUN_SIZE if bags is None else bag_run)

        centres, per_run = kept.sum() * settings.epochs, kept.sum() * self.run_size / self.size
        run = Run(self.threads, self.first_rate, centres, per_run)
        (inputs, outputs), shared_bags = _loads(settings, steps, shares), None
        if bags is not None:  # private rows behind them would be stale twice over
            shared_bags = share_bags(bags, inputs, run, steps.untrained_loss / np.log(2))
            if locks is not None:
                shared_bags.shares[:] *= locks[bags.rows]
            inputs = inputs._replace(writes=inputs.writes[:0])
        windows = settings.window, settings.fixed_window
        self.task = Word2VecTask(
            text=Text(corpus.ids, corpus.offsets, lottery, *windows, self.run_size),
            cbow=cbow,
            objective=steps.objective,
            vector_size=weights.size,
            centres=steps.centres,
            most_inputs=steps.most_inputs,
            inputs=share_rows(weights.inputs, inputs, run),
            outputs=share_rows(weights.outputs, outputs, run),
            frozen_inputs=frozen,
            bags=shared_bags,
        )

    def _plan_chunks(self, threads: int, epochs: int, run_size: int) -> None:
        self._least_chunk = max(1, min(MIN_CHUNK, int(MIN_CHUNK_WORK / self.work)))
        self.run_size = min(run_size, self._least_chunk)
        self.threads = max(1, min(threads, self.size // self._least_chunk))
        # Many chunks keep the rate's decay smooth. More would keep the threads waiting for the GIL.
        self.chunk_size = max(self.size // max(32, 128 // epochs), self._least_chunk)
        self.limit_chunks(self.work)

    def limit_chunks(self, work: float) -> None:
        """Keep chunks short enough for Ctrl-C, with this `work` for each token."""
        self.chunk_size = max(self.run_size, min(self.chunk_size, int(CHUNK_WORK / work)))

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
        span, left = SHUFFLE_SPAN // RUN_SIZE * self.run_size, -(-self.size // self.run_size)
        most = self.chunk_size // self.run_size
        least = min(most, max(self._least_chunk // self.run_size, left // (64 * self.threads)))
        for first in random.permutation(np.arange(0, self.size, span, dtype=np.int64)):
            starts = np.arange(first, min(first + span, self.size), self.run_size, dtype=np.int64)
            random.shuffle(starts)
            while len(starts):  # the last chunks are smaller, so that all threads end together
                runs = min(len(starts), most, max(least, left // (2 * self.threads)))
                yield starts[:runs]
                starts, left = starts[runs:], left - runs

    def train(self, worker: Any, chunk: Chunk) -> ChunkResult:
        loss, predictions = worker.train(*chunk)
        overhang = max(0, int(chunk.starts.max()) + self.run_size - self.size)
        tokens = len(chunk.starts) * self.run_size - overhang
        return ChunkResult(loss, self.loss_limit * predictions, predictions, tokens)


def _inputs(
    state: EmbeddingState[Any], locks: Float32s | None
) -> tuple[Bags | None, NDArray[np.uint8]]:
    """Return the inputs' bags, and which inputs are frozen. Only a bag's rows can take shares."""
    bags, frozen = state.weights.bags(), state.frozen.mask
    if locks is None or bags is not None:
        return bags, frozen
    if not np.isin(locks, (0, 1)).all():
        rows = np.arange(len(locks) + 1, dtype=np.int64)
        bags = Bags(rows, rows[:-1].astype(np.int32), np.ones(len(locks), np.float32))
    return bags, frozen | (locks == 0)


def _loads(settings: Word2VecSettings, steps: Steps, shares: Float64s) -> tuple[Load, Load]:
    """Reckon the load on the input and output rows, from each word's share of the centres."""
    cbow, context = settings.architecture == "cbow", mean_context(settings)
    group = max(steps.centres, 1 + cbow)
    # A mean is shorter than its rows and settles more slowly, unless a tree's many nodes pull it.
    ease = 0.5 if cbow and settings.objective == "negative" else 1
    inputs = Load(WORDS, shares * (context / group + 1.5), shares * context * ease)
    if settings.objective == "hierarchical":
        return inputs, Load(NODES, steps.meetings, steps.meetings * predictions_per_token(settings))
    # A word that is not the centre is mostly known for that already, and so is pulled less.
    pulls = 3 * shares if settings.objective == "softmax" else steps.meetings / 2
    writes = shares + (steps.meetings - shares) / group
    return inputs, Load(WORDS, writes, pulls * predictions_per_token(settings) * ease)


def _subsampling(
    state: EmbeddingState[Word2VecSettings], corpus: Corpus, is_shard: bool
) -> tuple[NDArray[np.uint32], Float64s]:
    """Return the kernel's lottery, and how many tokens of each word an epoch keeps."""
    settings, rows = state.settings, corpus.vocabulary.ids_in(state.vocabulary)
    known, counts = rows >= 0, np.zeros(len(state.vocabulary), np.int64)
    counts[rows[known]] = corpus.vocabulary.counts[known]
    whole, threshold = (
        state.vocabulary.counts if is_shard else counts,
        subsampling_threshold(settings, corpus.token_count),
    )
    chances = sampling.keep_probabilities(whole, threshold, settings.subsampling)
    lottery = np.zeros((len(rows), 2), np.uint32)
    lottery[known, 0] = rows[known]
    lottery[known, 1] = np.ceil(chances[rows[known]] * sampling.CERTAIN)
    return lottery, counts * chances

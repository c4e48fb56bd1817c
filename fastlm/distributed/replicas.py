"""Word2Vec on a cluster: data-parallel replicas, with local SGD and delayed model averaging.

Each replica has all the weights and one shard of the text. A sync period is a series of short
*rounds*. Communication overlaps computation: a replica trains a round in a thread of its own, while
Dask brings it the deltas that all replicas packed before that round. After a period's last round
all rows are merged, so that the replicas are equal and the client can keep their weights.
`averaging.py` has the rule for merging.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from fastlm._base.arrays import Float64s, Int64s
from fastlm.distributed.averaging import Deltas, GlobalState, ModelAverager, SendSchedule
from fastlm.distributed.cluster import Future, WorkerResident
from fastlm.distributed.job import ClusterJob, StateTemplate, SyncPeriod
from fastlm.distributed.shards import Shards
from fastlm.models.word2vec.job import MIN_CHUNK, Chunk, Word2VecJob
from fastlm.models.word2vec.minibatch import plan_minibatches
from fastlm.models.word2vec.rates import plan_rates
from fastlm.models.word2vec.sampling import counts_by_row, keep_probabilities
from fastlm.models.word2vec.settings import (
    adapts_rates,
    common_rate,
    mean_context_size,
    predictions_per_token,
    subsampling_threshold,
)
from fastlm.text.corpora.corpus import Corpus
from fastlm.training.epochs import ChunkResult, WorkerPool, epoch_random
from fastlm.training.state import EmbeddingState

ROUNDS_PER_REPLICA = 100  # in all epochs, at least: the more replicas, the sooner they drift apart
# These three count tokens for each word of the vocabulary.
LONG_TRAINING = 5000  # of all epochs, past which half as many rounds do
ROUND_TOKENS = 64  # of one thread, at most
PERIOD_TOKENS = 2000  # of one thread, at most
# Averaging delays learning. A low learning rate makes up for it, by a power of the replicas.
RATE_EXPONENT = 0.2
HIGHEST_RAISED_RATE = 0.05  # past it, a higher rate gave worse vectors


class Replica(WorkerResident):
    def __init__(
        self,
        corpus: Corpus,
        template: StateTemplate,
        start: GlobalState,
        schedules: list[SendSchedule],
        shard: int,
        is_update: bool,
    ) -> None:
        state = template.build()
        self._shard = shard
        self._averager = ModelAverager([*state.weights.parts().values()], start, schedules, shard)
        # An update subsamples words by their frequency in the new text, which the vocabulary lacks.
        self._job = Word2VecJob(state, corpus, is_shard=not is_update, in_rounds=True)
        self._pool = WorkerPool(self._job)
        self._background = ThreadPoolExecutor(1, "fastlm_replica")

    def begin(self, period: SyncPeriod, rounds: int, _after: object = None) -> Deltas:
        """Train the first round of a period, and go on as `exchange` does.

        `_after` is the end of the period before, for Dask to wait for.
        """
        random = np.random.default_rng([period.epoch_seed, self._shard])
        chunks = list(self._job.chunks(random, period.epoch_span))
        self._rounds = _split_into_rounds(chunks, period, rounds, self._job.threads)
        self._rounds_done = 0
        self._result = ChunkResult()
        self._training = self._background.submit(self._pool.run, self._rounds[0])
        return self.exchange([])

    def exchange(self, received: list[Deltas]) -> Deltas:
        """Wait for the current round, merge the deltas from before it, and start the next."""
        self._result = self._result.plus(self._training.result())
        if received:
            self._averager.merge(received)
        self._rounds_done += 1
        if self._rounds_done == len(self._rounds):
            return self._averager.pack(None)
        deltas = self._averager.pack(self._rounds_done)
        self._training = self._background.submit(self._pool.run, self._rounds[self._rounds_done])
        return deltas

    def end(self, received: list[Deltas]) -> tuple[ChunkResult, GlobalState | None]:
        """Merge all rows. The replicas are then equal, so only the first returns its weights."""
        self._averager.merge(received)
        self._averager.reset_to_global()
        return self._result, None if self._shard else self._averager.global_state()


def _split_into_rounds(
    chunks: list[Chunk], period: SyncPeriod, rounds: int, threads: int
) -> list[list[Chunk]]:
    """Regroup a period's part of an epoch's chunks, so that all threads end a round together."""
    sizes = [len(chunk.starts) for chunk in chunks]
    largest = max(sizes)
    starts = np.concatenate([chunk.starts for chunk in chunks])
    rates = np.repeat([chunk.rate for chunk in chunks], sizes)

    def equal_chunks(indices: Int64s) -> list[Chunk]:
        pieces = np.array_split(indices, threads * (len(indices) // (threads * largest) + 1))
        return [Chunk(starts[p], chunks[0].key, float(rates[p].mean())) for p in pieces if len(p)]

    indices = np.array_split(np.arange(len(starts)), period.per_epoch)[period.number]
    return list(map(equal_chunks, np.array_split(indices, rounds)))


class ReplicasJob(ClusterJob):
    """Plans the periods and their `rounds`, and submits the replicas' tasks."""

    unit = "tokens"

    def __init__(self, state: EmbeddingState[Any], shards: Shards, progress: bool) -> None:
        super().__init__(state, shards)
        self.size = shards.token_count
        replicas = len(shards.sizes)
        sample = min(1.0, subsampling_threshold(state.settings, self.size))
        self.settings = replace(self.settings, sample=sample)
        if not adapts_rates(self.settings):
            rate = common_rate(self.settings)
            rate = max(rate, min(rate * replicas**RATE_EXPONENT, HIGHEST_RAISED_RATE))
            self.settings = replace(self.settings, learning_rate=rate)

        epochs = state.settings.epochs
        tokens_per_word = max(shards.sizes) / (len(state.vocabulary) * shards.threads(0))
        is_long = self.size * epochs > LONG_TRAINING * len(state.vocabulary)
        min_rounds = ROUNDS_PER_REPLICA * replicas / (2 if is_long else 1)
        epoch_rounds = max(min_rounds / epochs, tokens_per_word / ROUND_TOKENS)
        epoch_rounds = min(epoch_rounds, max(shards.sizes) / MIN_CHUNK)
        self.periods_per_epoch = math.ceil(tokens_per_word / PERIOD_TOKENS)
        self.rounds = math.ceil(epoch_rounds / self.periods_per_epoch)  # of a period

        parts = self.periods_per_epoch * self.rounds * replicas  # of an epoch
        self._schedules = [SendSchedule(sums / parts, replicas) for sums in self._summed_rates()]
        self._momentum: Deltas = []
        self._ends_ahead: list[Future] = []

    def _summed_rates(self) -> tuple[Float64s, Float64s]:
        """Estimate the summed rates of an epoch's updates of each input row and each output row."""
        settings = self.settings
        words = self.state.vocabulary
        types = self.shards.vocabulary
        counts = counts_by_row(types.counts, types.ids_in(words), len(words))
        keep = keep_probabilities(counts, settings.sample, settings.subsampling)
        kept = counts * keep
        context = mean_context_size(settings)
        rates = plan_rates(settings, words.counts * keep, context)
        row_rates = rates.first * rates.factors
        steps = plan_minibatches(
            settings, words.counts, kept / kept.sum(), rates.first, paths=self.state.tree
        )
        predictions = predictions_per_token(settings)
        # In CBOW an input takes the whole gradient of each window, but is only a part of its mean.
        inputs: Any = kept * row_rates * predictions
        if (bags := self.state.weights.bags()) is not None:
            uses = np.repeat(inputs, np.diff(bags.offsets))
            inputs = np.bincount(bags.rows, uses * bags.weights, len(self.state.weights.inputs))
        return inputs, steps.output_visits * row_rates * kept.sum() * predictions

    def _start_trainers(self) -> list[Future]:
        cluster = self.cluster
        corpora = self.shards.corpora()
        weights = list(map(np.ascontiguousarray, self.state.weights.parts().values()))
        is_update = self.state.first_epoch > 0

        def start(shard: int) -> Future:
            state = cluster.send(shard, GlobalState(weights, self._momentum))
            schedules = cluster.send(shard, self._schedules)
            data = corpora[shard], self.send_template(shard), state, schedules
            return cluster.submit(shard, Replica, *data, shard, is_update)

        return list(map(start, cluster.shards))

    def _train_period(self, period: SyncPeriod) -> list[ChunkResult]:
        """The workers go on with the next period while the client fetches this one's weights."""
        no_ends = [None] * len(self._trainers)
        ends = self._ends_ahead if self._running_ahead else self._submit(period, no_ends)
        self._running_ahead = self._next_period(period)
        self._ends_ahead = self._submit(self._running_ahead, ends) if self._running_ahead else []
        results, states = zip(*self.cluster.gather(ends), strict=True)
        weights, self._momentum = states[0]
        for ours, merged in zip(self.state.weights.parts().values(), weights, strict=True):
            ours[...] = merged
        return list(results)

    def _next_period(self, period: SyncPeriod) -> SyncPeriod | None:
        """Return the period that will follow, unless a callback changes the epochs or the seed."""
        if period.number + 1 < period.per_epoch:
            return period._replace(number=period.number + 1)
        epochs = self.state.settings.epochs
        done = len(self.state.run) + 1
        if done >= epochs:
            return None
        random = epoch_random(self.state.settings.seed, len(self.state.history) + 1)
        return next(self.chunks(random, (done / epochs, (done + 1) / epochs)))

    def _submit(self, period: SyncPeriod, after: list[Any]) -> list[Future]:
        """Submit all tasks of a period, and return the last of each replica."""
        deltas = [
            self.cluster.submit(shard, Replica.begin, replica, period, self.rounds, after[shard])
            for shard, replica in enumerate(self._trainers)
        ]
        for _ in range(1, self.rounds):
            deltas = self.cluster.submit_each(Replica.exchange, self._trainers, deltas)
        return self.cluster.submit_each(Replica.end, self._trainers, deltas)

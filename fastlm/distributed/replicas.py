"""Word2Vec on a cluster: replicas train on their own text, while their changes travel.

A leg is a run of short rounds. A replica trains each in a thread of its own, and meanwhile Dask
brings it the packets that all replicas made before that round. After a leg's last round all rows
are merged, so that the replicas are equal and the client can keep their weights.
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
from fastlm.models.word2vec.minibatch import plan_steps
from fastlm.models.word2vec.sampling import keep_probabilities
from fastlm.models.word2vec.settings import (
    initial_rate,
    mean_context,
    predictions_per_token,
    subsampling_threshold,
)
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.epochs import ChunkResult, WorkerPool
from fastlm.training.state import EmbeddingState

ROUNDS_PER_REPLICA = 100  # in a run, at least: the more replicas, the sooner they drift apart
LONG_RUN = 5000  # tokens for each word of the vocabulary, past which half as many rounds do
ROUND_TOKENS, PERIOD_TOKENS = 64, 2000  # of a thread, at most, for each word of the vocabulary
HIGHEST_RAISED_RATE = 0.05  # past it, a higher rate gave worse vectors


class Replica(WorkerResident):
    def __init__(
        self,
        corpus: Corpus,
        blueprint: StateTemplate,
        start: GlobalState,
        timetables: list[SendSchedule],
        part: int,
        is_update: bool,
    ) -> None:
        state, self._part = blueprint.build(), part
        own = list(state.weights.parts().values())
        self._consensus = ModelAverager(own, start, timetables, part)
        # An update thins out words by their share of the new text, which the vocabulary lacks.
        self._job = Word2VecJob(state, corpus, is_shard=not is_update)
        self._crew, self._trainer = WorkerPool(self._job), ThreadPoolExecutor(1, "fastlm_replica")

    def begin(self, leg: SyncPeriod, rounds: int, _after: object = None) -> Deltas:
        """Train the first round of a leg, and go on as `exchange` does.

        `_after` is the end of the leg before, for Dask to wait for.
        """
        chunks = list(self._job.chunks(np.random.default_rng([leg.seed, self._part]), leg.span))
        runs = np.array_split(np.arange(sum(len(chunk.starts) for chunk in chunks)), leg.of)
        self._rounds = _recut(chunks, np.array_split(runs[leg.number], rounds), self._job.threads)
        self._done, self._outcome = 0, ChunkResult()
        self._training = self._trainer.submit(self._crew.run, self._rounds[0])
        return self.exchange([])

    def exchange(self, packets: list[Deltas]) -> Deltas:
        """Await the round under way, merge the packets from before it, and start the next."""
        self._outcome = self._outcome.plus(self._training.result())
        if packets:
            self._consensus.merge(packets)
        self._done += 1
        if self._done == len(self._rounds):
            return self._consensus.pack(None)
        packet = self._consensus.pack(self._done)
        self._training = self._trainer.submit(self._crew.run, self._rounds[self._done])
        return packet

    def end(self, packets: list[Deltas]) -> tuple[ChunkResult, GlobalState | None]:
        """The first replica speaks for all."""
        self._consensus.merge(packets)
        self._consensus.settle()
        return self._outcome, None if self._part else self._consensus.agreement()


def _recut(chunks: list[Chunk], rounds: list[Int64s], threads: int) -> list[list[Chunk]]:
    """Give each round its runs, in equal chunks, so that all threads end it together."""
    sizes = [len(chunk.starts) for chunk in chunks]
    starts = np.concatenate([chunk.starts for chunk in chunks])
    rates, most = np.repeat([chunk.rate for chunk in chunks], sizes), max(sizes)

    def cut(runs: Int64s) -> list[Chunk]:
        pieces = np.array_split(runs, threads * (len(runs) // (threads * most) + 1))
        return [Chunk(starts[p], chunks[0].key, float(rates[p].mean())) for p in pieces if len(p)]

    return list(map(cut, rounds))


class ReplicasJob(ClusterJob):
    unit = "tokens"

    def __init__(self, state: EmbeddingState[Any], shards: Shards, progress: bool) -> None:
        super().__init__(state, shards)
        settings = state.settings
        self.size, longest, replicas = shards.token_count, max(shards.sizes), len(shards.sizes)
        rate = initial_rate(settings, state.most_tokens, state.vocabulary.counts)
        # Merging delays learning, and a low rate can make up for it.
        rate = max(rate, min(rate * replicas**0.2, HIGHEST_RAISED_RATE))
        sample = min(1.0, subsampling_threshold(settings, self.size))
        self.settings = replace(self.settings, learning_rate=rate, sample=sample)
        per_word = longest / (len(state.vocabulary) * shards.threads(0))
        self.legs = math.ceil(per_word / PERIOD_TOKENS)
        is_long = self.size * settings.epochs > LONG_RUN * len(state.vocabulary)
        least = ROUNDS_PER_REPLICA * replicas / (2 if is_long else 1)
        wanted = max(least / settings.epochs, per_word / ROUND_TOKENS)
        self.rounds = math.ceil(min(wanted, longest / MIN_CHUNK) / self.legs)  # of a leg
        self._waiting: Deltas = []
        self._ends: list[Future] = []  # of the leg that is foreseen
        per_round = rate / (self.legs * self.rounds * replicas)
        self._timetables = [
            SendSchedule(updates * per_round, replicas)
            for updates in _updates(state, self.settings, shards.vocabulary)
        ]

    def _start(self) -> list[Future]:
        cluster, corpora = self.cluster, self.shards.corpora()
        weights = list(map(np.ascontiguousarray, self.state.weights.parts().values()))
        agreement = GlobalState(weights, self._waiting)

        def start(part: int) -> Future:
            sent = cluster.send(part, agreement), cluster.send(part, self._timetables)
            given = corpora[part], self.blueprint(part), *sent, part, self.state.first_epoch > 0
            return cluster.submit(part, Replica, *given)

        return list(map(start, cluster.parts))

    def _leg(self, states: list[Future], leg: SyncPeriod) -> list[ChunkResult]:
        """The workers go on with the next leg while the weights of this one come home."""
        ends = self._ends if self._foreseen else self._submit(states, leg, [None] * len(states))
        self._foreseen = self._after(leg)
        self._ends = self._submit(states, self._foreseen, ends) if self._foreseen else []
        outcomes, agreements = zip(*self.cluster.gather(ends), strict=True)
        weights, self._waiting = agreements[0]
        for own, agreed in zip(self.state.weights.parts().values(), weights, strict=True):
            own[...] = agreed
        return list(outcomes)

    def _submit(self, states: list[Future], leg: SyncPeriod, after: list[Any]) -> list[Future]:
        cluster = self.cluster
        packets = [
            cluster.submit(part, Replica.begin, states[part], leg, self.rounds, after[part])
            for part in cluster.parts
        ]
        for _ in range(1, self.rounds):
            packets = cluster.submit_each(Replica.exchange, states, packets)
        return cluster.submit_each(Replica.end, states, packets)


def _updates(
    state: EmbeddingState[Any], settings: Any, types: Vocabulary
) -> tuple[Float64s, Float64s]:
    """Reckon how often an epoch of a text with these `types` updates each input and output row."""
    words, rows = state.vocabulary, types.ids_in(state.vocabulary)
    counts = np.zeros(len(words), np.int64)
    counts[rows[rows >= 0]] = types.counts[rows >= 0]
    kept = counts * keep_probabilities(counts, settings.sample, settings.subsampling)
    steps = plan_steps(settings, words.counts, kept / kept.sum(), settings.learning_rate)
    inputs: Any = kept * mean_context(settings)
    if settings.architecture == "cbow":  # each takes the whole error, but is a part of the mean
        inputs = kept
    if (bags := state.weights.bags()) is not None:
        uses = np.repeat(inputs, np.diff(bags.offsets))
        inputs = np.bincount(bags.rows, uses * bags.weights, len(state.weights.inputs))
    return inputs, steps.meetings * kept.sum() * predictions_per_token(settings)

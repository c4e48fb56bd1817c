"""What the training loop sees of a cluster: a job whose chunks are sync periods.

A sync period is an epoch, or a part of one. It ends with the client holding the weights, so it is
also all that a dead worker costs.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from fastlm.distributed.cluster import Future
from fastlm.distributed.shards import Shards
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.epochs import ChunkResult, draw_key
from fastlm.training.frozen_rows import FrozenRows
from fastlm.training.state import EmbeddingState
from fastlm.training.weights import Weights


class SyncPeriod(NamedTuple):
    epoch_seed: int
    epoch_span: tuple[float, float]  # as fractions of the whole training
    number: int  # within its epoch
    per_epoch: int


class StateTemplate(NamedTuple):
    """A state without its weights, and without the user's code, which may not pickle."""

    settings: Any
    vocabulary: Vocabulary
    weights_type: type[Weights]
    layout: Any
    frozen: FrozenRows

    def build(self) -> EmbeddingState[Any]:
        weights = self.weights_type(self.settings, self.layout)
        lexicon = Lexicon(self.vocabulary, Tokenizer.of(None))
        return EmbeddingState(self.settings, lexicon, weights, self.frozen)


class ClusterJob:
    """The base of both cluster jobs. The client has one thread, which trains nothing itself."""

    threads = 1
    periods_per_epoch = 1
    size: int
    unit: str

    def __init__(self, state: EmbeddingState[Any], shards: Shards) -> None:
        self.state = state
        self.shards = shards
        self.cluster = shards.cluster
        self.settings = replace(state.settings, stop_words=None)  # of the workers
        self._trainers: list[Future] = []
        self._moves = -1  # the cluster's, when the trainers were made
        self._running_ahead: SyncPeriod | None = None  # which the workers have begun already

    def send_template(self, shard: int) -> Future:
        state = self.state
        settings = replace(self.settings, workers=self.shards.threads(shard))
        shape = type(state.weights), state.weights.layout, state.frozen
        return self.cluster.send(shard, StateTemplate(settings, state.vocabulary, *shape))

    def new_worker(self) -> None:
        """The state of training is on the cluster, so the client's thread has none."""

    def chunks(self, random: np.random.Generator, span: tuple[float, float]) -> Iterator[Any]:
        seed = draw_key(random)
        count = self.periods_per_epoch
        return (SyncPeriod(seed, span, number, count) for number in range(count))

    def train(self, worker: None, chunk: SyncPeriod) -> ChunkResult:
        return self.cluster.retrying(lambda: self._attempt(chunk))

    def _attempt(self, period: SyncPeriod) -> ChunkResult:
        # Tasks of an abandoned period may still run, so the trainers that they change are dropped.
        if self._moves != self.cluster.moves or self._running_ahead not in (None, period):
            self._trainers = []  # which frees their memory first
            self._running_ahead = None
            self._trainers = self._start_trainers()
            self._moves = self.cluster.moves
        return reduce(ChunkResult.plus, self._train_period(period))

    def _start_trainers(self) -> list[Future]:
        """Give each shard's worker an object that trains, starting from the client's weights."""
        raise NotImplementedError

    def _train_period(self, period: SyncPeriod) -> list[ChunkResult]:
        """Train a period. Change the client's weights last, when nothing can fail."""
        raise NotImplementedError

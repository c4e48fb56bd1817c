"""What both jobs share. A leg is a chunk to the client, which holds the weights after each."""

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
from fastlm.training.epochs import ChunkResult, epoch_random
from fastlm.training.frozen_rows import FrozenRows
from fastlm.training.state import EmbeddingState
from fastlm.training.weights import Weights


class SyncPeriod(NamedTuple):
    seed: int  # of its epoch
    span: tuple[float, float]  # of its epoch, as fractions of the run
    number: int
    of: int


class StateTemplate(NamedTuple):
    """A state without its weights, and without what cannot travel."""

    settings: Any
    vocabulary: Vocabulary
    weights_type: type[Weights]
    layout: Any
    frozen: FrozenRows

    def build(self) -> EmbeddingState[Any]:
        weights = self.weights_type.blank(self.settings, self.layout)
        lexicon = Lexicon(self.vocabulary, Tokenizer.of(None))
        return EmbeddingState(self.settings, lexicon, weights, self.frozen)


class ClusterJob:
    threads, legs = 1, 1
    size: int
    unit: str

    def __init__(self, state: EmbeddingState[Any], shards: Shards) -> None:
        self.state, self.shards, self.cluster = state, shards, shards.cluster
        self.settings = replace(state.settings, stop_words=None)  # of the workers
        self._states: list[Future] = []
        self._moves = -1
        self._foreseen: SyncPeriod | None = None  # one that the workers have begun already

    def blueprint(self, part: int) -> Future:
        settings = replace(self.settings, workers=self.shards.threads(part))
        state = self.state
        blueprint = StateTemplate(
            settings, state.vocabulary, type(state.weights), state.weights.layout, state.frozen
        )
        return self.cluster.send(part, blueprint)

    def new_worker(self) -> None:
        """The client trains nothing itself."""

    def chunks(
        self, random: np.random.Generator, span: tuple[float, float]
    ) -> Iterator[SyncPeriod]:
        seed = int(random.integers(2**63))
        return (SyncPeriod(seed, span, number, self.legs) for number in range(self.legs))

    def _after(self, leg: SyncPeriod) -> SyncPeriod | None:
        """Return the leg that will follow, unless a callback changes the epochs."""
        if leg.number + 1 < leg.of:
            return leg._replace(number=leg.number + 1)
        state, epochs = self.state, self.state.settings.epochs
        if (done := len(state.run) + 1) >= epochs:
            return None
        random = epoch_random(state.settings.seed, len(state.history) + 1)
        return next(self.chunks(random, (done / epochs, (done + 1) / epochs)))

    def train(self, worker: None, chunk: SyncPeriod) -> ChunkResult:
        return self.cluster.retrying(lambda: self._attempt(chunk))

    def _attempt(self, leg: SyncPeriod) -> ChunkResult:
        # Tasks of a broken leg may still run, so the states that they change are all dropped.
        if self._moves != self.cluster.moves or self._foreseen not in (None, leg):
            self._states, self._foreseen = [], None
            self._states, self._moves = self._start(), self.cluster.moves
        return reduce(ChunkResult.plus, self._leg(self._states, leg))

    def _start(self) -> list[Future]:
        """Give each part a state with the client's weights."""
        raise NotImplementedError

    def _leg(self, states: list[Future], leg: SyncPeriod) -> list[ChunkResult]:
        """Train a leg. Change the client's weights last, when nothing can fail."""
        raise NotImplementedError

"""What both models' jobs share. To the client's loop over an epoch, a round is one chunk."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastlm.distributed.shards import Shards
from fastlm.training.embedding import Embedding
from fastlm.training.epochs import Outcome

if TYPE_CHECKING:
    from distributed import Future


class Round(NamedTuple):
    seed: int  # of its epoch
    span: tuple[float, float]  # of its epoch, as fractions of the run
    number: int
    of: int


class Blueprint(NamedTuple):
    """All that a worker needs to make its own model, but for the weights."""

    model: Any  # unfitted
    vocabulary: Any
    frozen: Any

    def build(self) -> Any:
        model = replace(self.model)
        model._vocabulary, model._frozen = self.vocabulary, self.frozen
        model._weights = model._blank_weights()
        return model


class RoundsJob:
    threads, rounds = 1, 1
    size: int
    unit: str

    def __init__(self, model: Embedding, shards: Shards) -> None:
        self.model, self.shards, self.cluster = model, shards, shards.cluster
        self.settings: dict[str, Any] = {}  # that differ on the workers
        self._states: list[Future] = []
        self._moves = -1

    def blueprint(self, part: int) -> "Future":
        threads = self.shards.threads(part)
        model = replace(
            self.model, workers=threads, tokenizer=None, stop_words=None, **self.settings
        )
        return self.cluster.send(part, Blueprint(model, self.model.vocabulary, self.model._frozen))

    def new_worker(self) -> None:
        """The client trains nothing itself."""

    def finish(self, worker: None) -> None:
        """Each round ends with the weights on the client."""

    def chunks(self, random: np.random.Generator, span: tuple[float, float]) -> Iterator[Round]:
        seed = int(random.integers(2**63))
        return (Round(seed, span, number, self.rounds) for number in range(self.rounds))

    def train(self, worker: None, chunk: Round) -> Outcome:
        return self.cluster.persist(lambda: self._attempt(chunk))

    def _attempt(self, round_: Round) -> Outcome:
        # Tasks of a broken round may still run, so the states that they change are all dropped.
        if self._moves != self.cluster.moves:
            self._states = []
            self._states, self._moves = self._start(), self.cluster.moves
        return reduce(Outcome.plus, self._round(self._states, round_))

    def _start(self) -> list["Future"]:
        """Give each part a state with the client's weights."""
        raise NotImplementedError

    def _round(self, states: list["Future"], round_: Round) -> list[Outcome]:
        """Train a round. Change the client's weights last, when nothing can fail."""
        raise NotImplementedError

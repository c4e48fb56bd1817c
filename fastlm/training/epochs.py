"""One epoch on all threads. Between two chunks, Python sees progress, errors and Ctrl-C."""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from queue import LifoQueue
from typing import Any, NamedTuple, Protocol

import numpy as np

from fastlm._base.errors import DivergenceError
from fastlm._base.threads import map_in_threads


@dataclass(frozen=True)
class Epoch:
    """An entry of a model's `history`."""

    loss: float
    """The mean over the epoch: nats per prediction for Word2Vec, cost per cell for GloVe."""
    tokens: int
    """Tokens read, before subsampling. For GloVe, cells."""
    seconds: float


class Outcome(NamedTuple):
    """What came of a chunk."""

    loss: float = 0.0
    ceiling: float = 0.0  # a loss far above an untrained model's: past it, training has diverged
    terms: int = 0  # of the loss
    tokens: int = 0

    @property
    def mean_loss(self) -> float:
        return self.loss / max(self.terms, 1)

    def plus(self, other: "Outcome") -> "Outcome":
        return Outcome(*map(operator.add, self, other))


class Job(Protocol):
    """Training data and weights, as the kernels want them."""

    size: int  # of an epoch, in `unit`
    unit: str
    threads: int

    def new_worker(self) -> Any:
        """Make the state of one thread."""

    def chunks(self, random: np.random.Generator, span: tuple[float, float]) -> Iterator[Any]:
        """Cut an epoch into chunks. `span` is its start and end, as fractions of the run."""

    def train(self, worker: Any, chunk: Any) -> Outcome:
        """Train a chunk. Ctrl-C waits for a kernel, so give it some tens of milliseconds."""

    def finish(self, worker: Any) -> None:
        """Leave all that a worker has learnt in the shared weights."""


def epoch_random(seed: int, epoch: int) -> np.random.Generator:
    """Give each epoch its own randomness, so that a resumed run repeats an unbroken one."""
    return np.random.default_rng([seed, epoch])


def run_chunks(job: Job, chunks: Iterable[Any], bar: Any = None) -> Outcome:
    workers = [job.new_worker() for _ in range(job.threads)]
    idle: LifoQueue[Any] = LifoQueue()  # a thread mostly gets back the state that is in its cache
    for worker in workers:
        idle.put(worker)

    def train(chunk: Any) -> Outcome:
        worker = idle.get()
        try:
            return job.train(worker, chunk)
        finally:
            idle.put(worker)

    total, alone = Outcome(), job.threads == 1
    for outcome in map(train, chunks) if alone else map_in_threads(train, chunks, job.threads):
        total = total.plus(outcome)
        if not total.loss <= total.ceiling:
            raise diverged(f"the loss has reached {total.mean_loss:.3g}")
        if bar is not None:
            bar.update(outcome.tokens)
    for worker in workers:
        job.finish(worker)
    return total


def diverged(symptom: str) -> DivergenceError:
    return DivergenceError(f"training diverged: {symptom}. Lower `learning_rate` and train again")

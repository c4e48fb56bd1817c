"""One epoch on all threads. Between two chunks, Python sees progress, errors and Ctrl-C."""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from fastlm._base.errors import DivergenceError
from fastlm._base.threads import map_in_threads


@dataclass(frozen=True)
class Epoch:
    """An entry of a model's `history`."""

    loss: float
    """The mean over the epoch: of a prediction, of a labelled text, or of a cell for GloVe."""
    tokens: int
    """Tokens read, before subsampling. For GloVe, cells."""
    seconds: float


class ChunkResult(NamedTuple):
    """What came of a chunk."""

    loss: float = 0.0
    ceiling: float = 0.0  # a loss far above an untrained model's: past it, training has diverged
    terms: int = 0  # of the loss
    tokens: int = 0

    @property
    def mean_loss(self) -> float:
        return self.loss / max(self.terms, 1)

    def plus(self, other: "ChunkResult") -> "ChunkResult":
        return ChunkResult(*map(operator.add, self, other))


class Job(Protocol):
    """Training data and weights, as the kernels want them."""

    size: int  # of an epoch, in `unit`
    unit: str
    threads: int

    def new_worker(self) -> Any:
        """Make the state of one thread."""

    def chunks(self, random: np.random.Generator, span: tuple[float, float]) -> Iterator[Any]:
        """Cut an epoch into chunks. `span` is its start and end, as fractions of the run."""

    def train(self, worker: Any, chunk: Any) -> ChunkResult:
        """Train a chunk into the shared weights. Ctrl-C waits for it: aim at 0.1 s or less."""


def epoch_random(seed: int, epoch: int) -> np.random.Generator:
    """Give each epoch its own randomness, so that a resumed run repeats an unbroken one."""
    return np.random.default_rng([seed, epoch])


class WorkerPool:
    """A job's workers. The thread that first needs one makes it, and it lasts for all epochs."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._idle: list[Any] = []  # a thread mostly gets back the one that is in its cache

    def run(self, chunks: Iterable[Any], bar: Any = None) -> ChunkResult:
        total, threads, train = ChunkResult(), self._job.threads, self._train
        for outcome in (
            map(train, chunks) if threads == 1 else map_in_threads(train, chunks, threads)
        ):
            total = total.plus(outcome)
            if not total.loss <= total.ceiling:
                raise diverged(f"the loss has reached {total.mean_loss:.3g}")
            if bar is not None:
                bar.update(outcome.tokens)
        return total

    def _train(self, chunk: Any) -> ChunkResult:
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = self._job.new_worker()
        outcome = self._job.train(worker, chunk)
        self._idle.append(worker)
        return outcome


def diverged(symptom: str) -> DivergenceError:
    return DivergenceError(f"training diverged: {symptom}. Lower `learning_rate` and train again")

"""One epoch on all threads. Between two chunks, Python sees progress, errors and Ctrl-C."""

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Generic, NamedTuple, Protocol, TypeVar, runtime_checkable

import numpy as np

from fastlm._base.errors import DivergenceError
from fastlm._base.progress import ProgressBar
from fastlm._base.threads import map_in_threads

DIVERGED_LOSS = 5  # times the loss of an untrained model
MIN_ROW_WORK = 64  # floats, in estimates of work: narrower rows are hardly faster
MIN_THREAD_CHUNKS = 16  # for each thread in an epoch, so that all threads end together
_KEYS = 2**63

Worker = TypeVar("Worker")
Chunk = TypeVar("Chunk")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Epoch:
    """What one pass over the data achieved: an entry of a model's `history`.

    Attributes:
        loss: the mean loss of a prediction, of a labelled text for the classifier, or of a cell
            for GloVe.
        tokens: the number of tokens read, before subsampling. For GloVe, the number of cells.
        seconds: the wall-clock time that the epoch took.

    Example:
        >>> import fastlm
        >>> sentences = ["the cat sat on the mat"] * 50
        >>> model = fastlm.Word2Vec(vector_size=8, epochs=2, workers=1).fit(sentences)
        >>> [epoch.tokens for epoch in model.history]
        [300, 300]
    """

    loss: float
    tokens: int
    seconds: float


def read_history(stored: Iterable[dict[str, float]]) -> tuple[Epoch, ...]:
    """Return the epochs that a saved file lists."""
    return tuple(Epoch(float(e["loss"]), int(e["tokens"]), float(e["seconds"])) for e in stored)


class ChunkResult(NamedTuple):
    """The sums over one chunk, or over several."""

    loss: float = 0.0
    ceiling: float = 0.0  # a loss far above an untrained model's: past it, training has diverged
    terms: int = 0  # how many losses were summed
    tokens: int = 0

    @property
    def mean_loss(self) -> float:
        return self.loss / max(self.terms, 1)

    def plus(self, other: "ChunkResult") -> "ChunkResult":
        return ChunkResult(*map(operator.add, self, other))


class Job(Protocol[Worker, Chunk]):
    """A model's data and weights, prepared for its kernel.

    The types of a worker and of a chunk are up to the job: the loop only passes them back.
    """

    size: int  # of an epoch, in `unit`
    unit: str
    threads: int

    def new_worker(self) -> Worker:
        """Make the state of one thread."""

    def chunks(self, random: np.random.Generator, span: tuple[float, float]) -> Iterator[Chunk]:
        """Split an epoch into chunks. `span` is its start and end, as fractions of the run."""

    def train(self, worker: Worker, chunk: Chunk) -> ChunkResult:
        """Train a chunk into the shared weights. Ctrl-C waits for it: aim at 0.1 s or less."""


@runtime_checkable
class CachingJob(Protocol):
    """A job whose threads train some weights in a cache that they share."""

    def caching(self) -> AbstractContextManager[None]:
        """Fill the cache on entry, and write it back on exit. Chunks are trained in between."""


def epoch_random(seed: int, epoch: int) -> np.random.Generator:
    """Give each epoch a separate stream, so that a resumed run repeats an unbroken one."""
    return np.random.default_rng([seed, epoch])


def draw_key(random: np.random.Generator) -> int:
    """Draw a key, from which a kernel derives random bits for any position."""
    return int(random.integers(_KEYS))


class IdleWorkers(Generic[Worker]):
    """A thread-safe free list of kernel objects, each of which one thread may use at a time.

    It is a stack, so a thread mostly gets back the worker that is still in its cache. A worker
    that raised is simply not released.
    """

    def __init__(self, new_worker: Callable[[], Worker]) -> None:
        self._new_worker = new_worker
        self._idle: list[Worker] = []
        self.release = self._idle.append

    def acquire(self) -> Worker:
        """Take an idle worker, or make one on the calling thread. Then `release` it."""
        try:
            return self._idle.pop()
        except IndexError:
            return self._new_worker()

    def call(self, work: Callable[[Worker, Chunk], Result], chunk: Chunk) -> Result:
        """Return `work(worker, chunk)`, with a worker that no other thread is using."""
        worker = self.acquire()
        result = work(worker, chunk)
        self.release(worker)
        return result


class WorkerPool(Generic[Worker, Chunk]):
    """Trains a job's chunks on its threads. The workers last for all epochs."""

    def __init__(self, job: Job[Worker, Chunk]) -> None:
        self._job = job
        self._workers = IdleWorkers(job.new_worker)

    def run(self, chunks: Iterable[Chunk], bar: ProgressBar | None = None) -> ChunkResult:
        """Train the chunks, advance the progress bar, and stop as soon as the loss diverges."""
        with self._job.caching() if isinstance(self._job, CachingJob) else nullcontext():
            return self._train(chunks, bar)

    def _train(self, chunks: Iterable[Chunk], bar: ProgressBar | None) -> ChunkResult:
        train = partial(self._workers.call, self._job.train)
        threads = self._job.threads
        total = ChunkResult()
        for result in (
            map(train, chunks) if threads == 1 else map_in_threads(train, chunks, threads)
        ):
            total = total.plus(result)
            if not total.loss <= total.ceiling:  # also true of NaN
                raise diverged(f"the loss has reached {total.mean_loss:.3g}")
            if bar is not None:
                bar.update(result.tokens)
        return total


def diverged(symptom: str) -> DivergenceError:
    return DivergenceError(f"training diverged: {symptom}. Lower `learning_rate` and train again")

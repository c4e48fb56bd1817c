"""Several kernels that train the same inputs: each chunk goes through them all, in turn."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from fastlm._base.arrays import Float32s
from fastlm._native.isa import kernels
from fastlm._native.training.records import Doc2VecTask, Word2VecTask
from fastlm.models.word2vec.job import Chunk, Word2VecJob
from fastlm.text.corpora.corpus import Corpus
from fastlm.training.epochs import ChunkResult, Job
from fastlm.training.state import EmbeddingState

Leg = tuple[Word2VecJob, Word2VecTask | Doc2VecTask]  # a task, and the job that it was made from


class MultiObjectiveJob:
    """The first leg's job cuts the epochs, so all tasks must have its size of a run."""

    unit = "tokens"

    def __init__(self, legs: Sequence[Leg]) -> None:
        self.legs, self._cutter = legs, legs[0][0]
        self.size, self.threads = self._cutter.size, self._cutter.threads

    def new_worker(self) -> list[Any]:
        own = kernels()
        kinds: dict[type, Callable[[Any], Any]] = {
            Word2VecTask: own.Word2VecWorker,
            Doc2VecTask: own.Doc2VecWorker,
        }
        return [kinds[type(task)](task) for _, task in self.legs]

    def chunks(self, random: np.random.Generator, span: tuple[float, float]) -> Iterator[Chunk]:
        return self._cutter.chunks(random, span)

    def train(self, worker: list[Any], chunk: Chunk) -> ChunkResult:
        done = [job.train(own, chunk) for (job, _), own in zip(self.legs, worker, strict=True)]
        return reduce(ChunkResult.plus, done)._replace(tokens=done[0].tokens)


def by_objective(state: EmbeddingState[Any]) -> list[EmbeddingState[Any]]:
    """Return a state for each objective that is trained. They share their input rows."""
    if state.settings.objective != "both":
        return [state]
    settings, weights = state.settings, state.weights
    tree = replace(settings, objective="hierarchical", combine=None)
    return [
        replace(state, settings=tree, weights=weights.of_tree()),  # type: ignore[attr-defined]
        replace(state, settings=replace(settings, objective="negative")),
    ]


def in_step(jobs: list[Word2VecJob]) -> list[Word2VecJob]:
    """Give all jobs the runs of the first, whose chunks then leave time for all."""
    jobs[0].limit_chunks(sum(job.work for job in jobs))
    for job in jobs[1:]:
        job.task, job.run_size = job.task._replace(text=jobs[0].task.text), jobs[0].run_size
    return jobs


def word_job(
    state: EmbeddingState[Any],
    corpus: Corpus,
    is_shard: bool = False,
    locks: Float32s | None = None,
) -> Job:
    """Return the job of a Word2Vec with one objective, or with both."""
    jobs = [Word2VecJob(own, corpus, is_shard, locks=locks) for own in by_objective(state)]
    return (
        jobs[0] if len(jobs) == 1 else MultiObjectiveJob([(job, job.task) for job in in_step(jobs)])
    )

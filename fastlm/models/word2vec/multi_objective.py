"""Several objectives on the same input rows: each chunk is trained on one after the other."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, cast

import numpy as np

from fastlm._base.arrays import Float32s
from fastlm.models.word2vec.job import Chunk, Word2VecJob
from fastlm.models.word2vec.settings import Word2VecSettings
from fastlm.models.word2vec.weights import Word2VecWeights
from fastlm.text.corpora.corpus import Corpus
from fastlm.training.epochs import ChunkResult, Job
from fastlm.training.state import EmbeddingState

if TYPE_CHECKING:
    from fastlm._native.kernels_baseline import SegmentWorker


class MultiObjectiveJob:
    """The first job makes the chunks. So all get its segments, and its chunks leave them time."""

    unit = "tokens"

    def __init__(self, jobs: list[Word2VecJob]) -> None:
        self.jobs = jobs
        first = jobs[0]
        self.size, self.threads = first.size, first.threads
        first.limit_chunks(sum(job.work for job in jobs))
        for job in jobs[1:]:
            job.task = job.task._replace(text=first.task.text)

    def new_worker(self) -> list["SegmentWorker"]:
        return [job.new_worker() for job in self.jobs]

    def chunks(self, random: np.random.Generator, span: tuple[float, float]) -> Iterator[Chunk]:
        return self.jobs[0].chunks(random, span)

    def train(self, worker: list["SegmentWorker"], chunk: Chunk) -> ChunkResult:
        results = [job.train(one, chunk) for job, one in zip(self.jobs, worker, strict=True)]
        return reduce(ChunkResult.plus, results)._replace(tokens=results[0].tokens)


def by_objective(
    state: EmbeddingState, settings: Word2VecSettings
) -> list[EmbeddingState[Word2VecSettings]]:
    """Return a view of the state for each objective of `settings`. All have the same input rows."""
    if settings.objective != "both":
        return [replace(state, settings=settings)]
    hierarchical = replace(settings, objective="hierarchical", combine=None)
    tree_weights = cast(Word2VecWeights, state.weights).of_tree()
    return [
        replace(state, settings=hierarchical, weights=tree_weights),
        replace(state, settings=replace(settings, objective="negative")),
    ]


def word_job(
    state: EmbeddingState, corpus: Corpus, is_shard: bool = False, locks: Float32s | None = None
) -> Job:
    """Return the job of a Word2Vec with one objective, or with both."""
    views = by_objective(state, state.settings)
    jobs = [Word2VecJob(view, corpus, is_shard, locks=locks) for view in views]
    return jobs[0] if len(jobs) == 1 else MultiObjectiveJob(jobs)

"""Word2Vec's job on walks that each thread draws just before it trains them.

So no epoch's walks are in memory at once, and each epoch has new ones.
"""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from fastlm._base.arrays import Int32s
from fastlm._native.isa import kernels
from fastlm.models.node2vec.walks import RandomWalks
from fastlm.models.word2vec.job import Chunk, Word2VecJob
from fastlm.text.corpora.corpus import Corpus
from fastlm.training.epochs import ChunkResult
from fastlm.training.state import EmbeddingState

if TYPE_CHECKING:
    from fastlm._native.kernels_baseline import SegmentWorker

# A node with few edges is overfitted sooner. Above this mean degree, the weight decay falls.
SPARSE_DEGREE = 12


class WalkWorker(NamedTuple):
    walks: Int32s  # a batch, which is the whole text of `trainer`
    trainer: "SegmentWorker"


class WalkChunk(NamedTuple):
    numbers: range  # of its walks
    schedule: Chunk  # whose key and rate it takes


class Node2VecJob:
    unit = "tokens"

    def __init__(self, state: EmbeddingState[Any], walks: RandomWalks) -> None:
        self._walks = walks
        # The plan needs only counts and lengths. Each worker brings its own ids.
        one_walk = np.array([0, walks.length])
        counts = SimpleNamespace(
            vocabulary=walks.vocabulary, token_count=walks.token_count, ids=None, offsets=one_walk
        )
        self._job = Word2VecJob(state, cast(Corpus, counts))
        self.size = self._job.size
        self.threads = self._job.threads
        if (rates := self._job.task.row_rates) is not None:
            decay = rates.weight_decay * min(1, SPARSE_DEGREE / walks.mean_degree)
            self._job.task = self._job.task._replace(row_rates=rates._replace(weight_decay=decay))
        table = self._job.task.text.subsampling_table[walks.ranks]
        self._subsampling_table = np.pad(table, ((0, 1), (0, 0)))  # the padding is never kept

    def new_worker(self) -> WalkWorker:
        walks = np.full((self._walks.batch_size, self._walks.length), self._walks.padding, np.int32)
        text = self._job.task.text._replace(
            ids=walks.ravel(),
            offsets=np.arange(0, walks.size + 1, self._walks.length, dtype=np.int64),
            subsampling_table=self._subsampling_table,
        )
        return WalkWorker(walks, kernels().Word2VecWorker(self._job.task._replace(text=text)))

    def chunks(self, random: np.random.Generator, span: tuple[float, float]) -> Iterator[WalkChunk]:
        """Give each of Word2Vec's chunks the same fraction of the walks as it has of the tokens."""
        first = tokens = 0
        for chunk in self._job.chunks(random, span):
            tokens = min(self.size, tokens + len(chunk.starts) * self._job.segment_size)
            stop = self._walks.count * tokens // self.size
            yield WalkChunk(range(first, stop), chunk)
            first = stop

    def train(self, worker: WalkWorker, chunk: WalkChunk) -> ChunkResult:
        total = ChunkResult()
        for first in chunk.numbers[:: len(worker.walks)]:
            count = min(len(worker.walks), chunk.numbers.stop - first)
            tokens = self._walks.draw(first, chunk.schedule.key, worker.walks[:count])
            worker.walks[count:] = self._walks.padding
            starts = np.arange(0, worker.walks[:count].size, self._job.segment_size, dtype=np.int64)
            # Random bits follow from the key and the position, and every batch has the same ones.
            batch = chunk.schedule._replace(starts=starts, key=chunk.schedule.key + 1 + first)
            total = total.plus(self._job.train(worker.trainer, batch)._replace(tokens=tokens))
        return total

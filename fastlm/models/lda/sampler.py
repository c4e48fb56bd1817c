"""A Markov chain over the topics of all tokens, as the kernel wants it."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from fastlm._base.arrays import Float64s
from fastlm._base.memory import aligned_zeros, padded, require_memory
from fastlm._native.isa import kernels
from fastlm._native.topics.records import GibbsTask
from fastlm.models.lda.priors import Draws, Tally, pad
from fastlm.models.lda.tiling import count_shards, lay_tiles
from fastlm.training.epochs import ChunkResult, WorkerPool

_WORK_AT_ONCE = 1 << 26  # tokens times padded topics


class Sampler:
    """It starts from topics at random. `task` has the state, whose counts are always exact."""

    unit = "tokens"

    def __init__(
        self,
        counts: csr_matrix,
        topic_count: int,
        seed: int | list[int],
        threads: int,
        shards: int = 0,
    ) -> None:
        word_totals = counts.sum(axis=0, dtype=np.int64).A1
        self.size, width = int(word_totals.sum()), padded(topic_count)
        require_memory(
            10 * self.size + 4 * width * sum(counts.shape),
            f"{topic_count:,} topics of {self.size:,} tokens in {counts.shape[0]:,} documents",
            "lower `topic_count`, or fit on a part of the documents and transform the rest",
        )
        shards = shards or count_shards(self.size, width, threads)
        self.threads, self._tiles, self._sweeps = min(threads, shards), 2 * shards**2, 0
        self._tiles_at_once = max(1, _WORK_AT_ONCE * self._tiles // (self.size * width))
        document_counts, word_counts = (
            aligned_zeros(rows, topic_count).view(np.int32) for rows in counts.shape
        )
        self.task = GibbsTask(
            lay_tiles(counts, word_totals, shards, threads),
            np.empty(self.size, np.uint16),
            document_counts,
            word_counts,
            topic_count,
            int(np.random.default_rng(seed).integers(2**64, dtype=np.uint64)),
        )
        self._lengths = Tally.of_values(counts.sum(axis=1, dtype=np.int64).A1)
        self._chain, self._crew = kernels().GibbsChain(self.task), WorkerPool(self)
        self.sweep(1, np.ones(topic_count), 1.0)

    def sweep(self, times: int, alphas: Float64s, beta: float, bar: Any = None) -> None:
        """Draw every token's topic anew, so many times."""
        self._sweeps, self._due = self._sweeps + times, times * self._tiles
        self._chain.allow(self._sweeps, pad(alphas), beta)
        self._crew.run(self.chunks(), bar)

    def chunks(self, *_: object) -> Iterator[int]:
        """A chunk is the most tiles to take. Spare ones keep all threads at work to the end."""
        return repeat(self._tiles_at_once, self._due // self._tiles_at_once + self.threads)

    def new_worker(self) -> Any:
        return kernels().GibbsWorker(self._chain)

    def train(self, worker: Any, tiles: int) -> ChunkResult:
        return ChunkResult(tokens=worker.train(tiles))

    def draws(self) -> tuple[Draws, Draws]:
        """Tally the documents' topics, and the topics' words."""
        documents = Tally.of(self.task.document_counts, self.threads)
        counts, topics, times = Tally.of(self.task.word_counts, self.threads)
        sizes = Tally.of_values(np.bincount(topics, counts * times).astype(np.int64))
        words = Draws(Tally.of_values(counts, times), sizes, len(self.task.word_counts))
        return Draws(documents, self._lengths), words

"""GloVe on a cluster, by the block rotation of distributed stratified SGD (DSGD).

See Gemulla et al. (2011), "Large-Scale Matrix Factorization with Distributed Stochastic Gradient
Descent". The words are split into a *group* for each shard, which splits the co-occurrence matrix
into blocks. A worker keeps a *stripe* of blocks, whose rows are its group, and those words' input
rows. The groups of output rows rotate among the workers. The blocks that are trained at one time,
a stratum, share no row of weights, so nothing is merged.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from fastlm._base.arrays import Float32s, Int32s
from fastlm._base.progress import progress_bar
from fastlm._base.threads import map_in_threads
from fastlm._native.counts.cooccurrence import arrange_tiles
from fastlm.distributed.cluster import Future, WorkerResident
from fastlm.distributed.job import ClusterJob, StateTemplate, SyncPeriod
from fastlm.distributed.shards import Shards
from fastlm.models.counts.cooccurrence import BandSums, fixed_to_float
from fastlm.models.counts.tiling import CellStore, Records, Tiler, as_cells, split_into_pieces
from fastlm.models.glove.job import GloveJob, no_pairs
from fastlm.text.corpora.corpus import Corpus
from fastlm.training.epochs import ChunkResult, WorkerPool
from fastlm.training.state import EmbeddingState

BATCH_PAIRS = 1 << 25  # that a shard counts between two shuffles, which bounds the sums in flight


def groups_of(tiler: Tiler, group_count: int) -> Int32s:
    """Return each word's group, which is made of whole bands of the tiler's rows."""
    return np.arange(tiler.size, dtype=np.int32) % tiler.bands % group_count


class ShardCounter(WorkerResident, BandSums):
    """Counts the co-occurrences in one shard, a band of rows at a time."""

    def __init__(self, corpus: Corpus, template: StateTemplate) -> None:
        no_bar = progress_bar("", total=None, unit="", show=False)
        super().__init__(template.settings, corpus, template.vocabulary, no_bar)

    def count(self, bands: range) -> list[Records]:
        return list(map_in_threads(self.sums_of_band, bands, self.tiler.threads))


class RowStripe(WorkerResident):
    """The whole corpus's cells in one group of rows: a block for each group of columns."""

    def __init__(self, counter: ShardCounter, group_count: int) -> None:
        tiler = counter.tiler
        self.groups = groups_of(tiler, group_count)
        block_memory = tiler.memory // 2 // group_count
        self.blocks = [CellStore(block_memory, tiler.temp_dir) for _ in range(group_count)]
        bands = np.arange(tiler.size, dtype=np.int32) % tiler.bands
        # The tile of each column. Those of a group are consecutive.
        self._tiles = self.groups * math.ceil(tiler.bands / group_count) + bands // group_count

    def add(self, counter: ShardCounter, bands: range, counted: list[list[Records]]) -> None:
        """Sum what every shard has `counted` in these bands, and store the cells."""

        def split_band(index: int) -> list[Records]:
            sums = counter.merge([of_shard[index] for of_shard in counted], bands[index])
            cells = arrange_tiles(fixed_to_float(sums), self._tiles, bands[index])
            sizes = np.bincount(self.groups[as_cells(cells)["column"]], minlength=len(self.blocks))
            return np.split(cells, np.cumsum(sizes)[:-1])

        for by_group in map_in_threads(split_band, range(len(bands)), counter.tiler.threads):
            for block, cells in zip(self.blocks, by_group, strict=True):
                for piece in split_into_pieces(cells):
                    block.append(piece)

    def cell_count(self) -> int:
        return sum(sum(block.sizes) for block in self.blocks)


class StripeTrainer(WorkerResident):
    def __init__(
        self, stripe: RowStripe, template: StateTemplate, inputs: Float32s, shard: int
    ) -> None:
        self._stripe = stripe
        self._shard = shard
        self._state = template.build()
        self._state.weights.inputs[stripe.groups == shard] = inputs

    def train(self, period: SyncPeriod, group: int, outputs: Float32s) -> ChunkResult:
        """Train the block of one group of columns, given their output rows."""
        self._state.weights.outputs[self._stripe.groups == group] = outputs
        if not (cells := self._stripe.blocks[group]):
            return ChunkResult()
        job = GloveJob(self._state, cells)
        random = np.random.default_rng([period.epoch_seed, self._shard, group])
        return WorkerPool(job).run(job.chunks(random, period.epoch_span))

    def inputs(self) -> Float32s:
        return self._state.weights.inputs[self._stripe.groups == self._shard]

    def outputs(self, group: int) -> Float32s:
        return self._state.weights.outputs[self._stripe.groups == group]


class BlockRotationJob(ClusterJob):
    """A sync period is one full rotation of the output rows, and so an epoch."""

    unit = "cells"

    def __init__(self, state: EmbeddingState[Any], shards: Shards, progress: bool) -> None:
        super().__init__(state, shards)
        tiler = Tiler(len(state.vocabulary), state.settings)
        self._band_count = tiler.bands
        self._groups = groups_of(tiler, len(shards.sizes))
        self._progress = progress
        count_cells = partial(self.cluster.run_each, RowStripe.cell_count)
        self.size = sum(self.cluster.retrying(lambda: count_cells(self.stripes())))
        if not self.size:
            raise no_pairs()

    def stripes(self) -> list[Future]:
        return self.cluster.cached("stripe", self._count_stripes)

    def _count_stripes(self, groups: list[int]) -> list[Future]:
        """Count these groups' bands in every shard, and shuffle the sums to their stripes."""
        cluster = self.cluster
        counters = [
            cluster.submit(shard, ShardCounter, corpus, self.send_template(shard))
            for shard, corpus in enumerate(self.shards.corpora())
        ]
        group_count = len(counters)
        stripes = [cluster.submit(g, RowStripe, counters[g], group_count) for g in groups]
        max_pairs = max(self.shards.sizes) * self.settings.window * 2
        batches = math.ceil(min(max_pairs / BATCH_PAIRS, self._band_count / group_count))
        with progress_bar("counting", total=batches, unit="batches", show=self._progress) as bar:
            for batch in range(batches):
                added = []
                for g, stripe in zip(groups, stripes, strict=True):
                    bands = range(g + batch * group_count, self._band_count, batches * group_count)
                    sums = cluster.submit_each(ShardCounter.count, counters, bands)
                    added.append(cluster.submit(g, RowStripe.add, stripe, counters[g], bands, sums))
                cluster.gather(added)
                bar.update(1)
        return stripes

    def _start_trainers(self) -> list[Future]:
        cluster = self.cluster
        weights = self.state.weights
        trainers = []
        self._outputs = []  # of each group, on the worker that trained them last
        for shard, stripe in enumerate(self.stripes()):
            self._outputs.append(cluster.send(shard, weights.outputs[self._groups == shard]))
            inputs = cluster.send(shard, weights.inputs[self._groups == shard])
            template = self.send_template(shard)
            trainers.append(cluster.submit(shard, StripeTrainer, stripe, template, inputs, shard))
        return trainers

    def _train_period(self, period: SyncPeriod) -> list[ChunkResult]:
        cluster = self.cluster
        trainers = self._trainers
        outputs = self._outputs
        results = []
        for shift in np.random.default_rng(period.epoch_seed).permutation(len(trainers)).tolist():
            stratum = np.roll(cluster.shards, -shift).tolist()  # the group of each shard
            tasks = [
                cluster.submit(shard, StripeTrainer.train, trainers[shard], period, g, outputs[g])
                for shard, g in enumerate(stratum)
            ]
            results += cluster.gather(tasks)
            for shard, g in enumerate(stratum):
                outputs[g] = cluster.submit(shard, StripeTrainer.outputs, trainers[shard], g)
        rows = cluster.gather(cluster.submit_each(StripeTrainer.inputs, trainers) + outputs)
        for group in cluster.shards:
            self.state.weights.inputs[self._groups == group] = rows[group]
            self.state.weights.outputs[self._groups == group] = rows[len(trainers) + group]
        return results

"""GloVe on a cluster. The bands of the matrix are dealt into a group for each part.

A part holds the cells and input rows of its own group, and the groups of output rows go round.
No two parts ever train the same row at once, so nothing is merged.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.progress import progress_bar
from fastlm._base.threads import map_in_threads
from fastlm._native.counts.pairs import arrange_tiles
from fastlm.distributed.cluster import Future, WorkerResident
from fastlm.distributed.job import ClusterJob, StateTemplate, SyncPeriod
from fastlm.distributed.shards import Shards
from fastlm.models.counts.cells import CellStore, Records, as_cells
from fastlm.models.counts.cooccurrence import band_sums, make_tiler
from fastlm.models.counts.tiling import Tiler, in_floats, in_pieces
from fastlm.models.glove.job import GloveJob, no_pairs
from fastlm.text.corpora.corpus import Corpus
from fastlm.training.epochs import ChunkResult, WorkerPool
from fastlm.training.state import EmbeddingState
from fastlm.vectors.search.exact import Matrix

BATCH_PAIRS = 1 << 25  # that a part counts between two exchanges, which bounds the sums under way


def groups_of(tiler: Tiler, parts: int) -> NDArray[np.int32]:
    return np.arange(tiler.size, dtype=np.int32) % tiler.bands % parts


class ShardCounter(WorkerResident):
    """Counts one part's text."""

    def __init__(self, corpus: Corpus, blueprint: StateTemplate) -> None:
        settings, words = blueprint.settings, blueprint.vocabulary
        self.tiler = make_tiler(settings, len(words))
        hidden = progress_bar("", total=None, unit="", show=False)
        self.sums = band_sums(settings, corpus, words, hidden)

    def count(self, bands: range) -> list[Records]:
        return list(map_in_threads(self.sums.of, bands, self.tiler.threads))


class RowStripe(WorkerResident):
    """The whole corpus's cells in one group of rows, by the group of their column."""

    def __init__(self, tally: ShardCounter, parts: int) -> None:
        tiler = tally.tiler
        self.groups = groups_of(tiler, parts)
        self.stores = [CellStore(tiler.memory // 2 // parts, tiler.temp_dir) for _ in range(parts)]
        bands = np.arange(tiler.size, dtype=np.int32) % tiler.bands
        self._tiles = self.groups * -(-tiler.bands // parts) + bands // parts  # a group's together

    def absorb(self, tally: ShardCounter, bands: range, counted: list[list[Records]]) -> None:
        def arranged(at: int) -> list[Records]:
            sums = tally.sums.merge([own[at] for own in counted], bands[at])
            cells = arrange_tiles(in_floats(sums), self._tiles, bands[at])
            sizes = np.bincount(self.groups[as_cells(cells)["column"]], minlength=len(self.stores))
            return np.split(cells, np.cumsum(sizes)[:-1])

        for by_group in map_in_threads(arranged, range(len(bands)), tally.tiler.threads):
            for store, cells in zip(self.stores, by_group, strict=True):
                for piece in in_pieces(cells):
                    store.append(piece)

    def cell_count(self) -> int:
        return sum(sum(store.sizes) for store in self.stores)


class StripeTrainer(WorkerResident):
    def __init__(
        self, stripe: RowStripe, blueprint: StateTemplate, inputs: Matrix, part: int
    ) -> None:
        self._state, self._stripe, self._part = blueprint.build(), stripe, part
        self._weights = self._state.weights
        self._weights.inputs[stripe.groups == part] = inputs

    def train(self, leg: SyncPeriod, group: int, outputs: Matrix) -> ChunkResult:
        self._weights.outputs[self._stripe.groups == group] = outputs
        if not (cells := self._stripe.stores[group]):
            return ChunkResult()
        job = GloveJob(self._state, cells)
        random = np.random.default_rng([leg.seed, self._part, group])
        return WorkerPool(job).run(job.chunks(random, leg.span))

    def inputs(self) -> Matrix:
        return self._weights.inputs[self._stripe.groups == self._part]

    def outputs(self, group: int) -> Matrix:
        return self._weights.outputs[self._stripe.groups == group]


class BlockRotationJob(ClusterJob):
    """A leg is one full turn of the output rows, and so an epoch."""

    unit = "cells"

    def __init__(self, state: EmbeddingState[Any], shards: Shards, progress: bool) -> None:
        super().__init__(state, shards)
        tiler = Tiler(len(state.vocabulary), 0, None, 1)
        self._bands, self._groups = tiler.bands, groups_of(tiler, len(shards.sizes))
        self._pairs, self._progress = max(shards.sizes) * state.settings.window * 2, progress
        self.size = sum(
            self.cluster.retrying(
                lambda: self.cluster.on_each(RowStripe.cell_count, self.stripes())
            )
        )
        if not self.size:
            raise no_pairs()

    def stripes(self) -> list[Future]:
        return self.cluster.keep("stripe", self._count)

    def _count(self, owners: list[int]) -> list[Future]:
        cluster, corpora, parts = self.cluster, self.shards.corpora(), len(self.cluster.parts)
        tallies = [
            cluster.submit(p, ShardCounter, corpora[p], self.blueprint(p)) for p in cluster.parts
        ]
        stripes = {p: cluster.submit(p, RowStripe, tallies[p], parts) for p in owners}
        waves = min(-(-self._pairs // BATCH_PAIRS), -(-self._bands // parts))
        with progress_bar("counting", total=waves, unit="waves", show=self._progress) as bar:
            for wave in range(waves):
                absorbed = []
                for owner, stripe in stripes.items():
                    bands = range(owner + wave * parts, self._bands, waves * parts)
                    sums = cluster.submit_each(ShardCounter.count, tallies, bands)
                    absorbed.append(
                        cluster.submit(owner, RowStripe.absorb, stripe, tallies[owner], bands, sums)
                    )
                cluster.gather(absorbed)
                bar.update(1)
        return list(stripes.values())

    def _start(self) -> list[Future]:
        cluster, weights, stripes = self.cluster, self.state.weights, self.stripes()
        self._outputs = [cluster.send(p, weights.outputs[self._groups == p]) for p in cluster.parts]
        inputs = [cluster.send(p, weights.inputs[self._groups == p]) for p in cluster.parts]
        return [
            cluster.submit(p, StripeTrainer, stripes[p], self.blueprint(p), inputs[p], p)
            for p in cluster.parts
        ]

    def _leg(self, states: list[Future], leg: SyncPeriod) -> list[ChunkResult]:
        cluster, outputs, outcomes = self.cluster, self._outputs, []
        for shift in np.random.default_rng(leg.seed).permutation(len(states)).tolist():
            turns = [(part, (part + shift) % len(states)) for part in cluster.parts]
            outcomes += cluster.gather(
                [
                    cluster.submit(p, StripeTrainer.train, states[p], leg, g, outputs[g])
                    for p, g in turns
                ]
            )
            for part, group in turns:
                outputs[group] = cluster.submit(part, StripeTrainer.outputs, states[part], group)
        inputs = cluster.submit_each(StripeTrainer.inputs, states)
        rows, weights = cluster.gather(inputs + outputs), self.state.weights
        for group in cluster.parts:
            own = self._groups == group
            weights.inputs[own], weights.outputs[own] = rows[group], rows[len(states) + group]
        return outcomes

"""Lays out a state and its texts as the classifier kernel's task."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.memory import spare_memory
from fastlm._base.threads import count_threads
from fastlm._native.classifier.records import ClassifierTask
from fastlm._native.isa import kernels
from fastlm._native.training.records import NegativeSampling, SharedRows
from fastlm.classifier.census import count_features, cut_by_cost
from fastlm.classifier.features import kernel_texts
from fastlm.classifier.state import ClassifierState
from fastlm.classifier.tree import label_paths
from fastlm.text.labelled import Labelled
from fastlm.training.epochs import Outcome
from fastlm.word2vec.sampling import negative_chances, negative_table

FAINT = 0.05  # an error below which a text's rows are not written every time
MARGIN = 4.0  # at which the softmax of the scores is about as sure as it should be

_CHUNK_WORK = 3e7  # floats in the rows that a block visits: some milliseconds
_LEAST_BLOCKS = 16
_TEXTS_FOR_A_THREAD = 500
_MANY_LABELS, _BATCH = 128, 8
_PRIVATE_ROWS = 1024
_UNMERGED_TEXTS = 128  # of all threads together


class Chunk(NamedTuple):
    block: int
    order: Int64s
    rates: tuple[float, float]
    key: int


class ClassifierJob:
    """The texts are dealt into blocks once. Each epoch shuffles the blocks, and each of them."""

    unit = "tokens"

    def __init__(self, state: ClassifierState, data: Labelled) -> None:
        settings, network, corpus = state.settings, state.network, data.corpus
        self._table, self._texts = network.features.table, kernel_texts(corpus)
        self._rate, self.size = settings.learning_rate, corpus.token_count
        self.threads = min(count_threads(settings.workers), 1 + len(corpus) // _TEXTS_FOR_A_THREAD)
        self.task = task = _task(state, data, self.threads)

        rows = count_features(corpus, self._table.grams)
        has_all = network.objective in ("softmax", "ova")
        costs = max(task.inputs.shape[1], 64) * (rows + 16 + has_all * task.label_count / 4)
        order = np.random.default_rng([settings.seed, 0, 2]).permutation(len(corpus))
        limit = min(_CHUNK_WORK, costs.sum() / max(_LEAST_BLOCKS, 4 * self.threads))
        self._blocks = cut_by_cost(order, costs[order], limit)
        self._tokens = [
            int((corpus.offsets[b + 1] - corpus.offsets[b]).sum()) for b in self._blocks
        ]
        self._bags: dict[int, tuple[Int32s, Int64s]] = {}
        self._room = spare_memory() // 4  # for those; any others are made again in each epoch

    def new_worker(self) -> Any:
        return kernels().Bagger(self._table), kernels().ClassifierWorker(self.task)

    def chunks(self, random: np.random.Generator, span: tuple[float, float]) -> Iterator[Chunk]:
        blocks = random.permutation(len(self._blocks)).tolist()
        done = np.cumsum([0, *(len(self._blocks[block]) for block in blocks)])
        rates = (self._rate * (1 - span[0] - (span[1] - span[0]) * done / done[-1])).tolist()
        for at, block in enumerate(blocks):
            order, key = random.permutation(len(self._blocks[block])), int(random.integers(2**63))
            yield Chunk(block, order, (rates[at], rates[at + 1]), key)

    def train(self, worker: Any, chunk: Chunk) -> Outcome:
        (bagger, trainer), texts = worker, self._blocks[chunk.block]
        if (bags := self._bags.get(chunk.block)) is None:
            bags = bagger.bags(self._texts, texts, self.task.inputs.shape[1] > 16)
            if self._room > 0:
                self._bags[chunk.block] = bags
                self._room -= bags[0].nbytes
        loss = trainer.train(*bags, texts, chunk.order, *chunk.rates, chunk.key)
        ceiling = len(texts) * (100.0 + 5 * self.task.label_count * (self.task.objective == "ova"))
        return Outcome(loss, ceiling, len(texts), self._tokens[chunk.block])


def _task(state: ClassifierState, data: Labelled, threads: int) -> ClassifierTask:
    network, count = state.network, len(state.network.labels)
    objective, outputs, paths, negatives, batch = network.objective, None, None, None, 1
    if objective == "hierarchical":
        paths = label_paths(network.counts)
    elif objective == "negative":
        table = negative_table(negative_chances(network.counts, 0.5))
        negatives = NegativeSampling(table, state.settings.negative, 1, 1)
    elif network.outputs is not None and count >= _MANY_LABELS:
        batch = _BATCH if objective == "softmax" else 2  # whose first errors are far larger
    if network.outputs is not None:
        shares = np.ones(min(count, _PRIVATE_ROWS) * (threads > 1), np.float32)
        outputs = SharedRows(state.weights[1], shares, max(batch, _UNMERGED_TEXTS // threads))
    margin = MARGIN if state.settings.has_margin else 0.0
    labels = np.argsort(network.places).astype(np.int32)[data.ids]
    rows = state.weights[0], outputs, network.inputs.shape[1]
    return ClassifierTask(
        *rows, objective, count, data.offsets, labels, paths, negatives, margin, batch, FAINT
    )

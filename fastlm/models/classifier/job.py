"""Lays out a state and its texts as the classifier kernel's task."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastlm._native.classifier.records import ClassifierTask
from fastlm._native.isa import kernels
from fastlm._native.training.records import NegativeSampling, SharedRows
from fastlm.models.classifier.batches import TrainingBatches
from fastlm.models.classifier.settings import has_margin
from fastlm.models.classifier.state import ClassifierState
from fastlm.models.classifier.tree import label_paths
from fastlm.models.word2vec.sampling import negative_probabilities, negative_table
from fastlm.text.labels.reader import Labelled
from fastlm.training.epochs import ChunkResult

FAINT = 0.05  # an error below which a text's rows are not written every time
MARGIN = 4.0  # at which the softmax of the scores is about as sure as it should be

_MANY_LABELS, _BATCH = 128, 8
_PRIVATE_ROWS = 1024
_UNMERGED_TEXTS = 128  # of all threads together


class Chunk(NamedTuple):
    block: int
    rates: tuple[float, float]
    key: int


class ClassifierJob:
    """Each epoch shuffles the blocks of a deck."""

    unit = "tokens"

    def __init__(self, state: ClassifierState, deck: TrainingBatches) -> None:
        offsets, self.size = deck.data.corpus.offsets, deck.data.corpus.token_count
        self._deck, self._rate, self.threads = deck, state.settings.learning_rate, deck.threads
        self._tokens = [int((offsets[b + 1] - offsets[b]).sum()) for b in deck.blocks]
        self.task = _task(state, deck.data, self.threads)

    def new_worker(self) -> Any:
        return kernels().ClassifierWorker(self.task)

    def chunks(self, random: np.random.Generator, span: tuple[float, float]) -> Iterator[Chunk]:
        blocks = random.permutation(len(self._deck.blocks)).tolist()
        done = np.cumsum([0, *(len(self._deck.blocks[block]) for block in blocks)])
        rates = (self._rate * (1 - span[0] - (span[1] - span[0]) * done / done[-1])).tolist()
        for at, block in enumerate(blocks):
            yield Chunk(block, (rates[at], rates[at + 1]), int(random.integers(2**63)))

    def train(self, worker: Any, chunk: Chunk) -> ChunkResult:
        texts = self._deck.blocks[chunk.block]
        loss = worker.train(*self._deck.bags(chunk.block), texts, *chunk.rates, chunk.key)
        ceiling = len(texts) * (100.0 + 5 * self.task.label_count * (self.task.objective == "ova"))
        return ChunkResult(loss, ceiling, len(texts), self._tokens[chunk.block])


def _task(state: ClassifierState, data: Labelled, threads: int) -> ClassifierTask:
    network, count = state.network, len(state.network.labels)
    objective, outputs, paths, negatives, batch = network.objective, None, None, None, 1
    if objective == "hierarchical":
        paths = label_paths(network.counts)
    elif objective == "negative":
        table = negative_table(negative_probabilities(network.counts, 0.5))
        negatives = NegativeSampling(table, state.settings.negative, 1, 1)
    elif network.outputs is not None and count >= _MANY_LABELS:
        batch = _BATCH if objective == "softmax" else 2  # whose first errors are far larger
    if network.outputs is not None:
        shares = np.ones(min(count, _PRIVATE_ROWS) * (threads > 1), np.float32)
        outputs = SharedRows(state.weights[1], shares, max(batch, _UNMERGED_TEXTS // threads))
    margin = MARGIN if has_margin(state.settings) else 0.0
    labels = np.argsort(network.places).astype(np.int32)[data.ids]
    rows = state.weights[0], outputs, network.inputs.shape[1]
    return ClassifierTask(
        *rows, objective, count, data.offsets, labels, paths, negatives, margin, batch, FAINT
    )

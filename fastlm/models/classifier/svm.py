"""Trains a linear SVM for each label, in time that grows with the texts and not with the labels.

The labels are solved in blocks (_native/classifier/svm.pyx). A block sees only its working set: its
labels' texts, the texts that lie nearest to their centroids, and in each epoch some new random
ones. Only the dual variables last from one epoch to the next, and only the larger weights are kept
in the end, as in DiSMEC (Babbar and Schölkopf, 2017). Blocks share nothing, so the number of
threads changes no bit.

Beside each label's SVM, a block has copies that leave out a fold of the texts. Their scores for
those texts are what the probabilities are calibrated on.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from fastlm._base.arrays import Float32s, Int32s, Int64s, offsets_of, row_ids
from fastlm._base.memory import threads_within, usable_memory
from fastlm._base.threads import count_threads, map_slices, run_in_threads
from fastlm._native.classifier.records import Bags
from fastlm._native.classifier.svm import BLOCK_COLUMNS, BlockSolver, CentroidIndex
from fastlm.models.classifier.folds import Folds
from fastlm.models.classifier.settings import ClassifierSettings
from fastlm.models.classifier.sparse_weights import Weights
from fastlm.text.labels.label_ids import Labels
from fastlm.training.epochs import ChunkResult, IdleWorkers

_FIRST_GAP, _LAST_GAP = 1.0, 0.1  # the duality gap that ends an epoch, as a fraction of the loss
_MAX_PASSES = 20  # in an epoch
_PRUNED_FRACTION = 0.02  # of a label's squared weights
_TEXTS_PER_CALL = 1 << 14  # Ctrl-C is seen between two calls

_HARD_NEGATIVES = 4  # other labels, for each label of a text
_MIN_RIVAL_SCORE = 0.1  # as a fraction of that of the nearest label
_RANDOM_NEGATIVES = 192  # texts for a block in each epoch, or as many as it has positives
# With fewer texts for each label than the first number, negatives grow by up to the second.
_MORE_HARD_NEGATIVES, _MORE_RANDOM_NEGATIVES = (16, 6), (6, 3)
_MAX_RANDOM_COST = 8  # times that of another text
_MAX_BLOCKS_WITHOUT_SHORTLIST = 4
_VIOLATION_FACTOR = 3  # times the mean margin violation of the negatives outside a shortlist
_LABELS_FOR_FULL_FACTOR = 200  # with fewer, a block sees most of the negatives that matter


class SvmProblem(NamedTuple):
    bags: Bags
    labels: Labels
    costs: Float32s  # of each text
    intercepts: Float32s  # of each label: they are added to the scores, and not trained
    importance: Float32s  # of each row, for pruning
    folds: Folds
    start: Weights | None  # earlier weights, for the new ones to stay near; then there is no fold


class Solution(NamedTuple):
    weights: list[Weights]  # of each block
    intercepts: Float32s
    held_out_scores: Float32s  # of each label, by SVMs that have not seen those texts


class SupportVectors(NamedTuple):
    texts: Int64s
    duals: Float32s  # a row for each


_NO_SUPPORT = SupportVectors(np.zeros(0, np.int64), np.zeros((0, BLOCK_COLUMNS), np.float32))


@dataclass(eq=False)
class Block:
    """Some labels' SVMs. With n labels, column `f * n + j` is that of label j without fold f."""

    labels: Int64s
    shortlist: Int64s  # the texts that it always sees
    positive_count: int
    start: Weights | None = None  # whose labels are columns
    support: SupportVectors = _NO_SUPPORT
    weights: Weights | None = None  # pruned, once they are asked for


class BlockChunk(NamedTuple):
    """A thread's unit of work."""

    block: Block
    gap: float
    is_last: bool  # of the epochs
    random_key: int


class SvmJob:
    """What the training loop runs."""

    unit = "tokens"

    def __init__(self, problem: SvmProblem, settings: ClassifierSettings, tokens: int) -> None:
        self._bags, labels, self._costs, self._intercepts, self._importance, folds, start = problem
        self._folds = folds
        self.size = tokens
        self._epochs = cast(int, settings.epochs)
        label_count = len(labels.classes)
        self._counts = np.bincount(labels.ids, minlength=label_count)
        self._label_offsets = offsets_of(self._counts)
        self._label_texts = row_ids(labels.offsets)[np.argsort(labels.ids, kind="stable")]
        self._copies = folds.is_seen.shape[1]
        self._held_out_scores = np.zeros((len(folds.held_out), label_count), np.float32)
        self._violations = np.zeros((self._copies, label_count), np.float32)
        threads = count_threads(settings.workers)
        self._blocks = self._make_blocks(start, threads)
        solver_bytes = 4 * BLOCK_COLUMNS * self._bags.row_count
        threads = threads_within(usable_memory() // 4, solver_bytes, threads)
        self.threads = min(threads, len(self._blocks))

    def solution(self) -> Solution:
        """Return the SVMs as they are now.

        A block sees few of the texts outside its shortlist, so its labels score those too high,
        and some labels more than others. Each intercept falls by its label's excess.
        """
        solvers = IdleWorkers(self.new_worker)

        def finish(solver: BlockSolver, block: Block) -> None:
            self._load(solver, block)
            self._keep_weights(solver, block)

        unfinished = [block for block in self._blocks if block.weights is None]
        run_in_threads((partial(solvers.call, finish, block) for block in unfinished), self.threads)
        factor = _VIOLATION_FACTOR * min(1, len(self._counts) / _LABELS_FOR_FULL_FACTOR)
        excess = factor * (self._violations - self._violations.mean(1, keepdims=True))
        return Solution(
            [cast(Weights, block.weights) for block in self._blocks],
            self._intercepts - excess[0],
            self._held_out_scores - excess[self._folds.copies],
        )

    def new_worker(self) -> BlockSolver:
        return BlockSolver(self._bags)

    def chunks(
        self, random: np.random.Generator, span: tuple[float, float]
    ) -> Iterator[BlockChunk]:
        gap = _FIRST_GAP * (_LAST_GAP / _FIRST_GAP) ** span[1]
        # All blocks draw the same random negatives, so that their scores err alike.
        random_key = int(random.integers(2**63))
        for block in self._blocks:
            yield BlockChunk(block, gap, span[1] == 1, random_key)

    def train(self, solver: BlockSolver, chunk: BlockChunk) -> ChunkResult:
        block = chunk.block
        random = np.random.default_rng(chunk.random_key)
        texts = self._working_set(block, random)
        costs = self._signed_costs(block, texts)
        intercepts = np.resize(self._intercepts[block.labels], BLOCK_COLUMNS)
        duals = np.zeros_like(costs)
        duals[np.searchsorted(texts, block.support.texts)] = block.support.duals
        self._load(solver, block)

        is_support = np.ones(len(texts), np.uint8)
        for _ in range(_MAX_PASSES):
            order = random.permutation(np.flatnonzero(is_support))  # shrinking: the rest stay at 0
            loss = gap = 0.0
            for first in range(0, len(order), _TEXTS_PER_CALL):
                part = order[first : first + _TEXTS_PER_CALL]
                sums = solver.descend(texts, part, costs, intercepts, duals, is_support)
                loss += sums[0]
                gap += sums[1]
            if gap <= chunk.gap * loss:
                break
        support = np.flatnonzero(is_support)
        block.weights = None
        block.support = SupportVectors(texts[support], duals[support])
        if chunk.is_last:
            self._keep_weights(solver, block)
        share = 1 if block is self._blocks[-1] else 0  # so that the epoch counts each text once
        tokens = self.size // len(self._blocks) + share * (self.size % len(self._blocks))
        return ChunkResult(loss / self._copies, np.inf, share * len(self._costs), tokens)

    def _load(self, solver: BlockSolver, block: Block) -> None:
        solver.clear()
        if block.start is not None:
            solver.add_weights(*block.start)
        solver.add_texts(*block.support)

    def _working_set(self, block: Block, random: np.random.Generator) -> Int64s:
        if len(block.shortlist) == len(self._costs):
            return block.shortlist
        drawn = random.integers(len(self._costs), size=self._count_random_negatives(block))
        return _distinct(np.concatenate([block.shortlist, block.support.texts, drawn]))

    def _signed_costs(self, block: Block, texts: Int64s) -> Float32s:
        width = len(block.labels)
        signs = np.full((len(texts), 1, width), -1, np.float32)
        for column, label in enumerate(block.labels):
            signs[np.searchsorted(texts, self._texts_of(label)), 0, column] = 1
        # A random text stands for those that were not drawn.
        drawn = self._epochs * self._count_random_negatives(block)
        factor = min(1 / -math.expm1(-drawn / len(self._costs)), _MAX_RANDOM_COST)
        factors = np.full(len(texts), factor, np.float32)
        factors[np.searchsorted(texts, block.shortlist)] = 1
        is_seen = self._folds.is_seen[texts]
        costs = np.zeros((len(texts), BLOCK_COLUMNS), np.float32)
        unsigned = (is_seen * (self._costs[texts] * factors)[:, None])[:, :, None]
        costs[:, : self._copies * width] = (signs * unsigned).reshape(len(texts), -1)
        return costs

    def _keep_weights(self, solver: BlockSolver, block: Block) -> None:
        width = len(block.labels)
        rows, columns, values = solver.prune(self._importance, _PRUNED_FRACTION, width)
        held_out = self._folds.held_out
        scores = solver.scores(held_out)[:, : self._copies * width]
        scores = scores.reshape(-1, self._copies, width) + self._intercepts[block.labels]
        self._held_out_scores[:, block.labels] = scores[np.arange(len(scores)), self._folds.copies]
        is_sampled = np.isin(held_out, block.shortlist, invert=True, kind="table")
        violations = np.tensordot(is_sampled.astype(np.float32), np.maximum(scores + 1, 0), 1)
        self._violations[:, block.labels] = violations / max(len(held_out), 1)
        block.weights = Weights(rows, block.labels.astype(np.int32)[columns], values)

    def _count_random_negatives(self, block: Block) -> int:
        return max(self._scaled(_RANDOM_NEGATIVES, *_MORE_RANDOM_NEGATIVES), block.positive_count)

    def _scaled(self, negatives: int, enough_texts: int, max_factor: int) -> int:
        """A few positives tell little of which features are common, so the negatives must."""
        factor = enough_texts * len(self._counts) / len(self._label_texts)
        return int(negatives * min(max(factor, 1), max_factor))

    def _texts_of(self, label: int) -> Int64s:
        return self._label_texts[self._label_offsets[label] : self._label_offsets[label + 1]]

    def _make_blocks(self, start: Weights | None, threads: int) -> list[Block]:
        """The frequent labels go first, since their blocks take longest."""
        order = np.argsort(-self._counts, kind="stable")
        count = -(-len(order) // (BLOCK_COLUMNS // self._copies))
        groups = np.array_split(order, count)
        block_of_label = np.empty(len(order), np.int32)
        column_of_label = np.empty(len(order), np.int32)
        for index, group in enumerate(groups):
            block_of_label[group] = index
            column_of_label[group] = np.arange(len(group))
        negatives = [np.arange(len(self._costs))] * count
        if count > _MAX_BLOCKS_WITHOUT_SHORTLIST:
            nearest = self._nearest_labels(threads)
            texts, ranks = np.nonzero(nearest >= 0)
            negatives = [texts[own] for own in _group(block_of_label[nearest[texts, ranks]], count)]
        blocks = []
        for group, hard in zip(groups, negatives, strict=True):
            shortlist = _distinct(np.concatenate([hard, *map(self._texts_of, group)]))
            blocks.append(Block(group, shortlist, int(self._counts[group].sum())))
        if start is not None:
            for block, own in zip(blocks, _group(block_of_label[start.labels], count), strict=True):
                block.start = start.take(own)._replace(labels=column_of_label[start.labels[own]])
        return blocks

    def _nearest_labels(self, threads: int) -> Int32s:
        index = CentroidIndex(self._bags, self._label_texts, self._label_offsets)
        own_labels = -(-len(self._label_texts) // len(self._costs))
        rivals = self._scaled(_HARD_NEGATIVES, *_MORE_HARD_NEGATIVES)

        def nearest(part: slice) -> Int32s:
            return index.nearest(
                part.start,
                part.stop,
                own_labels * (1 + rivals),
                _MIN_RIVAL_SCORE / own_labels,
            )

        return np.concatenate(map_slices(nearest, len(self._costs), _TEXTS_PER_CALL // 8, threads))


def _distinct(texts: Int64s) -> Int64s:
    """Sort the texts and drop repeats. `np.unique` hashes, which takes several times as long."""
    texts = np.sort(texts)
    return texts[np.diff(texts, prepend=-1) > 0]


def _group(keys: Int32s, count: int) -> list[Int64s]:
    """Return the indices at which each key from 0 to `count` occurs."""
    ends = np.bincount(keys, minlength=count).cumsum()
    return np.split(np.argsort(keys, kind="stable"), ends[:-1])

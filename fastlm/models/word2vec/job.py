"""Prepares a state and a corpus for the Word2Vec kernel, and splits each epoch into chunks.

A segment is a stretch of consecutive tokens that is trained in order. A chunk is a random set of
segments, which one thread trains in one call of the kernel, at one learning rate.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from fastlm._base.arrays import Bytes, Float32s, Float64s, Int64s
from fastlm._base.errors import SettingError
from fastlm._base.threads import count_threads
from fastlm._native.isa import kernels
from fastlm._native.training.records import Bags, TrainingText, Word2VecTask
from fastlm.models.word2vec import hot_rows, sampling
from fastlm.models.word2vec.bags import damp_bags, plan_sum_cache, sync_factor
from fastlm.models.word2vec.contexts import measure_contexts
from fastlm.models.word2vec.hot_rows import RowTraffic
from fastlm.models.word2vec.minibatch import plan_minibatches
from fastlm.models.word2vec.rates import plan_rates
from fastlm.models.word2vec.settings import (
    Word2VecSettings,
    adapts_rates,
    common_rate,
    subsampling_threshold,
)
from fastlm.models.word2vec.weights import Word2VecWeights
from fastlm.text.corpora.corpus import Corpus
from fastlm.training.epochs import DIVERGED_LOSS, MIN_ROW_WORK, ChunkResult, Job, draw_key
from fastlm.training.state import EmbeddingState

if TYPE_CHECKING:
    from fastlm._native.kernels_baseline import SegmentWorker

# Work is counted in the multiply-adds of dot products.
CHUNK_WORK = 6e9  # at most: about a tenth of a second, which Ctrl-C has to wait
FETCH_WORK = 4  # fetching a row takes as long as so many dot products with it
MIN_CHUNK = 4096  # tokens
MIN_CHUNK_WORK = 1e9  # a chunk with this much work may have fewer tokens
# Many chunks make the rate decay smoothly. More would keep the threads waiting for the GIL.
MIN_EPOCH_CHUNKS = 32
MIN_RUN_CHUNKS = 128
SEGMENT_SIZE = 1024
# The rows of a bag are updated once a segment (see bags.py). Skip-gram tolerates that delay
# less than CBOW.
MIN_BAG_SEGMENT = 32
MAX_SKIPGRAM_BAG_SEGMENT = 256
BAG_TOKENS_IN_FLIGHT = 2048  # in the segments of all threads; more would cost quality
SHUFFLE_SPAN = 1 << 26  # tokens; a mapped corpus needs this many in memory at a time
TAIL_CHUNKS = 64  # the last chunks shrink until so many would be a thread's part of an epoch
_TINY_RATE = 1e-20  # in place of 0, since the words' own rates are multiples of the common one

# Rough estimates of the traffic on rows, which bench/traffic.py and bench/staleness.py check.
EXTRA_INPUT_WRITES = 1.5  # for each token, since the windows of adjacent steps overlap
SOFTMAX_UPDATES = 3  # whole gradients that an output row gets for each occurrence of its word
NEGATIVE_GRADIENT = 0.5  # of a whole one: a word that is not the centre mostly scores low already
# A mean is shorter than its rows and converges more slowly, unless a tree's nodes move it.
CBOW_SPEED = 0.5


class Chunk(NamedTuple):
    starts: Int64s  # of its segments
    key: int  # for the epoch's random bits
    rate: float
    sync_factor: float = 1.0  # for the shared sums of bags


class Word2VecJob:
    unit = "tokens"

    def __init__(
        self,
        state: EmbeddingState[Word2VecSettings],
        corpus: Corpus,
        is_shard: bool = False,
        *,
        extra_predictions: float = 0,
        locks: Float32s | None = None,
        in_rounds: bool = False,
    ) -> None:
        """Plan the subsampling, the minibatches, the chunks and the hot rows.

        Args:
            state: the weights to train, with one objective.
            corpus: the text to train on.
            is_shard: subsample by the counts of the state's vocabulary, not of this corpus.
            extra_predictions: of each centre, by another kernel, to count in the size of a chunk.
            locks: for the gensim adapter, the fraction of its updates that each input row takes.
            in_rounds: an epoch is trained in many parts, too short for bags to have shared sums.
        """
        settings = self._settings = state.settings
        if settings.objective == "both":
            raise SettingError("this kind of run trains one `objective`: choose another than both")
        self.size = corpus.token_count
        counts = state.vocabulary.counts
        rows = corpus.vocabulary.ids_in(state.vocabulary)
        local_counts = sampling.counts_by_row(corpus.vocabulary.counts, rows, len(counts))
        threshold = subsampling_threshold(settings, self.size)
        sampled_counts = counts if is_shard else local_counts
        keep = sampling.keep_probabilities(sampled_counts, threshold, settings.subsampling)
        kept = local_counts * keep
        frequencies = kept / max(kept.sum(), sampling.SMALLEST_SUM)
        contexts = measure_contexts(settings, corpus.offsets, kept.sum() / self.size)
        self._context = contexts.size
        self._predictions = 1 if settings.architecture == "cbow" else contexts.size  # of a token
        self.occurrences = counts * keep  # of each word, in all text so far
        self.rates = plan_rates(settings, self.occurrences, contexts.size)

        bags, frozen = _input_bags(state, locks)
        has_bags = bags is not None
        self.plan = plan_minibatches(
            settings,
            counts,
            frequencies,
            self.rates.first,
            has_bags,
            contexts.are_whole_sentences,
            state.tree,
        )
        row_work = max(state.weights.inputs.shape[1], MIN_ROW_WORK)
        self.work = self._dot_products(frequencies, bags, extra_predictions) * row_work  # a token's
        self._plan_chunks(has_bags)

        segment_centres = kept.sum() * self.segment_size / self.size
        centres = kept.sum() * settings.epochs
        run = hot_rows.RunProfile(
            self.threads, self.rates.first, centres, segment_centres, adapts_rates(settings)
        )
        inputs, outputs = self._traffic(frequencies)
        self._cache = None
        shared_bags = None
        if bags is not None:
            decisions = self.plan.untrained_loss / np.log(2)
            shared_bags = damp_bags(bags, inputs, run, decisions)
            if locks is not None:
                shared_bags.update_fractions[:] *= locks[bags.rows]
            elif not in_rounds:
                self._cache = plan_sum_cache(
                    bags, state.weights.inputs, kept, inputs, run, decisions
                )
            if self._cache is not None:
                shared_bags = shared_bags._replace(shared_sums=self._cache.shared)
            inputs = inputs._replace(writes=inputs.writes[:0])  # hot rows would be stale twice over
        table = sampling.subsampling_table(keep)[rows]
        text = TrainingText(
            corpus.ids,
            corpus.offsets,
            table,
            settings.window,
            settings.fixed_window,
            self.segment_size,
            contexts.reach,
            weighted=adapts_rates(settings) and self.plan.centres > 0,
        )
        self.task = Word2VecTask(
            text=text,
            cbow=settings.architecture == "cbow",
            objective=self.plan.objective,
            vector_size=settings.vector_size,
            centres=self.plan.centres,
            max_inputs=self.plan.max_inputs,
            inputs=hot_rows.plan_hot_rows(state.weights.inputs, inputs, run),
            outputs=hot_rows.plan_hot_rows(state.weights.outputs, outputs, run),
            frozen_inputs=frozen,
            bags=shared_bags,
            row_rates=self.rates.of_rows,
        )

    def _dot_products(self, frequencies: Float64s, bags: Bags | None, extra: float) -> float:
        """Estimate the time of one token, in dot products."""
        predictions = self._predictions
        outputs = self.plan.output_visits.sum()
        output_sets = predictions if self._settings.fresh_negatives else 1
        fetched = outputs * (output_sets + extra) + self._context
        if bags is not None:
            fetched += (frequencies * np.diff(bags.offsets)).sum()
        return (predictions + extra) * outputs + FETCH_WORK * fetched

    def _traffic(self, frequencies: Float64s) -> tuple[RowTraffic, RowTraffic]:
        """Estimate the traffic on the input and on the output rows."""
        objective, visits = self._settings.objective, self.plan.output_visits
        cbow = self._settings.architecture == "cbow"
        context, predictions = self._context, self._predictions
        centres = max(self.plan.centres, 2 if cbow else 1)  # of a step
        speed = self.rates.factors * (CBOW_SPEED if cbow and objective == "negative" else 1)
        writes = frequencies * (context / centres + EXTRA_INPUT_WRITES)
        inputs = RowTraffic(hot_rows.WORDS, writes, frequencies * context * speed)
        if objective == "hierarchical":
            return inputs, RowTraffic(hot_rows.NODES, visits, visits * predictions)
        is_softmax = objective == "softmax"
        updates = SOFTMAX_UPDATES * frequencies if is_softmax else NEGATIVE_GRADIENT * visits
        writes = frequencies + (visits - frequencies) / centres
        return inputs, RowTraffic(hot_rows.WORDS, writes, updates * predictions * speed)

    def _plan_chunks(self, has_bags: bool) -> None:
        threads = count_threads(self._settings.workers)
        self._min_chunk = max(1, min(MIN_CHUNK, int(MIN_CHUNK_WORK / self.work)))
        self.threads = max(1, min(threads, self.size // self._min_chunk))
        segment = SEGMENT_SIZE
        if has_bags:
            longest = segment if self._settings.architecture == "cbow" else MAX_SKIPGRAM_BAG_SEGMENT
            segment = int(np.clip(BAG_TOKENS_IN_FLIGHT // threads, MIN_BAG_SEGMENT, longest))
        self.segment_size = min(segment, self._min_chunk)
        chunks = max(MIN_EPOCH_CHUNKS, MIN_RUN_CHUNKS // self._settings.epochs)
        self.chunk_size = max(self.size // chunks, self._min_chunk)
        self.limit_chunks(self.work)

    def limit_chunks(self, work: float) -> None:
        """Keep chunks short enough for Ctrl-C, with this `work` for each token."""
        self.chunk_size = max(self.segment_size, min(self.chunk_size, int(CHUNK_WORK / work)))

    def caching(self) -> AbstractContextManager[None]:
        return self._cache.filled(self.threads) if self._cache else nullcontext()

    def new_worker(self) -> "SegmentWorker":
        return kernels().Word2VecWorker(self.task)

    def chunks(self, random: np.random.Generator, span: tuple[float, float]) -> Iterator[Chunk]:
        """The learning rate decays linearly. Each chunk has that of its middle."""
        key = draw_key(random)
        done = 0
        for starts in self._shuffled_segments(random):
            tokens = min(self.segment_size * len(starts), self.size)
            progress = span[0] + (span[1] - span[0]) * min(1, (done + tokens / 2) / self.size)
            rate = self.rates.first + (self.rates.last - self.rates.first) * progress
            rate = max(rate, _TINY_RATE)
            yield Chunk(starts, key, rate, sync_factor(progress * self._settings.epochs))
            done += tokens

    def _shuffled_segments(self, random: np.random.Generator) -> Iterator[Int64s]:
        """Mix the topics. SGD learns more from that than from one article after another.

        The last chunks shrink, as in guided self-scheduling, so that all threads end together.
        """
        step = self.segment_size
        span = SHUFFLE_SPAN // SEGMENT_SIZE * step
        remaining = -(-self.size // step)  # segments, as are the next three
        largest = self.chunk_size // step
        tail = remaining // (TAIL_CHUNKS * self.threads)
        smallest = min(largest, max(self._min_chunk // step, tail))
        for first in random.permutation(np.arange(0, self.size, span, dtype=np.int64)):
            starts = np.arange(first, min(first + span, self.size), step, dtype=np.int64)
            random.shuffle(starts)
            while len(starts):
                count = min(len(starts), largest, max(smallest, remaining // (2 * self.threads)))
                yield starts[:count]
                starts = starts[count:]
                remaining -= count

    def train(self, worker: "SegmentWorker", chunk: Chunk) -> ChunkResult:
        loss, predictions = worker.train(*chunk)
        ceiling = DIVERGED_LOSS * max(self.plan.untrained_loss, 1.0) * predictions
        past_end = max(0, int(chunk.starts.max()) + self.segment_size - self.size)
        tokens = len(chunk.starts) * self.segment_size - past_end
        return ChunkResult(loss, ceiling, round(predictions), tokens)


class MultiObjectiveJob:
    """Several objectives on the same input rows, which train each chunk one after the other.

    The first job makes the chunks for all, and sizes them for the summed work.
    """

    unit = "tokens"

    def __init__(self, jobs: list[Word2VecJob]) -> None:
        self.jobs = jobs
        first = jobs[0]
        self.size = first.size
        self.threads = first.threads
        first.limit_chunks(sum(job.work for job in jobs))
        for job in jobs[1:]:
            job.task = job.task._replace(text=first.task.text)

    @contextmanager
    def caching(self) -> Iterator[None]:
        with ExitStack() as stack:
            for job in self.jobs:
                stack.enter_context(job.caching())
            yield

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
    settings = replace(settings, learning_rate=common_rate(settings))  # which the two share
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


def _input_bags(state: EmbeddingState, locks: Float32s | None) -> tuple[Bags | None, Bytes]:
    """Return the words' bags of rows, if any, and which words are frozen.

    Only the rows of a bag can take a fraction of an update, so fractional `locks` need bags of one.
    """
    bags = state.weights.bags()
    if locks is None or bags is not None:
        return bags, state.frozen.mask
    if not np.isin(locks, (0, 1)).all():
        offsets = np.arange(len(locks) + 1, dtype=np.int64)
        bags = Bags(offsets, offsets[:-1].astype(np.int32), np.ones(len(locks), np.float32))
    return bags, state.frozen.mask | (locks == 0)

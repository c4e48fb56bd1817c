"""Trains the classifier by stochastic gradient descent (SGD).

Before the first epoch, the texts are shuffled and split into shards, and each text becomes a bag
of input rows with weights (_native/classifier/features.pxi: feature hashing and TF-IDF).

An epoch hands the shards to the threads in a new random order, while the learning rate decays
linearly to 0 over all epochs. For each text or minibatch, a thread sums the bag's rows, scores the
labels, and updates the shared weights without locks (Hogwild). _native/classifier/training.pxi has
that step, with its losses and the importance sampling of easy examples.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastlm._base.arrays import Float32s, Float64s, Int32s, Int64s, aligned_zeros, padded
from fastlm._base.errors import InputError, SettingError
from fastlm._base.memory import memory_limit, require_memory, usable_memory
from fastlm._base.threads import count_threads, map_in_threads
from fastlm._native.classifier.feature_rows import renumber_new_rows
from fastlm._native.classifier.records import ClassifierTask
from fastlm._native.isa import kernels
from fastlm._native.training.records import NegativeSampling, SharedRows
from fastlm.models.classifier.continuation import fingerprint
from fastlm.models.classifier.features import (
    Features,
    estimate_bag_sizes,
    extend_features,
    select_features,
    split_by_cost,
    text_batch,
)
from fastlm.models.classifier.scores import find_labels
from fastlm.models.classifier.settings import HINGE_MARGIN, ClassifierSettings, uses_hinge_loss
from fastlm.models.classifier.state import ClassifierState, label_paths
from fastlm.models.classifier.weighting import class_weights
from fastlm.models.word2vec.sampling import negative_probabilities, negative_table
from fastlm.text.labels.labelled_texts import LabelledTexts
from fastlm.training.epochs import DIVERGED_LOSS, MIN_ROW_WORK, ChunkResult, IdleWorkers
from fastlm.training.weights import ROWS_AT_ONCE, fill_uniform
from fastlm.vectors.word_vectors import WordVectors

if TYPE_CHECKING:
    from fastlm._native.kernels_baseline import ClassifierWorker

_MAX_TEXT_LOSS = 100.0  # far above an untrained model's: past it, training has diverged
_NEGATIVE_EXPONENT = 0.5  # of the labels' counts, as in fastText
_MIN_LABELS_FOR_MINIBATCHES = 128  # from which loading the output rows dominates a step
_MINIBATCH_SIZES = {"softmax": 8, "ova": 2}  # ova starts with far larger gradients
_MAX_THREAD_LOCAL_ROWS = 1024
_TEXTS_BETWEEN_MERGES = 128  # of those rows, for all threads together

_SHARD_COST = 3e7  # floats in the rows that a shard visits: some milliseconds
_MIN_SHARDS, _MIN_SHARDS_PER_THREAD = 16, 4
_STEP_OVERHEAD = 16  # a step takes as long as visiting so many more input rows
_OUTPUT_ROW_COST = 0.25  # of an input row's, since the output rows stay in cache
_MIN_TEXTS_PER_THREAD = 500
_WEIGHT_TOLERANCE = 0.1  # by which a step may be larger than usual


class ShardedBags:
    """The training texts, shuffled, split into shards and turned into bags of input rows.

    For locality, the bags renumber the n-grams' rows in the order of first use. Frequent rows then
    share memory pages, and the rare rows of a text are adjacent.

    Attributes:
        shards: the indices of the texts in each shard.
        rate_factors: what multiplies the learning rate for each text.
        features: the given features, less the buckets that no text uses.
        used_rows: for each kept feature, its row among the given features.
        positions: for each kept feature, its row in the order of first use.
    """

    def __init__(
        self,
        features: Features,
        data: LabelledTexts,
        settings: ClassifierSettings,
        weights: Float64s,
        kept_rows: Int64s | None = None,
    ) -> None:
        """The `kept_rows` stay even if no text uses them."""
        self.data = data
        # A heavy text takes several steps in an epoch, since one large step could diverge.
        weights = weights / weights.mean()
        repeats = np.ceil(weights - _WEIGHT_TOLERANCE).clip(weights > 0).astype(np.int64)
        self.rate_factors = (weights / repeats.clip(1)).astype(np.float32)
        max_threads = 1 + len(data.corpus) // _MIN_TEXTS_PER_THREAD
        self.threads = min(count_threads(settings.workers), max_threads)
        width = padded(settings.vector_size or len(data.classes))
        output_rows = len(data.classes) if settings.objective in ("softmax", "ova") else 0
        bag_sizes = estimate_bag_sizes(data.corpus, features.spec)
        visits = bag_sizes + _STEP_OVERHEAD + _OUTPUT_ROW_COST * output_rows  # rows, for each text
        costs = max(width, MIN_ROW_WORK) * visits
        # The 2 keeps this stream apart from that of the first epoch, whose key is [seed, 0].
        random = np.random.default_rng([settings.seed, 0, 2])
        order = random.permutation(np.repeat(np.arange(len(data.corpus)), repeats))
        limit = min(
            _SHARD_COST, costs.sum() / max(_MIN_SHARDS, _MIN_SHARDS_PER_THREAD * self.threads)
        )
        self.shards = split_by_cost(order, costs[order], limit)

        table = features.table
        self._extractors = IdleWorkers(lambda: kernels().FeatureExtractor(table))
        self._texts = text_batch(data.corpus)
        self._merge_duplicates = width > 16  # a row of one cache line is cheaper to add twice
        self._cached: list[tuple[Int32s, Int64s]] = []
        row_count = word_count = len(features.words)
        self._renumbering = np.arange(len(features), dtype=np.int32)
        self._renumbering[word_count:] ^= -1  # ~row: not used yet
        cache_bytes = usable_memory() // 4
        max_rows = memory_limit() // (4 * width)
        for entries, offsets in map_in_threads(self._extract, self.shards, self.threads):
            row_count = renumber_new_rows(entries, self._renumbering, row_count)
            if row_count > max_rows:  # fail before reading the rest
                _require_weights_fit(row_count, len(data.classes), settings.vector_size)
            if cache_bytes > 0:
                self._cached.append((entries, offsets))
                cache_bytes -= entries.nbytes
        if kept_rows is not None:
            renumber_new_rows(self._renumbering[kept_rows, None], self._renumbering, row_count)

        self.used_rows = np.flatnonzero(self._renumbering >= 0)
        self.positions = self._renumbering[self.used_rows]
        self.features = features
        if len(self.used_rows) < len(features):  # a "mean" weighting starts with every bucket
            buckets = features.buckets[self.used_rows[word_count:] - word_count]
            self.features = replace(features, buckets=buckets)

    def bags(self, shard: int) -> tuple[Int32s, Int64s]:
        """Return a shard's entries and offsets. What did not fit in memory is extracted again."""
        is_cached = shard < len(self._cached)
        return self._cached[shard] if is_cached else self._extract(self.shards[shard])

    def _extract(self, indices: Int64s) -> tuple[Int32s, Int64s]:
        extractor = self._extractors.acquire()
        bags = extractor.extract(self._texts, indices, self._merge_duplicates, self._renumbering)
        self._extractors.release(extractor)
        return bags


class ShardChunk(NamedTuple):
    """A thread's unit of work."""

    shard: int
    learning_rates: tuple[float, float]  # at its start and at its end
    random_key: int


class ClassifierJob:
    """What the training loop runs. The state's input rows must lie at `sharded.positions`."""

    unit = "tokens"

    def __init__(self, state: ClassifierState, sharded: ShardedBags) -> None:
        self.state = state
        self.sharded = sharded
        self.threads = sharded.threads
        self.task = _kernel_task(state, sharded)
        lengths = np.diff(sharded.data.corpus.offsets)
        self._token_counts = [int(lengths[shard].sum()) for shard in sharded.shards]
        self.size = sum(self._token_counts)

    def new_worker(self) -> "ClassifierWorker":
        return kernels().ClassifierWorker(self.task)

    def chunks(
        self, random: np.random.Generator, span: tuple[float, float]
    ) -> Iterator[ShardChunk]:
        order = random.permutation(len(self.sharded.shards)).tolist()
        done = np.cumsum([0, *(len(self.sharded.shards[shard]) for shard in order)])
        remaining = 1 - span[0] - (span[1] - span[0]) * done / done[-1]
        rates = (self.state.settings.learning_rate * remaining).tolist()
        for i, shard in enumerate(order):
            yield ShardChunk(shard, (rates[i], rates[i + 1]), int(random.integers(2**63)))

    def train(self, worker: "ClassifierWorker", chunk: ShardChunk) -> ChunkResult:
        shard, rates, key = chunk
        texts = self.sharded.shards[shard]
        loss = worker.train(*self.sharded.bags(shard), texts, *rates, key)
        is_sum_over_labels = self.task.objective == "ova" or self.task.margin
        summed = self.task.label_count if is_sum_over_labels else 0
        ceiling = len(texts) * (_MAX_TEXT_LOSS + DIVERGED_LOSS * summed)
        return ChunkResult(loss, ceiling, len(texts), self._token_counts[shard])


def start_job(
    settings: ClassifierSettings,
    data: LabelledTexts,
    weights: Float64s,
    pretrained: WordVectors | None = None,
) -> ClassifierJob:
    """Select the features, and initialise the weights of a new state."""
    features = select_features(
        settings, data, None if pretrained is None else pretrained.vocabulary
    )
    counts = np.bincount(data.ids)
    sharded = ShardedBags(features, data, settings, _with_classes(weights, settings, data, counts))
    state, inputs = _zero_state(settings, sharded, counts, 0)
    if pretrained is not None:
        rows = pretrained.vocabulary.ids_in(state.features.words)
        inputs[rows[rows >= 0]] = pretrained.matrix[rows >= 0]
    return ClassifierJob(replace(state, fingerprint=fingerprint(data, weights)), sharded)


def resume_job(
    settings: ClassifierSettings, data: LabelledTexts, weights: Float64s, old: ClassifierState
) -> ClassifierJob:
    """Copy an interrupted state, for the epochs that it has left."""
    counts = np.bincount(data.ids)
    weights = _with_classes(weights, settings, data, counts)
    sharded = ShardedBags(old.features, data, settings, weights)
    state, inputs = _zero_state(settings, sharded, counts, len(old.features.words))
    _copy_rows(inputs, sharded.positions, old.dense_inputs(), sharded.used_rows)
    if state.outputs is not None:
        state.outputs[:] = old.outputs
    state = replace(state, tokenizer=old.tokenizer, history=old.history)
    return ClassifierJob(replace(state, fingerprint=old.fingerprint), sharded)


def update_job(
    settings: ClassifierSettings, data: LabelledTexts, weights: Float64s, old: ClassifierState
) -> ClassifierJob:
    """Copy a state, with room for new features and labels. `data` must list its classes too."""
    old_classes = find_labels(old.labels, data.classes)
    counts = np.bincount(data.ids, minlength=len(data.classes))
    counts[old_classes] += old.label_counts
    features, old_rows = extend_features(old.features, settings, data)
    weights = _with_classes(weights, settings, data, counts)
    sharded = ShardedBags(features, data, settings, weights, old_rows)
    state, inputs = _zero_state(settings, sharded, counts, len(old.features.words))
    if old.objective == "hierarchical":  # the tree must stay as it is
        if len(data.classes) > len(old.labels):
            raise InputError("a hierarchical softmax cannot take new labels: fit on all the texts")
        state = replace(state, labels=old.labels, label_counts=old.label_counts)
    old_labels = state.label_of_class[old_classes]
    positions = sharded.positions[np.searchsorted(sharded.used_rows, old_rows)]
    if state.outputs is None:
        inputs[np.ix_(positions, old_labels)] = old.dense_inputs()
    else:
        _copy_rows(inputs, positions, old.dense_inputs(), np.arange(len(positions)))
        state.outputs[old_labels] = old.outputs
    history = old.history
    state = replace(state, tokenizer=old.tokenizer, history=history, first_epoch=len(history))
    return ClassifierJob(state, sharded)


def _with_classes(
    weights: Float64s, settings: ClassifierSettings, data: LabelledTexts, counts: Int64s
) -> Float64s:
    """Multiply each text's weight by the mean weight of its labels."""
    of_labels = class_weights(settings.class_weight, data.classes, counts)[data.ids]
    weights = weights * np.add.reduceat(of_labels, data.offsets[:-1]) / np.diff(data.offsets)
    if not weights.any():
        raise SettingError("`class_weight` is 0 for every text: there is nothing to learn")
    return weights


def _copy_rows(target: Float32s, positions: Int32s, source: Float32s, rows: Int64s) -> None:
    for start in range(0, len(rows), ROWS_AT_ONCE):
        part = slice(start, start + ROWS_AT_ONCE)
        target[positions[part]] = source[rows[part]]


def _zero_state(
    settings: ClassifierSettings, bags: ShardedBags, counts: Int64s, first_new_word: int
) -> tuple[ClassifierState, Float32s]:
    """Return an untrained state and its input matrix, which is 0 but for the new words' rows."""
    data, size = bags.data, settings.vector_size
    order = np.argsort(-counts, kind="stable")
    labels = [data.classes[index] for index in order]
    _require_weights_fit(len(bags.features), len(labels), size)
    matrices = [aligned_zeros(len(bags.features), size or len(labels))]
    inputs = matrices[0][:, : size or len(labels)]
    outputs = None
    if size:
        matrices.append(aligned_zeros(len(labels), size))
        outputs = matrices[1][:, :size]
        word_rows = inputs[first_new_word : len(bags.features.words)]  # these break the symmetry
        random = np.random.default_rng(settings.seed)
        fill_uniform(word_rows, 1 / size, random, count_threads(settings.workers))
    state = ClassifierState(
        settings, data.corpus.tokenizer, bags.features, labels, counts[order], inputs, outputs
    )
    return replace(state, padded_weights=matrices), inputs


def _kernel_task(state: ClassifierState, sharded: ShardedBags) -> ClassifierTask:
    data, threads = sharded.data, sharded.threads
    label_count = len(state.labels)
    paths = negatives = outputs = None
    batch_size = 1
    if state.objective == "hierarchical":
        paths = label_paths(state.label_counts)
    elif state.objective == "negative":
        table = negative_table(negative_probabilities(state.label_counts, _NEGATIVE_EXPONENT))
        negatives = NegativeSampling(table, state.settings.negative, 1, 1)
    elif state.outputs is not None and label_count >= _MIN_LABELS_FOR_MINIBATCHES:
        batch_size = _MINIBATCH_SIZES[state.objective]
    if state.outputs is not None:
        local_rows = min(label_count, _MAX_THREAD_LOCAL_ROWS) if threads > 1 else 0
        merge_every = max(batch_size, _TEXTS_BETWEEN_MERGES // threads)
        outputs = SharedRows(state.padded_weights[1], np.ones(local_rows, np.float32), merge_every)
    return ClassifierTask(
        inputs=state.padded_weights[0],
        outputs=outputs,
        vector_size=state.inputs.shape[1],
        objective=state.objective,
        label_count=label_count,
        label_offsets=data.offsets,
        labels=state.label_of_class[data.ids],
        rate_factors=sharded.rate_factors if (sharded.rate_factors != 1).any() else None,
        paths=paths,
        negatives=negatives,
        margin=HINGE_MARGIN if uses_hinge_loss(state.settings) else 0.0,
        batch_size=batch_size,
    )


def _require_weights_fit(rows: int, labels: int, size: int | None) -> None:
    advice = "lower `vector_size` or `buckets`, or raise `min_count`"
    weight_bytes = 4 * (rows + labels) * padded(size or labels)
    require_memory(weight_bytes, f"the weights of {rows:,} features", advice)

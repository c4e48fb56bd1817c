"""Runs the prediction kernel on any number of threads. It has no locks, so it survives a fork."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Int32s, Int64s, padded
from fastlm._base.checks import check_int, check_number
from fastlm._base.errors import SettingError, WrongTypeError
from fastlm._base.threads import count_threads, map_slices
from fastlm._native.classifier.records import PredictionTask
from fastlm._native.classifier.texts import TextBatch
from fastlm._native.isa import kernels
from fastlm._native.text.strings import pack
from fastlm.io.dataframes import is_dataframe
from fastlm.models.classifier.features import text_batch
from fastlm.models.classifier.state import ClassifierState, label_paths
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import encode
from fastlm.text.corpora.resources import Resources
from fastlm.text.labels.fasttext_lines import PREFIX, LabelSplitter
from fastlm.text.sources.reader import SourceReader, as_texts
from fastlm.training.epochs import MIN_ROW_WORK, IdleWorkers

# A multi-label model's threshold. Under a softmax, a text's labels share a probability of 1.
_THRESHOLDS = {"ova": 0.5, "negative": 0.5, "softmax": 0.2, "hierarchical": 0.2}
_FEW_TEXTS = 16  # are tokenised one by one sooner than a corpus is built
# A thread's task takes some milliseconds: so many products with input rows, or with output rows.
_INPUT_COST_PER_TASK = 4e6  # counted as bytes of text times floats of a row
_OUTPUT_COST_PER_TASK = 1e8


class Predictor:
    """Keeps a kernel, with its cache of words, for each thread that is predicting.

    A `topn` or a `threshold` of None is chosen as `Classifier.predict_top` says.
    """

    def __init__(self, state: ClassifierState) -> None:
        self.classes = state.classes
        self.is_multilabel = bool(state.settings.multilabel)
        self._threshold = _THRESHOLDS[state.objective]
        self._names = sorted(state.labels)
        self._defaults = self._limits(None, None)
        self._size = state.inputs.shape[1]
        tokenizer = self._tokenizer = state.tokenizer
        self._kernel_tokenizes = tokenizer.name == "whitespace" and not tokenizer.phrases
        self._kernel = kernels().PredictionWorker
        self._workers = IdleWorkers(partial(self._kernel, _kernel_task(state)))

    def rank_one(
        self, text: str, topn: int | None, threshold: float | None
    ) -> tuple[list[Any], list[float]]:
        """The fast path for one text."""
        is_default = topn is None and threshold is None
        count, minimum, keeps_best = self._defaults if is_default else self._limits(topn, threshold)
        texts = TextBatch.from_strings([text]) if self._kernel_tokenizes else self._batch([text], 1)
        worker = self._workers.acquire()
        result = worker.rank_one(texts, count, minimum, keeps_best, self._names)
        self._workers.release(worker)
        return result

    def rank(
        self,
        source: Any,
        topn: int | None,
        threshold: float | None,
        workers: int,
        labels_blank: bool = False,
    ) -> tuple[Int32s, Float32s]:
        """fastText `labels_blank` texts too, by the bias alone."""
        count, minimum, keeps_best = self._limits(topn, threshold)
        texts = self._batch(source, workers)
        if keeps_best and texts.count:
            return self._rank_above(texts, minimum, workers)
        indices = np.empty((texts.count, count), np.int32)
        probabilities = np.empty(indices.shape, np.float32)

        def fill(worker: Any, part: slice) -> None:
            rows = indices[part], probabilities[part]
            worker.rank(texts, part.start, *rows, minimum, labels_blank)

        self._in_threads(fill, texts, workers)
        return indices, probabilities

    def _rank_above(
        self, texts: TextBatch, threshold: float, workers: int
    ) -> tuple[Int32s, Float32s]:
        """The matrices are only as wide as the text with the most labels needs."""

        def find(worker: Any, part: slice) -> Any:
            return worker.rank_above(texts, part.start, part.stop, threshold)

        parts = self._in_threads(find, texts, workers)
        counts, classes, values = map(np.concatenate, zip(*parts, strict=True))
        is_filled = np.arange(counts.max(initial=1)) < counts[:, None]
        indices = np.full(is_filled.shape, -1, np.int32)
        probabilities = np.zeros(is_filled.shape, np.float32)
        indices[is_filled] = classes
        probabilities[is_filled] = values
        return indices, probabilities

    def _limits(self, topn: int | None, threshold: float | None) -> tuple[int, float, bool]:
        """Return the most labels, the least probability, and whether the best label is exempt."""
        if topn is None and threshold is None:
            return (
                (len(self._names), self._threshold, True) if self.is_multilabel else (1, 0, False)
            )
        check_limits(topn, threshold)
        if topn is None:
            topn = -1 if self.is_multilabel else 1
        return topn if 0 < topn < len(self._names) else len(self._names), threshold or 0, False

    def labels(self, indices: Int32s) -> NDArray[Any]:
        """Turn the indices from `rank` into the result of `Classifier.predict`."""
        if self.is_multilabel:
            return np.fromiter(unpadded(self.classes[indices], indices), object, len(indices))
        best = indices[:, 0]
        return (self._classes_or_none if (best < 0).any() else self.classes)[best]

    @cached_property
    def _classes_or_none(self) -> NDArray[Any]:
        """End with a value for no label. scikit-learn's metrics need one of the labels' type."""
        least = self._names[0]
        if isinstance(least, bool):  # which has no value to spare
            return np.array([*self._names, None])
        none = "" if isinstance(least, str) else min(least, 0) - 1
        return np.append(self.classes, np.array([none], object if none == "" else None))

    def probabilities(self, source: Any, workers: int) -> Float32s:
        return self._rows(self._kernel.fill_probabilities, len(self._names), source, workers)

    def vectors(self, source: Any, workers: int) -> Float32s:
        return self._rows(self._kernel.fill_vectors, self._size, source, workers)

    def _rows(self, fill: Callable[..., None], size: int, source: Any, workers: int) -> Float32s:
        texts = self._batch(source, workers)
        out = np.empty((texts.count, size), np.float32)
        self._in_threads(lambda worker, s: fill(worker, texts, s.start, out[s]), texts, workers)
        return out[0] if isinstance(source, str) else out

    def _in_threads(
        self, work: Callable[[Any, slice], Any], texts: TextBatch, workers: int
    ) -> list[Any]:
        text_bytes = texts.size / max(1, texts.count) + 16  # with a text's overhead
        tasks_per_text = text_bytes * max(self._size, MIN_ROW_WORK) / _INPUT_COST_PER_TASK
        tasks_per_text += self._size * len(self._names) / _OUTPUT_COST_PER_TASK
        step = 1 + int(1 / tasks_per_text)
        threads = count_threads(workers) if texts.count > step else 1
        return map_slices(partial(self._workers.call, work), texts.count, step, threads)

    def _batch(self, source: Any, workers: int) -> TextBatch:
        """Tokenise texts in the cheapest way that the tokeniser and their number allow."""
        if isinstance(source, Corpus):
            return text_batch(Corpus.of(source, tokenizer=self._tokenizer))
        items = _as_list(source)
        batch = TextBatch.from_strings(items) if self._kernel_tokenizes or not items else None
        if batch is not None:
            return batch
        items = list(map(_without_labels, items))
        if len(items) <= _FEW_TEXTS and all(isinstance(item, str) for item in items):
            tokenized = list(map(self._tokenizer, items))
            text, text_offsets = pack(str(token) for tokens in tokenized for token in tokens)
            ids = np.arange(len(text_offsets) - 1, dtype=np.int32)
            offsets = np.cumsum([0, *map(len, tokenized)], dtype=np.int64)
            return TextBatch.from_corpus(text, text_offsets, ids, offsets)
        # `Corpus` itself would warn about the choice of tokeniser, which training has settled.
        reader = SourceReader(replace(self._tokenizer, phrases=()), "utf-8", None, False)
        resources = Resources.of(workers, None, None)
        encoded = encode(reader.pieces(as_texts(items)), reader.scan, resources)
        return self._batch(Corpus._of_encoded(encoded, reader.tokenizer), workers)


def check_limits(topn: int | None, threshold: float | None) -> None:
    """The usual values pass at once: the general checks take as long as a short text."""
    if topn is not None and (type(topn) is not int or topn < 1):
        check_int("topn", topn, -1)
        if topn == 0:
            raise SettingError("`topn` must be at least 1, or -1 for all labels; not 0")
    if threshold is not None and (type(threshold) is not float or not 0 <= threshold <= 1):
        check_number("threshold", threshold, 0, 1)


def unpadded(matrix: NDArray[Any], indices: Int32s) -> list[list[Any]]:
    """Return the rows of a matrix as lists, without the cells where `indices` has -1."""
    rows = matrix.tolist()
    if (indices[:, -1] >= 0).all():
        return rows
    return list(map(list.__getitem__, rows, map(slice, (indices >= 0).sum(1).tolist())))


def _kernel_task(state: ClassifierState) -> PredictionTask:
    outputs, size = state.outputs, state.inputs.shape[1]
    if outputs is not None:
        outputs = np.ascontiguousarray(np.pad(outputs, [(0, 0), (0, padded(size) - size)]))
    inputs = state.dense_inputs().view(np.uint8)
    children = _tree_children(state.label_counts) if state.objective == "hierarchical" else None
    class_indices = np.argsort(state.label_of_class).astype(np.int32)
    table = state.features.table
    return PredictionTask(table, inputs, outputs, state.objective, children, class_indices)


def _tree_children(counts: Int64s) -> Int32s:
    """Return the two children of each node of the Huffman tree. A leaf is ~label."""
    offsets, nodes, signs = label_paths(counts)
    next_nodes = np.append(nodes[1:], 0)
    next_nodes[offsets[1:] - 1] = ~np.arange(len(counts))
    children = np.zeros((len(counts), 2), np.int32)
    children[nodes, (1 + signs) // 2] = next_nodes
    return children


def _without_labels(item: Any) -> Any:
    return LabelSplitter(PREFIX)(item)[0] if isinstance(item, str) and PREFIX in item else item


def _as_list(source: Any) -> list[Any]:
    if type(source) is list:
        return source
    if isinstance(source, str):
        return [source]
    if is_dataframe(source) and len(source.columns) == 1:  # as from a scikit-learn pipeline
        return list(source[source.columns[0]])
    if isinstance(source, np.ndarray) and source.shape[1:] == (1,) and source.dtype.kind in "OU":
        return list(source[:, 0])
    is_table = is_dataframe(source) or isinstance(source, Mapping)
    if is_table or isinstance(source, bytes | os.PathLike) or not isinstance(source, Iterable):
        raise WrongTypeError(
            f"expected a text or a list of texts, not {type(source).__name__}: give a table's "
            "column of texts, or a file's lines"
        )
    return list(source)

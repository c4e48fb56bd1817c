"""Runs the prediction kernel on any number of threads. It has no locks, so it survives a fork."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Int32s, Int64s, padded
from fastlm._base.checks import check_int, check_number
from fastlm._base.errors import SettingError, WrongTypeError
from fastlm._base.threads import count_threads, map_slices
from fastlm._native.classifier.rankings import Ranking
from fastlm._native.classifier.records import PredictionTask, SparseRows
from fastlm._native.classifier.texts import TextBatch
from fastlm._native.isa import kernels
from fastlm._native.text.reader import Reader
from fastlm.io.dataframes import is_dataframe, plain_column
from fastlm.models.classifier.features import text_batch
from fastlm.models.classifier.sparse_weights import SparseWeights
from fastlm.models.classifier.state import ClassifierState, label_paths
from fastlm.text.batches import plain_texts
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import encode
from fastlm.text.corpora.resources import Resources
from fastlm.text.labels.fasttext_lines import PREFIX, LabelSplitter
from fastlm.text.sources.reader import SourceReader, as_texts
from fastlm.text.vocab.lexicon import make_reader
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.epochs import MIN_ROW_WORK, IdleWorkers

Result = TypeVar("Result")

# A multi-label model's threshold. Under a softmax, a text's labels share a probability of 1.
_THRESHOLDS = {"ova": 0.5, "negative": 0.5, "softmax": 0.2, "hierarchical": 0.2}
_FEW_TEXTS = 1024  # are read sooner than a corpus is built
# A thread's task takes some milliseconds: so many products with input rows, or with output rows.
_INPUT_COST_PER_TASK = 4e6  # counted as bytes of text times floats of a row
_OUTPUT_COST_PER_TASK = 1e8


class Utf8Lines(NamedTuple):
    """Texts that need not be made strings: valid UTF-8, with a line's end after each."""

    data: bytes


class Predictor:
    """Keeps a kernel, with its cache of words, for each thread that is predicting.

    A `topn` or a `threshold` of None is chosen as `Classifier.predict_top` says.
    """

    def __init__(self, state: ClassifierState) -> None:
        self.classes = state.classes
        self.is_multilabel = bool(state.settings.multilabel)
        self.names = sorted(state.labels)
        self._threshold = _THRESHOLDS[state.objective]
        self._classes_or_none = _with_none(self.classes)
        self._size = state.inputs.shape[1]
        self._outputs = state.outputs
        self._objective = state.objective
        self._label_of_class = state.label_of_class
        tokenizer = self._tokenizer = state.tokenizer
        self._kernel_tokenizes = tokenizer.name == "whitespace" and not tokenizer.phrases
        self._kernel = kernels().PredictionWorker
        self._workers = IdleWorkers(partial(self._kernel, _kernel_task(state)))

    def rank(
        self,
        source: Any,
        topn: int | None,
        threshold: float | None,
        workers: int,
        labels_blank: bool = False,
    ) -> Ranking:
        """fastText `labels_blank` texts too, by the bias alone."""
        keeps_best = False
        if topn is not None or threshold is not None:
            check_limits(topn, threshold)
        elif self.is_multilabel:
            threshold = self._threshold
            keeps_best = True
        count = topn or (-1 if self.is_multilabel else 1)
        if not 0 < count <= len(self.names):
            count = len(self.names)
        limits = count, threshold or 0.0, keeps_best, labels_blank
        texts = self._batch(source, workers)
        if texts.count <= 1:
            return self._run(self._kernel.rank, texts, limits, 0, texts.count)
        ranking, *rest = self._in_threads(self._kernel.rank, texts, limits, workers)
        for part in rest:
            ranking.extend(part)
        return ranking

    def labels(self, ranking: Ranking) -> NDArray[Any]:
        """Return the result of `Classifier.predict` for several texts."""
        if self.is_multilabel:
            return np.fromiter(ranking.labels(self.names), object, len(ranking))
        return ranking.best(self.classes, self._classes_or_none)

    def probabilities(self, source: Any, workers: int) -> Float32s:
        return self._rows(self._kernel.fill_probabilities, len(self.names), source, workers)

    def vectors(self, source: Any, workers: int) -> Float32s:
        vectors = self._rows(self._kernel.fill_vectors, self._size, source, workers)
        return vectors if self._outputs is not None else vectors.take(self._label_of_class, -1)

    def logits(self, source: Any, workers: int) -> Float32s:
        """Return the score of every class. In a tree, that is its log probability."""
        if self._objective == "hierarchical":
            return np.log(self.probabilities(source, workers).clip(np.finfo(np.float32).tiny))
        vectors = self.vectors(source, workers)
        if self._outputs is None:
            return vectors
        return (vectors @ self._outputs.T).take(self._label_of_class, -1)

    def log_odds(self, texts: list[str], index: int, workers: int) -> Float32s:
        """Return those of one class. Unlike its probability, they do not saturate."""
        logits = self.logits(texts, workers)
        if self._objective in ("ova", "negative"):  # the labels are independent
            return logits[:, index]
        return logits[:, index] - np.logaddexp.reduce(np.delete(logits, index, 1), 1)

    def _rows(self, fill: Callable[..., None], size: int, source: Any, workers: int) -> Float32s:
        texts = self._batch(source, workers)
        out = np.empty((texts.count, size), np.float32)
        if texts.count <= 1:
            self._run(fill, texts, out, 0, texts.count)
        else:
            self._in_threads(fill, texts, out, workers)
        return out[0] if isinstance(source, str) else out

    def _run(
        self, method: Callable[..., Result], texts: TextBatch, argument: Any, first: int, end: int
    ) -> Result:
        """Call a method of an idle worker on a range of texts."""
        worker = self._workers.acquire()
        result = method(worker, texts, first, end, argument)
        if not worker.is_oversized:
            self._workers.release(worker)
        return result

    def _in_threads(
        self, method: Callable[..., Result], texts: TextBatch, argument: Any, workers: int
    ) -> list[Result]:
        text_bytes = texts.size / texts.count + 16  # with a text's overhead
        tasks_per_text = text_bytes * max(self._size, MIN_ROW_WORK) / _INPUT_COST_PER_TASK
        tasks_per_text += self._size * len(self.names) / _OUTPUT_COST_PER_TASK
        step = 1 + int(1 / tasks_per_text)
        if texts.count <= step:
            return [self._run(method, texts, argument, 0, texts.count)]

        def run(part: slice) -> Result:
            return self._run(method, texts, argument, part.start, part.stop)

        return map_slices(run, texts.count, step, count_threads(workers))

    def _batch(self, source: Any, workers: int) -> TextBatch:
        """Tokenise texts in the cheapest way that the tokeniser and their number allow."""
        if isinstance(source, str):
            items = [source]
        elif type(source) is Utf8Lines:
            if self._kernel_tokenizes:
                return TextBatch.from_lines(source.data)
            items = source.data.decode().split("\n")[:-1]
        elif isinstance(source, Corpus):
            return text_batch(Corpus.of(source, tokenizer=self._tokenizer))
        else:
            items = source if type(source) is list else _as_list(source)
        batch = TextBatch.from_strings(items) if self._kernel_tokenizes or not items else None
        if batch is not None:
            return batch
        items = list(map(_without_labels, items))
        if len(items) <= _FEW_TEXTS and ({*map(type, items)} == {str} or plain_texts(items)):
            return TextBatch.from_reader(self._reader, items)
        # `Corpus` itself would warn about the choice of tokeniser, which training has settled.
        reader = SourceReader(replace(self._tokenizer, phrases=()), "utf-8", None, False)
        resources = Resources.of(workers, None, None)
        encoded = encode(reader.pieces(as_texts(items)), reader.scan, resources)
        return self._batch(Corpus._of_encoded(encoded, reader.tokenizer), workers)

    @cached_property
    def _reader(self) -> Reader:
        """The kernel needs every token's spelling, so this reader knows no word."""
        return make_reader(Vocabulary.of([]), self._tokenizer)


def check_limits(topn: int | None, threshold: float | None) -> None:
    """The usual values pass at once: the general checks take as long as a short text."""
    if topn is not None and (type(topn) is not int or topn < 1):
        check_int("topn", topn, -1)
        if topn == 0:
            raise SettingError("`topn` must be at least 1, or -1 for all labels; not 0")
    if threshold is not None and (type(threshold) is not float or not 0 <= threshold <= 1):
        check_number("threshold", threshold, 0, 1)


def _with_none(classes: NDArray[Any]) -> NDArray[Any]:
    """Append a value for no label. scikit-learn's metrics need one of the labels' type."""
    least = classes[:1].item()
    if isinstance(least, bool):  # which has no value to spare
        return np.array([*classes.tolist(), None])
    none = "" if isinstance(least, str) else min(least, 0) - 1
    return np.append(classes, np.array([none], object if none == "" else None))


def _kernel_task(state: ClassifierState) -> PredictionTask:
    outputs, size = state.outputs, state.inputs.shape[1]
    if outputs is not None:
        outputs = np.ascontiguousarray(np.pad(outputs, [(0, 0), (0, padded(size) - size)]))
    inputs: Any
    if isinstance(state.inputs, SparseWeights):
        inputs = SparseRows(state.inputs.data, state.inputs.offsets, state.inputs.scales)
    else:
        inputs = state.dense_inputs().view(np.uint8)
    children = _tree_children(state.label_counts) if state.objective == "hierarchical" else None
    class_indices = np.argsort(state.label_of_class).astype(np.int32)
    table = state.features.table
    return PredictionTask(
        table, inputs, state.calibration, outputs, state.objective, children, class_indices
    )


def _tree_children(counts: Int64s) -> Int32s:
    """Return the two children of each node of the Huffman tree. A leaf is ~label."""
    offsets, nodes, signs = label_paths(counts)
    next_nodes = np.append(nodes[1:], np.int64(0))
    next_nodes[offsets[1:] - 1] = ~np.arange(len(counts))
    children = np.zeros((len(counts), 2), np.int32)
    children[nodes, (1 + signs) // 2] = next_nodes
    return children


def _without_labels(item: Any) -> Any:
    return LabelSplitter(PREFIX)(item)[0] if isinstance(item, str) and PREFIX in item else item


def _as_list(source: Any) -> list[Any]:
    source = plain_column(source)  # a scikit-learn pipeline gives a frame of one column
    if isinstance(source, np.ndarray) and source.shape[1:] == (1,) and source.dtype.kind in "OU":
        return list(source[:, 0])
    is_table = is_dataframe(source) or isinstance(source, Mapping)
    if is_table or isinstance(source, bytes | os.PathLike) or not isinstance(source, Iterable):
        raise WrongTypeError(
            f"expected a text or a list of texts, not {type(source).__name__}: give a table's "
            "column of texts, or a file's lines"
        )
    return list(source)

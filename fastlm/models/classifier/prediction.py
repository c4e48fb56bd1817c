"""Predicts on any number of threads. There are no locks, so a forked process goes on as it is."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fastlm._base.arrays import Float32s, Int32s
from fastlm._base.errors import WrongTypeError
from fastlm._base.progress import progress_bar
from fastlm._base.threads import count_threads, map_slices
from fastlm._native.classifier.texts import Texts
from fastlm._native.isa import kernels
from fastlm._native.text.strings import pack
from fastlm.models.classifier.features import kernel_texts
from fastlm.models.classifier.network import Network
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import Resources, encode
from fastlm.text.labels.fasttext_lines import PREFIX, LineCutter
from fastlm.text.sources.reader import SourceReader, as_texts
from fastlm.text.tokenization.tokenizer import Tokenizer

_FEW_TEXTS = 16  # are cut one by one sooner than a corpus is made
_CHUNK_WORK = 4e6  # bytes of text times the floats of a row: some milliseconds
_CHUNK_SCORES = 1e8  # products with the output rows


class Predictors:
    """A kernel for each thread that is predicting. Each remembers its frequent words."""

    def __init__(self, network: Network, tokenizer: Tokenizer) -> None:
        self._task, self._make = network.prediction_task(), kernels().Predictor
        self._tokenizer, self._names = tokenizer, sorted(network.labels)
        self.classes = network.classes
        self._cuts_itself = tokenizer.name == "whitespace" and not tokenizer.phrases
        self._size, self._idle = network.inputs.shape[1], [self._make(self._task)]

    def rank_one(self, text: str, topn: int, threshold: float) -> tuple[list[Any], list[float]]:
        texts = Texts.written([text]) if self._cuts_itself else self._cut([text], 1)
        kernel = self._take()
        found = kernel.rank_one(texts, self._most(topn), threshold, self._names)
        self._idle.append(kernel)
        return found

    def rank(
        self, source: Any, topn: int, threshold: float, workers: int
    ) -> tuple[Int32s, Float32s]:
        texts = self._cut(source, workers)
        labels = np.empty((texts.count, self._most(topn)), np.int32)
        chances = np.empty(labels.shape, np.float32)

        def fill(kernel: Any, part: slice) -> None:
            kernel.rank(texts, part.start, labels[part], chances[part], threshold)

        self._share(fill, texts, workers)
        return labels, chances

    def chances(self, source: Any, workers: int) -> Float32s:
        return self._rows(self._make.spread, len(self._names), source, workers)

    def vectors(self, source: Any, workers: int) -> Float32s:
        return self._rows(self._make.embed_all, self._size, source, workers)

    def _rows(self, method: Any, size: int, source: Any, workers: int) -> Float32s:
        texts = self._cut(source, workers)
        rows = np.empty((texts.count, size), np.float32)
        self._share(
            lambda kernel, part: method(kernel, texts, part.start, rows[part]), texts, workers
        )
        return rows

    def _most(self, topn: int) -> int:
        return topn if 0 < topn < len(self._names) else len(self._names)

    def _take(self) -> Any:
        try:
            return self._idle.pop()
        except IndexError:
            return self._make(self._task)

    def _share(self, fill: Callable[[Any, slice], None], texts: Texts, workers: int) -> None:
        def run(part: slice) -> None:
            fill(kernel := self._take(), part)
            self._idle.append(kernel)

        work = (texts.size / max(1, texts.count) + 16) * max(self._size, 64) / _CHUNK_WORK
        step = 1 + int(1 / (work + self._size * len(self._names) / _CHUNK_SCORES))
        map_slices(run, texts.count, step, count_threads(workers) if texts.count > step else 1)

    def _cut(self, source: Any, workers: int) -> Texts:
        if isinstance(source, Corpus):
            return kernel_texts(Corpus.of(source, tokenizer=self._tokenizer))
        items = _listed(source)
        if (
            written := Texts.written(items) if self._cuts_itself or not items else None
        ) is not None:
            return written
        items = list(map(_without_labels, items))
        if len(items) <= _FEW_TEXTS and all(isinstance(item, str) for item in items):
            cut = [[str(token) for token in self._tokenizer(item)] for item in items]
            text, cuts = pack(token for tokens in cut for token in tokens)
            ids = np.arange(len(cuts) - 1, dtype=np.int32)
            return Texts.encoded(text, cuts, ids, np.cumsum([0, *map(len, cut)], dtype=np.int64))
        # `Corpus` would warn of how the texts are cut, which was settled in training.
        reader = SourceReader(replace(self._tokenizer, phrases=()), "utf-8", None, False)
        with progress_bar("reading", total=None, unit="tokens", show=False) as bar:
            pieces, resources = reader.pieces(as_texts(items)), Resources.of(workers, None, None)
            corpus = Corpus._of_encoded(
                encode(pieces, reader.scan, resources, bar), reader.tokenizer
            )
        return self._cut(corpus, workers)


def _without_labels(item: Any) -> Any:
    return LineCutter(PREFIX)(item)[0] if isinstance(item, str) and PREFIX in item else item


def _listed(source: Any) -> list[Any]:
    if isinstance(source, str):
        return [source]
    if len(getattr(source, "columns", ())) == 1:  # as a scikit-learn pipeline hands it on
        return list(source[source.columns[0]])
    if isinstance(source, np.ndarray) and source.shape[1:] == (1,) and source.dtype.kind in "OU":
        source = source[:, 0]  # a column of texts, as `fit` reads it
    is_table = hasattr(source, "columns") or isinstance(source, Mapping)
    if is_table or isinstance(source, bytes | os.PathLike) or not isinstance(source, Iterable):
        raise WrongTypeError(
            f"expected a text or a list of texts, not {type(source).__name__}: give a table's "
            "column of texts, or a file's lines"
        )
    return source if type(source) is list else list(source)

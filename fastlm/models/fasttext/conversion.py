"""A state to and from fastText's file."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastlm._base.arrays import Float32s
from fastlm._base.errors import InputError
from fastlm.formats.fasttext import LOSSES, OBJECTIVES, FastTextFile, Header
from fastlm.models.fasttext.settings import FastTextSettings
from fastlm.models.fasttext.weights import SubwordWeights
from fastlm.models.word2vec.settings import MAX_NEGATIVE, subsampling_threshold
from fastlm.text.model import MAX_WINDOW
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.training.frozen_rows import FrozenRows
from fastlm.training.state import EmbeddingState
from fastlm.vectors.fasttext_table import table_of
from fastlm.vectors.subword_rows import ComposedRows, Subwords
from fastlm.vectors.vector_table import VectorTable

_MOST = 2**31 - 1  # of a setting in the file


def settings_of(header: Header) -> dict[str, Any]:
    """fastText checks none of its settings, so a file may have some that it never used."""
    has_ngrams = header.max_n >= max(1, header.min_n)
    return {
        "architecture": header.model,
        "objective": "negative" if header.loss == "ova" else OBJECTIVES[header.loss],
        "vector_size": header.vector_size,
        "window": min(max(header.window, 1), MAX_WINDOW),
        "epochs": max(header.epochs, 1),
        "min_count": max(header.min_count, 0),
        "negative": min(max(header.negative, 1), MAX_NEGATIVE),
        "sample": header.sample if 0 <= header.sample <= 1 else 0,
        "min_n": max(header.min_n, 0) if has_ngrams else 0,
        "max_n": header.max_n if has_ngrams else 0,
        "buckets": header.buckets,
    }


def state_of(
    file: FastTextFile, name: str, settings: FastTextSettings, tokenizer: Tokenizer, encoding: str
) -> EmbeddingState[FastTextSettings]:
    table = table_of(file, name, mapped=True, encoding=encoding)
    words, rows = table.vocabulary, table.rows
    assert isinstance(rows, ComposedRows)
    if len(words) < 2:
        raise InputError(f"{name} has too few words to train on: open it with WordVectors.load")
    weights = SubwordWeights.blank(
        settings, SubwordWeights.lay_out(settings, words, from_fasttext=True)
    )
    ngrams = rows.subwords.ngrams if settings.max_n else weights.layout.ngrams
    weights.take_inputs(rows.subwords.matrix, ngrams, rows.own, np.arange(len(words), dtype="i4"))
    if not weights.has_tree:  # ties fall another way in fastText's tree
        weights.outputs[:, : weights.size] = file.outputs[:][rows.own]
    if not weights.are_finite(1):
        raise InputError(f"{name} has values that are not finite: it is damaged, or diverged")
    respelt = np.flatnonzero(words.ids_in(rows.words) < 0)  # and so have other n-grams
    weights.set_word_rows(respelt, rows[respelt])
    frozen = FrozenRows.of([], np.empty((len(words), weights.size), np.float32), plain=False)
    return EmbeddingState(
        settings, Lexicon(words, tokenizer), weights, frozen, most_tokens=max(file.tokens, 0)
    )


def with_every_bucket(state: EmbeddingState[FastTextSettings]) -> EmbeddingState[FastTextSettings]:
    """Return a copy in which each word and each bucket has a row to itself, as in fastText."""
    settings, old, words = state.settings, state.weights, state.vocabulary
    weights = SubwordWeights.blank(
        settings, SubwordWeights.lay_out(settings, words, from_fasttext=True)
    )
    every = np.arange(len(words), dtype=np.int32)
    weights.take_inputs(old.inputs, old.layout.ngrams, old.layout.own, every)
    for name in old.parts().keys() - {"input_weights"}:
        weights.parts()[name][...] = old.parts()[name]
    return replace(state, weights=weights)


def file_of(state: EmbeddingState[FastTextSettings], shown: VectorTable) -> FastTextFile:
    """Return a file in which fastText finds the vectors that are `shown`."""
    settings, words, subwords = state.settings, state.vocabulary, shown.subwords
    assert subwords is not None
    min_n, max_n, buckets = subwords.ngrams.hashing
    header = Header(
        vector_size=settings.vector_size,
        window=settings.window,
        epochs=min(settings.epochs, _MOST),
        min_count=min(settings.min_count, _MOST),
        negative=0 if settings.objective == "hierarchical" else settings.negative,
        word_ngrams=1,
        loss=LOSSES.get(settings.objective, "hs"),
        model=settings.architecture,
        buckets=buckets,
        min_n=max(min_n, 1),
        max_n=max_n,
        update_rate=100,
        sample=subsampling_threshold(settings, max(1, state.most_tokens)),
    )
    # A word's own row makes up for an added output row, or for a vector that is frozen.
    own, sizes = state.weights.layout.own, np.diff(subwords.ngrams.hashing.hashes(words)[1]) + 1
    own_rows = (shown.matrix - subwords.means(words, own)) * sizes.astype(np.float32)[:, None]
    own_rows += subwords.matrix[own] - subwords.center
    outputs = state.weights.parts()["output_weights"]
    if header.loss == "hs":
        outputs = np.broadcast_to(np.float32(0), own_rows.shape)
    inputs, tokens = _InputRows(own_rows, subwords), int(words.counts.sum())
    return FastTextFile(header, words, words.take([]), tokens, None, inputs, outputs)


@dataclass(frozen=True)
class _InputRows:
    """The words' rows and then one for every bucket, made a slice at a time."""

    words: Float32s
    subwords: Subwords

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.words) + self.subwords.ngrams.hashing.buckets, self.words.shape[1]

    def __getitem__(self, part: slice) -> Float32s:
        first, last = (max(0, edge - len(self.words)) for edge in (part.start, part.stop))
        rows = self.subwords.ngrams.of_bucket[first:last]
        buckets = np.zeros((len(rows), self.shape[1]), np.float32)
        buckets[rows >= 0] = self.subwords.matrix[rows[rows >= 0]] - self.subwords.center
        return np.concatenate([self.words[part], buckets])

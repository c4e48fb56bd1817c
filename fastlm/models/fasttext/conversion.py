"""Converts the state of a `FastText` to and from fastText's file."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastlm._base.errors import InputError
from fastlm.formats.fasttext import FastTextFile, Header, SparseInputMatrix
from fastlm.models.fasttext.header import clamped_settings, settings_to_header
from fastlm.models.fasttext.settings import FastTextSettings
from fastlm.models.fasttext.weights import SubwordWeights
from fastlm.models.word2vec.settings import subsampling_threshold
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.frozen_rows import FrozenRows
from fastlm.training.state import EmbeddingState
from fastlm.training.weights import are_finite
from fastlm.vectors.fasttext_table import table_of
from fastlm.vectors.subword_rows import LazyWordVectors
from fastlm.vectors.vector_table import VectorTable


def settings_of(header: Header) -> dict[str, Any]:
    header = header._replace(loss="ns" if header.loss == "ova" else header.loss)
    sample = header.sample if 0 <= header.sample <= 1 else 0
    # The matrices fix the size, so one that is out of range has to be refused.
    exact = {"vector_size": header.vector_size, "sample": sample}
    return clamped_settings(header, FastTextSettings) | exact


def state_of(
    file: FastTextFile, name: str, settings: FastTextSettings, tokenizer: Tokenizer, encoding: str
) -> EmbeddingState[FastTextSettings]:
    """Return a state that can go on training."""
    table = table_of(file, name, mapped=True, encoding=encoding)
    words, rows = table.vocabulary, table.rows
    assert isinstance(rows, LazyWordVectors)
    if len(words) < 2:
        raise InputError(f"{name} has too few words to train on: open it with WordVectors.load")
    weights = _unshared_weights(settings, words)
    ngrams = rows.subwords.ngrams if settings.max_n else weights.layout.ngrams
    word_ids = np.arange(len(words), dtype=np.int32)
    weights.take_inputs(rows.subwords.matrix, ngrams, rows.word_rows, word_ids)
    if not weights.has_tree:  # fastText's Huffman tree breaks ties differently
        weights.outputs[:, : weights.size] = file.outputs[:][rows.word_rows]
    if not are_finite(weights.matrices(), 1):
        raise InputError(f"{name} has values that are not finite: it is damaged, or diverged")
    changed = np.flatnonzero(words.ids_in(rows.words) < 0)  # decoding gave these other n-grams
    weights.set_word_rows(changed, rows[changed])
    lexicon = Lexicon(words, tokenizer)
    frozen = FrozenRows.none(len(words), weights.size)
    return EmbeddingState(settings, lexicon, weights, frozen, max_tokens=max(file.tokens, 0))


def with_every_bucket(state: EmbeddingState[FastTextSettings]) -> EmbeddingState[FastTextSettings]:
    """Return a copy in which each word and each bucket has a separate row, as in fastText."""
    old = state.weights
    weights = _unshared_weights(state.settings, state.vocabulary)
    word_ids = np.arange(len(state.vocabulary), dtype=np.int32)
    weights.take_inputs(old.inputs, old.layout.ngrams, old.layout.word_rows, word_ids)
    for name in old.parts().keys() - {"input_weights"}:
        weights.parts()[name][...] = old.parts()[name]
    return replace(state, weights=weights)


def _unshared_weights(settings: FastTextSettings, words: Vocabulary) -> SubwordWeights:
    return SubwordWeights(settings, SubwordWeights.make_layout(settings, words, from_fasttext=True))


def file_of(state: EmbeddingState[FastTextSettings], table: VectorTable) -> FastTextFile:
    """Return a file from which fastText computes the word vectors of `table`."""
    settings, words, subwords = state.settings, state.vocabulary, table.subwords
    assert subwords is not None
    min_n, max_n, buckets = hashing = subwords.ngrams.hashing
    header = settings_to_header(
        settings,
        model=settings.architecture,
        negative=0 if settings.objective == "hierarchical" else settings.negative,
        sample=subsampling_threshold(settings, max(1, state.max_tokens)),
    )._replace(min_n=max(min_n, 1), max_n=max_n, buckets=buckets)
    # fastText takes the mean of a word's rows. Where our vector differs from that, because it is
    # frozen or includes the output row, the word's row absorbs the difference.
    row_of_word = state.weights.layout.word_rows
    bag_sizes = (np.diff(hashing.hashes(words)[1]) + 1).astype(np.float32)
    word_rows = (table.matrix - subwords.means(words, row_of_word)) * bag_sizes[:, None]
    word_rows += subwords.matrix[row_of_word] - subwords.center
    row_of_bucket = subwords.ngrams.row_of_bucket
    inputs = SparseInputMatrix(word_rows, subwords.matrix, row_of_bucket, subwords.center)
    outputs = state.weights.parts()["output_weights"]
    if header.loss == "hs":
        outputs = np.broadcast_to(np.float32(0), word_rows.shape)
    tokens = int(words.counts.sum())
    return FastTextFile(header, words, words.take([]), tokens, None, inputs, outputs)

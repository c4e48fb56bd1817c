"""Turns texts into vectors. A text gets the same bits in any batch and on any threads."""

from functools import cached_property
from typing import Any

import numpy as np

from fastlm._base.arrays import Bytes, Float32s, Int32s, Int64s
from fastlm._base.memory import require_memory
from fastlm._base.threads import count_threads
from fastlm._native.encoder.spelling import Speller, replace_typos
from fastlm._native.isa import kernels
from fastlm.models.encoder.state import EncoderState
from fastlm.text.batches import map_batches
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.count_matrix import map_row_blocks
from fastlm.text.vocab.vocabulary import Vocabulary

_TOKENS_AT_ONCE = 1 << 16
_UNCHECKED_TEXTS = 10_000  # for fewer, asking for the free memory would take much of the time


class Inference:
    def __init__(self, state: EncoderState, corrects_spelling: bool) -> None:
        self.corrects_spelling = corrects_spelling
        self._lexicon = state.lexicon
        self._size = state.settings.vector_size
        self._encoder = kernels().BagEncoder(state.rows, state.idf)

    def of_batch(self, texts: list[Any]) -> Float32s:
        """Encode strings or token lists on the calling thread."""
        ids, offsets, unknown_text, unknown_offsets = self._lexicon.reader.spell(texts)
        if self.corrects_spelling and len(unknown_text):
            replace_typos(ids, offsets, *self._correct(unknown_text, unknown_offsets))
        vectors = np.empty((len(texts), self._size), np.float32)
        self._encoder.encode(ids, offsets, vectors)
        return vectors

    def of_texts(self, texts: list[Any], workers: int) -> Float32s:
        self._require_memory(2 * len(texts))
        batches = map_batches(self.of_batch, texts, workers)
        return batches[0] if len(batches) == 1 else np.concatenate(batches)

    def of_corpus(self, corpus: Corpus, workers: int) -> Float32s:
        type_ids = self._lexicon.ids_of_types(corpus.vocabulary)
        unknown = np.flatnonzero(type_ids < 0)
        corrections = None
        if self.corrects_spelling and len(unknown):
            words = corpus.vocabulary.take(unknown)
            corrections = self._correct(words.text, words.offsets)
            type_ids[unknown] = -1 - np.arange(len(unknown))
        self._require_memory(len(corpus))
        vectors = np.empty((len(corpus), self._size), np.float32)

        def encode(texts: slice) -> None:
            offsets: Int64s = corpus.offsets[texts.start : texts.stop + 1]
            ids = type_ids[corpus.ids[offsets[0] : offsets[-1]]]
            offsets = offsets - offsets[0]
            if corrections is not None:
                replace_typos(ids, offsets, *corrections)
            self._encoder.encode(ids, offsets, vectors[texts])

        map_row_blocks(encode, corpus.offsets, _TOKENS_AT_ONCE, count_threads(workers))
        return vectors

    def _require_memory(self, rows: int) -> None:
        if rows > _UNCHECKED_TEXTS:
            advice = "transform them in parts, or stream them to a file with `fastlm embed`"
            require_memory(4 * rows * self._size, "the vectors of these texts", advice)

    def _correct(self, text: Bytes, offsets: Int64s) -> tuple[Int32s, Bytes]:
        """Return what `Speller.correct` does for packed words, but a stop word is no typo."""
        ids, is_long = self._speller.correct(text, offsets)
        if self._lexicon.stopped:
            ids[self._stop_words._table.find_all(text, offsets) >= 0] = -1
        return ids, is_long

    @cached_property
    def _stop_words(self) -> Vocabulary:
        return Vocabulary.of(list(dict.fromkeys(filter(None, self._lexicon.stopped))))

    @cached_property
    def _speller(self) -> Speller:
        """It compares whole words, since a typo in an ending spoils the stem."""
        words, _, _, stemming = self._lexicon
        if stemming is None:
            return Speller(words.text, words.offsets, np.arange(len(words), dtype=np.int32))
        return Speller(stemming.forms.text, stemming.forms.offsets, stemming.ids_in(words))

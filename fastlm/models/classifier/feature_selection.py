"""Chooses a classifier's features from its training texts."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float64s, Int32s, Int64s
from fastlm._base.errors import InputError
from fastlm._base.threads import count_threads, map_in_threads
from fastlm._native.classifier.records import Grams
from fastlm._native.classifier.rows import count_rows
from fastlm._native.classifier.texts import fold_words
from fastlm._native.isa import kernels
from fastlm._native.text.tokens import Types
from fastlm.models.classifier.features import END, Features, kernel_texts
from fastlm.models.classifier.settings import (
    ClassifierSettings,
    grams_of,
    most_rows,
)
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.labels.reader import Labelled
from fastlm.text.tokenization.stopwords import list_stop_words
from fastlm.text.vocab.lexicon import choose_words
from fastlm.text.vocab.vocabulary import Vocabulary

_BLOCK_FEATURES = 1 << 18
_MANY_TEXTS = 5000  # among so many, an n-gram of only one text is noise


def count_features(corpus: Corpus, grams: Grams) -> Float64s:
    """Estimate how many features each text has."""
    words, lengths = corpus.vocabulary, max(0, grams.max_n - max(grams.min_n, 1) + 1)
    # In integers: a product of floats would wake BLAS's threads, which then spin beside ours.
    token_bytes = int(np.diff(words.offsets) @ words.counts) / corpus.token_count
    return (np.diff(corpus.offsets) + 1) * (grams.word_ngrams + token_bytes * lengths)


def cut_by_cost(texts: Int64s, costs: Float64s, limit: float) -> list[Int64s]:
    """Cut texts into consecutive blocks that each cost about `limit`."""
    return np.split(texts, np.flatnonzero(np.diff(np.cumsum(costs) // limit)) + 1)


def choose_features(
    settings: ClassifierSettings, data: Labelled, more_words: Vocabulary | None = None
) -> Features:
    """A mean gets all buckets, since it needs no counts."""
    corpus, grams = data.corpus, grams_of(settings)
    types = Vocabulary(corpus.vocabulary.text, corpus.vocabulary.offsets, corpus.vocabulary.counts)
    if settings.fold:
        text, cuts, owners = fold_words(types.text, types.offsets)
        (pieces := Types()).merge(text, cuts, types.counts[owners])
        types = Vocabulary(*pieces.arrays())._sorted_by_count()
        if not isinstance(settings.stop_words, str | None):
            lowered = [word.lower() for word in list_stop_words(settings.stop_words)]
            settings = replace(settings, stop_words=lowered)
    most = most_rows(settings, len(data.classes))
    settings = replace(settings, max_vocab=settings.max_vocab or most)
    words, _, stopped = choose_words(settings, types, corpus.tokenizer)
    words = _with_end(words, len(corpus))
    if more_words is not None:
        if (more_words.ids_in(types) < 0).all():
            raise InputError("the `pretrained` vectors have no word in common with the texts")
        kept = more_words.take(np.flatnonzero(more_words._frequent(0, stopped)))
        words = words.plus(Vocabulary(kept.text, kept.offsets, np.zeros(len(kept), np.int64)))
    every = Features(grams, words, np.arange(grams.buckets, dtype=np.uint32), stopped)
    if settings.weighting == "mean":
        return every
    counts = _count(every, corpus, settings)
    of_buckets = counts[len(words) :]
    buckets = np.flatnonzero(of_buckets >= 1 + (len(corpus) >= _MANY_TEXTS)).astype(np.uint32)
    if len(buckets) > most:
        least = np.partition(of_buckets[buckets], -most - 1)[-most - 1]
        buckets = buckets[of_buckets[buckets] > least]
    holders = np.concatenate([counts[: len(words)], of_buckets[buckets]])
    idf = 1 + np.log((1 + len(corpus)) / (1.0 + holders))
    return replace(every, buckets=buckets, idf=idf.astype(np.float16))


def _with_end(words: Vocabulary, texts: int) -> Vocabulary:
    """Put the end of a text among the words, by its count."""
    if (there := words.find(END)) is not None:
        words = words.take(np.delete(np.arange(len(words)), there))
    at = int(np.count_nonzero(words.counts > texts))
    start = words.offsets[at]
    text = np.concatenate(
        [words.text[:start], np.frombuffer(END.encode(), "u1"), words.text[start:]]
    )
    offsets = np.concatenate([words.offsets[: at + 1], words.offsets[at:] + len(END)])
    return Vocabulary(text, offsets, np.insert(words.counts, at, texts))


def _count(features: Features, corpus: Corpus, settings: ClassifierSettings) -> NDArray[np.uint32]:
    """Count the texts that have each row."""
    table, texts, counts = features.table, kernel_texts(corpus), np.zeros(len(features), np.uint32)

    def entries(block: Int64s) -> Int32s:
        return kernels().Bagger(table).bags(texts, block, True)[0]

    sizes = count_features(corpus, features.grams)
    blocks = cut_by_cost(np.arange(len(corpus)), sizes, _BLOCK_FEATURES)
    for found in map_in_threads(entries, blocks, count_threads(settings.workers)):
        count_rows(found, counts)
    return counts

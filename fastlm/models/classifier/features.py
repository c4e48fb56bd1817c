"""The classifier's features: which words and n-gram buckets have an input row, and their IDF.

N-grams are not stored: feature hashing maps each to a bucket. Under TF-IDF, feature selection by
document frequency decides which buckets get a row.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Float64s, Int32s, Int64s, offsets_of, padded
from fastlm._base.checks import check_int, check_number
from fastlm._base.errors import InputError
from fastlm._base.memory import usable_memory
from fastlm._base.spill import concatenate_chunks
from fastlm._base.threads import count_threads, map_in_threads
from fastlm._native.classifier.feature_rows import count_rows
from fastlm._native.classifier.records import Bags, FeatureSpec, FeatureTable
from fastlm._native.classifier.svm import BLOCK_COLUMNS
from fastlm._native.classifier.texts import TextBatch, build_word_table, fold_words
from fastlm._native.isa import kernels
from fastlm._native.text.tokens import StringTable
from fastlm.formats.fasttext import MAX_BUCKETS, MAX_N
from fastlm.io.container import Contents
from fastlm.models.classifier.folding import fold_rules
from fastlm.models.classifier.settings import (
    MAX_WORD_BYTES,
    ClassifierSettings,
    feature_spec,
    is_svm,
)
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.labels.labelled_texts import LabelledTexts
from fastlm.text.tokenization.stopwords import list_stop_words
from fastlm.text.tokenization.tokenizer import EDITION
from fastlm.text.vocab.lexicon import Lexicon, choose_words
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.epochs import IdleWorkers
from fastlm.vectors.subword_rows import NGramHasher, SubwordIndex

END_OF_TEXT = "</s>"  # a word of every text, so its row is the bias

_MAX_WEIGHTS = 1 << 27  # 512 MB: under TF-IDF, the limit for words, and again for n-grams
_MANY_TEXTS = 1000  # among so many, an n-gram of only one text is noise
_FREQUENCY_ROOT = 3  # in a row's importance
_FEATURES_PER_TASK = 1 << 18


@dataclass(frozen=True, eq=False)
class Features:
    """The input rows are those of the `words`, and then those of the `buckets`."""

    spec: FeatureSpec
    words: Vocabulary
    buckets: NDArray[np.uint32]  # those that have a row, in ascending order
    stop_words: Sequence[str] = ()
    idf: NDArray[np.float16] | None = None  # without it, a text is the mean of its rows
    is_pruned: bool = False  # if so, a mean skips a bucket without a row; if not, it adds zeros

    def __len__(self) -> int:
        return len(self.words) + len(self.buckets)

    @property
    def text_count(self) -> int:
        """The number of training texts."""
        bias = self.words.find(END_OF_TEXT)
        return 0 if bias is None else int(self.words.counts[bias])

    @property
    def document_frequencies(self) -> Float32s:
        """The number of training texts with each feature, as its IDF tells."""
        return np.rint((1 + self.text_count) * np.exp(1 - np.float32(self.idf)) - 1).clip(0)

    @property
    def importance(self) -> Float32s:
        """How far a weight of 1 in each row moves the scores, relative to the other rows."""
        if self.idf is None:
            return np.ones(len(self), np.float32)
        # exp(-idf) is in proportion to the document frequency, of which a root counts.
        idf = self.idf.astype(np.float32)
        return idf * np.exp(-idf / _FREQUENCY_ROOT)

    @cached_property
    def table(self) -> FeatureTable:
        """The features as the kernels look them up."""
        known = self.words.plus(Vocabulary.of(self.stop_words)) if self.stop_words else self.words
        words = known.text, known.offsets, build_word_table(known.text, known.offsets)
        ranks = self._rank_blocks() if len(self.buckets) < self.spec.buckets else None
        rules = fold_rules(self.spec)
        table = FeatureTable(
            self.spec, rules, *words, len(self.words), ranks, None, not self.is_pruned
        )
        if self.idf is None:
            return table
        idf = self.idf.astype(np.float32)
        return table._replace(idf=idf, counts_missing=True, missing_idf=idf.max(initial=0))

    def _rank_blocks(self) -> NDArray[np.uint32]:
        """For every 32 buckets, return a bit for each that has a row, and the first of the rows."""
        blocks = np.zeros((self.spec.buckets // 32 + 1, 2), np.uint32)
        indices = self.buckets >> 5
        firsts = np.flatnonzero(np.diff(indices, prepend=np.uint32(len(blocks))))
        bits = np.uint32(1) << (self.buckets & 31)
        blocks[indices[firsts], 0] = np.bitwise_or.reduceat(bits, firsts)
        blocks[indices[firsts], 1] = len(self.words) + firsts
        return blocks

    @cached_property
    def ngram_rows(self) -> SubwordIndex:
        """The buckets as word vectors look them up."""
        hashing = NGramHasher(self.spec.min_n, self.spec.max_n, self.spec.buckets)
        rows = np.arange(len(self.words), len(self), dtype=np.int32)
        return SubwordIndex(hashing, self.buckets, rows, from_fasttext=True)

    def prune(self, rows: Int64s) -> "Features":
        """Keep only the features of these rows, which must be in ascending order."""
        words, ngrams = np.split(rows, [np.searchsorted(rows, len(self.words))])
        idf = None if self.idf is None else self.idf[rows]
        buckets = self.buckets[ngrams - len(self.words)]
        return replace(self, words=self.words.take(words), buckets=buckets, idf=idf, is_pruned=True)

    def store(self, contents: Contents) -> None:
        """Store all but the words, which the model stores."""
        contents.facts.update(grams=self.spec._asdict(), is_pruned=self.is_pruned)
        contents.arrays["buckets"] = self.buckets
        if self.idf is not None:
            contents.arrays["idf"] = self.idf

    @staticmethod
    def restore(contents: Contents, lexicon: Lexicon) -> "Features":
        words, stop_words = lexicon.vocabulary, lexicon.stopped
        spec = FeatureSpec(**contents.facts["grams"])
        for name in ("min_n", "max_n", "word_ngrams", "buckets"):
            check_int(name, getattr(spec, name), 0, MAX_BUCKETS if name == "buckets" else MAX_N)
        for name in ("word_ngram_weight", "character_norm"):
            check_number(name, getattr(spec, name), 0)
        check_int("fold_edition", spec.fold_edition, 0)
        if spec.fold_edition > EDITION:
            raise InputError("the file's rules of folding are from a newer fastlm. Upgrade fastlm")
        buckets = contents.array("buckets", np.uint32, None)
        if (buckets[1:] <= buckets[:-1]).any() or (buckets[-1:] >= spec.buckets).any():
            raise ValueError("the buckets are out of order")
        rows = len(words) + len(buckets)
        idf = contents.array("idf", np.float16, rows) if "idf" in contents.arrays else None
        return Features(spec, words, buckets, stop_words, idf, bool(contents.facts["is_pruned"]))


def select_features(
    settings: ClassifierSettings, data: LabelledTexts, pretrained: Vocabulary | None = None
) -> Features:
    """Choose the features of training texts. A mean needs no counts, and gets every bucket."""
    spec = feature_spec(settings, data)._replace(as_fasttext=data.corpus.tokenizer.ascii_spaces)
    words, stop_words = _select_words(settings, spec, data, pretrained)
    features = Features(spec, words, np.zeros(0, np.uint32), stop_words)
    if settings.weighting == "mean":
        return _with_every_bucket(features)
    return _select_by_frequency(features, settings, data, len(data.corpus))


def extend_features(
    old: Features, settings: ClassifierSettings, data: LabelledTexts
) -> tuple[Features, Int64s]:
    """Add the features of more texts. Return them all, and the new row of each old one.

    An old feature keeps its IDF, with which its weights were learnt.
    """
    lenient = replace(settings, stop_words=old.stop_words, min_count=1)
    words = old.words.plus(_select_words(lenient, old.spec, data)[0])
    is_kept = words.counts >= settings.min_count
    is_kept[settings.max_vocab or len(words) :] = False
    is_kept[: len(old.words)] = True
    words = words.take(np.flatnonzero(is_kept))
    features = replace(old, words=words, idf=None)
    if old.idf is not None:
        text_count = old.text_count + len(data.corpus)
        features = _select_by_frequency(features, settings, data, text_count, old.buckets)
    elif not old.is_pruned:  # in a pruned mean, a new row would count at once
        features = _with_every_bucket(features)
    bucket_rows = len(words) + np.searchsorted(features.buckets, old.buckets)
    old_rows = np.append(np.arange(len(old.words)), bucket_rows)
    if features.idf is not None:
        features.idf[old_rows] = old.idf
    return features, old_rows


def _with_every_bucket(features: Features) -> Features:
    return replace(features, buckets=np.arange(features.spec.buckets, dtype=np.uint32))


def _select_by_frequency(
    features: Features,
    settings: ClassifierSettings,
    data: LabelledTexts,
    text_count: int,
    kept: NDArray[np.uint32] | None = None,
) -> Features:
    """Of every bucket, leave those that are frequent enough or `kept`, and work out the IDF."""
    frequencies = _document_frequencies(features, data.corpus, settings.workers)
    of_words, of_buckets = np.split(frequencies, [len(features.words)])
    buckets = np.flatnonzero(of_buckets >= (2 if len(data.corpus) >= _MANY_TEXTS else 1))
    if len(buckets) > (max_rows := _max_rows(settings, data)):
        threshold = np.partition(of_buckets[buckets], -max_rows - 1)[-max_rows - 1]
        buckets = buckets[of_buckets[buckets] > threshold]
    if kept is not None:
        buckets = np.union1d(buckets, kept)
    frequencies = np.concatenate([of_words, of_buckets[buckets]])
    idf = 1 + np.log((1 + text_count) / (1.0 + frequencies))  # smoothed, as in scikit-learn
    return replace(features, buckets=buckets.astype(np.uint32), idf=idf.astype(np.float16))


def _max_rows(settings: ClassifierSettings, data: LabelledTexts) -> int:
    if settings.weighting == "mean":
        return 2**31
    columns = BLOCK_COLUMNS if is_svm(settings) else settings.vector_size or len(data.classes)
    return _MAX_WEIGHTS // padded(columns)


def _select_words(
    settings: ClassifierSettings,
    spec: FeatureSpec,
    data: LabelledTexts,
    pretrained: Vocabulary | None = None,
) -> tuple[Vocabulary, Sequence[str]]:
    """Return the words that get a row, and the stop words."""
    corpus = data.corpus
    settings = replace(settings, max_vocab=settings.max_vocab or _max_rows(settings, data))
    types = Vocabulary(corpus.vocabulary.text, corpus.vocabulary.offsets, corpus.vocabulary.counts)
    if rules := fold_rules(spec):
        text, offsets, sources = fold_words(types.text, types.offsets, rules)
        folded = StringTable()
        folded.merge(text, offsets, types.counts[sources])
        types = Vocabulary(*folded.arrays())._sorted_by_count()
        if not isinstance(settings.stop_words, str | None):
            folded_stops = list(map(rules.fold, list_stop_words(settings.stop_words)))
            settings = replace(settings, stop_words=folded_stops)
    words, _, stop_words, _ = choose_words(settings, types, corpus.tokenizer)
    if is_svm(settings) and spec.max_n:  # an unspaced clause would take much room, and never recur
        is_word = (words.counts > 1) | (np.diff(words.offsets) <= MAX_WORD_BYTES)
        words = words.take(np.flatnonzero(is_word))
    words = _with_end_of_text(words, len(corpus))
    if pretrained is not None:
        if (pretrained.ids_in(types) < 0).all():
            raise InputError("the `pretrained` vectors have no word in common with the texts")
        kept = pretrained.take(np.flatnonzero(pretrained._frequent(0, stop_words)))
        words = words.plus(Vocabulary(kept.text, kept.offsets, np.zeros(len(kept), np.int64)))
    return words, stop_words


def _with_end_of_text(words: Vocabulary, count: int) -> Vocabulary:
    """Insert it among words that are sorted by count."""
    if (existing := words.find(END_OF_TEXT)) is not None:
        words = words.take(np.delete(np.arange(len(words)), existing))
    index = int(np.count_nonzero(words.counts > count))
    before, after = np.split(words.text, [words.offsets[index]])
    text = np.concatenate([before, np.frombuffer(END_OF_TEXT.encode(), np.uint8), after])
    offsets = np.append(words.offsets[: index + 1], words.offsets[index:] + len(END_OF_TEXT))
    return Vocabulary(text, offsets, np.insert(words.counts, index, count))


def _document_frequencies(features: Features, corpus: Corpus, workers: int) -> NDArray[np.uint32]:
    """Count the texts that have each word, and then each of all the buckets."""
    counts = np.zeros(len(features.words) + features.spec.buckets, np.uint32)
    for entries, _ in _extract_in_parts(features.table._replace(rank_blocks=None), corpus, workers):
        count_rows(entries, counts)
    return counts


def extract_bags(features: Features, corpus: Corpus, workers: int) -> Bags:
    """Return the bags of all texts. Where they would fill the memory, they map a temporary file."""
    sizes = []

    def parts() -> Iterator[Int32s]:
        for entries, offsets in _extract_in_parts(features.table, corpus, workers):
            sizes.append(np.diff(offsets))
            yield entries.ravel()

    entries = concatenate_chunks(parts(), usable_memory() // 4, None, count_threads(workers))
    return Bags(entries.reshape(-1, 2), offsets_of(np.concatenate(sizes)), len(features))


def _extract_in_parts(
    table: FeatureTable, corpus: Corpus, workers: int
) -> Iterator[tuple[Int32s, Int64s]]:
    texts = text_batch(corpus)
    extractors = IdleWorkers(lambda: kernels().FeatureExtractor(table))

    def extract(extractor: Any, indices: Int64s) -> tuple[Int32s, Int64s]:
        return extractor.extract(texts, indices, merge_duplicates=True)

    sizes = estimate_bag_sizes(corpus, table.spec)
    tasks = split_by_cost(np.arange(len(corpus)), sizes, _FEATURES_PER_TASK)
    return map_in_threads(partial(extractors.call, extract), tasks, count_threads(workers))


def text_batch(corpus: Corpus) -> TextBatch:
    words = corpus.vocabulary
    return TextBatch.from_corpus(words.text, words.offsets, corpus.ids, corpus.offsets)


def estimate_bag_sizes(corpus: Corpus, spec: FeatureSpec) -> Float64s:
    """Estimate how many features each text has."""
    words = corpus.vocabulary
    # In integers: a product of floats would wake BLAS's threads, which then spin beside ours.
    token_bytes = int(np.diff(words.offsets) @ words.counts) / corpus.token_count
    ngram_lengths = max(0, spec.max_n - max(spec.min_n, 1) + 1)
    return (np.diff(corpus.offsets) + 1) * (spec.word_ngrams + token_bytes * ngram_lengths)


def split_by_cost(texts: Int64s, costs: Float64s, limit: float) -> list[Int64s]:
    """Split texts into consecutive groups that each cost about `limit`."""
    return np.split(texts, np.flatnonzero(np.diff(np.cumsum(costs) // limit)) + 1)

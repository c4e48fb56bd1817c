"""FastText's weights, in which a word's input vector is the mean of a bag of rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Float64s, Int32s
from fastlm._base.threads import count_threads
from fastlm._native.training.records import Bags
from fastlm.io.container import Contents
from fastlm.models.fasttext.settings import FastTextSettings
from fastlm.models.word2vec.sampling import keep_probabilities
from fastlm.models.word2vec.settings import subsampling_threshold
from fastlm.models.word2vec.weights import Word2VecWeights
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.weights import ROWS_AT_ONCE, Weights
from fastlm.vectors.subword_rows import NGramHasher, SubwordIndex, SubwordVectors


class SubwordLayout(NamedTuple):
    """The input rows of words, and of the hash buckets of their character n-grams."""

    words: Vocabulary
    word_rows: Int32s  # the row of each word itself
    ngrams: SubwordIndex
    row_count: int

    def bags(self) -> Bags:
        """Return each word's distinct rows, weighted so that their sum is the mean of them all."""
        rows, ngram_offsets = self.ngrams.rows_of_words(self.words)
        ngram_counts = np.diff(ngram_offsets)
        words = np.arange(len(self.words), dtype=np.int64) << 32  # packed with a row in each key
        keys = np.concatenate([words | self.word_rows, np.repeat(words, ngram_counts) | rows])
        keys, repeats = np.unique(keys[keys >= 0], return_counts=True)
        offsets = np.append(np.searchsorted(keys, words), len(keys)).astype(np.int64)
        weights = repeats / np.repeat(ngram_counts + 1, np.diff(offsets))
        return Bags(offsets, keys.astype(np.int32), weights.astype(np.float32))

    @staticmethod
    def restore(contents: Contents, words: Vocabulary) -> "SubwordLayout":
        row_count = len(contents.array("input_weights", np.float32, None, None))
        word_rows = contents.array("word_rows", np.int32, len(words))
        if ((word_rows < 0) | (word_rows >= row_count)).any():
            raise ValueError("a word has no row")
        return SubwordLayout(words, word_rows, SubwordIndex.restore(contents, row_count), row_count)


def assign_rows(
    words: Vocabulary, hashing: NGramHasher, frequencies: Float64s, from_fasttext: bool
) -> SubwordLayout:
    """Number the rows by falling frequency, so that the hot ones lie together.

    A feature is a word or a bucket. Only the buckets that occur get a row. Features that occur in
    just the same words would get the same updates, so they form a group with one row. A model from
    fastText has learnt something different in each bucket, and keeps them all.
    """
    hashes, offsets = hashing.hashes(words)
    word_ids = np.arange(len(words))
    feature_count = len(words) + hashing.buckets
    # Two parallel arrays list each occurrence of a feature in a word.
    features = np.concatenate([word_ids, len(words) + (hashes % hashing.buckets).astype(int)])
    in_word = np.concatenate([word_ids, np.repeat(word_ids, np.diff(offsets))])
    if from_fasttext:
        hashes = np.arange(hashing.buckets, dtype=np.uint32)
        present = firsts = groups = np.arange(feature_count)
    else:
        # A feature's signature sums a random key for each of its words, as in Zobrist hashing.
        # A collision would do no more harm than one of buckets.
        word_keys = np.random.default_rng(0).integers(1, 2**63, len(words))
        signatures = np.zeros(feature_count, np.int64)
        np.add.at(signatures, features, word_keys[in_word])
        present = np.flatnonzero(signatures)
        _, firsts, groups = np.unique(signatures[present], return_index=True, return_inverse=True)
        hashes = np.sort(hashes)
        hashes = hashes[np.diff(hashes, prepend=-1) > 0]
    group_frequencies = np.bincount(features, frequencies[in_word], feature_count)[present[firsts]]
    group_rows = np.empty(len(firsts), np.int32)
    group_rows[np.argsort(-group_frequencies, kind="stable")] = np.arange(len(firsts))
    rows = np.empty(feature_count, np.int32)
    rows[present] = group_rows[groups]
    ngram_rows = rows[len(words) :][hashes % hashing.buckets]
    ngrams = SubwordIndex(hashing, hashes, ngram_rows, from_fasttext)
    return SubwordLayout(words, rows[: len(words)].copy(), ngrams, len(firsts))


class SubwordWeights(Word2VecWeights[FastTextSettings, SubwordLayout]):
    stored_layout = staticmethod(SubwordLayout.restore)

    def __init__(self, settings: FastTextSettings, layout: SubwordLayout) -> None:
        super().__init__(settings, layout)
        self._threads = count_threads(settings.workers)

    def _shape(self) -> tuple[int, int, int]:
        return self.layout.row_count, len(self.layout.words), self.size

    @staticmethod
    def make_layout(
        settings: FastTextSettings,
        words: Vocabulary,
        previous: SubwordLayout | None = None,
        from_fasttext: bool = False,
    ) -> SubwordLayout:
        threshold = subsampling_threshold(settings, max(1, int(words.counts.sum())))
        kept = words.counts * keep_probabilities(words.counts, threshold, settings.subsampling)
        buckets = settings.buckets if settings.max_n else 0
        hashing = NGramHasher(settings.min_n, settings.max_n, buckets)
        from_fasttext = previous.ngrams.from_fasttext if previous else from_fasttext
        return assign_rows(words, hashing, kept, from_fasttext)

    def postprocessing(self, settings: FastTextSettings, edition: int) -> tuple[bool, bool]:
        # Neither by default, since an unseen word has no output row to add.
        return settings.combine in ("sum", "aligned"), bool(settings.center)

    def bags(self) -> Bags:
        return self.layout.bags()

    def _means(self, words: Vocabulary, word_rows: Int32s) -> Float32s:
        center = np.zeros(self.size, np.float32)
        subwords = SubwordVectors(self.layout.ngrams, self.inputs[:, : self.size], center)
        return subwords.means(words, word_rows, self._threads)

    def word_rows(self) -> Float32s:
        return self._means(self.layout.words, self.layout.word_rows)

    def set_word_rows(self, words: NDArray[np.intp], rows: Float32s) -> None:
        """Get each mean right by moving the word's own row, which is in no other word's bag."""
        layout = self.layout
        chosen = layout._replace(words=layout.words.take(words), word_rows=layout.word_rows[words])
        bags = chosen.bags()
        weights = bags.weights[bags.rows == np.repeat(chosen.word_rows, np.diff(bags.offsets))]
        residuals = rows - self._means(chosen.words, chosen.word_rows)
        self.inputs[chosen.word_rows, : self.size] += residuals / weights[:, None]

    def subwords(self, centered: bool) -> SubwordVectors:
        center = self.word_rows().mean(0, np.float64) if centered else np.zeros(self.size)
        rows = self.inputs[:, : self.size].copy()
        return SubwordVectors(self.layout.ngrams, rows, center.astype(np.float32))

    def _copy_inputs(self, old: Weights[FastTextSettings, SubwordLayout], rows: Int32s) -> None:
        self.take_inputs(old.inputs, old.layout.ngrams, old.layout.word_rows, rows)

    def take_inputs(
        self, matrix: Float32s, ngrams: SubwordIndex, rows: Int32s, words: Int32s
    ) -> None:
        """Copy from a `matrix` with another layout, in which our `words` have these `rows`."""
        row_of_bucket = self.layout.ngrams.row_of_bucket
        ngram_rows = row_of_bucket[ngrams.hashes % len(row_of_bucket)]
        sources = np.concatenate([rows, ngrams.rows])
        targets = np.concatenate([self.layout.word_rows[words], ngram_rows])
        for start in range(0, len(sources), ROWS_AT_ONCE):
            part = slice(start, start + ROWS_AT_ONCE)
            self.inputs[targets[part], : self.size] = matrix[sources[part], : self.size]

    def store(self, contents: Contents) -> None:
        super().store(contents)
        contents.arrays["word_rows"] = self.layout.word_rows

"""Assigns input rows to words and to the hash buckets of their character n-grams."""

from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Float64s, Int32s
from fastlm._native.training.records import Bags
from fastlm.io.container import Contents
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.subword_rows import NGramHasher, SubwordIndex


class SubwordLayout(NamedTuple):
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


def make_layout(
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
    ngrams = SubwordIndex(
        hashing, hashes, rows[len(words) :][hashes % hashing.buckets], from_fasttext
    )
    return SubwordLayout(words, rows[: len(words)].copy(), ngrams, len(firsts))

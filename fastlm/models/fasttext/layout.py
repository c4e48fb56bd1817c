"""Which input row each word and each bucket of n-grams has."""

from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Float64s, Int32s
from fastlm._native.training.records import Bags
from fastlm.io.container import Contents
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.subword_rows import Hashing, NGramRows


class Layout(NamedTuple):
    words: Vocabulary
    own: Int32s  # the row of each word itself
    ngrams: NGramRows
    row_count: int

    def bags(self) -> Bags:
        rows, cuts = self.ngrams.of_words(self.words)
        words, sizes = np.arange(len(self.words), dtype=np.int64), np.diff(cuts)
        pairs = np.concatenate([words << 32 | self.own, np.repeat(words, sizes) << 32 | rows])
        pairs, copies = np.unique(pairs[pairs >= 0], return_counts=True)
        offsets = np.searchsorted(pairs, np.append(words, len(words)) << 32).astype(np.int64)
        weights = copies / np.repeat(sizes + 1, np.diff(offsets))
        return Bags(offsets, pairs.astype(np.int32), weights.astype(np.float32))

    @staticmethod
    def restore(contents: Contents, words: Vocabulary) -> "Layout":
        row_count = len(contents.array("input_weights", np.float32, None, None))
        own = contents.array("word_rows", np.int32, len(words))
        if ((own < 0) | (own >= row_count)).any():
            raise ValueError("a word has no row")
        return Layout(words, own, NGramRows.restore(contents, row_count), row_count)


def lay_out(words: Vocabulary, hashing: Hashing, uses: Float64s, from_fasttext: bool) -> Layout:
    """Number the rows from the most used down, as threads keep the first ones private.

    Only the buckets that occur get a row. Those that the same words hold get the same updates, so
    they share one. A model from fastText has learnt something else in each bucket, and keeps all.
    """
    hashes, cuts = hashing.hashes(words)
    count, total = len(words), len(words) + hashing.buckets  # words and buckets are features
    features = np.concatenate([np.arange(count), count + (hashes % hashing.buckets).astype(int)])
    holders = np.concatenate([np.arange(count), np.repeat(np.arange(count), np.diff(cuts))])
    if from_fasttext:
        hashes = np.arange(hashing.buckets, dtype=np.uint32)
        present = firsts = groups = np.arange(total)
    else:
        # Sums of random marks tell sets of words apart. A clash would only be one of buckets.
        marks, sums = np.random.default_rng(0).integers(1, 2**63, count), np.zeros(total, np.int64)
        np.add.at(sums, features, marks[holders])
        hashes, present = np.sort(hashes), np.flatnonzero(sums)
        hashes = hashes[np.diff(hashes, prepend=-1) > 0]
        _, firsts, groups = np.unique(sums[present], return_index=True, return_inverse=True)
    loads = np.bincount(features, uses[holders], total)[present[firsts]]
    rows, numbers = np.empty(total, np.int32), np.empty(len(loads), np.int32)
    numbers[np.argsort(-loads, kind="stable")] = np.arange(len(loads))
    rows[present] = numbers[groups]
    ngrams = NGramRows(hashing, hashes, rows[count:][hashes % hashing.buckets], from_fasttext)
    return Layout(words, rows[:count].copy(), ngrams, len(loads))

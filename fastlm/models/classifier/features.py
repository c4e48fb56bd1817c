"""Which features of a text have a row, and what each one weighs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Int64s
from fastlm._base.checks import check_int
from fastlm._native.classifier.records import FeatureTable, Grams
from fastlm._native.classifier.texts import Texts, index_words
from fastlm.formats.fasttext import MAX_BUCKETS, MAX_N
from fastlm.io.container import Contents
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.subword_rows import Hashing, NGramRows

END = "</s>"  # a word of every text, so its row is the bias


def kernel_texts(corpus: Corpus) -> Texts:
    words = corpus.vocabulary
    return Texts.encoded(words.text, words.offsets, corpus.ids, corpus.offsets)


@dataclass(frozen=True, eq=False)
class Features:
    """The rows are those of the `words`, and then those of the `buckets`."""

    grams: Grams
    words: Vocabulary
    buckets: NDArray[np.uint32]  # rising
    stopped: Sequence[str] = ()
    idf: NDArray[np.float16] | None = None  # without it, a text is the mean of its rows
    is_pruned: bool = False  # then a bucket without a row drops out of a mean; else it is zeros

    def __len__(self) -> int:
        return len(self.words) + len(self.buckets)

    @cached_property
    def table(self) -> FeatureTable:
        """The same for the kernels."""
        ranks = self._ranks() if len(self.buckets) < self.grams.buckets else None
        known = self.words.plus(Vocabulary.of(self.stopped)) if self.stopped else self.words
        words = known.text, known.offsets, index_words(known.text, known.offsets), len(self.words)
        if self.idf is None:
            return FeatureTable(self.grams, *words, ranks, None, not self.is_pruned, 0)
        idf = self.idf.astype(np.float32)
        return FeatureTable(self.grams, *words, ranks, idf, True, float(idf.max(initial=0)))

    def _ranks(self) -> NDArray[np.uint32]:
        """A bit for each bucket stays in cache."""
        starts = np.arange(0, self.grams.buckets + 1, 32, dtype=np.uint32)
        present = np.zeros(32 * len(starts), np.bool_)
        present[self.buckets] = True
        bits = np.packbits(present, bitorder="little").view("<u4")
        first_rows = len(self.words) + np.searchsorted(self.buckets, starts)
        return np.column_stack([bits, first_rows]).astype(np.uint32)

    @cached_property
    def ngram_rows(self) -> NGramRows:
        """The same for word vectors."""
        hashing = Hashing(self.grams.min_n, self.grams.max_n, self.grams.buckets)
        rows = np.arange(len(self.words), len(self), dtype=np.int32)
        return NGramRows(hashing, self.buckets, rows, from_fasttext=True)

    def take(self, rows: Int64s) -> "Features":
        """Keep some rows, which must be in order."""
        words, buckets = np.split(rows, [np.searchsorted(rows, len(self.words))])
        return replace(
            self,
            words=self.words.take(words),
            buckets=self.buckets[buckets - len(self.words)],
            idf=None if self.idf is None else self.idf[rows],
            is_pruned=True,
        )

    def store(self, contents: Contents) -> None:
        """The model stores the words."""
        contents.facts.update(grams=self.grams._asdict(), is_pruned=self.is_pruned)
        contents.arrays["buckets"] = self.buckets
        if self.idf is not None:
            contents.arrays["idf"] = self.idf

    @staticmethod
    def restore(contents: Contents, words: Vocabulary, stopped: Sequence[str]) -> "Features":
        grams = Grams(**contents.facts["grams"])
        for name, most in zip(Grams._fields, (MAX_N, MAX_N, MAX_N, MAX_BUCKETS), strict=False):
            check_int(name, getattr(grams, name), 0, most)
        buckets = contents.array("buckets", np.uint32, None)
        if (buckets[1:] <= buckets[:-1]).any() or (buckets[-1:] >= grams.buckets).any():
            raise ValueError("the buckets are out of order")
        idf = None
        if "idf" in contents.arrays:
            idf = contents.array("idf", np.float16, len(words) + len(buckets))
        return Features(grams, words, buckets, stopped, idf, bool(contents.facts["is_pruned"]))

"""A vector for any word, as the mean of its hashed character n-grams' rows.

This is fastText (Bojanowski et al., "Enriching word vectors with subword information", 2017).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Bytes, Float32s, Int32s, Int64s
from fastlm._base.checks import check_int
from fastlm._base.threads import count_threads, map_in_threads, map_slices, usable_cores
from fastlm._native.algebra.means import ComposedRows, Composer, NGramTable
from fastlm._native.text.subwords import hash_ngrams
from fastlm.formats.fasttext import MAX_BUCKETS, MAX_N
from fastlm.io.container import Contents
from fastlm.io.decoding import check_encoding
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.compression.matrices import (
    CompressedRows,
    gather_rows,
    restore_rows,
    store_rows,
)

_WORDS_PER_TASK = 2048


class NGramHasher(NamedTuple):
    """The lengths of the n-grams, and how many buckets they are hashed into."""

    min_n: int
    max_n: int
    buckets: int

    def hashes(self, words: Vocabulary) -> tuple[NDArray[np.uint32], Int64s]:
        """Return the hashes of the words' n-grams, and the offsets of each word's."""
        return hash_ngrams(words.text, words.offsets, self.min_n, self.max_n if self.buckets else 0)


@dataclass(frozen=True, eq=False)
class SubwordIndex:
    """The n-grams that a model knows, and the row of each one's bucket."""

    hashing: NGramHasher
    hashes: NDArray[np.uint32]  # rising. fastText keeps none, so there they are just the buckets
    rows: Int32s
    from_fasttext: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave out the table of buckets, which Dask would send to every worker."""
        return SubwordIndex, (self.hashing, self.hashes, self.rows, self.from_fasttext)

    @cached_property
    def row_of_bucket(self) -> Int32s:
        """The row of each bucket, or -1."""
        table = np.full(self.hashing.buckets, -1, np.int32)
        table[self.hashes % len(table)] = self.rows
        return table

    @cached_property
    def table(self) -> NGramTable:
        known = None if self.from_fasttext else self.hashes
        return NGramTable(self.hashing.min_n, self.hashing.max_n, self.row_of_bucket, known)

    def rows_of_words(self, words: Vocabulary) -> tuple[Int32s, Int64s]:
        """Return the row of each n-gram of the words or -1, and the offsets of each word's."""
        return self.table.bags(words.text, words.offsets)

    def store(self, contents: Contents) -> None:
        contents.facts["ngrams"] = {**self.hashing._asdict(), "from_fasttext": self.from_fasttext}
        contents.arrays.update(ngram_hashes=self.hashes, ngram_rows=self.rows)

    @staticmethod
    def restore(contents: Contents, row_count: int) -> "SubwordIndex":
        facts = contents.facts["ngrams"]
        hashing = NGramHasher(*(facts[name] for name in NGramHasher._fields))
        for name, maximum in zip(NGramHasher._fields, (2**31 - 1, MAX_N, MAX_BUCKETS), strict=True):
            check_int(name, facts[name], 0, maximum)
        hashes = contents.array("ngram_hashes", np.uint32, None if hashing.buckets else 0)
        rows = contents.array("ngram_rows", np.int32, len(hashes))
        if ((rows < 0) | (rows >= row_count)).any():
            raise ValueError("an n-gram has no row")
        return SubwordIndex(hashing, hashes, rows, bool(facts["from_fasttext"]))


@dataclass(frozen=True, eq=False)
class SubwordVectors:
    """The input rows of a model with n-grams."""

    ngrams: SubwordIndex
    matrix: Any  # an array, or `CompressedRows`
    center: Float32s  # is subtracted from each row
    encoding: str = "utf-8"  # of the text that was hashed

    @staticmethod
    def of_buckets(matrix: Float32s, min_n: int, max_n: int) -> "SubwordVectors":
        """Take over a matrix that has a row for every bucket."""
        buckets = np.arange(len(matrix), dtype=np.int32)
        hashing = NGramHasher(int(min_n), int(max_n), len(matrix))
        ngrams = SubwordIndex(hashing, buckets.astype(np.uint32), buckets, from_fasttext=True)
        return SubwordVectors(ngrams, matrix, np.zeros(matrix.shape[1], np.float32))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy makes its own composer."""
        return SubwordVectors, (self.ngrams, self.matrix, self.center, self.encoding)

    @cached_property
    def composer(self) -> Composer:
        is_compressed = isinstance(self.matrix, CompressedRows)
        rows = partial(_decode_rows, self.matrix) if is_compressed else self.matrix.view(np.uint8)
        ngrams = self.ngrams
        return Composer(ngrams.table, rows, self.center, ngrams.from_fasttext, self.encoding)

    def knows(self, word: str) -> bool:
        """Say if a word has an n-gram that was trained."""
        return self.ngrams.table.knows(word.encode(self.encoding, "replace"))

    def means(self, words: Vocabulary, word_rows: Int32s, threads: int = -1) -> Float32s:
        """Return the mean of each word's n-grams and its whole-word row."""
        if len(words) <= _WORDS_PER_TASK:
            return self.composer.means(words.text, words.offsets, word_rows)
        means = np.empty((len(words), self.matrix.shape[1]), np.float32)

        def fill(part: slice) -> None:
            means[part] = self.means(words.take(np.arange(part.start, part.stop)), word_rows[part])

        map_slices(fill, len(words), _WORDS_PER_TASK, count_threads(threads))
        return means

    def oov_vectors(self, words: Sequence[str]) -> tuple[Float32s, NDArray[np.bool_]]:
        """Return a vector for each out-of-vocabulary word, and whether it has a known n-gram."""
        if len(words) > _WORDS_PER_TASK:
            tasks = (words[i : i + _WORDS_PER_TASK] for i in range(0, len(words), _WORDS_PER_TASK))
            rows, masks = zip(*map_in_threads(self.oov_vectors, tasks, usable_cores()), strict=True)
            return np.concatenate(rows), np.concatenate(masks)
        encoded = [word.encode(self.encoding, "replace") for word in words]
        text = np.frombuffer(b"".join(encoded), np.uint8)
        offsets = np.array([0, *accumulate(map(len, encoded))], np.int64)
        is_known = np.array(list(map(self.ngrams.table.knows, encoded)), bool)
        return self.composer.means(text, offsets), is_known

    def store(self, contents: Contents) -> None:
        self.ngrams.store(contents)
        contents.facts["ngrams"]["encoding"] = self.encoding
        store_rows(contents, "input_weights", self.matrix)
        contents.arrays["ngram_center"] = self.center

    @staticmethod
    def restore(contents: Contents, size: int) -> "SubwordVectors | None":
        if "ngrams" not in contents.facts:
            return None
        encoding = contents.facts["ngrams"]["encoding"]
        check_encoding(encoding)
        matrix = restore_rows(contents, "input_weights", None, size)
        center = contents.array("ngram_center", np.float32, size)
        return SubwordVectors(SubwordIndex.restore(contents, len(matrix)), matrix, center, encoding)


@dataclass(frozen=True, eq=False)
class LazyWordVectors:
    """The vectors of known words, which are computed only when they are asked for."""

    subwords: SubwordVectors
    words: Vocabulary  # as they were hashed
    word_rows: Int32s  # the whole-word row of each

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.words), self.subwords.matrix.shape[1]

    @cached_property
    def compiled(self) -> ComposedRows:
        words = self.words
        return ComposedRows(self.subwords.composer, words.text, words.offsets, self.word_rows)

    def __getitem__(self, rows: int | slice | list[int] | NDArray[Any]) -> Float32s:
        if isinstance(rows, int):
            return self.compiled.vector_at(rows)
        if not isinstance(rows, slice) and 0 < len(rows) <= _WORDS_PER_TASK:
            return np.array(list(map(self.compiled.vector_at, rows)))
        ids = np.arange(len(self.words))[rows] if isinstance(rows, slice) else np.ravel(rows)
        ids = ids.astype(np.int64)
        return self.subwords.means(self.words.take(ids), self.word_rows[ids])


def _decode_rows(matrix: CompressedRows, ids: Int32s) -> tuple[Bytes, Int32s]:
    rows, _, indices = gather_rows(matrix, ids)
    return rows.view(np.uint8), indices

"""Words and their rows: the one object that `WordVectors` asks for a vector or for neighbours."""

import difflib
from collections.abc import Iterable
from functools import cached_property
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlm._base.arrays import Float32s, Int32s
from fastlm._base.errors import InputError, UnknownWordError, WrongTypeError
from fastlm._base.readonly import read_only
from fastlm.io.container import Contents
from fastlm.io.dataframes import is_dataframe
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.vocab.vocabulary import Vocabulary, Word
from fastlm.vectors.compression import matrices
from fastlm.vectors.compression.deflate import inflate
from fastlm.vectors.compression.matrices import CompressedRows, Rows
from fastlm.vectors.respelling import Respeller
from fastlm.vectors.search.exact import (
    Ranking,
    Scorer,
    cosine_scorer,
    inverse_norms,
    normalize_rows,
    top_k_rows,
)
from fastlm.vectors.search.single_query import SingleQuerySearch
from fastlm.vectors.subword_rows import LazyWordVectors, SubwordVectors

Hits = list[tuple[Any, float]]  # words and their scores, best first

_SUGGEST_AMONG = 200_000  # the most frequent words; searching more would slow the error down
_SUGGEST_MAX_LENGTH = 100


def is_sequence(value: object) -> TypeGuard[Iterable[Any]]:
    """Bytes would pass for a list of integers, and those for words."""
    return not isinstance(value, str | bytes | int) and np.iterable(value)


def as_list(values: Any) -> list[Any]:
    if not is_sequence(values):
        raise WrongTypeError(f"expected a list of words, not {type(values).__name__}")
    if is_dataframe(values):  # it would yield its column names, which may well be words
        raise WrongTypeError("expected a list, not a table: give its column of words, or an array")
    return list(values)


def as_words(words: Any) -> list[Any]:
    """A string alone is a list of one."""
    return [words] if isinstance(words, str) else as_list(words)


def as_matrix(values: ArrayLike, what: str, columns: int | None = None) -> Float32s:
    """Copy finite numbers into a float32 matrix."""
    try:
        with np.errstate(over="ignore"):
            matrix = np.array(values, np.float32, order="C")
    except (TypeError, ValueError) as error:
        raise WrongTypeError(f"{what} must be rows of numbers, all of one length") from error
    if matrix.ndim != 2 or matrix.shape[1] == 0 or columns not in (None, matrix.shape[1]):
        wanted = "one or more" if columns is None else columns
        raise InputError(f"{what} must be rows of {wanted} numbers, not of shape {matrix.shape}")
    if matrix.size and not np.isfinite([matrix.min(), matrix.max()]).all():
        raise InputError(f"{what} must be finite, and some values are not")
    return matrix


class VectorTable:
    """It never changes, so its caches stay valid."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        rows: Rows | LazyWordVectors,
        subwords: SubwordVectors | None = None,
    ) -> None:
        count, self.size = rows.shape
        if len(vocabulary) != count:
            raise InputError(f"there are {len(vocabulary):,} words and {count:,} vectors")
        self.vocabulary = vocabulary
        self.subwords = subwords
        self.rows = read_only(rows) if isinstance(rows, np.ndarray) else rows

    @property
    def is_compressed(self) -> bool:
        return isinstance(self.rows, CompressedRows)

    @property
    def stored_rows(self) -> Rows:
        """The `rows`, all composed. A look-up does not need that, but a query does."""
        if isinstance(self.rows, LazyWordVectors):
            self.rows = read_only(self.rows[:])
        return self.rows

    @property
    def matrix(self) -> Float32s:
        """All `rows` at once. Compressed ones are decoded anew, so that they stay small."""
        rows = self.stored_rows
        return read_only(rows[:]) if isinstance(rows, CompressedRows) else rows

    @cached_property
    def inv_norms(self) -> Float32s:
        """The inverse norm of each row."""
        rows = self.stored_rows
        if not isinstance(rows, CompressedRows):
            return inverse_norms(rows)
        inv_norms = np.empty(len(rows), np.float32)
        for block in matrices.row_blocks(rows.shape):
            inv_norms[block] = inverse_norms(rows[block])
        return inv_norms

    @cached_property
    def single_query_search(self) -> SingleQuerySearch:
        return SingleQuerySearch(self.matrix, self.inv_norms)

    @cached_property
    def respeller(self) -> Respeller:
        return Respeller(self.vocabulary)

    def find(self, word: object) -> int | None:
        if isinstance(word, str | int | np.integer):
            return self.vocabulary.find(self.vocabulary._as_key(word))
        return None

    def find_named(self, word: object, tokenizer: Tokenizer) -> int | None:
        """Find a word as it is, as `tokenizer` normalises it, or among lower-case words."""
        row = Lexicon(self.vocabulary, tokenizer).find(word)
        may_respell = row is None and tokenizer.name == "whitespace"
        if may_respell and isinstance(word, str) and self.respeller.is_lower_case:
            return self.find(self.respeller.find(word))
        return row

    def row(self, word: Word, tokenizer: Tokenizer | None = None) -> int:
        """Find a word as it is or, given a `tokenizer`, as `find_named` does."""
        row = self.find_named(word, tokenizer) if tokenizer else self.find(word)
        if row is None:
            raise self._unknown(word, "is not in the vocabulary")
        return row

    def look_up(self, words: list[Any], tokenizer: Tokenizer | None) -> tuple[Float32s, list[int]]:
        """Return each word's vector and its row, which is -1 if its n-grams had to stand in."""
        if self.subwords is None or tokenizer is None:
            rows = [self.row(word, tokenizer) for word in words]
            return self.rows[rows], rows
        found = map(Lexicon(self.vocabulary, tokenizer).find, words)
        rows = [-1 if row is None else row for row in found]
        unseen = [word for word, row in zip(words, rows, strict=True) if row < 0]
        if not unseen:
            return self.rows[rows], rows
        vectors, has_vector = self.gather(rows, [tokenizer._normalize(str(w)) for w in unseen])
        for word, row, is_found in zip(words, rows, has_vector.tolist(), strict=True):
            if row < 0 and not (is_found and isinstance(word, str | int | np.integer)):
                raise self._unknown(word, "is not in the vocabulary, nor is any of its n-grams")
        return vectors, rows

    def gather(
        self, rows: list[int] | Int32s, unseen: list[str]
    ) -> tuple[Float32s, NDArray[np.bool_]]:
        """Return the vector of each row, and whether it has one.

        A row of -1 stands for the next `unseen` word, which only subwords can give a vector.
        """
        if self.subwords is not None and len(unseen) == len(rows):
            return self.subwords.oov_vectors(unseen)
        ids = np.asarray(rows, np.int64)
        has_vector = ids >= 0
        vectors = np.zeros((len(ids), self.size), np.float32)
        vectors[has_vector] = self.rows[ids[has_vector]]
        if self.subwords is not None:
            vectors[ids < 0], has_vector[ids < 0] = self.subwords.oov_vectors(unseen)
        return vectors, has_vector

    def subset(self, words: list[Any], tokenizer: Tokenizer | None) -> "VectorTable":
        """Return a table of these words in this order, each once, and without subwords."""
        matrix, rows = self.look_up(words, tokenizer)
        if not words:
            return VectorTable(self.vocabulary.take([]), matrix)
        known = self.vocabulary.words
        indices = {
            self.vocabulary._as_key(words[i]) if row < 0 else known[row]: i
            for i, row in enumerate(rows)
        }
        kept = list(indices.values())
        ids = np.array(rows)[kept]
        counts = np.where(ids < 0, 0, self.vocabulary.counts[ids]) if known else None
        return VectorTable(Vocabulary.of(list(indices), counts), matrix[kept])

    def vectors_for_types(self, types: Vocabulary) -> tuple[Vocabulary, Float32s]:
        """Return words with their vectors, among which are all `types` that can have one."""
        if self.subwords is None and not self.is_compressed:
            return self.vocabulary, self.matrix
        rows = types.ids_in(self.vocabulary)
        unseen = types.take(np.flatnonzero(rows < 0)) if self.subwords else ()
        vectors, has_vector = self.gather(rows, list(map(str, unseen)))
        return types.take(np.flatnonzero(has_vector)), vectors[has_vector]

    def _unknown(self, word: object, problem: str) -> UnknownWordError:
        near = " or ".join(map(repr, self._suggest(str(word))))
        return UnknownWordError(f"{word!r:.200} {problem}" + (near and f". Did you mean {near}?"))

    def _suggest(self, word: str) -> list[str]:
        if self.vocabulary.integer or len(word) > _SUGGEST_MAX_LENGTH:
            return []
        cases = dict.fromkeys([word.lower(), word.title(), word.upper()])
        if known := [case for case in cases if self.find(case) is not None]:
            return known
        lengths = np.diff(self.vocabulary.offsets[: _SUGGEST_AMONG + 1])
        similar = np.flatnonzero(abs(lengths - len(word.encode(errors="replace"))) <= 3)
        return difflib.get_close_matches(word, self.vocabulary.take(similar).words, cutoff=0.75)

    def resolve(self, terms: list[Any], tokenizer: Tokenizer) -> tuple[Float32s, list[int]]:
        """Return a unit vector for each word or raw vector, and its row or -1."""
        is_raw = list(map(is_sequence, terms))
        if not any(is_raw):
            vectors, rows = self.look_up(terms, tokenizer)
            return normalize_rows(vectors), rows
        vectors = np.empty((len(terms), self.size), np.float32)
        rows = [-1] * len(terms)
        for i, term in enumerate(terms):
            if is_raw[i]:
                vectors[i] = as_matrix([term], "a query", self.size)
            else:
                (vectors[i],), (rows[i],) = self.look_up([term], tokenizer)
        return normalize_rows(vectors), rows

    def store(self, contents: Contents) -> None:
        matrices.store_rows(contents, "vectors", self.stored_rows)
        if self.subwords is not None:
            self.subwords.store(contents)

    @staticmethod
    def restore(contents: Contents, limit: int | None = None) -> "VectorTable":
        inflate(contents)
        vocabulary = Vocabulary._restore(contents)
        rows = matrices.restore_rows(contents, "vectors", len(vocabulary), None)
        if rows.shape[1] == 0:
            raise ValueError("the vectors have no dimensions")
        if limit is not None and limit < len(vocabulary):
            vocabulary = vocabulary.take(np.arange(limit))
            rows = matrices.first_rows(rows, limit)
            if isinstance(rows, np.ndarray) and rows.flags.writeable:  # not mapped: free the rest
                rows = rows.copy()
        return VectorTable(vocabulary, rows, SubwordVectors.restore(contents, rows.shape[1]))

    def searchable_rows(self, limit: int | None) -> tuple[Rows, Float32s]:
        """Return so many first rows, undecoded, and their inverse norms."""
        inv_norms = self.inv_norms[:limit]
        return matrices.first_rows(self.stored_rows, len(inv_norms)), inv_norms

    def nearest(
        self, queries: Float32s, k: int, limit: int | None = None, scorer: Scorer = cosine_scorer
    ) -> Ranking:
        """Search the first `limit` rows exactly."""
        is_single = len(queries) == 1 and scorer is cosine_scorer
        if is_single and not self.is_compressed and self.matrix.flags.c_contiguous:
            return self.single_query_search.nearest(queries[0], k, limit)
        return top_k_rows(queries, *self.searchable_rows(limit), k, scorer)

"""Words and their rows: the one object that `WordVectors` asks for a vector or for neighbours."""

import weakref
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlm._base.arrays import Float32s, Int32s
from fastlm._base.errors import InputError, UnknownWordError, WrongTypeError
from fastlm._base.readonly import read_only
from fastlm._native.algebra.means import WordRows
from fastlm._native.algebra.unit_vectors import is_finite
from fastlm._native.text.reader import Reader
from fastlm.io.container import Contents
from fastlm.io.dataframes import is_dataframe, plain_column
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.lexicon import look_up, make_reader
from fastlm.text.vocab.vocabulary import QUICK_TO_HASH, Vocabulary, Word
from fastlm.vectors.compression import matrices
from fastlm.vectors.compression.deflate import inflate
from fastlm.vectors.compression.matrices import CompressedRows, Rows
from fastlm.vectors.idf import frequency_idf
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

WORD_TYPES = str, int, np.integer

_NOT_SEQUENCES = str, bytes, int
_SUGGEST_AMONG = 200_000  # the most frequent words; searching more would slow the error down
_SUGGEST_MAX_LENGTH = 100
_SUGGEST_MAX_DIFFERENCE = 3  # in length, in bytes
_SUGGEST_MIN_SIMILARITY = 0.75
_SCANS_BEFORE_HASHING = 6  # together they cost about as much as the hash table
_WHITESPACE = Tokenizer("whitespace")


def is_sequence(value: object) -> TypeGuard[Iterable[Any]]:
    """Bytes would pass for a list of integers, and those for words."""
    return not isinstance(value, _NOT_SEQUENCES) and np.iterable(value)


def as_list(values: Any) -> list[Any]:
    if type(values) is list:
        return values.copy()
    if not is_sequence(values):
        raise WrongTypeError(f"expected a list of words, not {type(values).__name__}")
    if is_dataframe(values):  # it would yield its column names, which may well be words
        raise WrongTypeError("expected a list, not a table: give its column of words, or an array")
    return list(plain_column(values))


def as_words(words: Any) -> list[Any]:
    """A string alone is a list of one."""
    return [words] if isinstance(words, str) else as_list(words)


def name_hits(
    words: Any, rows: list[int], scores: list[float], left_out: list[int], topn: int
) -> Hits:
    """Pair the `words` at ranked rows with their scores. A row of -1 is padding."""
    pairs = zip(rows, scores, strict=True)
    return [(words[r], score) for r, score in pairs if r >= 0 and r not in left_out][:topn]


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
    if not is_finite(matrix.ravel()):
        raise InputError(f"{what} must be finite, and some values are not")
    return matrix


def as_vector(values: Any, what: str, size: int) -> Float32s:
    """Return so many finite numbers as float32. They are copied only if they must be."""
    is_ready = type(values) is np.ndarray and values.dtype == np.float32 and values.shape == (size,)
    if is_ready and values.flags.carray and is_finite(values):
        return values
    return as_matrix([values], what, size)[0]


def _has_adjacent_values(rows: object) -> TypeGuard[NDArray[Any]]:
    """Compiled code reads such rows, even if they are padded."""
    return isinstance(rows, np.ndarray) and rows.strides[1] == rows.itemsize


class VectorTable:
    """Words with their vectors. It never changes, so its caches stay valid.

    Attributes:
        id_of: gives a word's row, or -1. 7 and "7" find each other, and other types raise.
        found_rows: a cache of words' rows. It beats `id_of`, since a string keeps its hash.
    """

    __slots__ = ("__dict__", "__weakref__", "count", "found_rows", "id_of", "rows")  # quickest

    def __init__(
        self,
        vocabulary: Vocabulary,
        rows: Rows | LazyWordVectors,
        subwords: SubwordVectors | None = None,
    ) -> None:
        self.count, self.size = rows.shape
        if len(vocabulary) != self.count:
            raise InputError(f"there are {len(vocabulary):,} words and {self.count:,} vectors")
        self.vocabulary = vocabulary
        self.subwords = subwords
        self.rows = read_only(rows) if isinstance(rows, np.ndarray) else rows
        is_large = self.count >= QUICK_TO_HASH and not vocabulary.integer
        self._scans_left = _SCANS_BEFORE_HASHING if is_large else 0
        self.id_of: Callable[[Any], int] = partial(VectorTable._first_id_of, weakref.proxy(self))
        self.found_rows: dict[Word, int] = {}
        self._last_reader: tuple[Tokenizer, Reader] | None = None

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
    def single_query_search(self) -> SingleQuerySearch | None:
        """None if its kernel cannot read the rows."""
        return SingleQuerySearch(self.matrix) if _has_adjacent_values(self.stored_rows) else None

    @cached_property
    def word_rows(self) -> WordRows:
        """The rows, for compiled code. Compressed ones are all decoded."""
        if isinstance(self.rows, LazyWordVectors):
            return self.rows.compiled
        matrix = self.matrix if _has_adjacent_values(self.rows) else self.matrix.copy()
        return WordRows(matrix, self.subwords.composer if self.subwords else None)

    @cached_property
    def copy_row(self) -> Callable[[int], Float32s]:
        """The quickest function from a row's index to a read-only copy of it."""
        rows = self.rows
        if isinstance(rows, LazyWordVectors) or (_has_adjacent_values(rows) and rows.dtype == "f4"):
            return self.word_rows.read_only_vector_at
        return lambda row: read_only(rows[row].copy())

    @cached_property
    def respeller(self) -> Respeller:
        return Respeller(self.vocabulary, self.reader())

    @cached_property
    def has_counts(self) -> bool:
        return bool(self.vocabulary.counts.any())

    @cached_property
    def frequency_idf(self) -> tuple[Float32s, float]:
        return frequency_idf(self.vocabulary.counts)

    def reader(self, tokenizer: Tokenizer = _WHITESPACE) -> Reader:
        """Return a reader that gives rows. It is kept, since one with phrases is slow to make."""
        last = self._last_reader
        if last is None or not (last[0] is tokenizer or last[0] == tokenizer):
            self._last_reader = last = tokenizer, make_reader(self.vocabulary, tokenizer)
        return last[1]

    def _first_id_of(self, word: Any) -> int:
        """Scan the words, so that one query waits for no hash table. Soon the reader takes over."""
        if self._scans_left > 0 and isinstance(word, str):
            self._scans_left -= 1
            row = self.vocabulary.find(word)
            return -1 if row is None else row
        self.id_of = self.reader().find
        return self.id_of(word)

    def hits(self, rows: list[int], scores: list[float], left_out: list[int], topn: int) -> Hits:
        """Pair ranked words with their scores. A row of -1 is padding."""
        words: Any
        if self._scans_left <= 0:
            words = self.vocabulary.words
        else:  # a first answer does not wait for a list of all the words either
            self._scans_left -= 1
            found = [row for row in rows if row >= 0]
            words = dict(zip(found, self.vocabulary.take(found), strict=True))
        return name_hits(words, rows, scores, left_out, topn)

    def find(self, word: object) -> int | None:
        row = self.id_of(word) if isinstance(word, WORD_TYPES) else -1
        return None if row < 0 else row

    def find_named(self, word: object, tokenizer: Tokenizer) -> int | None:
        """Find a word as it is, as `tokenizer` normalises it, or among lower-case words."""
        row = self._find_variant(word, tokenizer)
        may_respell = row is None and tokenizer.name == "whitespace"
        if may_respell and isinstance(word, str) and self.respeller.is_lower_case:
            return self.respeller.find(word)
        return row

    def _find_variant(self, word: object, tokenizer: Tokenizer) -> int | None:
        row = self.find(word)
        return look_up(word, tokenizer, self.find) if row is None and isinstance(word, str) else row

    def row(self, word: Word, tokenizer: Tokenizer | None = None) -> int:
        """Find a word as it is or, given a `tokenizer`, as `find_named` does."""
        row = self.find_named(word, tokenizer) if tokenizer else self.find(word)
        if row is None:
            raise self.unknown(word, "is not in the vocabulary")
        return row

    def _row_or_subwords(self, word: Any, tokenizer: Tokenizer | None) -> int:
        """Return a word's row, or -1 if its n-grams must stand in."""
        if self.subwords is None or tokenizer is None:
            return self.row(word, tokenizer)
        row = self._find_variant(word, tokenizer)
        return -1 if row is None else row

    def _spelling(self, word: Any, tokenizer: Tokenizer | None) -> str:
        """Return the spelling whose n-grams stand in for an unseen word."""
        assert self.subwords is not None and tokenizer is not None
        spelling = tokenizer._normalize(str(word))
        if not (isinstance(word, WORD_TYPES) and self.subwords.knows(spelling)):
            raise self.unknown(word, "is not in the vocabulary, nor is any of its n-grams")
        return spelling

    def vector(self, word: Any, tokenizer: Tokenizer | None) -> tuple[Float32s, int]:
        """Return a word's vector and its row, which is -1 if its n-grams had to stand in."""
        row = self._row_or_subwords(word, tokenizer)
        if row >= 0 or self.subwords is None:
            return self.rows[row], row
        return self.subwords.composer.vector(self._spelling(word, tokenizer)), row

    def look_up(self, words: list[Any], tokenizer: Tokenizer | None) -> tuple[Float32s, list[int]]:
        """Do what `vector` does for each of several words."""
        rows = [self.id_of(word) if type(word) is str else -1 for word in words]
        if -1 in rows:
            pairs = zip(words, rows, strict=True)
            rows = [self._row_or_subwords(w, tokenizer) if row < 0 else row for w, row in pairs]
        if -1 not in rows:
            return self.take(rows), rows
        pairs = zip(words, rows, strict=True)
        return self.gather(rows, [self._spelling(w, tokenizer) for w, r in pairs if r < 0])[0], rows

    def take(self, rows: list[int]) -> Float32s:
        """Return a new matrix of these rows."""
        if isinstance(self.rows, np.ndarray) and self.rows.flags.c_contiguous:
            return self.rows.take(rows, axis=0)  # quicker than an index, but it copies padded rows
        return self.rows[rows]

    def gather(
        self, rows: list[int] | Int32s, unseen: list[str]
    ) -> tuple[Float32s, NDArray[np.bool_]]:
        """Return the vector of each row, and whether it has one.

        A row of -1 stands for the next `unseen` word, which only subwords can give a vector.
        """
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

    def unknown(self, word: object, problem: str) -> UnknownWordError:
        near = " or ".join(map(repr, self._suggest(str(word))))
        return UnknownWordError(f"{word!r:.200} {problem}" + (near and f". Did you mean {near}?"))

    def _suggest(self, word: str) -> list[str]:
        if self.vocabulary.integer or len(word) > _SUGGEST_MAX_LENGTH:
            return []
        cases = dict.fromkeys([word.lower(), word.title(), word.upper()])
        if known := [case for case in cases if self.find(case) is not None]:
            return known
        import difflib  # only an error needs it

        lengths = np.diff(self.vocabulary.offsets[: _SUGGEST_AMONG + 1])
        differences = abs(lengths - len(word.encode(errors="replace")))
        similar = np.flatnonzero(differences <= _SUGGEST_MAX_DIFFERENCE)
        candidates = self.vocabulary.take(similar).words
        return difflib.get_close_matches(word, candidates, cutoff=_SUGGEST_MIN_SIMILARITY)

    def term_vector(self, term: Any, tokenizer: Tokenizer) -> tuple[Float32s, int]:
        """Return the vector of a word or of a raw vector, and its row or -1."""
        if type(term) is str and (row := self.id_of(term)) >= 0:
            return self.rows[row], row
        if is_sequence(term):
            return as_vector(term, "a query", self.size), -1
        return self.vector(term, tokenizer)

    def resolve(self, terms: list[Any], tokenizer: Tokenizer) -> tuple[Float32s, list[int]]:
        """Return a unit vector for each word or raw vector, and its row or -1."""
        if len(terms) != 1 and not any(map(is_sequence, terms)):
            vectors, rows = self.look_up(terms, tokenizer)
            return normalize_rows(vectors), rows
        vectors = np.empty((len(terms), self.size), np.float32)
        rows = [-1] * len(terms)
        for i, term in enumerate(terms):
            vectors[i], rows[i] = self.term_vector(term, tokenizer)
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
        if len(queries) == 1 and scorer is cosine_scorer and self.single_query_search:
            return self.single_query_search.nearest(queries[0], k, limit)
        return top_k_rows(queries, *self.searchable_rows(limit), k, scorer)

    def cosines(self, query: Float32s, rows: slice = slice(None)) -> Float32s:
        """Return the cosine of a unit query with each of these rows."""
        search = self.single_query_search or SingleQuerySearch(np.ascontiguousarray(self.matrix))
        return search.cosines(query, rows)

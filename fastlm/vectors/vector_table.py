"""Words and their rows: the one object that `WordVectors` asks for a vector or for neighbours."""

import difflib
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, UnknownWordError, WrongTypeError
from fastlm._base.readonly import read_only
from fastlm.io.container import Contents
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.vocab.vocabulary import Vocabulary, Word
from fastlm.vectors.compression.deflate import inflate
from fastlm.vectors.compression.matrices import (
    CodedRows,
    Rows,
    restore_rows,
    row_blocks,
    store_rows,
)
from fastlm.vectors.search.exact import (
    Matrix,
    Ranking,
    Scorer,
    by_cosine,
    inverse_norms,
    rank_rows,
    unit,
)
from fastlm.vectors.search.sketch import Scanner
from fastlm.vectors.subword_rows import ComposedRows, Subwords

Hits = list[tuple[Any, float]]

_SUGGEST_AMONG = 200_000  # the most frequent words; searching more would slow the error down


def is_sequence(value: object) -> TypeGuard[Iterable[Any]]:
    """Bytes would pass for a list of integers, and those for words."""
    return not isinstance(value, str | bytes | int) and np.iterable(value)


def as_list(values: Any) -> list[Any]:
    if not is_sequence(values):
        raise WrongTypeError(f"expected a list of words, not {type(values).__name__}")
    if hasattr(values, "columns"):  # it would yield their names, which may well be words
        raise WrongTypeError("expected a list, not a table: give its column of words, or an array")
    return list(values)


def as_words(words: Any) -> list[Any]:
    """A string alone is a list of one."""
    return [words] if isinstance(words, str) else as_list(words)


def as_matrix(values: ArrayLike, what: str, columns: int | None = None) -> Matrix:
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
    """It never changes, so what it has worked out stays true."""

    def __init__(
        self, vocabulary: Vocabulary, rows: Rows | ComposedRows, subwords: Subwords | None = None
    ) -> None:
        count, self.size = rows.shape
        if len(vocabulary) != count:
            raise InputError(f"there are {len(vocabulary):,} words and {count:,} vectors")
        self.vocabulary, self.subwords = vocabulary, subwords
        self.rows = read_only(rows) if isinstance(rows, np.ndarray) else rows

    def __reduce__(self) -> tuple[Any, ...]:
        return VectorTable, (self.vocabulary, self.rows, self.subwords)

    @property
    def is_compressed(self) -> bool:
        return isinstance(self.rows, CodedRows)

    @property
    def stored_rows(self) -> Rows:
        """The `rows`, all composed. A look-up does not need that, but a query does."""
        if isinstance(self.rows, ComposedRows):
            self.rows = read_only(self.rows[:])
        return self.rows

    @property
    def matrix(self) -> Matrix:
        """All `rows` at once. Compressed ones are decoded anew, so that they stay small."""
        rows = self.stored_rows
        return read_only(rows[:]) if isinstance(rows, CodedRows) else rows

    @cached_property
    def scales(self) -> Matrix:
        if not isinstance(rows := self.stored_rows, CodedRows):
            return inverse_norms(rows)
        scales = np.empty(len(rows), np.float32)
        for block in row_blocks(rows.shape):
            scales[block] = inverse_norms(rows[block])
        return scales

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(self.matrix, self.scales)

    def find(self, word: object) -> int | None:
        if isinstance(word, str | int | np.integer):
            return self.vocabulary.find(self.vocabulary._as_key(word))
        return None

    def row(self, word: Word, tokenizer: Tokenizer | None = None) -> int:
        """Find a word as it is or, failing that, as a `tokenizer` would spell it."""
        row = Lexicon(self.vocabulary, tokenizer).find(word) if tokenizer else self.find(word)
        if row is None:
            raise self._unknown(word, "is not in the vocabulary")
        return row

    def look_up(self, words: list[Any], tokenizer: Tokenizer | None) -> tuple[Matrix, list[int]]:
        """Return each word's vector and its row, which is -1 if its n-grams had to stand in."""
        if self.subwords is None or tokenizer is None:
            rows = [self.row(word, tokenizer) for word in words]
            return self.rows[rows], rows
        found = map(Lexicon(self.vocabulary, tokenizer).find, words)
        rows = [-1 if row is None else row for row in found]
        unseen = [word for word, row in zip(words, rows, strict=True) if row < 0]
        if not unseen:
            return self.rows[rows], rows
        made, have_one = self.subwords.of_unseen(
            [tokenizer._normalize(str(word)) for word in unseen]
        )
        for word, has_one in zip(unseen, have_one.tolist(), strict=True):
            if not (has_one and isinstance(word, str | int | np.integer)):
                raise self._unknown(word, "is not in the vocabulary, nor is any of its n-grams")
        if len(unseen) == len(words):
            return made, rows
        ids, vectors = np.array(rows), np.empty((len(words), self.size), np.float32)
        vectors[ids >= 0], vectors[ids < 0] = self.rows[ids[ids >= 0]], made
        return vectors, rows

    def subset(self, words: list[Any], tokenizer: Tokenizer | None) -> "VectorTable":
        """Return a table of these words in this order, each once, and without subwords."""
        matrix, rows = self.look_up(words, tokenizer)
        known, spell = self.vocabulary.words, self.vocabulary._as_key
        names = [spell(w) if row < 0 else known[row] for w, row in zip(words, rows, strict=True)]
        places = {name: place for place, name in enumerate(names)}
        if not places:
            return VectorTable(self.vocabulary.take([]), matrix)
        kept = list(places.values())
        ids = np.array(rows)[kept]
        counts = np.where(ids < 0, 0, self.vocabulary.counts[ids]) if known else None
        return VectorTable(Vocabulary.of(list(places), counts), matrix[kept])

    def covering(self, types: Vocabulary) -> tuple[Vocabulary, Matrix]:
        """Return words with their vectors, among which are all `types` that can have one."""
        if self.subwords is None and not self.is_compressed:
            return self.vocabulary, self.matrix
        rows, vectors = types.ids_in(self.vocabulary), np.empty((len(types), self.size), np.float32)
        have_one, unseen = rows >= 0, np.flatnonzero(rows < 0)
        vectors[have_one] = self.rows[rows[have_one]]
        if self.subwords is not None:
            spelt = list(map(str, types.take(unseen)))
            vectors[unseen], have_one[unseen] = self.subwords.of_unseen(spelt)
        return types.take(np.flatnonzero(have_one)), vectors[have_one]

    def _unknown(self, word: object, fault: str) -> UnknownWordError:
        return UnknownWordError(f"{word!r:.200} {fault}{self._suggest(str(word))}")

    def _suggest(self, word: str) -> str:
        if self.vocabulary.integer or len(word) > 100:
            return ""
        words, cases = (
            self.vocabulary.words,
            dict.fromkeys([word.lower(), word.title(), word.upper()]),
        )
        near = [case for case in cases if self.find(case) is not None]
        if not near:
            lengths = np.diff(self.vocabulary.offsets[: _SUGGEST_AMONG + 1])
            alike = np.flatnonzero(abs(lengths - len(word.encode(errors="replace"))) <= 3)
            near = difflib.get_close_matches(word, [words[i] for i in alike], cutoff=0.75)
        return f". Did you mean {' or '.join(map(repr, near))}?" if near else ""

    def resolve(self, terms: list[Any], tokenizer: Tokenizer) -> tuple[Matrix, list[int]]:
        """Return a unit vector for each term, and its row (-1 for one that has none)."""
        is_raw = list(map(is_sequence, terms))
        if not any(is_raw):
            vectors, rows = self.look_up(terms, tokenizer)
            return unit(vectors), rows
        vectors, rows = np.empty((len(terms), self.size), np.float32), [-1] * len(terms)
        for i, term in enumerate(terms):
            if is_raw[i]:
                vectors[i] = as_matrix([term], "a query", self.size)
            else:
                (vectors[i],), (rows[i],) = self.look_up([term], tokenizer)
        return unit(vectors), rows

    def store(self, contents: Contents) -> None:
        store_rows(contents, "vectors", self.stored_rows)
        if self.subwords is not None:
            self.subwords.store(contents)

    @staticmethod
    def restore(contents: Contents, limit: int | None = None) -> "VectorTable":
        inflate(contents)
        vocabulary = Vocabulary._restore(contents)
        rows = restore_rows(contents, "vectors", len(vocabulary), None)
        if rows.shape[1] == 0:
            raise ValueError("the vectors have no dimensions")
        if limit is not None and limit < len(vocabulary):
            vocabulary = vocabulary.take(np.arange(limit))
            if isinstance(rows, CodedRows):
                rows = rows.first(limit)
            else:
                rows = rows[:limit].copy() if rows.flags.writeable else rows[:limit]
        return VectorTable(vocabulary, rows, Subwords.restore(contents, rows.shape[1]))

    def searched(self, first: int | None) -> tuple[Rows, Matrix]:
        """Return so many first rows, undecoded, and their `scales`."""
        rows, scales = self.stored_rows, self.scales[:first]
        return rows.first(len(scales)) if isinstance(rows, CodedRows) else rows[:first], scales

    def nearest(
        self, queries: Matrix, k: int, first: int | None = None, scorer: Scorer = by_cosine
    ) -> Ranking:
        is_one = len(queries) == 1 and scorer is by_cosine
        if is_one and not self.is_compressed and self.matrix.flags.c_contiguous:
            return self.scanner.nearest(queries[0], k, first)
        return rank_rows(queries, *self.searched(first), k, scorer)

    def best(
        self,
        queries: Matrix,
        left_out: Sequence[Sequence[int]],
        topn: int,
        restrict_vocab: int | None,
        scorer: Scorer = by_cosine,
        shortcut: Callable[[Matrix, int], Ranking] | None = None,
    ) -> list[Hits]:
        """A `shortcut` stands in for `nearest` where all rows are searched by the cosine."""
        check_int("topn", topn, 0)
        if restrict_vocab is not None:
            check_int("restrict_vocab", restrict_vocab, 1)
        k = topn + max(map(len, left_out), default=0)
        if shortcut and restrict_vocab is None and scorer is by_cosine:
            rows, scores = shortcut(queries, k)
        else:
            rows, scores = self.nearest(queries, k, restrict_vocab, scorer)
        words = self.vocabulary.words
        return [
            [(words[r], s) for r, s in zip(*hits, strict=True) if r >= 0 and r not in skip][:topn]
            for skip, *hits in zip(left_out, rows.tolist(), scores.tolist(), strict=True)
        ]

"""Words and their rows: the one object that `WordVectors` asks for a vector or for neighbours."""

import difflib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, UnknownWordError, WrongTypeError
from fastlm._base.readonly import read_only
from fastlm.text.lexicon import Lexicon
from fastlm.text.tokenizers import Tokenizer
from fastlm.text.vocabulary import Vocabulary, Word
from fastlm.vectors.neighbours import Matrix, Scorer, by_cosine, inverse_norms, rank_rows, unit
from fastlm.vectors.scanner import Scanner

Hits = list[tuple[Any, float]]

_SUGGEST_AMONG = 200_000  # the most frequent words; searching more would slow the error down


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

    def __init__(self, vocabulary: Vocabulary, matrix: Matrix) -> None:
        if len(vocabulary) != len(matrix):
            raise InputError(f"there are {len(vocabulary):,} words and {len(matrix):,} vectors")
        self.vocabulary, self.matrix = vocabulary, read_only(matrix)

    def __reduce__(self) -> tuple[Any, ...]:
        return VectorTable, (self.vocabulary, self.matrix)

    @cached_property
    def scales(self) -> Matrix:
        return inverse_norms(self.matrix)

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(self.matrix, self.scales)

    def find(self, word: object) -> int | None:
        if isinstance(word, str | int | np.integer):
            return self.vocabulary.find(self.vocabulary.spell(word))
        return None

    def row(self, word: Word, tokenizer: Tokenizer | None = None) -> int:
        """Find a word as it is or, failing that, as a `tokenizer` would spell it."""
        row = Lexicon(self.vocabulary, tokenizer).find(word) if tokenizer else self.find(word)
        if row is None:
            raise UnknownWordError(f"{word!r} is not in the vocabulary{self._suggest(str(word))}")
        return row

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
        """Return a unit vector for each term, and its row (-1 for a raw vector)."""
        rows = [
            -1 if np.iterable(t) and not isinstance(t, str) else self.row(t, tokenizer)
            for t in terms
        ]
        vectors = np.empty((len(terms), size := self.matrix.shape[1]), np.float32)
        for i, (term, row) in enumerate(zip(terms, rows, strict=True)):
            vectors[i] = as_matrix([term], "a query", size) if row < 0 else self.matrix[row]
        return unit(vectors), rows

    def best(
        self,
        queries: Matrix,
        left_out: Sequence[Sequence[int]],
        topn: int,
        restrict_vocab: int | None,
        scorer: Scorer = by_cosine,
    ) -> list[Hits]:
        check_int("topn", topn, 0)
        if restrict_vocab is not None:
            check_int("restrict_vocab", restrict_vocab, 1)
        k = topn + max(map(len, left_out), default=0)
        if len(queries) == 1 and scorer is by_cosine and self.matrix.flags.c_contiguous:
            rows, scores = self.scanner.nearest(queries[0], k, restrict_vocab)
        else:
            among = slice(restrict_vocab)
            rows, scores = rank_rows(queries, self.matrix[among], self.scales[among], k, scorer)
        words = self.vocabulary.words
        return [
            [(words[r], s) for r, s in zip(*hits, strict=True) if r >= 0 and r not in skip][:topn]
            for skip, *hits in zip(left_out, rows.tolist(), scores.tolist(), strict=True)
        ]

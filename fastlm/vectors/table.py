"""Words and their rows: looking up, adding and choosing."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlm._base.errors import InputError, UnknownWordError, WrongTypeError
from fastlm.text.tokenizers import Tokenizer, TokenizerLike
from fastlm.text.vocabulary import Vocabulary, Word
from fastlm.vectors.neighbours import Matrix, inverse_norms

Table = TypeVar("Table", bound="VectorTable")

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


def _words(words: Any) -> list[Word]:
    if isinstance(words, str) or not np.iterable(words):
        raise WrongTypeError(f"expected a list of words, not {type(words).__name__}")
    return list(words)


class VectorTable:
    """The storage of `WordVectors`."""

    def __init__(
        self,
        words: Sequence[Word] | Vocabulary,
        matrix: ArrayLike,
        *,
        counts: ArrayLike | None = None,
        tokenizer: TokenizerLike | None = None,
    ) -> None:
        vocabulary = (
            words if isinstance(words, Vocabulary) else Vocabulary.of(_words(words), counts)
        )
        self._hold(vocabulary, as_matrix(matrix, "the vectors"), Tokenizer.of(tokenizer))

    @classmethod
    def _from_parts(
        cls: type[Table], vocabulary: Vocabulary, matrix: Matrix, tokenizer: Tokenizer
    ) -> Table:
        """Take over a contiguous matrix, without copying or reading it."""
        table = object.__new__(cls)
        table._hold(vocabulary, matrix, tokenizer)
        return table

    def _hold(self, vocabulary: Vocabulary, matrix: Matrix, tokenizer: Tokenizer) -> None:
        if len(vocabulary) != len(matrix):
            raise InputError(f"there are {len(vocabulary):,} words and {len(matrix):,} vectors")
        self.vocabulary, self._matrix, self.tokenizer = vocabulary, matrix, tokenizer
        vars(self).pop("_scales", None)

    @property
    def words(self) -> list[Any]:
        """The words in the order of their rows: the most frequent first, after training."""
        return self.vocabulary.words

    @property
    def matrix(self) -> Matrix:
        """A row for each word. It is read-only, so that queries stay right: change it by `add`."""
        view = self._matrix.view()
        view.flags.writeable = False
        return view

    @property
    def counts(self) -> NDArray[np.int64] | None:
        """How often each word was seen, if that is known."""
        return self.vocabulary.counts if self.vocabulary.counts.any() else None

    @property
    def vector_size(self) -> int:
        """The number of dimensions."""
        return self._matrix.shape[1]

    @cached_property
    def _scales(self) -> Matrix:
        return inverse_norms(self._matrix)

    def __len__(self) -> int:
        return len(self.vocabulary)

    def __iter__(self) -> Iterator[Word]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return self._find(word) is not None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} words x {self.vector_size}>"

    def __getitem__(self, words: Word | Iterable[Word]) -> Matrix:
        """Return a word's vector, or a matrix for several words. An integer is a word too."""
        if isinstance(words, str) or not isinstance(words, Iterable):
            return self.matrix[self.row(words)]
        return self._matrix[[self.row(word) for word in words]]

    def row(self, word: Word) -> int:
        """Return the place of a word in `words` and `matrix`."""
        row = self._find(word)
        if row is None:
            raise UnknownWordError(f"{word!r} is not in the vocabulary{self._suggest(str(word))}")
        return row

    def _find(self, word: object) -> int | None:
        if isinstance(word, str | int | np.integer):
            return self.vocabulary.find(self.vocabulary._key(word))
        return None

    def _suggest(self, word: str) -> str:
        if self.vocabulary.integer or len(word) > 100:
            return ""
        near = [w for w in dict.fromkeys([word.lower(), word.title(), word.upper()]) if w in self]
        if not near:
            lengths = np.diff(self.vocabulary.offsets[: _SUGGEST_AMONG + 1])
            alike = np.flatnonzero(abs(lengths - len(word.encode(errors="replace"))) <= 3)
            near = difflib.get_close_matches(word, [self.words[i] for i in alike], cutoff=0.75)
        return f". Did you mean {' or '.join(map(repr, near))}?" if near else ""

    def add(self, words: Word | Sequence[Word], vectors: ArrayLike) -> None:
        """Add one word's vector or several words' rows. A known word's vector is replaced."""
        if isinstance(words, str | int | np.integer):
            words, vectors = [words], [vectors]  # type: ignore[assignment]
        added = Vocabulary.of(_words(words))
        rows = as_matrix(vectors, "the vectors", self.vector_size)
        if len(added) != len(rows):
            raise InputError(f"there are {len(added):,} words and {len(rows):,} vectors")
        vocabulary = self.vocabulary.plus(added)
        matrix = np.empty((len(vocabulary), self.vector_size), np.float32)
        matrix[: len(self)] = self._matrix
        matrix[added.ids_in(vocabulary)] = rows
        self._hold(vocabulary, matrix, self.tokenizer)

    def subset(self: Table, words: Iterable[Word]) -> Table:
        """Return new vectors of just these words, in this order."""
        words = [words] if isinstance(words, str) else _words(words)
        rows = list(dict.fromkeys(map(self.row, words)))
        return self._from_parts(self.vocabulary.take(rows), self._matrix[rows], self.tokenizer)

"""Documents that are counted already: bags of (id, count), sparse matrices, Matrix Market files."""

import inspect
import os
from collections.abc import Iterable, Mapping
from itertools import chain, repeat
from types import GeneratorType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float64s, Int32s, Int64s, offsets_of
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm._base.memory import require_memory
from fastlm._native.counts.pairs import read_bags, shuffle_documents
from fastlm.io.dataframes import is_dataframe
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import Encoded
from fastlm.text.count_matrix import csr_rows
from fastlm.text.matrix_market import is_matrix_market, read_matrix_market
from fastlm.text.vocab.vocabulary import Vocabulary, Word

if TYPE_CHECKING:  # SciPy is slow to import, and one query needs no matrix
    from scipy.sparse import csr_matrix

ColumnWords = Iterable[Word] | Mapping[Any, Any] | None

MAX_COUNT = 2**31 - 1
_NUMBERS = int, float, np.number


class Bags(NamedTuple):
    """The arrays of CSR rows. Unlike a matrix, they do not say how many columns there are."""

    values: Float64s
    ids: Int32s
    offsets: Int64s

    @staticmethod
    def of_matrix(matrix: Any) -> "Bags":
        rows = matrix.tocsr()
        values = np.asarray(rows.data, np.float64)
        return Bags(values, np.asarray(rows.indices, np.int32), np.asarray(rows.indptr, np.int64))

    @property
    def size(self) -> int:
        """The number of documents."""
        return len(self.offsets) - 1

    @property
    def width(self) -> int:
        """The fewest columns that hold them."""
        return int(self.ids[self.ids.argmax()]) + 1 if len(self.ids) else 0

    def rows(self, start: int, stop: int) -> "Bags":
        offsets = self.offsets[start : stop + 1]
        span = slice(offsets[0], offsets[-1])
        return Bags(self.values[span], self.ids[span], offsets - offsets[0])

    def where(self, kept: NDArray[np.bool_]) -> "Bags":
        if np.count_nonzero(kept) == len(kept):
            return self
        return Bags(self.values[kept], self.ids[kept], offsets_of(kept)[self.offsets])

    def matrix(self, width: int) -> "csr_matrix":
        """Return a matrix on the same arrays. Ids beyond `width` are left out."""
        return csr_rows(*self.where(self.ids < width), width)


def is_sparse(source: object) -> bool:
    return hasattr(source, "nnz") and hasattr(source, "tocsr")


def is_pair(item: Any) -> bool:
    """Say if `item` is an id with a value."""
    is_two = isinstance(item, (tuple, list)) and len(item) == 2
    return is_two and isinstance(item[0], _NUMBERS) and isinstance(item[1], _NUMBERS)


def is_dense_matrix(source: object) -> bool:
    return isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "biuf"


def find_counts(source: Any, words: object = None) -> tuple[Any, Any]:
    """Return the `Bags` or the sparse matrix that a source is, or None; and the source to use.

    The first document that is not empty decides. If there are `words` for its columns, the source
    must be counts, so the rows of a dense array are no token ids.
    """
    if words is None:
        return _find_counts(source)
    if is_dense_matrix(source):
        from scipy.sparse import csr_matrix

        source = csr_matrix(source)
    counted, source = _find_counts(source)
    if counted is None:
        raise SettingError("`words` names the columns of a matrix, and this is none")
    return counted, source


def _find_counts(source: Any) -> tuple[Any, Any]:
    if is_sparse(source) or isinstance(source, Bags):
        return source, source
    if isinstance(source, str | os.PathLike):
        is_matrix = is_matrix_market(source)
        return (Bags.of_matrix(read_matrix_market(source)) if is_matrix else None), source
    is_listed = isinstance(source, list | tuple) or getattr(source, "ndim", None) == 1
    if not (is_listed or _may_yield_bags(source)):
        return None, source
    rest = iter(source)
    empty = 0
    first = []
    for document in rest:
        if not isinstance(document, list | tuple) or document:
            first.append(document)
            break
        empty += 1
    if not is_listed:
        source = chain(repeat([], empty), first, rest)
    are_bags = first and isinstance(first[0], list | tuple) and is_pair(first[0][0])
    return (Bags(*read_bags(source)) if are_bags else None), source


def refuse_counts(source: Any, reader: str) -> None:
    """Raise if a source is plainly counts. Unlike `find_counts`, this uses up no stream."""
    first = source[0] if type(source) is list and source else None
    are_bags = type(first) is list and bool(first) and is_pair(first[0])
    if are_bags or is_sparse(source):
        raise WrongTypeError(
            f"counts have no word order, which {reader} needs: give texts or lists of tokens"
        )


def _may_yield_bags(source: object) -> bool:
    """Files, tables and mappings are iterable too, and must reach the reader as they are."""
    if isinstance(source, Corpus | Mapping) or is_dataframe(source) or hasattr(source, "read"):
        return False
    iterate = getattr(type(source), "__iter__", None)
    is_gensim_corpus = iterate is not None and type(source).__name__.endswith("Corpus")
    is_stream = isinstance(source, GeneratorType | map | filter | chain | type(iter([])))
    return is_stream or is_gensim_corpus or inspect.isgeneratorfunction(iterate)


def checked_matrix(matrix: Any) -> "csr_matrix":
    """Return a float64 copy of any sparse matrix, whose indices can be trusted."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        found = f"{matrix.dtype}{list(matrix.shape)}"
        raise WrongTypeError(f"a matrix needs a row of real counts for each document, not {found}")
    if matrix.shape[1] > MAX_COUNT:
        raise InputError(f"the matrix has over {MAX_COUNT:,} columns: keep only those in use")
    try:
        matrix = matrix.copy()
        if hasattr(matrix, "check_format"):  # SciPy's own loops trust the indices
            matrix.check_format(full_check=True)
        if matrix.format != "csr":
            matrix = matrix.tocoo()
            matrix.data = matrix.data.astype(np.float64)  # before repeated cells are added up
            matrix = type(matrix)((matrix.data, (matrix.row, matrix.col)), matrix.shape)
    except ValueError as error:
        raise InputError(f"the matrix is damaged ({error}): build it again") from error
    return csr_rows(*Bags.of_matrix(matrix), matrix.shape[1])


def whole_counts(matrix: "csr_matrix") -> "csr_matrix":
    """Return a canonical int64 matrix, after checking that the values are counts."""
    values = matrix.data
    if (bad := (values < 0) | (values > MAX_COUNT) | (values != np.floor(values))).any():
        at = bad.argmax()
        row = matrix.indptr.searchsorted(at, "right") - 1
        raise InputError(
            f"the count {values[at]:g} in row {row:,}, column {matrix.indices[at]:,} is not a "
            f"whole number from 0 to {MAX_COUNT:,}: give counts, not weights such as TF-IDF"
        )
    counts = nonzero_rows(values.astype(np.int64), matrix.indices, matrix.indptr, matrix.shape[1])
    counts.sum_duplicates()
    return counts


def nonzero_rows(
    values: NDArray[Any], columns: NDArray[np.integer], offsets: NDArray[np.integer], width: int
) -> "csr_matrix":
    """Make a matrix of the entries of CSR rows that are not 0."""
    kept = values != 0
    return csr_rows(values[kept], columns[kept].astype(np.int32), offsets_of(kept)[offsets], width)


def list_column_words(words: Any) -> list[Word]:
    """Accept words in column order, or a mapping between columns and words in either direction."""
    if isinstance(words, Mapping):
        columns = range(len(words))
        for by_column in (dict(words.items()), {column: word for word, column in words.items()}):
            if all(column in by_column for column in columns):
                return [by_column[column] for column in columns]
        raise InputError("`words` must number the columns from 0, and leave out none")
    if isinstance(words, str | set) or not np.iterable(words):
        raise WrongTypeError(f"`words` must be a list in column order, not {type(words).__name__}")
    return list(words)


def _as_counts(counted: Any, width: int | None) -> "csr_matrix":
    """Check what `find_counts` found. `width` is the number of its columns' words, if any."""
    if isinstance(counted, Bags):
        counts = whole_counts(counted.matrix(max(counted.width, width or 0)))
    else:
        counts = whole_counts(checked_matrix(counted))
    if width not in (None, counts.shape[1]):
        raise InputError(f"there are {counts.shape[1]:,} columns and {width:,} `words`")
    return counts


def name_columns(counted: Any, words: ColumnWords) -> tuple["csr_matrix", Vocabulary]:
    """Return what `find_counts` found as counts, and the word and the total of each column.

    Without `words`, a word is its index.
    """
    listed = None if words is None else list_column_words(words)
    counts = _as_counts(counted, None if listed is None else len(listed))
    return counts, Vocabulary.of(listed or list(range(counts.shape[1])), counts.sum(axis=0).A1)


def repeat_words(counted: Any, words: Vocabulary | None) -> Encoded:
    """Turn what `find_counts` found into documents that have each word as often as counted.

    Their tokens are shuffled, since training takes neighbours together and expects a fair sample.
    """
    counts = _as_counts(counted, None if words is None else len(words))
    require_memory(4 * int(counts.data.sum()), "the counted tokens", "give fewer documents")
    columns, entry_types = np.unique(counts.indices, return_inverse=True)
    totals = np.bincount(entry_types, counts.data).astype(np.int64)
    used = Vocabulary.of(columns.tolist()) if words is None else words.take(columns)
    types = Vocabulary(used.text, used.offsets, totals, used.integer)
    ranked = types._sorted_by_count()
    ids = types.ids_in(ranked)[entry_types].repeat(counts.data)
    offsets = offsets_of(counts.data)[counts.indptr]
    shuffle_documents(ids, offsets)
    return Encoded(ids, offsets, ranked)

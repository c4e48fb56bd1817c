"""Checks of the count matrices that users give to LDA."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import coo_matrix, csr_matrix, spmatrix

from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.warning import warn
from fastlm.text.vocab.vocabulary import Vocabulary, Word

MAX_COUNT = 2**31 - 1
_MIN_TOKEN_DENSITY = 0.9  # an array of token ids has few zeros, and one of counts has many


def checked_counts(matrix: spmatrix) -> csr_matrix:
    """Return a canonical int64 copy of a sparse matrix of counts."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        found = f"{matrix.dtype}{list(matrix.shape)}"
        raise WrongTypeError(f"a matrix needs a row of real counts for each document, not {found}")
    try:
        matrix = matrix.copy()
        if hasattr(matrix, "check_format"):  # SciPy's own loops trust the indices
            matrix.check_format(full_check=True)
        cells = matrix.tocoo()
        cells = coo_matrix((cells.data.astype(np.float64), (cells.row, cells.col)), cells.shape)
    except ValueError as error:
        raise InputError(f"the matrix is damaged ({error}): build it again") from error
    values = cells.data
    if (bad := (values < 0) | (values > MAX_COUNT) | (values != np.floor(values))).any():
        at = bad.argmax()
        raise InputError(
            f"the count {values[at]:g} in row {cells.row[at]:,}, column {cells.col[at]:,} is not a "
            f"whole number from 0 to {MAX_COUNT:,}: LDA needs counts, not weights such as TF-IDF"
        )
    counts = cells.tocsr().astype(np.int64)
    counts.eliminate_zeros()
    return counts


def column_vocabulary(counts: csr_matrix, words: Iterable[Word] | None) -> Vocabulary:
    """Return the word and the total of each column. Without `words`, a word is its index."""
    if words is not None and (isinstance(words, str | dict | set) or not np.iterable(words)):
        raise WrongTypeError(f"`words` must be a list in column order, not {type(words).__name__}")
    listed = list(range(counts.shape[1]) if words is None else words)
    if len(listed) != counts.shape[1]:
        raise InputError(f"there are {counts.shape[1]:,} columns and {len(listed):,} `words`")
    return Vocabulary.of(listed, counts.sum(axis=0).A1)


def check_not_dense_counts(source: object, width: int | None = None) -> None:
    """A dense array is read as tokens, so warn if it has many zeros or the model's `width`."""
    if not (isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "biuf"):
        return
    advice = "If they are counts, give scipy.sparse.csr_matrix(array)"
    if source.dtype.kind in "bf":
        raise WrongTypeError(f"the rows of a {source.dtype} array are no tokens. {advice}")
    if source.shape[1] == width or np.count_nonzero(source) < _MIN_TOKEN_DENSITY * source.size:
        warn(f"the rows of a dense array are read as lists of tokens. {advice}")

"""Users' matrices of counts, which may hold anything."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import coo_matrix, csr_matrix

from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.warning import warn
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.vocab.vocabulary import Vocabulary, Word

MAX_COUNT = 2**31 - 1


def checked_counts(matrix: Any) -> csr_matrix:
    """Return a sparse matrix as a tidy copy in int64."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise WrongTypeError(
            "a matrix must have a row of real counts for each document, "
            f"not {matrix.dtype}{list(matrix.shape)}"
        )
    try:
        matrix = matrix.copy()
        if hasattr(matrix, "check_format"):  # SciPy's own loops trust the indices
            matrix.check_format(full_check=True)
        cells = matrix.tocoo()
        cells = coo_matrix((cells.data.astype(np.float64), (cells.row, cells.col)), cells.shape)
    except ValueError as error:
        raise InputError(f"the matrix is damaged ({error}): build it again") from error
    values = cells.data
    for wrong, fault in (
        (values < 0, "is negative"),
        (values != np.floor(values), "is not a whole number"),
        (values > MAX_COUNT, "is too large"),
    ):
        if wrong.any():
            at = wrong.argmax()
            raise InputError(
                f"the count {values[at]:g} in row {cells.row[at]:,}, column {cells.col[at]:,} "
                f"{fault}: LDA needs how often each word occurs, not weights such as TF-IDF"
            )
    counts = cells.tocsr().astype(np.int64)
    counts.eliminate_zeros()
    return counts


def name_columns(counts: csr_matrix, words: Iterable[Word] | None) -> Vocabulary:
    """Without `words`, a column's word is its number."""
    if words is not None and (isinstance(words, str | dict | set) or not np.iterable(words)):
        raise WrongTypeError(
            f"`words` must be a list in the order of the columns, not {type(words).__name__}"
        )
    listed = list(range(counts.shape[1]) if words is None else words)
    if len(listed) != counts.shape[1]:
        raise InputError(f"there are {counts.shape[1]:,} columns and {len(listed):,} `words`")
    return Vocabulary.of(listed, counts.sum(axis=0).A1)


def check_not_dense_counts(source: Any, width: int | None = None) -> None:
    """A 2-D array is a source of tokens. With many zeros, or a model's `width`, it is counts."""
    if not (isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "biuf"):
        return
    advice = "If they are counts, give scipy.sparse.csr_matrix(array)"
    if source.dtype.kind in "bf":
        raise WrongTypeError(f"the rows of a {source.dtype} array are no tokens. {advice}")
    if source.shape[1] == width or np.count_nonzero(source) < 0.9 * source.size:
        message = f"the rows of a dense array are read as lists of tokens. {advice}"
        warn(message)


def check_not_text(documents: Corpus, numbers: Vocabulary) -> None:
    """A model whose words are `numbers` would give every text the prior's shares."""
    types = documents.vocabulary
    if len(types) and not types.integer and (types.ids_in(numbers) < 0).all():
        raise InputError(
            "the model's words are numbers, so it knows no word of these texts: give a matrix of "
            "counts, or fit it with the columns' `words`"
        )

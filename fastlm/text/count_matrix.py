"""The document-term matrix of a corpus."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.threads import count_threads, map_in_threads
from fastlm._native.counts.documents import count_terms
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import count_ids
from fastlm.text.vocab.vocabulary import Vocabulary

if TYPE_CHECKING:  # SciPy is slow to import, and one query needs no matrix
    from scipy.sparse import csr_matrix

Result = TypeVar("Result")

_TOKENS_AT_ONCE = 1 << 20
_BOUNDING_VALUES = 512
_FEW_ROWS = 64
_MAX_INT32 = 2**31 - 1


def row_blocks(offsets: Int64s, size: int) -> list[slice]:
    """Split CSR rows into blocks of about `size` entries. `offsets` says where each row starts."""
    starts = np.searchsorted(offsets, np.arange(0, offsets[-1], size))
    edges = np.unique([0, *starts, len(offsets) - 1]).tolist()
    return list(map(slice, edges, edges[1:]))


def map_row_blocks(
    function: Callable[[slice], Result], offsets: Int64s, size: int, workers: int
) -> list[Result]:
    rows = len(offsets) - 1
    if rows and offsets[-1] <= size:
        return [function(slice(0, rows))]
    return list(map_in_threads(function, row_blocks(offsets, size), count_threads(workers)))


def csr_rows(values: NDArray[Any], columns: Int32s, offsets: Int64s, width: int) -> "csr_matrix":
    """Make a matrix of arrays that are known to be valid."""
    shape = len(offsets) - 1, width
    if shape[0] > _FEW_ROWS or len(values) > _MAX_INT32:
        return _new_matrix((values, columns, offsets), shape)
    # SciPy's checks take several times as long as reading and weighing a sentence.
    empty = _empty_matrix(shape)
    matrix = object.__new__(type(empty))
    indptr = offsets.astype(np.int32)
    matrix.__dict__ = dict(empty.__dict__, data=values, indices=columns, indptr=indptr)
    return matrix


@lru_cache(maxsize=256)
def _empty_matrix(shape: tuple[int, int]) -> "csr_matrix":
    return _new_matrix(shape)


def _new_matrix(*arguments: Any) -> "csr_matrix":
    from scipy.sparse import csr_matrix

    return csr_matrix(*arguments)


def row_arrays(matrix: "csr_matrix", rows: slice) -> tuple[NDArray[Any], Int32s, Int64s]:
    """Return a view of some rows' values, with their columns and offsets as kernels take them."""
    values = matrix.data
    columns = matrix.indices
    offsets = matrix.indptr
    if rows.stop - rows.start < len(offsets) - 1:
        span = slice(offsets[rows.start], offsets[rows.stop])
        values = values[span]
        columns = columns[span]
        offsets = offsets[rows.start : rows.stop + 1] - span.start
    return values, np.asarray(columns, np.int32), np.asarray(offsets, np.int64)


def count_matrix(
    corpus: Corpus, terms: Vocabulary, dtype: type, workers: int = -1, ids: Int32s | None = None
) -> "csr_matrix":
    """Count the `terms` in each document. `ids` may give each type's id among them, or -1."""
    type_columns = corpus.vocabulary.ids_in(terms) if ids is None else ids

    def count(documents: slice) -> tuple[Int64s, Int32s, Int64s]:
        offsets = corpus.offsets[documents.start : documents.stop + 1]
        return count_terms(corpus.ids, offsets, type_columns, len(terms))

    # Untouched pages cost nothing, so there is room for every token to be a new entry.
    capacity = min(corpus.token_count, len(corpus) * len(terms))
    indices = np.empty(capacity, np.int32)
    data: np.ndarray = np.empty(capacity, dtype)
    row_sizes = [np.zeros(1, np.int64)]
    end = 0
    blocks = row_blocks(corpus.offsets, max(_TOKENS_AT_ONCE, len(terms)))
    for sizes, columns, counts in map_in_threads(count, blocks, count_threads(workers)):
        start = end
        end += len(columns)
        indices[start:end] = columns
        data[start:end] = counts
        row_sizes.append(sizes)
    indptr = np.cumsum(np.concatenate(row_sizes))
    return csr_rows(data[:end], indices[:end], indptr, len(terms))


def document_frequencies(counts: "csr_matrix") -> Int64s:
    return count_ids(counts.indices, counts.shape[1])


def largest_first(values: NDArray[np.floating], topn: int) -> NDArray[np.intp]:
    """Return the indices of the `topn` largest values. Of equal ones, the earlier wins."""
    # The first words are the most frequent, and so give a bound that few others reach.
    candidates = np.flatnonzero(values >= _nth_largest(values[: max(topn, _BOUNDING_VALUES)], topn))
    best = candidates[values[candidates] >= _nth_largest(values[candidates], topn)]
    return best[np.argsort(-values[best], kind="stable")[:topn]]


def _nth_largest(values: NDArray[np.floating], n: int) -> np.floating:
    kth = max(0, len(values) - n)
    return np.partition(values, kth)[kth]

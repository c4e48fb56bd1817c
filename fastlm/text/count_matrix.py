"""The document-term matrix of a corpus."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.threads import count_threads, map_in_threads
from fastlm._native.counts.documents import count_terms
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import count_ids
from fastlm.text.vocab.vocabulary import Vocabulary

Result = TypeVar("Result")

_TOKENS_AT_ONCE = 1 << 20


def row_blocks(offsets: Int64s, size: int) -> list[slice]:
    """Split CSR rows into blocks of about `size` entries. `offsets` says where each row starts."""
    starts = np.searchsorted(offsets, np.arange(0, offsets[-1], size))
    edges = np.unique([0, *starts, len(offsets) - 1]).tolist()
    return list(map(slice, edges, edges[1:]))


def map_row_blocks(
    function: Callable[[slice], Result], offsets: Int64s, size: int, threads: int
) -> list[Result]:
    return list(map_in_threads(function, row_blocks(offsets, size), threads))


def count_matrix(
    corpus: Corpus, terms: Vocabulary, dtype: type, workers: int = -1, ids: Int32s | None = None
) -> csr_matrix:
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
        start, end = end, end + len(columns)
        indices[start:end], data[start:end] = columns, counts
        row_sizes.append(sizes)
    indptr = np.cumsum(np.concatenate(row_sizes))
    return csr_matrix((data[:end], indices[:end], indptr), (len(corpus), len(terms)))


def document_frequencies(counts: csr_matrix) -> Int64s:
    return count_ids(counts.indices, counts.shape[1])


def largest_first(values: NDArray[np.floating], topn: int) -> NDArray[np.intp]:
    """Return the indices of the `topn` largest values. Of equal ones, the earlier wins."""
    kth = max(0, len(values) - topn)
    best = np.flatnonzero(values >= np.partition(values, kth)[kth])
    return best[np.argsort(-values[best], kind="stable")[:topn]]

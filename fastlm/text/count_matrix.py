"""The document-term matrix of a corpus."""

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_matrix

from fastlm._base.threads import count_threads, map_in_threads
from fastlm._native.counts.documents import count_terms
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import tally
from fastlm.text.vocab.vocabulary import Vocabulary

_TOKENS_AT_ONCE = 1 << 20


def cut_evenly(offsets: NDArray[np.integer], size: int) -> list[slice]:
    """Cut rows into runs of about `size` items. `offsets` says where each row's items start."""
    cuts = np.searchsorted(offsets, np.arange(0, offsets[-1], size))
    edges = np.unique([0, *cuts, len(offsets) - 1]).tolist()
    return list(map(slice, edges, edges[1:]))


def count_matrix(
    corpus: Corpus,
    vocabulary: Vocabulary,
    dtype: DTypeLike,
    workers: int = -1,
    places: NDArray[np.int32] | None = None,
) -> csr_matrix:
    """Count each word of `vocabulary` in each document. `places` are the types' ids in it."""
    terms = corpus.vocabulary.ids_in(vocabulary) if places is None else places

    def count(documents: slice) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.int64]]:
        offsets = corpus.offsets[documents.start : documents.stop + 1]
        return count_terms(corpus.ids, offsets, terms, len(vocabulary))

    # Untouched pages cost nothing, so there is room for every token to be a new term.
    most = min(corpus.token_count, len(corpus) * len(vocabulary))
    columns, counts = np.empty(most, np.int32), np.empty(most, dtype)
    lengths, done = [np.zeros(1, np.int64)], 0
    parts = cut_evenly(corpus.offsets, max(_TOKENS_AT_ONCE, len(vocabulary)))
    for part_lengths, part_columns, part_counts in map_in_threads(
        count, parts, count_threads(workers)
    ):
        end = done + len(part_columns)
        columns[done:end], counts[done:end] = part_columns, part_counts
        lengths.append(part_lengths)
        done = end
    offsets = np.cumsum(np.concatenate(lengths))
    return csr_matrix((counts[:done], columns[:done], offsets), (len(corpus), len(vocabulary)))


def document_frequencies(counts: csr_matrix) -> NDArray[np.int64]:
    return tally(counts.indices, counts.shape[1])


def largest_first(values: NDArray[np.floating], topn: int) -> NDArray[np.intp]:
    """Return the places of the `topn` largest values. Of equal ones, the earlier wins."""
    place = max(0, len(values) - topn)
    best = np.flatnonzero(values >= np.partition(values, place)[place])
    return best[np.argsort(-values[best], kind="stable")[:topn]]

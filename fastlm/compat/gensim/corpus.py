"""gensim's corpora: iterables of bags of (id, value). The adapters pass them on as arrays."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastlm._native.counts.pairs import list_bags, read_bags
from fastlm.compat.gensim.errors import NotACorpusError, UnknownIdError
from fastlm.text.bags import Bags, checked_matrix, is_pair, is_sparse
from fastlm.text.batches import join_batches
from fastlm.text.count_matrix import csr_rows

Bag = list[tuple[int, Any]]

NEGLIGIBLE = 1e-9  # a dense vector's value that its bag leaves out
# documents; a script may want only the first few
_FIRST_CHUNK = 16
_MAX_CHUNK = 4096


def is_corpus(obj: Any) -> tuple[bool, Any]:
    """Say if something is a corpus, by looking at its first item.

    Args:
        obj: anything. An empty list counts as a document, not as a corpus.

    Returns:
        The answer, and what to use in place of `obj`, since an iterator loses its first item.
    """
    if type(obj) is list:
        first = obj[:1]
    elif "Corpus" in type(obj).__name__:
        return True, obj
    elif is_sparse(obj) or not np.iterable(obj):
        return False, obj
    else:
        first = list(islice(obj, 1))
        obj = chain(first, obj) if isinstance(obj, Iterator) else obj
    is_bag = bool(first) and isinstance(first[0], (list, tuple))
    return is_bag and (not first[0] or is_pair(first[0][0])), obj


def one_bag(document: Iterable[Any]) -> Bags:
    return Bags(*read_bags((document,)))


def as_bags(corpus: Any) -> Bags:
    """Read a whole corpus. A sparse matrix has a column for each document, as in gensim."""
    if isinstance(corpus, Bags):
        return corpus
    if isinstance(corpus, TransformedCorpus):
        return Bags(*join_batches(list(chunks(corpus))))
    if isinstance(corpus, ArrayCorpus):
        return corpus._rows(slice(None))
    if is_sparse(corpus):
        return Bags.of_matrix(checked_matrix(corpus.T))
    if isinstance(corpus, str) or not np.iterable(corpus):
        raise NotACorpusError(f"a corpus is an iterable of bags of words, not {corpus!r:.40}")
    return Bags(*read_bags(corpus))


def chunks(corpus: Any) -> Iterator[Bags]:
    """Yield a corpus in pieces, of which there is at least one."""
    if isinstance(corpus, TransformedCorpus):
        yield from (corpus.obj._transform(bags, **corpus.options) for bags in chunks(corpus.corpus))
        return
    rest = iter(corpus)
    start = 0
    size = _FIRST_CHUNK
    while True:
        is_array = isinstance(corpus, ArrayCorpus)
        bags = corpus._rows(slice(start, start + size)) if is_array else as_bags(islice(rest, size))
        yield bags
        if bags.size < size:
            return
        start = start + size
        size = min(2 * size, _MAX_CHUNK)


def of_dense(rows: NDArray[Any], kept: NDArray[np.bool_] | None = None) -> Bags:
    kept = np.abs(rows) > NEGLIGIBLE if kept is None else kept
    documents, ids = kept.nonzero()
    offsets = documents.searchsorted(np.arange(len(rows) + 1)).astype(np.int64)
    return Bags(rows[kept].astype(np.float64), ids.astype(np.int32), offsets)


def listed(bags: Bags, dtype: DTypeLike | None = None) -> list[Bag]:
    """Return lists of pairs, whose values are Python's floats or else scalars of `dtype`."""
    if dtype is None:
        return list_bags(*bags)
    pairs = list(zip(bags.ids.tolist(), bags.values.astype(dtype), strict=True))
    return [pairs[start:end] for start, end in pairwise(bags.offsets.tolist())]


def as_csr(bags: Bags, width: int) -> Any:
    check_ids(bags, width)
    return csr_rows(*bags, width)


def check_ids(bags: Bags, width: int) -> None:
    if bags.width > width:
        raise UnknownIdError(
            f"a document has the id {bags.width - 1:,}, and there are only {width:,} terms: make "
            "all bags with the same dictionary, after its last change"
        )


def numbered_words(count: int) -> dict[int, str]:
    """Return the `id2word` of a model that was given none."""
    return {id: str(id) for id in range(count)}


def id_limit(id2word: Mapping[int, Any]) -> int:
    """Return the number of columns that the ids need, which may have gaps."""
    return max(id2word.keys(), default=-1) + 1


class TransformedCorpus:
    """A corpus that a model transforms as it is read. Another adapter reads it as arrays."""

    def __init__(self, obj: Any, corpus: Any, **options: Any) -> None:
        self.obj = obj
        self.corpus = corpus
        self.options = options

    def __len__(self) -> int:
        return len(self.corpus)

    def __iter__(self) -> Iterator[Any]:
        for bags in chunks(self.corpus):
            yield from self.obj._results(bags, **self.options)

    def __getitem__(self, docno: Any) -> Any:
        if isinstance(docno, int | np.integer):
            return self.obj._results(one_bag(self.corpus[docno]), **self.options)[0]
        return TransformedCorpus(self.obj, self.corpus[docno], **self.options)


class Transformation:
    """A model whose `[]` maps a bag to a bag, and a corpus to a corpus."""

    _transform: Callable[..., Bags]  # of bags, and of the options that `_apply` is given

    def _results(self, bags: Bags, **options: Any) -> list[Any]:
        return listed(self._transform(bags, **options))

    def _apply(self, bow: Any, **options: Any) -> Any:
        many, bow = is_corpus(bow)
        if many:
            return TransformedCorpus(self, bow, **options)
        return self._results(one_bag(bow), **options)[0]

    def __getitem__(self, bow: Any) -> Any:
        return self._apply(bow)


class ArrayCorpus:
    """The rows of a dense or a CSR matrix, as a corpus."""

    def __init__(self, matrix: Any) -> None:
        self._matrix = matrix

    def _rows(self, rows: Any) -> Bags:
        chosen = self._matrix[rows]
        return Bags.of_matrix(chosen) if is_sparse(chosen) else of_dense(chosen)

    def __len__(self) -> int:
        return self._matrix.shape[0]

    def __iter__(self) -> Iterator[Bag]:
        for bags in chunks(self):
            yield from listed(bags)

    def __getitem__(self, docno: Any) -> Any:
        if not isinstance(docno, int | np.integer):
            return ArrayCorpus(self._matrix[docno])
        row = range(len(self))[docno]
        return listed(self._rows(slice(row, row + 1)))[0]

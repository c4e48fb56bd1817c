"""Posting lists: for each term, the documents that contain it, with its counts."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastlm._base.arrays import Float32s, Int32s, Int64s
from fastlm._base.errors import InputError
from fastlm._base.pages import is_mapped
from fastlm.io.container import Contents

if TYPE_CHECKING:
    from scipy.sparse import csc_matrix, csr_matrix

_MAX_DOCUMENTS = 2**31 - 1


class Postings(NamedTuple):
    """The document-term matrix of `size` documents in CSC form. Every term has a posting."""

    offsets: Int64s
    documents: Int32s
    counts: Float32s
    size: int

    @staticmethod
    def of(counts: "csr_matrix") -> "Postings":
        _check_size(counts.shape[0])
        columns = counts.tocsc()
        documents = columns.indices.astype(np.int32, copy=False)
        return Postings(columns.indptr.astype(np.int64), documents, columns.data, counts.shape[0])

    @property
    def frequencies(self) -> Int64s:
        """The document frequency of each term."""
        return np.diff(self.offsets)

    def span(self, term: int) -> slice:
        """Return where a term's list is. That of a negative term is empty."""
        return slice(0) if term < 0 else slice(self.offsets[term], self.offsets[term + 1])

    def matrix(self) -> "csc_matrix":
        from scipy.sparse import csc_matrix  # a search of a saved index does not wait for SciPy

        shape = self.size, len(self.offsets) - 1
        return csc_matrix((self.counts, self.documents, self.offsets), shape)

    def plus(self, counts: "csr_matrix") -> "Postings":
        """Append documents, whose columns are these terms and then any new ones."""
        added = Postings.of(counts)
        _check_size(self.size + added.size)
        offsets = np.pad(self.offsets, (0, len(added.offsets) - len(self.offsets)), "edge")
        list_ends = np.repeat(offsets[1:], added.frequencies)
        return Postings(
            offsets + added.offsets,
            np.insert(self.documents, list_ends, added.documents + self.size),
            np.insert(self.counts, list_ends, added.counts),
            self.size + added.size,
        )

    def store(self, contents: Contents) -> None:
        contents.arrays["posting_offsets"] = self.offsets
        contents.arrays["posting_documents"] = self.documents
        contents.arrays["posting_counts"] = self.counts

    @staticmethod
    def restore(contents: Contents, terms: int, size: int) -> "Postings":
        """Mapped lists are not read. Whatever reads them all calls `checked` first."""
        documents = contents.array("posting_documents", np.int32, None)
        counts = contents.array("posting_counts", np.float32, len(documents))
        offsets = contents.offsets("posting_offsets", len(documents))
        postings = Postings(offsets, documents, counts, size)
        frequencies = postings.frequencies
        if len(frequencies) != terms or frequencies.min() < 1:
            raise ValueError("a term has no postings")
        if not frequencies.max() <= size <= _MAX_DOCUMENTS:
            raise ValueError("a term has more postings than there are documents")
        if not is_mapped(documents):
            postings._check()
        return postings

    def checked(self) -> "Postings":
        if is_mapped(self.documents):
            try:
                self._check()
            except ValueError as error:
                raise InputError(f"the index's file is damaged ({error}): copy it again") from error
        return self

    def _check(self) -> None:
        if self.documents.view(np.uint32).max() >= self.size:
            raise ValueError("a posting is outside the documents")
        ascending = self.documents[1:] > self.documents[:-1]
        ascending[self.offsets[1:-1] - 1] = True  # where one list ends and the next begins
        if not (ascending.all() and self.counts.min() >= 1 and self.counts.max() < np.inf):
            raise ValueError("postings are out of order, or their counts out of range")


def _check_size(documents: int) -> None:
    if documents > _MAX_DOCUMENTS:
        raise InputError(f"an index takes up to {_MAX_DOCUMENTS:,} documents")

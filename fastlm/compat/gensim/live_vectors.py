"""A mutable matrix behind `WordVectors`, which are immutable and cache what their queries derive.

gensim's scripts write to `wv.vectors` at any time, with no call that could invalidate a cache. So
the matrix is handed out as a view that a weak reference tracks, and nothing is cached while that
view, or any slice of it, is alive.
"""

import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import as_strided

from fastlm._base.arrays import Float32s
from fastlm._base.pages import is_mapped
from fastlm._base.readonly import read_only
from fastlm._native.training.records import Paths
from fastlm.models.word2vec.huffman import huffman_paths
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.subword_rows import SubwordVectors
from fastlm.vectors.vector_table import VectorTable
from fastlm.vectors.word_vectors import WordVectors


class LiveVectors:
    """Vectors whose rows may be written to. With `copy_on_write`, the given ones stay as they are.

    Attributes:
        view: vectors on the rows themselves. They are right for look-ups, which cache nothing.
        copy_row: gives a read-only copy of the row at an index.
        maybe_written: whether a script has ever been able to write.
    """

    __slots__ = ("__dict__", "copy_row", "view")  # quickest to read

    def __init__(self, vectors: WordVectors, *, copy_on_write: bool = False) -> None:
        self.view = WordVectors._of_table(vectors.table, vectors.tokenizer)
        self.copy_row = vectors.table.copy_row
        self.maybe_written = False
        self._copy_on_write = copy_on_write
        self._writable: Float32s | None = None
        self._exported: Callable[[], Float32s | None] = lambda: None  # a weak reference
        self._searchable: WordVectors | None = self.view
        self._snapshot: VectorTable | None = vectors.table
        self._norms: Float32s | None = None

    def set_rows(self, words: Vocabulary, subwords: SubwordVectors | None, rows: Float32s) -> None:
        """Become a view of `rows`, without copying them."""
        if words is not self.view.vocabulary:
            vars(self).pop("huffman_paths", None)
        self._writable = rows
        self.view = WordVectors._of_table(VectorTable(words, rows, subwords), self.view.tokenizer)
        self.copy_row = self.view.table.copy_row
        self._invalidate()

    def set_matrix(self, rows: Float32s) -> None:
        """Become a view of `rows`, and keep the words and subwords."""
        self.set_rows(self.view.vocabulary, self.view.table.subwords, rows)

    def shares_memory(self, rows: Float32s) -> bool:
        return self._writable is not None and np.may_share_memory(self._writable, rows)

    @property
    def rows(self) -> Float32s:
        """The rows, which are writable unless they are a mapped file."""
        if self._writable is not None:
            return self._writable
        rows = self.view.matrix
        rows = rows.copy() if self._copy_on_write and not is_mapped(rows) else rows.view()
        with suppress(ValueError):
            rows.flags.writeable = True
        self.set_matrix(rows)
        return rows

    def export(self) -> Float32s:
        """Return the rows for a script to write to."""
        if not self.rows.flags.writeable:
            return self.rows
        exported = self._exported()
        if exported is None:
            exported = as_strided(self.rows)  # unlike a plain view, its slices keep it alive
            self._exported = weakref.ref(exported)
        self.maybe_written = True
        self._invalidate()
        return exported

    def is_export(self, rows: object) -> bool:
        return rows is not None and rows is self._exported()

    def write(self, row: int, vector: Float32s) -> None:
        if not self.rows.flags.writeable:
            self.set_matrix(self.rows.copy())
        self.rows[row] = vector
        self.maybe_written = True
        self._invalidate()

    def searchable(self) -> WordVectors:
        """Return vectors for a query that reads all rows."""
        if self._exported() is not None:
            return self._converted(np.asarray)
        if self._searchable is None:
            self._searchable = self._converted(np.asarray)
        return self._searchable

    def norms(self) -> Float32s:
        """Return the length of each row."""
        norms = self._norms
        if norms is None:
            norms = read_only(np.linalg.norm(self.view.matrix, axis=1))
            self._norms = norms if self._exported() is None else None
        return norms

    def snapshot(self) -> WordVectors:
        """Return vectors that later writes do not change."""
        self._copy_on_write = True
        if self._exported() is not None:
            return self._converted(np.array)
        if self._snapshot is None:
            self._snapshot = self._converted(np.array).table
        return WordVectors._of_table(self._snapshot, self.view.tokenizer)

    @cached_property
    def huffman_paths(self) -> Paths:
        return huffman_paths(self.view.vocabulary.counts)

    def _invalidate(self) -> None:
        self._searchable = self._snapshot = self._norms = None

    def _converted(self, convert: Callable[..., Float32s]) -> WordVectors:
        view = self.view
        table = VectorTable(view.vocabulary, convert(view.matrix, np.float32), view.table.subwords)
        return WordVectors._of_table(table, view.tokenizer)

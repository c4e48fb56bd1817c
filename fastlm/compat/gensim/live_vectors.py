"""Vectors whose rows a script may write to at any time, though `WordVectors` never change."""

import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from fastlm._base.memory import is_mapped
from fastlm._native.training.records import Paths
from fastlm.models.word2vec.huffman import huffman_paths
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.search.exact import Matrix
from fastlm.vectors.subword_rows import Subwords
from fastlm.vectors.vector_table import VectorTable
from fastlm.vectors.word_vectors import WordVectors


class LiveVectors:
    """What queries work out about the rows is kept only while nobody can change them.

    Attributes:
        view: vectors on the rows themselves. They are right for look-ups, which keep nothing.
        exposed: whether a script has ever been able to write.
    """

    def __init__(self, vectors: WordVectors, *, owned: bool = False) -> None:
        """Vectors that are not `owned` are copied before they are written to."""
        self.view, self.exposed = _like(vectors, vectors.table), False
        self._owned, self._table = owned, vectors.table
        self._rows: Matrix | None = None
        self._searchable: WordVectors | None = self.view
        self._snapshot: WordVectors | None = vectors
        self._lent: Callable[[], Matrix | None] = lambda: None

    @staticmethod
    def on(rows: Matrix, like: WordVectors) -> "LiveVectors":
        """Show these very `rows`, with the words, subwords and tokeniser of other vectors."""
        live: LiveVectors = LiveVectors(like)
        live.renew(like.vocabulary, like.table.subwords, rows)
        return live

    def renew(self, words: Vocabulary, subwords: Subwords | None, rows: Matrix) -> None:
        self._rows, self.view = rows, _like(self.view, VectorTable(words, rows, subwords))
        vars(self).pop("paths", None)
        self.forget()

    def forget(self) -> None:
        """The rows have changed, or may."""
        self._searchable = self._snapshot = None

    def holds(self, rows: Matrix) -> bool:
        return self._rows is not None and np.may_share_memory(self._rows, rows)

    @property
    def rows(self) -> Matrix:
        """The rows, for writing, unless they are a mapped file."""
        if self._rows is None:
            rows = self.view.matrix
            rows = rows.view() if self._owned or is_mapped(rows) else rows.copy()
            with suppress(ValueError):
                rows.flags.writeable = True
            self.renew(self.view.vocabulary, self.view.table.subwords, rows)
        assert self._rows is not None
        return self._rows

    def lend(self) -> Matrix:
        """Return the rows as an array that all its views keep alive, so that we see them go."""
        if not (rows := self.rows).flags.writeable:
            return rows
        if (lent := self._lent()) is None:
            self._lent = weakref.ref(lent := as_strided(rows))
        self.exposed = True
        self.forget()
        return lent

    def has_lent(self, rows: object) -> bool:
        return rows is not None and rows is self._lent()

    def write(self, row: int, vector: Matrix) -> None:
        if not self.rows.flags.writeable:
            self.renew(self.view.vocabulary, self.view.table.subwords, self.rows.copy())
        self.rows[row], self.exposed = vector, True
        self.forget()

    def searchable(self) -> WordVectors:
        """Return vectors for a query that reads all rows."""
        if self._lent() is not None:
            return self._over(np.asarray)
        if self._searchable is None:
            self._searchable = self._over(np.ascontiguousarray)
        return self._searchable

    def snapshot(self) -> WordVectors:
        """Return vectors that later writing does not reach."""
        self._owned = False
        if self._lent() is not None:
            return self._over(np.array)
        if self._snapshot is None:
            self._snapshot = self._over(np.array)
            self._table = self._snapshot.table
        return self._snapshot

    def changed_snapshot(self) -> WordVectors | None:
        """Return the snapshot, if somebody has added to it."""
        is_changed = self._snapshot is not None and self._snapshot.table is not self._table
        return self._snapshot if is_changed else None

    @cached_property
    def paths(self) -> Paths:
        return huffman_paths(self.view.vocabulary.counts)

    def _over(self, convert: Callable[..., Any]) -> WordVectors:
        rows, table = convert(self.view.matrix, np.float32), self.view.table
        return _like(self.view, VectorTable(table.vocabulary, rows, table.subwords))


def _like(vectors: WordVectors, table: VectorTable) -> WordVectors:
    return WordVectors._of_table(table, vectors.tokenizer)

"""The documents' unit vectors, and the search for those nearest to a query."""

from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Float32s, Int64s
from fastlm._native.text import strings
from fastlm.io.container import Contents
from fastlm.models.semantic.settings import SemanticSettings
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.search.exact import top_k_rows
from fastlm.vectors.search.index import IvfSearch, VectorIndex
from fastlm.vectors.word_vectors import WordVectors

MIN_INDEXED = 50_000  # documents. For fewer, an index saves less time than it takes to build

_RECALL = 0.98
_MAX_RECENT_SHARE = 0.25


class DocumentVectors(NamedTuple):
    """The `recent` documents were added after the `main` ones, and are searched exactly.

    The two are merged when the recent ones are many, so that an index is seldom built again.
    """

    main: VectorIndex
    recent: Float32s

    @staticmethod
    def of(matrix: Float32s, settings: SemanticSettings, progress: bool) -> "DocumentVectors":
        numbers = strings.pack(map(str, range(len(matrix))))
        names = Vocabulary(*numbers, np.zeros(len(matrix), np.int64))
        vectors = WordVectors._of_matrix(names, matrix, Tokenizer.of(None))
        if len(matrix) >= MIN_INDEXED and not settings.exact and _has_faiss():
            main = vectors.build_index(
                recall=_RECALL, seed=settings.seed, workers=settings.workers, progress=progress
            )
        else:
            main = VectorIndex(vectors.table, vectors.tokenizer, None)
        return DocumentVectors(main, np.zeros((0, matrix.shape[1]), np.float32))

    def plus(
        self, matrix: Float32s, settings: SemanticSettings, progress: bool
    ) -> "DocumentVectors":
        main = self.main.table.matrix
        if len(self.recent) + len(matrix) <= _MAX_RECENT_SHARE * len(main):
            return self._replace(recent=np.concatenate([self.recent, matrix]))
        return DocumentVectors.of(np.concatenate([main, self.recent, matrix]), settings, progress)

    def nearest(self, queries: Float32s, k: int, is_exact: bool) -> Int64s:
        """Return rows among which are each query's `k` nearest, padded with -1."""
        count = len(self.main.vocabulary)
        search = self.main.table.nearest if is_exact or not _has_faiss() else self.main._nearest
        rows, _ = search(queries, min(k, count))
        if not len(self.recent):
            return rows
        recent, _ = top_k_rows(queries, self.recent, np.ones(len(self.recent), np.float32), k)
        return np.hstack([rows, np.where(recent < 0, -1, recent + count)])

    def take(self, rows: Int64s) -> Float32s:
        """Return the vectors of ascending rows."""
        main = self.main.table.matrix
        if not len(self.recent):
            return main[rows]
        first_recent = np.searchsorted(rows, len(main))
        return np.vstack([main[rows[:first_recent]], self.recent[rows[first_recent:] - len(main)]])

    def contents(self) -> Contents:
        contents = self.main._contents()
        contents.arrays.update(recent=self.recent, scales=self.main.table.inv_norms)
        return contents

    @staticmethod
    def restore(contents: Contents, count: int, size: int) -> "DocumentVectors":
        """Unlike `VectorIndex.load`, this needs no faiss."""
        vectors = WordVectors._from_contents(contents, None)
        table = vectors.table
        if table.size != size:
            raise ValueError("the documents' vectors are not the encoder's")
        table.inv_norms = contents.array("scales", np.float32, len(table.vocabulary))
        main = VectorIndex(table, vectors.tokenizer, IvfSearch.restore(contents, table))
        recent = contents.array("recent", np.float32, count - len(main.vocabulary), size)
        return DocumentVectors(main, recent)


@cache
def _has_faiss() -> bool:
    return find_spec("faiss") is not None

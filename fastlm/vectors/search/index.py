"""`VectorIndex`: the queries of `WordVectors`, answered approximately and far sooner."""

import numpy as np

from fastlm._base.threads import usable_cores
from fastlm.io.container import Contents
from fastlm.io.saved import GivenTokenizer
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.vectors.queries import Queries
from fastlm.vectors.search.approximate import Search
from fastlm.vectors.search.exact import Matrix, Ranking
from fastlm.vectors.search.inverted_lists import import_faiss
from fastlm.vectors.vector_table import VectorTable


class VectorIndex(Queries):
    """Approximate neighbours, as `WordVectors.build_index` makes them.

    A query may miss a neighbour, but its scores are true cosines. It is exact with `among`,
    `restrict_vocab` or "3cosmul", and wherever that is as quick.
    """

    kind = "vector_index"

    def __init__(self, table: VectorTable, tokenizer: Tokenizer, search: Search | None) -> None:
        self.table, self.tokenizer, self._search = table, tokenizer, search

    def __repr__(self) -> str:
        return (
            f"<VectorIndex of {len(self):,} words x {self.vector_size}, recall {self.recall:.3f}>"
        )

    @property
    def recall(self) -> float:
        """The share of their 10 nearest words that a sample of words found, when it was built."""
        return 1.0 if self._search is None else self._search.recall

    def _nearest(self, queries: Matrix, k: int) -> Ranking:
        if self._search is None or not (k and len(queries) and self._search.suits(k)):
            return self.table.nearest(queries, k)
        rows, scores = self._search.nearest(queries, k, usable_cores() if len(queries) > 1 else 1)
        if rows.min() < 0:  # the lists that were read are too short
            short = np.flatnonzero(rows[:, -1] < 0)
            rows[short], scores[short] = self.table.nearest(queries[short], k)
        return rows, scores

    def _contents(self) -> Contents:
        contents = super()._contents()
        if self._search is not None:
            self._search.store(contents)
        return contents

    @classmethod
    def _from_contents(cls, contents: Contents, tokenizer: GivenTokenizer) -> "VectorIndex":
        import_faiss()
        table = VectorTable.restore(contents)
        return cls(table, Tokenizer._restore(contents, tokenizer), Search.restore(contents, table))

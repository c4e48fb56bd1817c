"""gensim's indexes of cosine similarity. All three are one matrix in memory."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_matrix, vstack

from fastlm._base.checks import check_choice
from fastlm._base.errors import InputError, SettingError
from fastlm._base.memory import require_memory
from fastlm._base.readonly import read_only
from fastlm.compat.gensim.corpus import as_bags, as_csr, check_ids, is_corpus, of_dense, one_bag
from fastlm.compat.gensim.matutils import NORM_ORDERS, full2sparse_clipped, ismatrix, unitvec
from fastlm.compat.gensim.plain_saveload import PlainSaveLoad
from fastlm.io.files import PathLike
from fastlm.text.bags import Bags, checked_matrix, is_sparse
from fastlm.text.weighting import SparseRows, inverse

_MIN_DENSITY = 0.05  # from which a dense product is the quicker
_SCORES_AT_ONCE = 1 << 22


class _Index(PlainSaveLoad):
    """`index[query]` scores all documents. Iterating scores each of them against all."""

    _query_options = ("num_best", "normalize", "norm")

    def __init__(
        self,
        corpus: Any,
        num_features: int | None,
        num_best: int | None,
        dtype: DTypeLike,
        norm: Any = "l2",
    ) -> None:
        bags = _as_rows([] if corpus is None else corpus, norm)
        if num_features is None:
            num_features = getattr(corpus, "num_terms", bags.width)
        if num_features < 1:
            raise SettingError("there are no features: give `num_features`, or a corpus with words")
        self.num_features = num_features
        self.num_best = num_best
        self.normalize: Any = True
        self._blocks = [as_csr(bags, num_features).astype(dtype)]  # CSR, of documents

    def __len__(self) -> int:
        return sum(block.shape[0] for block in self._blocks)

    def __str__(self) -> str:
        return f"{type(self).__name__}<{len(self)} docs, {self.num_features} features>"

    @property
    def _rows(self) -> csr_matrix:
        if len(self._blocks) > 1:
            self._blocks[:] = [vstack(self._blocks, "csr")]
        return self._blocks[0]

    def _set_rows(self, rows: Any) -> None:
        self._blocks = [csr_matrix(rows)]
        self.num_features = rows.shape[1]

    @cached_property
    def _columns(self) -> Any:
        """Features x documents. While it is sparse, a query reads only its own features' rows."""
        rows = self._rows
        is_dense = rows.nnz >= _MIN_DENSITY * rows.shape[0] * rows.shape[1]
        return rows.T.toarray(order="C") if is_dense else rows.T.tocsr()

    def _score(self, queries: Bags) -> NDArray[Any]:
        columns = self._columns
        values = queries.values.astype(columns.dtype)
        ids = queries.ids
        if queries.size > 1 or not isinstance(columns, np.ndarray):
            matrix = as_csr(Bags(values, ids, queries.offsets), self.num_features)
            if is_sparse(columns):
                return (matrix @ columns).toarray()
            return matrix.toarray() @ columns
        check_ids(queries, self.num_features)
        if 2 * len(ids) < self.num_features:  # copying those rows is quicker than reading all
            return (values @ columns.take(ids, axis=0))[None]
        return np.bincount(ids, values, self.num_features).astype(values.dtype)[None] @ columns

    def _blocks_of_scores(self, queries: Bags) -> Iterator[NDArray[Any]]:
        step = max(1, _SCORES_AT_ONCE // max(len(self), self.num_features))
        for start in range(0, queries.size, step):
            yield self._score(queries.rows(start, start + step))

    def _best(self, scores: NDArray[Any]) -> Any:
        return scores if self.num_best is None else full2sparse_clipped(scores, self.num_best)

    def _query(self, query: Any, norm: Any, best: int | None) -> Any:
        many, query = is_corpus(query)
        if ismatrix(query):  # as in gensim, its rows are taken as they are
            many = not (is_sparse(query) and query.shape[0] == 1)
            bags = _as_rows(query, None)
        elif many:
            bags = _as_rows(query, norm)
        else:
            bags = _normalized(
                of_dense(query[None]) if isinstance(query, np.ndarray) else one_bag(query), norm
            )
        if not many:
            scores = self._score(bags)[0]
            return scores if best is None else full2sparse_clipped(scores, best)
        if best is not None:
            return [
                full2sparse_clipped(row, best)
                for rows in self._blocks_of_scores(bags)
                for row in rows
            ]
        return self._all_scores(bags)

    def _all_scores(self, queries: Bags) -> Any:
        dtype = self._rows.dtype
        what = f"the scores of {queries.size:,} queries"
        require_memory(
            dtype.itemsize * queries.size * len(self), what, "set `num_best`, or ask for fewer"
        )
        scores = np.empty((queries.size, len(self)), dtype)
        start = 0
        for rows in self._blocks_of_scores(queries):
            scores[start : start + len(rows)] = rows
            start += len(rows)
        return scores

    @property
    def _query_norm(self) -> Any:
        return "l2" if self.normalize else None

    def __getitem__(self, query: Any) -> Any:
        return self._query(query, self._query_norm, self.num_best)

    def __iter__(self) -> Iterator[Any]:
        for rows in self._blocks_of_scores(Bags.of_matrix(self._rows)):
            yield from map(self._best, rows)

    def get_similarities(self, query: Any) -> Any:
        """Score all documents, without normalising the query or heeding `num_best`.

        Args:
            query: a bag, a vector, a corpus, or a matrix with a row for each query.

        Returns:
            The dot product with each document, or a row of those for each query.
        """
        return self._query(query, None, None)


def _as_rows(corpus: Any, norm: Any) -> Bags:
    """Read bags, or the rows of a matrix, or a list of vectors."""
    if isinstance(corpus, list) and corpus and ismatrix(corpus[0]):
        corpus = vstack(corpus)
    elif isinstance(corpus, list) and corpus and isinstance(corpus[0], np.ndarray):
        corpus = np.array(corpus)
    if isinstance(corpus, np.ndarray) and corpus.dtype != object:
        return of_dense(corpus)  # gensim takes these to be normalised already
    if is_sparse(corpus):
        return Bags.of_matrix(checked_matrix(corpus))
    return _normalized(as_bags(corpus), norm)


def _normalized(bags: Bags, norm: Any) -> Bags:
    if not norm:
        return bags
    order = NORM_ORDERS[norm]
    if bags.size == 1:
        return Bags(unitvec(bags.values, norm), bags.ids, bags.offsets)
    rows = SparseRows(bags.offsets)
    lengths = rows.reduce(np.add, np.abs(bags.values) ** order) ** (1 / order)
    return bags._replace(values=bags.values * rows.broadcast(inverse(lengths)))


class MatrixSimilarity(_Index):
    """Cosines with a corpus. `index[query]` scores a bag, or each bag of a corpus.

    Args:
        corpus: bags of (id, value).
        num_best: give only this many pairs of a document and its score, the largest of either sign.
        dtype: the type of the scores.
        num_features: the number of ids. By default the largest one gives it.
        chunksize, corpus_len: ignored.

    Example:
        >>> from fastlm.compat import MatrixSimilarity
        >>> MatrixSimilarity([[(0, 2)], [(1, 3)]])[[(1, 5)]].tolist()
        [0.0, 1.0]
    """

    def __init__(
        self,
        corpus: Any,
        num_best: int | None = None,
        dtype: DTypeLike = np.float32,
        num_features: int | None = None,
        chunksize: int = 256,
        corpus_len: int | None = None,
    ) -> None:
        super().__init__(corpus, num_features, num_best, dtype)

    @property
    def index(self) -> NDArray[Any]:
        """The documents' unit vectors, as a read-only dense matrix. Another may be assigned."""
        return self._dense

    @index.setter
    def index(self, rows: Any) -> None:
        self._set_rows(rows)

    @cached_property
    def _dense(self) -> NDArray[Any]:
        return read_only(self._rows.toarray())


class SparseMatrixSimilarity(_Index):
    """`MatrixSimilarity`, with the arguments of gensim's class of this name.

    Args:
        corpus, num_features, num_best, dtype: as for `MatrixSimilarity`.
        num_terms: another name of `num_features`.
        maintain_sparsity: give the scores of a corpus as a sparse matrix.
        normalize_queries, normalize_documents: scale them to the length 1.
        num_docs, num_nnz, chunksize: ignored.

    Example:
        >>> from fastlm.compat import SparseMatrixSimilarity
        >>> SparseMatrixSimilarity([[(0, 2)], [(1, 3)]], num_features=2, num_best=1)[[(1, 5)]]
        [(1, 1.0)]
    """

    def __init__(
        self,
        corpus: Any,
        num_features: int | None = None,
        num_terms: int | None = None,
        num_docs: int | None = None,
        num_nnz: int | None = None,
        num_best: int | None = None,
        chunksize: int = 500,
        dtype: DTypeLike = np.float32,
        maintain_sparsity: bool = False,
        normalize_queries: bool = True,
        normalize_documents: bool = True,
    ) -> None:
        norm = "l2" if normalize_documents else None
        super().__init__(corpus, num_features or num_terms, num_best, dtype, norm)
        self.normalize = normalize_queries
        self.maintain_sparsity = maintain_sparsity

    @property
    def index(self) -> Any:
        """The documents' vectors, as a CSR matrix. Another may be assigned."""
        return self._rows

    @index.setter
    def index(self, rows: Any) -> None:
        self._set_rows(rows)

    def __getitem__(self, query: Any) -> Any:
        many, query = is_corpus(query)
        if not (self.maintain_sparsity and many):
            return super().__getitem__(query)
        if self.num_best is None:
            queries = as_csr(_as_rows(query, self._query_norm), self.num_features)
            return queries.astype(self._rows.dtype) @ self._rows.T
        return as_bags(super().__getitem__(query)).matrix(len(self)).astype(self._rows.dtype)


class Similarity(_Index):
    """`MatrixSimilarity` that takes more documents. It stays in memory, and writes no shards.

    Args:
        output_prefix: the file that `save` writes by default.
        corpus, num_features, num_best: as for `MatrixSimilarity`.
        norm: "l2" or "l1".
        chunksize, shardsize: ignored.

    Example:
        >>> from fastlm.compat import Similarity
        >>> index = Similarity(None, [[(0, 2)]], num_features=2)
        >>> index.add_documents([[(1, 3)]])
        >>> index.similarity_by_id(1).tolist()
        [0.0, 1.0]
    """

    def __init__(
        self,
        output_prefix: PathLike | None,
        corpus: Any,
        num_features: int,
        num_best: int | None = None,
        chunksize: int = 256,
        shardsize: int = 32768,
        norm: str = "l2",
    ) -> None:
        check_choice("norm", norm, ("l1", "l2"))
        super().__init__(corpus, num_features, num_best, np.float32, norm)
        self.output_prefix = output_prefix
        self.norm = norm

    @property
    def _query_norm(self) -> Any:
        return self.norm

    def add_documents(self, corpus: Any) -> None:
        """Index more documents, whose numbers count on.

        Args:
            corpus: bags of (id, value).
        """
        added = as_csr(_as_rows(corpus, self.norm), self.num_features)
        self._blocks.append(added.astype(np.float32))
        vars(self).pop("_columns", None)

    def vector_by_id(self, docpos: int) -> Any:
        """Give a document as it was indexed.

        Args:
            docpos: its number.

        Returns:
            Its unit vector: an array in a dense index, and else a sparse row.
        """
        if not 0 <= docpos < len(self):
            raise InputError(f"there is no document {docpos} among {len(self):,}")
        row = self._rows[docpos]
        return row if is_sparse(self._columns) else row.toarray()[0]

    def similarity_by_id(self, docpos: int) -> Any:
        """Score all documents against one of them.

        Args:
            docpos: its number.

        Returns:
            What `[]` gives for it.
        """
        return self._query(self.vector_by_id(docpos), None, self.num_best)

    def save(self, fname: Any = None, **others: Any) -> None:
        """Write the whole index to one file, which `load` opens.

        Args:
            fname: the file. The default is `output_prefix`.
            **others: as for the other adapters.
        """
        path = fname or self.output_prefix
        if path is None:
            raise SettingError("give `fname`, since the index has no `output_prefix`")
        super().save(path, **others)

    def destroy(self) -> None:
        """Drop all documents. No file is removed, since there are no shards."""
        self._set_rows(self._rows[:0])

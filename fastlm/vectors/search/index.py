"""Approximate nearest neighbours: an IVF index gives a shortlist, which is re-ranked exactly.

The number of probes and the length of the shortlist are tuned to reach a given recall.
"""

from dataclasses import dataclass, replace
from math import ceil, isqrt

import numpy as np

from fastlm._base.arrays import Float32s, Int64s
from fastlm._base.checks import check_int, check_number
from fastlm._base.errors import InputError
from fastlm._base.threads import map_slices, usable_cores
from fastlm._native.algebra.ranking import rank_shortlists
from fastlm.io.container import Contents, container_kind
from fastlm.io.files import PathLike, open_bytes
from fastlm.io.saved import GivenTokenizer
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.vectors.compression.matrices import Rows, gather_rows
from fastlm.vectors.queries import VectorQueries
from fastlm.vectors.search.exact import Ranking, concatenate_rankings, normalize_rows, top_k_rows
from fastlm.vectors.search.inverted_lists import InvertedLists, import_faiss
from fastlm.vectors.vector_table import VectorTable

EXACT_BELOW = 20_000  # rows. Reading them all is as quick

_TUNING_QUERIES = 1000
_TUNED_K = 11  # ten neighbours, and the query itself
_PROBING_MISSES = 0.8  # the fraction of the allowed misses; the shortlist may cause the rest
_PROBES_EXPONENT = 0.6  # probes grow with k to this power
_LISTS_PER_ROOT = 4  # lists, over the square root of the number of rows
_PROBES_GROWTH = 17 / 16  # in each round of tuning
_SHORTLIST_GROWTH = 1.5
_SCORE_TOLERANCE = 1e-6
_MIN_SHORTLIST = 32
_ROWS_PER_CANDIDATE = 64  # with a longer shortlist, reading all rows is as quick
_VALUES_PER_TASK = 1 << 19
_PRODUCTS_PER_THREAD = 2e10  # in one call, so that Ctrl-C is seen


@dataclass(frozen=True, eq=False)
class IvfSearch:
    """A query reads so many lists (`probes`), and re-ranks a `shortlist` of their members."""

    rows: Rows
    inv_norms: Float32s
    lists: InvertedLists
    probes: int
    shortlist: int
    recall: float

    @staticmethod
    def build(
        table: VectorTable, recall: float, seed: int, threads: int, progress: bool
    ) -> "IvfSearch | None":
        """Return the cheapest search that has this `recall`, or None if the exact one is."""
        import_faiss()
        rows, inv_norms = table.searchable_rows(None)
        if np.count_nonzero(inv_norms) < EXACT_BELOW:
            return None
        lists = InvertedLists.build(
            rows, _LISTS_PER_ROOT * isqrt(len(rows)), seed, threads, progress
        )
        queries = normalize_rows(rows[_tuning_rows(np.flatnonzero(inv_norms), seed)])
        calls = ceil(len(queries) * rows.shape[1] * len(rows) / threads / _PRODUCTS_PER_THREAD)
        batches = np.array_split(queries, min(len(queries), calls))
        exact = [top_k_rows(batch, rows, inv_norms, _TUNED_K) for batch in batches]
        true_rows, true_scores = concatenate_rankings(exact)
        needed = lists.probes_needed(queries, true_rows[:, 1:], threads)
        probes = ceil(np.quantile(needed, 1 - _PROBING_MISSES * (1 - recall)))
        search = IvfSearch(rows, inv_norms, lists, probes, _MIN_SHORTLIST, 0)
        while search.beats_exact(_TUNED_K):
            _, scores = search.nearest(queries, _TUNED_K, threads)
            # By scores, since one of several equal rows is as good as another.
            reached = float(np.mean(scores[:, 1:] >= true_scores[:, -1:] - _SCORE_TOLERANCE))
            if reached >= recall:
                return replace(search, recall=reached)
            probes = int(probes * _PROBES_GROWTH)
            shortlist = int(search.shortlist * _SHORTLIST_GROWTH)
            search = replace(search, probes=probes, shortlist=shortlist)
        return None

    def _probes_and_shortlist(self, k: int) -> tuple[int, int]:
        factor = max(1, k / (_TUNED_K + 2))  # an analogy leaves out two words more
        return ceil(self.probes * factor**_PROBES_EXPONENT), ceil(self.shortlist * factor)

    def beats_exact(self, k: int) -> bool:
        return self._probes_and_shortlist(k)[1] * _ROWS_PER_CANDIDATE <= len(self.inv_norms)

    def nearest(self, queries: Float32s, k: int, threads: int) -> Ranking:
        """Return the `k` best rows found for each unit query, padded with -1."""
        probes, shortlist = self._probes_and_shortlist(k)
        queries = np.ascontiguousarray(queries)

        def rank(batch: slice) -> Ranking:
            ids = self.lists.search(queries[batch], probes, shortlist)
            if isinstance(self.rows, np.ndarray) and self.rows.flags.c_contiguous:
                return rank_shortlists(queries[batch], ids, self.rows, self.inv_norms, k)
            matrix, used, indices = gather_rows(self.rows, ids)
            best, scores = rank_shortlists(queries[batch], indices, matrix, self.inv_norms[used], k)
            return np.append(used, -1)[best], scores

        if len(queries) <= 1:
            return rank(slice(None))
        step = max(1, _VALUES_PER_TASK // (shortlist * queries.shape[1]))
        return concatenate_rankings(map_slices(rank, len(queries), step, threads))

    def store(self, contents: Contents) -> None:
        names = ("probes", "shortlist", "recall")
        contents.facts["search"] = {name: getattr(self, name) for name in names}
        contents.arrays["scales"] = self.inv_norms  # or a mapped matrix would be read for them
        self.lists.store(contents)

    @staticmethod
    def restore(contents: Contents, table: VectorTable) -> "IvfSearch | None":
        if (facts := contents.facts.get("search")) is None:
            return None
        count = len(table.vocabulary)
        check_int("probes", facts["probes"], 1, 2**31)
        check_int("shortlist", facts["shortlist"], _MIN_SHORTLIST, count)
        check_number("recall", facts["recall"], 0, 1)
        inv_norms = contents.array("scales", np.float32, count)
        if not np.isfinite(inv_norms).all():
            raise ValueError("a scale is not finite")
        lists = InvertedLists.restore(contents, count, table.size)
        return IvfSearch(table.stored_rows, inv_norms, lists, **facts)


def _tuning_rows(rows: Int64s, seed: int) -> Int64s:
    """Half are of the first 5%: frequent words are asked for most, and are often harder."""
    random = np.random.default_rng([seed, 1])  # or these would be the seeds of k-means
    groups = rows[: 1 + len(rows) // 20], rows
    return np.concatenate([random.permutation(group)[: _TUNING_QUERIES // 2] for group in groups])


class VectorIndex(VectorQueries):
    """The look-ups and queries of `WordVectors`, answered approximately and far faster.

    Make one with `WordVectors.build_index` or `load`, not with the constructor. A query may miss a
    neighbour, but its scores are true cosines. It is exact with `among`, `restrict_vocab` or
    "3cosmul", and wherever that is as quick, as it is below 20,000 words.

    Args:
        table: the words and their vectors.
        tokenizer: normalises the words of a query.
        search: the tuned inverted file, or None to search exactly.

    Example:
        >>> import fastlm
        >>> vectors = fastlm.WordVectors(["cat", "dog", "car"], [[1, 0], [0.8, 0.6], [0, 1]])
        >>> index = vectors.build_index(recall=0.95)
        >>> [word for word, cosine in index.most_similar("cat")]
        ['dog', 'car']
    """

    kind = "vector_index"

    def __init__(self, table: VectorTable, tokenizer: Tokenizer, search: IvfSearch | None) -> None:
        self.table = table
        self.tokenizer = tokenizer
        self._search = search

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, recall {self.recall:.3f}>"

    @property
    def recall(self) -> float:
        """The fraction of their 10 nearest words that a sample of words found in tuning."""
        return 1.0 if self._search is None else self._search.recall

    def _nearest(self, queries: Float32s, k: int) -> Ranking:
        if self._search is None or not (k and len(queries) and self._search.beats_exact(k)):
            return self.table.nearest(queries, k)
        rows, scores = self._search.nearest(queries, k, usable_cores() if len(queries) > 1 else 1)
        if rows.min() < 0:  # the lists that were probed are too short
            short = np.flatnonzero(rows[:, -1] < 0)
            rows[short], scores[short] = self.table.nearest(queries[short], k)
        return rows, scores

    def _contents(self) -> Contents:
        contents = super()._contents()
        if self._search is not None:
            self._search.store(contents)
        return contents

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        tokenizer: GivenTokenizer = None,
        mmap: bool = False,
        verify: bool | None = None,
    ) -> "VectorIndex":
        """Open an index that `save` wrote.

        Args:
            path: the file to read.
            tokenizer: the custom tokeniser that it was made with, since files hold no code.
            mmap: memory-map the arrays instead of reading them, so that processes share them.
            verify: check the checksums. By default, they are checked unless `mmap` is set.

        Returns:
            The index.

        Raises:
            InputError: if the file is damaged, or holds something else, such as plain vectors.
        """
        if container_kind(path) != cls.kind:
            with open_bytes(path) as file:  # so that a missing file is called missing
                raise InputError(
                    f"{file.name} holds no saved VectorIndex: make one with WordVectors.build_index"
                )
        return super().load(path, tokenizer=tokenizer, mmap=mmap, verify=verify)

    @classmethod
    def _from_contents(cls, contents: Contents, tokenizer: GivenTokenizer) -> "VectorIndex":
        import_faiss()
        table = VectorTable.restore(contents)
        search = IvfSearch.restore(contents, table)
        return cls(table, Tokenizer._restore(contents, tokenizer), search)

"""Approximate neighbours: lists name the likely rows, and the rows themselves rank those."""

from dataclasses import dataclass, replace
from math import ceil, isqrt

import numpy as np

from fastlm._base.arrays import Float32s, Int64s
from fastlm._base.checks import check_int, check_number
from fastlm._base.threads import map_slices
from fastlm._native.algebra.shortlists import rank_shortlists
from fastlm.io.container import Contents
from fastlm.vectors.compression.matrices import Rows
from fastlm.vectors.search.exact import Ranking, rank_rows, unit
from fastlm.vectors.search.inverted_lists import Lists
from fastlm.vectors.vector_table import VectorTable

EXACT_BELOW = 20_000  # rows. Reading them all is as quick

_TRIALS = 1000
_TUNED_FOR = 11  # ten neighbours, and the query's own word
_LEAST_SHORTLIST = 32
_ROWS_FOR_A_CANDIDATE = 64  # with a longer shortlist, reading all rows is as quick
_VALUES_AT_ONCE = 1 << 19


def _trial_rows(rows: Int64s, seed: int) -> Int64s:
    """Half are among the first rows: frequent words are asked for most, and are often harder."""
    # Not the centres' stream, or these would be the rows that those grew from.
    random, first = np.random.default_rng([seed, 1]), rows[: 1 + len(rows) // 20]
    return np.concatenate([random.permutation(some)[: _TRIALS // 2] for some in (first, rows)])


@dataclass(frozen=True, eq=False)
class Search:
    """A query reads so many lists (`probes`), and ranks a `shortlist` of their members."""

    rows: Rows
    scales: Float32s
    lists: Lists
    probes: int
    shortlist: int
    recall: float

    @staticmethod
    def build(
        table: VectorTable, recall: float, seed: int, threads: int, progress: bool
    ) -> "Search | None":
        """Return the cheapest search that has this `recall`, or None if the exact one is."""
        rows, scales = table.searched(None)
        if np.count_nonzero(scales) < EXACT_BELOW:
            return None
        lists = Lists.build(rows, 4 * isqrt(len(rows)), seed, threads, progress)
        queries = unit(rows[_trial_rows(np.flatnonzero(scales), seed)])
        rounds = min(len(queries), ceil(len(queries) * rows.shape[1] * len(rows) / threads / 2e10))
        batches = np.array_split(queries, rounds)  # between which Ctrl-C is seen
        exact = (rank_rows(batch, rows, scales, _TUNED_FOR) for batch in batches)
        wanted, scores = map(np.concatenate, zip(*exact, strict=True))
        # The lists may miss four fifths of what may be missed, and the shortlist the rest.
        needed = lists.probes_to_reach(queries, wanted[:, 1:], threads)
        probes = ceil(np.quantile(needed, 1 - 0.8 * (1 - recall)))
        search = Search(rows, scales, lists, probes, _LEAST_SHORTLIST, 0)
        while search.suits(_TUNED_FOR):
            found = search.nearest(queries, _TUNED_FOR, threads)[1]
            # By scores, since one of several equal rows is as good as another.
            reached = float(np.mean(found[:, 1:] >= scores[:, -1:] - 1e-6))
            if reached >= recall:
                return replace(search, recall=reached)
            probes += probes // 16
            search = replace(search, probes=probes, shortlist=search.shortlist * 3 // 2)
        return None

    def _effort(self, k: int) -> tuple[int, int]:
        more = max(1, k / (_TUNED_FOR + 2))  # an analogy leaves out two words more
        return ceil(self.probes * more**0.6), ceil(self.shortlist * more)

    def suits(self, k: int) -> bool:
        return self._effort(k)[1] * _ROWS_FOR_A_CANDIDATE <= len(self.scales)

    def nearest(self, queries: Float32s, k: int, threads: int) -> Ranking:
        """Return the `k` best rows found for each unit query. Empty places hold -1."""
        probes, shortlist = self._effort(k)
        queries = np.ascontiguousarray(queries)

        def rank(block: slice) -> Ranking:
            ids = self.lists.search(queries[block], probes, shortlist)
            if isinstance(self.rows, np.ndarray) and self.rows.flags.c_contiguous:
                return rank_shortlists(queries[block], ids, self.rows, self.scales, k)
            used = np.unique(ids.clip(0))
            places = np.where(ids < 0, -1, used.searchsorted(ids))
            matrix, scales = np.ascontiguousarray(self.rows[used]), self.scales[used]
            best, scores = rank_shortlists(queries[block], places, matrix, scales, k)
            return np.where(best < 0, -1, used[best]), scores

        if len(queries) <= 1:
            return rank(slice(None))
        step = max(1, _VALUES_AT_ONCE // (shortlist * queries.shape[1]))
        rows, scores = zip(*map_slices(rank, len(queries), step, threads), strict=True)
        return np.concatenate(rows), np.concatenate(scores)

    def store(self, contents: Contents) -> None:
        names = ("probes", "shortlist", "recall")
        contents.facts["search"] = {name: getattr(self, name) for name in names}
        contents.arrays["scales"] = self.scales  # or a mapped matrix would be read for them
        self.lists.store(contents)

    @staticmethod
    def restore(contents: Contents, table: VectorTable) -> "Search | None":
        if (facts := contents.facts.get("search")) is None:
            return None
        count, rows = len(table.vocabulary), table.stored_rows
        check_int("probes", facts["probes"], 1, 2**31)
        check_int("shortlist", facts["shortlist"], _LEAST_SHORTLIST, count)
        check_number("recall", facts["recall"], 0, 1)
        scales = contents.array("scales", np.float32, count)
        if not np.isfinite(scales).all():
            raise ValueError("a scale is not finite")
        lists = Lists.restore(contents, count, table.size)
        return Search(rows, scales, lists, facts["probes"], facts["shortlist"], facts["recall"])

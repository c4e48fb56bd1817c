"""The inverted lists that faiss scans, with 4 bits for two values of a row less its centre.

They are kept as plain arrays, which are checked and then handed over. faiss never reads a file,
since its reader trusts what it finds.
"""

from dataclasses import dataclass, fields
from functools import cache, cached_property
from itertools import pairwise
from threading import Lock
from typing import Any

import numpy as np

from fastlm._base.arrays import Bytes, Float32s, Int32s, Int64s
from fastlm._base.extras import import_extra
from fastlm._base.progress import progress_bar
from fastlm._base.threads import blas_threads, map_in_threads, map_slices
from fastlm.io.container import Contents
from fastlm.vectors.compression.matrices import Rows
from fastlm.vectors.compression.product_quantisation import encode
from fastlm.vectors.search.exact import unit
from fastlm.vectors.search.partition import LEVELS, choose_lists, find_centres, grid_of

_BITS = 4
_CODEBOOK_SAMPLE = 4096
_ROWS_AT_ONCE = 2000
_OPENING = Lock()  # or each thread of a first batch would copy the lists
_LIST_BY_LIST = 10  # faiss's number for the scan that suits one query


def import_faiss() -> Any:
    return import_extra("faiss", "index")


_faiss = cache(import_faiss)  # in a query, microseconds count


class _OnThisThread:
    """The threads are ours: OpenMP's would crowd them, and hang a process that forks later."""

    def __enter__(self) -> Any:
        self._before = (faiss := _faiss()).omp_get_max_threads()
        faiss.omp_set_num_threads(1)
        return faiss

    def __exit__(self, *_: object) -> None:
        _faiss().omp_set_num_threads(self._before)


def _in_pairs(rows: Float32s) -> Float32s:
    return np.pad(rows, ((0, 0), (0, 1))) if rows.shape[1] % 2 else rows


def _encode(rows: Float32s, codebook: Float32s) -> Bytes:
    """Code rows as faiss does, but sooner: two codes in a byte, the first in its low bits."""
    slices = [slice(start, start + 2) for start in range(0, rows.shape[1], 2)]
    codes = encode(rows, np.hstack(list(codebook)), slices)
    packed = codes[:, ::2].copy()
    packed[:, : len(slices) // 2] |= codes[:, 1::2] << _BITS
    return packed


@dataclass(frozen=True, eq=False)
class Lists:
    centres: Float32s
    codebook: Float32s  # pairs of columns x LEVELS x 2
    offsets: Int64s  # cut the next two into lists
    members: Int32s
    codes: Bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return Lists, tuple(getattr(self, field.name) for field in fields(self))

    @staticmethod
    def build(rows: Rows, count: int, seed: int, threads: int, progress: bool) -> "Lists":
        random, pairs = np.random.default_rng(seed), -(-rows.shape[1] // 2)
        with progress_bar("Indexing", total=len(rows), unit="words", show=progress) as bar:
            centres = find_centres(rows, count, random, threads)
            sample = unit(rows[random.integers(len(rows), size=_CODEBOOK_SAMPLE)])
            with _OnThisThread() as faiss:
                coder = faiss.ProductQuantizer(2 * pairs, pairs, _BITS)
                coder.train(_in_pairs(sample - centres[choose_lists(sample, centres)[:, 0]]))
                codebook = faiss.vector_to_array(coder.centroids).reshape(pairs, LEVELS, 2)

            def code(start: int) -> tuple[Int32s, Bytes]:
                block = unit(rows[start : start + _ROWS_AT_ONCE])
                homes = choose_lists(block, centres)
                rests = (block[:, None] - centres[homes]).reshape(homes.size, -1)
                return homes.ravel(), _encode(_in_pairs(rests), codebook)

            coded = []
            with blas_threads(1):
                for part in map_in_threads(code, range(0, len(rows), _ROWS_AT_ONCE), threads):
                    coded.append(part)
                    bar.update(len(part[0]) // 2)
        homes, codes = map(np.concatenate, zip(*coded, strict=True))
        order = np.argsort(homes.astype(np.min_scalar_type(count)), kind="stable")
        offsets = np.append(0, np.bincount(homes, minlength=count).cumsum())
        return Lists(centres, codebook, offsets, (order // 2).astype(np.int32), codes[order])

    @cached_property
    def _engine(self) -> "_Engine":
        return _Engine(self)

    def search(self, queries: Float32s, probes: int, count: int) -> Int64s:
        """Return `count` likely rows for each unit query. A row may come twice, and -1 is none."""
        with _OnThisThread():
            with _OPENING:
                scanner = self._engine.scanner(min(probes, len(self.centres)))
            return scanner.search(_in_pairs(queries), count)[1]

    def probes_to_reach(self, queries: Float32s, wanted: Int64s, threads: int) -> Int64s:
        """Return how many lists a query must read to meet each of the rows that it has `wanted`."""
        lists = np.repeat(np.arange(len(self.centres)), np.diff(self.offsets))
        homes = lists[np.argsort(self.members, kind="stable")].reshape(-1, 2)

        def count(part: slice) -> Int64s:
            scores = queries[part.start] @ self.centres.T
            return (scores >= scores[homes[wanted[part.start]]].max(1)[:, None]).sum(1)

        with blas_threads(1):
            return np.array(map_slices(count, len(queries), 1, threads))

    def store(self, contents: Contents) -> None:
        contents.arrays.update({f"list_{f.name}": getattr(self, f.name) for f in fields(self)})

    @staticmethod
    def restore(contents: Contents, rows: int, size: int) -> "Lists":
        pairs = -(-size // 2)
        members = contents.array("list_members", np.int32, 2 * rows)
        codes = contents.array("list_codes", np.uint8, len(members), -(-pairs // 2))
        offsets = contents.offsets("list_offsets", len(members))
        centres = contents.array("list_centres", np.float32, len(offsets) - 1, size)
        codebook = contents.array("list_codebook", np.float32, pairs, LEVELS, 2)
        if not 0 <= members.min() <= members.max() < rows:
            raise ValueError("a member of a list has no row")
        if not all((abs(floats) < 4).all() for floats in (centres, codebook)):
            raise ValueError("the lists are not those of unit vectors")
        return Lists(centres, codebook, offsets, members, codes)


class _Engine:
    """faiss's copy of the lists. It borrows the centres, and its scanners borrow both."""

    def __init__(self, lists: Lists) -> None:
        faiss, centres = _faiss(), _in_pairs(lists.centres)
        size, self._codebook = centres.shape[1], lists.codebook
        self._coarse = faiss.IndexPQFastScan(size, size, _BITS, faiss.METRIC_INNER_PRODUCT)
        faiss.copy_array_to_vector(grid_of(centres).ravel(), self._coarse.pq.centroids)
        self._coarse.is_trained = True
        self._coarse.add(centres)
        plain = self._empty_index()
        for number, (start, end) in enumerate(pairwise(lists.offsets.tolist())):
            ids, codes = lists.members[start:end].astype(np.int64), lists.codes[start:end]
            if len(ids):
                plain.invlists.add_entries(number, len(ids), *map(faiss.swig_ptr, (ids, codes)))
        plain.ntotal = len(lists.members)
        self._packed = faiss.IndexIVFPQFastScan(plain)
        self._scanners: dict[int, Any] = {}

    def _empty_index(self) -> Any:
        faiss, coarse = _faiss(), self._coarse
        index = faiss.IndexIVFPQ(
            coarse, coarse.d, coarse.ntotal, len(self._codebook), _BITS, coarse.metric_type
        )
        faiss.copy_array_to_vector(self._codebook.ravel(), index.pq.centroids)
        index.is_trained = True
        return index

    def scanner(self, probes: int) -> Any:
        """Each number of probes has its own: older releases misread it as a search's parameter."""
        if probes not in self._scanners:
            scanner = _faiss().IndexIVFPQFastScan(self._empty_index())
            scanner.replace_invlists(self._packed.invlists, False)
            scanner.orig_invlists, scanner.ntotal = None, self._packed.ntotal
            scanner.nprobe, scanner.implem = probes, _LIST_BY_LIST
            scanner.referenced_objects = [self._coarse, self._packed]
            self._scanners[probes] = scanner
        return self._scanners[probes]

"""An inverted file with product quantisation (IVF-PQ; Jégou, Douze and Schmid, 2011).

Spherical k-means splits the unit rows into lists, and a query probes the lists with the nearest
centroids. Each row is in two lists, the second chosen as in SOAR (Sun et al., "SOAR: improved
indexing for approximate nearest neighbor search", 2023). Its residual is coded in 4 bits for each
pair of columns, which faiss's FastScan reads.

The lists are kept as plain arrays, which are checked and then handed over. faiss never reads a
file, since its reader trusts what it finds.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Bytes, Float32s, Int32s, Int64s, offsets_of, row_ids, slices
from fastlm._base.extras import import_extra
from fastlm._base.progress import progress_bar
from fastlm._base.threads import blas_threads, map_in_threads, map_slices
from fastlm.io.container import Contents
from fastlm.vectors.compression.matrices import Rows
from fastlm.vectors.compression.product_quantisation import encode
from fastlm.vectors.kmeans import Assignment, Labels, cluster_sums, lloyd
from fastlm.vectors.search.exact import normalize_rows

_BITS = 4  # of a code, which is what FastScan needs
_LEVELS = 2**_BITS
_KMEANS_SAMPLE_PER_LIST = 32
_KMEANS_ITERATIONS = 6
_CODEBOOK_SAMPLE = 4096
_SOAR_CANDIDATES = 3
_SOAR_LAMBDA = 1.5
_ROWS_PER_GEMM = 256
_ROWS_PER_TASK = 2000
_MAX_RESIDUAL = 4  # well above what unit vectors give
_MIN_GRID_STEP = 1e-20  # where all centroids agree in a coordinate
_LIST_BY_LIST = 10  # faiss's number for the scan that suits one query
_FAISS_COPY_LOCK = Lock()  # or each thread of a first batch would copy the lists


def import_faiss() -> Any:
    return import_extra("faiss", "index")


_faiss = cache(import_faiss)  # in a query, microseconds count


class _WithoutOpenMP:
    """The threads are ours: OpenMP's would crowd them, and hang a process that forks later."""

    def __enter__(self) -> None:
        self._threads = _faiss().omp_get_max_threads()
        _faiss().omp_set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        _faiss().omp_set_num_threads(self._threads)


@dataclass(frozen=True, eq=False)
class InvertedLists:
    centroids: Float32s
    codebook: Float32s  # pairs of columns x _LEVELS x 2
    offsets: Int64s  # of each list in the next two
    members: Int32s
    codes: Bytes

    @staticmethod
    def build(rows: Rows, count: int, seed: int, threads: int, progress: bool) -> "InvertedLists":
        random = np.random.default_rng(seed)
        with progress_bar("indexing", total=len(rows), unit="words", show=progress) as bar:
            centroids = _train_centroids(rows, count, random, threads)
            sample = normalize_rows(rows[random.integers(len(rows), size=_CODEBOOK_SAMPLE)])
            codebook = _train_codebook(sample - centroids[_assign_soar(sample, centroids)[:, 0]])

            def encode_block(start: int) -> tuple[Int32s, Bytes]:
                block = normalize_rows(rows[start : start + _ROWS_PER_TASK])
                lists = _assign_soar(block, centroids)
                residuals = (block[:, None] - centroids[lists]).reshape(lists.size, -1)
                return lists.ravel(), _encode(_pad_to_pairs(residuals), codebook)

            blocks = []
            with blas_threads(1):
                starts = range(0, len(rows), _ROWS_PER_TASK)
                for block in map_in_threads(encode_block, starts, threads):
                    blocks.append(block)
                    bar.update(len(block[0]) // 2)
        lists, codes = map(np.concatenate, zip(*blocks, strict=True))  # two entries for each row
        order = np.argsort(lists.astype(np.min_scalar_type(count)), kind="stable")
        offsets = offsets_of(np.bincount(lists, minlength=count))
        members = (order // 2).astype(np.int32)
        return InvertedLists(centroids, codebook, offsets, members, codes[order])

    @cached_property
    def _faiss_copy(self) -> "_FaissLists":
        return _FaissLists(self)

    def search(self, queries: Float32s, probes: int, count: int) -> Int64s:
        """Return `count` candidate rows for each unit query. One may come twice; -1 is none."""
        with _WithoutOpenMP():
            with _FAISS_COPY_LOCK:
                index = self._faiss_copy.index(min(probes, len(self.centroids)))
            return index.search(_pad_to_pairs(queries), count)[1]

    def probes_needed(self, queries: Float32s, neighbours: Int64s, threads: int) -> Int64s:
        """Return how many lists each query must probe to find each of its `neighbours`."""
        list_of_entry = row_ids(self.offsets)
        lists_of_row = list_of_entry[np.argsort(self.members, kind="stable")].reshape(-1, 2)

        def count(query: slice) -> Int64s:
            scores = queries[query.start] @ self.centroids.T
            best = scores[lists_of_row[neighbours[query.start]]].max(1)
            return (scores >= best[:, None]).sum(1)

        with blas_threads(1):
            return np.array(map_slices(count, len(queries), 1, threads))

    def store(self, contents: Contents) -> None:
        keys = "list_centres", "list_codebook", "list_offsets", "list_members", "list_codes"
        arrays = self.centroids, self.codebook, self.offsets, self.members, self.codes
        contents.arrays.update(zip(keys, arrays, strict=True))

    @staticmethod
    def restore(contents: Contents, rows: int, size: int) -> "InvertedLists":
        pairs = -(-size // 2)
        members = contents.array("list_members", np.int32, 2 * rows)
        codes = contents.array("list_codes", np.uint8, len(members), -(-pairs // 2))
        offsets = contents.offsets("list_offsets", len(members))
        centroids = contents.array("list_centres", np.float32, len(offsets) - 1, size)
        codebook = contents.array("list_codebook", np.float32, pairs, _LEVELS, 2)
        if not 0 <= members.min() <= members.max() < rows:
            raise ValueError("a member of a list has no row")
        if not all((abs(floats) < _MAX_RESIDUAL).all() for floats in (centroids, codebook)):
            raise ValueError("the lists are not those of unit vectors")
        return InvertedLists(centroids, codebook, offsets, members, codes)


def _train_centroids(rows: Rows, count: int, random: np.random.Generator, threads: int) -> Float32s:
    """Run spherical k-means on a sample, and round the centroids to `_scalar_grid`."""
    sample = normalize_rows(rows[random.permutation(len(rows))[: _KMEANS_SAMPLE_PER_LIST * count]])
    weights = np.ones(len(sample), np.float32)

    def assign(centroids: Float32s) -> Assignment:
        def nearest(block: slice) -> Int64s:
            return (sample[block] @ centroids.T).argmax(1)

        with blas_threads(1):
            labels = map_slices(nearest, len(sample), _ROWS_PER_GEMM, threads)
        return Assignment(np.concatenate(labels))

    def update(labels: Labels) -> tuple[Float32s, NDArray[np.bool_]]:
        centroids = normalize_rows(cluster_sums(sample, weights, labels, count))
        return centroids, np.count_nonzero(centroids, axis=1) == 0

    def random_rows(_: Assignment, wanted: int) -> Float32s:
        return sample[random.integers(len(sample), size=wanted)]

    centroids, _ = lloyd(sample[:count], _KMEANS_ITERATIONS, assign, update, random_rows)
    grid = _scalar_grid(centroids)
    steps = np.maximum(grid[:, 1] - grid[:, 0], _MIN_GRID_STEP)
    levels = np.rint((centroids - grid[:, 0]) / steps).clip(0, _LEVELS - 1).astype(np.intp)
    return np.ascontiguousarray(grid[np.arange(len(grid)), levels])


def _scalar_grid(centroids: Float32s) -> Float32s:
    """Return the values that each coordinate may have, so that FastScan can rank the centroids."""
    return np.linspace(centroids.min(0), centroids.max(0), _LEVELS, dtype=np.float32).T


def _assign_soar(rows: Float32s, centroids: Float32s) -> Int32s:
    """Return two lists for each unit row: the nearest, and one whose residual is near orthogonal.

    A query that misses the first is then likely to find the second.
    """
    every = np.arange(len(rows))
    nearest = np.empty((len(rows), 1 + _SOAR_CANDIDATES), np.int32)
    for block in slices(len(rows), _ROWS_PER_GEMM):
        scores = rows[block] @ centroids.T
        for rank in range(nearest.shape[1]):
            nearest[block, rank] = scores.argmax(1)
            scores[every[: len(scores)], nearest[block, rank]] = -np.inf
    residuals = rows[:, None] - centroids[nearest]
    others = residuals[:, 1:]
    projections = np.einsum("ijk,ik->ij", others, normalize_rows(residuals[:, 0]))
    losses = np.einsum("ijk,ijk->ij", others, others) + _SOAR_LAMBDA * projections**2
    return np.stack([nearest[:, 0], nearest[every, 1 + losses.argmin(1)]], 1)


def _pad_to_pairs(rows: Float32s) -> Float32s:
    return np.pad(rows, ((0, 0), (0, 1))) if rows.shape[1] % 2 else rows


def _train_codebook(residuals: Float32s) -> Float32s:
    pairs = -(-residuals.shape[1] // 2)
    with _WithoutOpenMP():
        quantiser = _faiss().ProductQuantizer(2 * pairs, pairs, _BITS)
        quantiser.train(_pad_to_pairs(residuals))
    return _faiss().vector_to_array(quantiser.centroids).reshape(pairs, _LEVELS, 2)


def _encode(rows: Float32s, codebook: Float32s) -> Bytes:
    """Encode as faiss does, but faster: two codes in a byte, the first in its low bits."""
    subspaces = slices(rows.shape[1], 2)
    codes = encode(rows, np.hstack(list(codebook)), subspaces)
    packed = codes[:, ::2].copy()
    packed[:, : len(subspaces) // 2] |= codes[:, 1::2] << _BITS
    return packed


class _FaissLists:
    """faiss's copy of the lists and of their centroids. Each `index` points into both."""

    def __init__(self, lists: InvertedLists) -> None:
        faiss = _faiss()
        centroids = _pad_to_pairs(lists.centroids)
        size = centroids.shape[1]
        self._codebook = lists.codebook
        self._coarse = faiss.IndexPQFastScan(size, size, _BITS, faiss.METRIC_INNER_PRODUCT)
        faiss.copy_array_to_vector(_scalar_grid(centroids).ravel(), self._coarse.pq.centroids)
        self._coarse.is_trained = True
        self._coarse.add(centroids)
        plain = self._empty_index()
        for number, (start, end) in enumerate(pairwise(lists.offsets.tolist())):
            if start < end:
                entries = lists.members[start:end].astype(np.int64), lists.codes[start:end]
                plain.invlists.add_entries(number, end - start, *map(faiss.swig_ptr, entries))
        plain.ntotal = len(lists.members)
        self._packed = faiss.IndexIVFPQFastScan(plain)
        self._indices: dict[int, Any] = {}

    def _empty_index(self) -> Any:
        coarse = self._coarse
        index = _faiss().IndexIVFPQ(
            coarse, coarse.d, coarse.ntotal, len(self._codebook), _BITS, coarse.metric_type
        )
        _faiss().copy_array_to_vector(self._codebook.ravel(), index.pq.centroids)
        index.is_trained = True
        return index

    def index(self, probes: int) -> Any:
        """There is one for each `nprobe`: older releases misread it as a search's parameter."""
        if probes not in self._indices:
            index = _faiss().IndexIVFPQFastScan(self._empty_index())
            index.replace_invlists(self._packed.invlists, False)
            index.orig_invlists = None
            index.ntotal = self._packed.ntotal
            index.nprobe = probes
            index.implem = _LIST_BY_LIST
            index.referenced_objects = [self._coarse, self._packed]
            self._indices[probes] = index
        return self._indices[probes]

"""Compresses vectors to a given ratio: to float16, or by optimised product quantisation (OPQ).

OPQ is the parametric form of Ge, He, Ke and Sun ("Optimized product quantization", 2013): PCA, and
then eigenvalue allocation to balance the subspaces. A row's norm is coded apart from its direction.
"""

import heapq
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Bytes, Float32s, Float64s, Int64s
from fastlm._base.threads import blas_threads, map_slices
from fastlm._base.warning import warn
from fastlm.io.container import Contents
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.vectors.compression import product_quantisation as pq
from fastlm.vectors.compression.deflate import deflate
from fastlm.vectors.compression.matrices import (
    NORM_LEVELS,
    CompressedRows,
    Float16Rows,
    OpqRows,
    Rows,
    row_blocks,
)
from fastlm.vectors.search.exact import inverse_norms, normalize_rows
from fastlm.vectors.subword_rows import LazyWordVectors
from fastlm.vectors.vector_table import VectorTable

FLOAT16_RATIO = 2

_FREQUENT_WEIGHT = 2
_NGRAM_WEIGHT = 0.75  # a word has many n-grams, whose errors partly cancel
_CODEBOOKS_TO_SPLIT = 16  # a second codebook for the frequent words needs the bytes of so many
_MIN_FLOAT16_NORM = 2**-6
_MAX_FLOAT16_NORM = 2**15
_SCALED_NORM_EXPONENT = 8  # of the longest row, once it is scaled
_MIN_RELATIVE_EIGENVALUE = 1e-6
_MIN_EIGENVALUE = 1e-30
_BITS_PER_CODE = 8
_MIN_AXIS_BITS = 0.01  # so that every subspace gets an axis
_HEADER_BYTES = 4096
_VALUES_PER_TASK = 1 << 20


class RowGroup(NamedTuple):
    """Rows that are compressed together. Each gets bytes in proportion to the `weight`."""

    matrix: Rows | LazyWordVectors
    ids: Int64s
    weight: float = 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ids), self.matrix.shape[1]

    def take(self, rows: slice | Int64s) -> Float32s:
        return self.matrix[self.ids[rows]]


def compress(
    table: VectorTable, tokenizer: Tokenizer, ratio: float, seed: int, threads: int
) -> VectorTable:
    """Return a table whose whole file is `ratio` times smaller than this one's floats."""
    words = table.vocabulary
    subwords = table.subwords
    float_bytes = 4 * table.size * (len(words) + (len(subwords.matrix) if subwords else 0))
    groups = [RowGroup(table.rows, np.arange(len(words)))]
    if subwords:  # the words' input rows are dropped, as they are part of their vectors
        used, indices = np.unique(subwords.ngrams.rows, return_inverse=True)
        ngrams = replace(subwords.ngrams, rows=indices.astype(np.int32))
        subwords = replace(subwords, ngrams=ngrams)
        groups.append(RowGroup(subwords.matrix, used.astype(np.int64), _NGRAM_WEIGHT))
    code_sizes = None
    if ratio > FLOAT16_RATIO:
        overhead = _overhead_bytes(VectorTable(words, table.rows, subwords), tokenizer)
        if float_bytes / ratio - overhead > _CODEBOOKS_TO_SPLIT * _codebook_bytes(table.size):
            groups[:1] = _split_by_frequency(groups[0], words.counts)
        code_sizes = _allocate_bytes(groups, float_bytes, overhead, ratio)
    parts = [
        _to_opq(group, code_sizes[i], seed, threads)
        if code_sizes and len(group.ids)
        else _to_float16(group)
        for i, group in enumerate(groups)
    ]
    if subwords:
        subwords = replace(subwords, matrix=CompressedRows(parts.pop()))
    return VectorTable(words, CompressedRows(*parts), subwords)


def _overhead_bytes(table: VectorTable, tokenizer: Tokenizer) -> int:
    """Count what a file holds beside the rows."""
    contents = Contents("")
    table.vocabulary._store(contents)
    tokenizer._store(contents)
    if table.subwords:
        table.subwords.ngrams.store(contents)
    deflate(contents)
    return _HEADER_BYTES + 4 * table.size + sum(array.nbytes for array in contents.arrays.values())


def _codebook_bytes(size: int) -> int:
    """Count the arrays of `OpqRows` that do not grow with the rows."""
    return 2 * size * (pq.CENTROIDS + size + 1) + 8 * size + 4 * NORM_LEVELS


def _split_by_frequency(words: RowGroup, counts: Int64s) -> list[RowGroup]:
    """Give the first quarter of the words more bytes, unless counts show it is no more frequent.

    Those words make up nearly all text, and their vectors are the least noisy.
    """
    quarter = len(counts) // 4
    if not quarter or (counts.any() and counts[:quarter].mean() <= 2 * counts[quarter:].mean()):
        return [words]
    frequent = RowGroup(words.matrix, words.ids[:quarter], _FREQUENT_WEIGHT)
    return [frequent, RowGroup(words.matrix, words.ids[quarter:])]


def _allocate_bytes(
    groups: list[RowGroup], float_bytes: int, overhead: int, ratio: float
) -> list[int] | None:
    """Return the bytes of a code in each group, or None if float16 is smaller."""
    size = groups[0].shape[1]
    rows = sum(len(group.ids) for group in groups)
    norms_and_codebooks = rows + len(groups) * _codebook_bytes(size)
    spare = float_bytes / ratio - (overhead + norms_and_codebooks)
    minimum = max(1, int(2 * size / ratio))  # half of what the ratio would give without overhead
    code_sizes = []
    for i, group in enumerate(groups):
        weights = sum(later.weight * len(later.ids) for later in groups[i:])
        code_sizes.append(min(size, max(minimum, int(spare * group.weight / max(1, weights)))))
        spare -= code_sizes[-1] * len(group.ids)
    if spare >= 0:
        return code_sizes
    opq_bytes = float_bytes / ratio - spare
    float16_bytes = overhead + 2 * size * rows
    warn(
        f"these vectors are too few or too short for a `ratio` of {ratio:g}, as their words and "
        f"tables need room too: it is about {float_bytes / min(opq_bytes, float16_bytes):.2g}"
    )
    return code_sizes if opq_bytes < float16_bytes else None


def _to_float16(group: RowGroup) -> Float16Rows:
    """Rows that would overflow float16, or lose precision in it, are scaled by a power of 2."""
    blocks = row_blocks(group.shape)
    inv_norms = np.concatenate([[0], *(inverse_norms(group.take(block)) for block in blocks)])
    longest = 1 / inv_norms[inv_norms > 0].min() if inv_norms.any() else 1
    is_in_range = _MIN_FLOAT16_NORM < longest < _MAX_FLOAT16_NORM
    exponent = 0 if is_in_range else int(np.log2(longest)) - _SCALED_NORM_EXPONENT
    values = np.empty(group.shape, np.float16)
    for block in blocks:
        values[block] = np.ldexp(group.take(block), -exponent)
    return Float16Rows(values, exponent)


def _to_opq(group: RowGroup, code_size: int, seed: int, threads: int) -> OpqRows:
    count, size = group.shape
    sampled = np.random.default_rng(seed).permutation(count)[: pq.SAMPLE_ROWS]
    sample = normalize_rows(group.take(sampled))
    mean = _round_to_float16(sample.mean(0, dtype=np.float64))
    sample -= mean
    eigenvalues, eigenvectors = np.linalg.eigh((sample.T @ sample).astype(np.float64))
    subspace_of_axis = _allocate_eigenvalues(eigenvalues, code_size)
    axes = _round_to_float16(eigenvectors.T[np.argsort(subspace_of_axis, kind="stable")])
    subspace_of_axis.sort()
    offsets = subspace_of_axis.searchsorted(np.arange(code_size + 1))
    subspaces = [slice(start, stop) for start, stop in pairwise(offsets)]
    centroids = _round_to_float16(pq.train_codebooks(sample @ axes.T, subspaces, seed, threads))
    codes = np.empty((count, code_size), np.uint8)
    inv_norms = np.empty(count, np.float32)

    def encode_block(block: slice) -> None:
        rows = group.take(block)
        inv_norms[block] = inverse_norms(rows)
        rotated = (rows * inv_norms[block, None] - mean) @ axes.T
        codes[block] = pq.encode(rotated, centroids, subspaces)

    with blas_threads(1):
        map_slices(encode_block, count, max(1, _VALUES_PER_TASK // size), threads)
    return OpqRows(codes, subspace_of_axis, *_quantise_norms(inv_norms), centroids, axes, mean)


def _round_to_float16(values: NDArray[Any]) -> Float32s:
    return values.astype(np.float16).astype(np.float32, order="C")


def _allocate_eigenvalues(eigenvalues: Float64s, subspaces: int) -> Int64s:
    """Give each axis, of rising eigenvalue, to a subspace, so that all need about 8 bits.

    For equal errors, an axis needs one bit more than an axis with a quarter of its variance.
    """
    floor = _MIN_RELATIVE_EIGENVALUE * eigenvalues.max() + _MIN_EIGENVALUE
    bits = np.log2(eigenvalues.clip(floor)) / 2
    bits = (bits - bits.mean() + _BITS_PER_CODE * subspaces / len(bits)).clip(_MIN_AXIS_BITS)
    heap = [(0.0, subspace) for subspace in range(subspaces)]
    subspace_of_axis = np.empty(len(bits), np.int64)
    for axis in reversed(range(len(bits))):
        total_bits, emptiest = heap[0]
        subspace_of_axis[axis] = emptiest
        heapq.heapreplace(heap, (total_bits + bits[axis], emptiest))
    return subspace_of_axis


def _quantise_norms(inv_norms: Float32s) -> tuple[Bytes, Float32s]:
    """Level 0 is zero. Half of the others are quantiles, and half are log-spaced over all norms."""
    nonzero = inv_norms > 0
    logs = -np.log(inv_norms[nonzero], dtype=np.float64) if nonzero.any() else np.zeros(1)
    quantiles = np.quantile(logs, np.linspace(0, 1, NORM_LEVELS // 2 + 1)[1:-1])
    levels = np.sort([*quantiles, *np.linspace(logs.min(), logs.max(), NORM_LEVELS // 2)])
    codes = np.zeros(len(inv_norms), np.uint8)
    codes[nonzero] = 1 + ((levels[1:] + levels[:-1]) / 2).searchsorted(logs)
    return codes, np.append(0, np.exp(levels)).astype(np.float32)

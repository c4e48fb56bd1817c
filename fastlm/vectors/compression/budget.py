"""Shares out a budget of bytes among the rows of a table, and codes them within it."""

import heapq
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastlm._base.arrays import Bytes, Float32s, Float64s, Int64s
from fastlm._base.threads import blas_threads, map_slices
from fastlm._base.warning import warn
from fastlm.io.container import Contents
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.vectors.compression import product_quantisation as quantised
from fastlm.vectors.compression.deflate import deflate
from fastlm.vectors.compression.matrices import CodedRows, Codes, Halves, row_blocks
from fastlm.vectors.search.exact import inverse_norms, unit
from fastlm.vectors.vector_table import VectorTable

HALF = 2  # the ratio of float16

_NGRAM_WEIGHT = 0.75  # a word has many n-grams, whose errors partly cancel
_HEADER_BYTES = 4096
_VALUES_AT_ONCE = 1 << 20


class Part(NamedTuple):
    """Some rows of a matrix, and their `weight` in the sharing of bytes."""

    matrix: Any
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
    subwords, ngram_parts = table.subwords, []
    floats = 4 * table.size * (len(table.vocabulary) + (len(subwords.matrix) if subwords else 0))
    if subwords:  # the words' own input rows are dropped, as they are part of their vectors
        used, places = np.unique(subwords.ngrams.rows, return_inverse=True)
        subwords = subwords._replace(ngrams=replace(subwords.ngrams, rows=places.astype(np.int32)))
        ngram_parts = [Part(subwords.matrix, used.astype(np.int64), _NGRAM_WEIGHT)]
    parts = [Part(table.rows, np.arange(len(table.vocabulary)))]
    widths = None
    if ratio > HALF:
        fixed = _fixed_bytes(VectorTable(table.vocabulary, table.rows, subwords), tokenizer)
        if floats / ratio - fixed > 16 * _codebook_bytes(table.size):
            parts = _by_frequency(parts[0], table.vocabulary.counts)
        widths = _share_out([*parts, *ngram_parts], floats, fixed, ratio)
    coded = [
        _in_codes(part, widths[at], seed, threads) if widths and len(part.ids) else _in_halves(part)
        for at, part in enumerate([*parts, *ngram_parts])
    ]
    if subwords:
        subwords = subwords._replace(matrix=CodedRows((coded.pop(),)))
    return VectorTable(table.vocabulary, CodedRows(tuple(coded)), subwords)


def _fixed_bytes(table: VectorTable, tokenizer: Tokenizer) -> int:
    """Count what a file holds beside the rows."""
    table.vocabulary._store(contents := Contents(""))
    tokenizer._store(contents)
    if table.subwords:
        table.subwords.ngrams.store(contents)
    deflate(contents)
    return _HEADER_BYTES + 4 * table.size + sum(array.nbytes for array in contents.arrays.values())


def _codebook_bytes(size: int) -> int:
    return 2 * size * (quantised.CENTROIDS + size + 1) + 8 * size + 4 * 256


def _by_frequency(words: Part, counts: Int64s) -> list[Part]:
    """The first quarter of the words gets twice the bytes, unless counts show that it is no
    more frequent. Those words make up nearly all text, and their vectors hold the least noise."""
    cut = len(counts) // 4
    if not cut or (counts.any() and counts[:cut].mean() <= 2 * counts[cut:].mean()):
        return [words]
    return [Part(words.matrix, words.ids[:cut], 2), Part(words.matrix, words.ids[cut:])]


def _share_out(parts: list[Part], floats: int, fixed: int, ratio: float) -> list[int] | None:
    """Return the bytes for a direction in each part, or None if float16 is smaller."""
    size, counts = parts[0].shape[1], [len(part.ids) for part in parts]
    fixed += sum(count + _codebook_bytes(size) for count in counts)
    spare, widths = floats / ratio - fixed, []
    least = max(1, int(2 * size / ratio))  # half of what the ratio would give without the rest
    for at, part in enumerate(parts):
        shares = sum(later.weight * len(later.ids) for later in parts[at:])
        widths.append(min(size, max(least, int(spare * part.weight / max(1, shares)))))
        spare -= widths[-1] * counts[at]
    if spare >= 0:
        return widths
    coded = floats / ratio - spare
    halves = fixed - len(parts) * _codebook_bytes(size) + (2 * size - 1) * sum(counts)
    warn(
        f"these vectors are too few or too short for a `ratio` of {ratio:g}, as their words and "
        f"tables need room too: it is about {floats / min(coded, halves):.2g}"
    )
    return widths if coded < halves else None


def _in_halves(part: Part) -> Halves:
    scales = np.concatenate([[0], *(inverse_norms(part.take(b)) for b in row_blocks(part.shape))])
    longest = 1 / scales[scales > 0].min() if scales.any() else 1
    exponent = 0 if 2**-6 < longest < 2**15 else int(np.log2(longest)) - 8
    values = np.empty(part.shape, np.float16)
    for block in row_blocks(part.shape):
        values[block] = np.ldexp(part.take(block), -exponent)
    return Halves(values, exponent)


def _in_codes(part: Part, width: int, seed: int, threads: int) -> Codes:
    count, size = part.shape
    chosen = np.random.default_rng(seed).permutation(count)[: quantised.SAMPLE_ROWS]
    sample = unit(part.take(chosen))
    mean = _rounded(sample.mean(0, dtype=np.float64))
    sample -= mean
    variances, axes = np.linalg.eigh((sample.T @ sample).astype(np.float64))
    owners = _deal_axes(variances, width)
    order = np.argsort(owners, kind="stable")
    axes, owners = _rounded(axes.T[order]), owners[order]
    cuts = owners.searchsorted(np.arange(width + 1))
    slices = list(map(slice, cuts[:-1], cuts[1:]))
    centroids = _rounded(quantised.learn_centroids(sample @ axes.T, slices, seed, threads))
    codes, scales = np.empty((count, width), np.uint8), np.empty(count, np.float32)

    def code(block: slice) -> None:
        scales[block] = inverse_norms(rows := part.take(block))
        steps = (rows * scales[block, None] - mean) @ axes.T
        codes[block] = quantised.encode(steps, centroids, slices)

    with blas_threads(1):
        map_slices(code, count, max(1, _VALUES_AT_ONCE // size), threads)
    return Codes(codes, owners, *_code_lengths(scales), centroids, axes, mean)


def _rounded(values: Any) -> Float32s:
    return values.astype(np.float16).astype(np.float32, order="C")


def _deal_axes(variances: Float64s, slices: int) -> Int64s:
    """Give each axis, of rising variance, to a slice, so that all slices need about 8 bits.

    For equal errors, an axis needs a bit more than one with a quarter of its variance.
    """
    bits = np.log2(variances.clip(1e-6 * variances.max() + 1e-30)) / 2
    bits = (bits - bits.mean() + 8 * slices / len(bits)).clip(0.01)
    loads, owners = [(0.0, at) for at in range(slices)], np.empty(len(bits), np.int64)
    for axis in reversed(range(len(bits))):
        load, owners[axis] = loads[0]
        heapq.heapreplace(loads, (load + bits[axis], loads[0][1]))
    return owners


def _code_lengths(scales: Float32s) -> tuple[Bytes, Float32s]:
    """Level 0 is zero. Half of the others lie where lengths are common, and half span them all."""
    logs = -np.log(scales[scales > 0], dtype=np.float64) if scales.any() else np.zeros(1)
    common = np.quantile(logs, np.linspace(0, 1, 129)[1:-1])
    levels = np.sort([*common, *np.linspace(logs.min(), logs.max(), 128)])
    lengths = np.zeros(len(scales), np.uint8)
    lengths[scales > 0] = 1 + ((levels[1:] + levels[:-1]) / 2).searchsorted(logs)
    return lengths, np.append(0, np.exp(levels)).astype(np.float32)

"""Product quantisation (PQ; Jégou, Douze and Schmid, 2011): a byte for each subspace of a row.

A subspace is a slice of the columns, and its codebook is 256 centroids from k-means. The paper is
"Product quantization for nearest neighbor search".
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Bytes, Float32s, slices
from fastlm._base.checks import check_int
from fastlm._base.errors import InputError
from fastlm._base.threads import map_slices, run_in_threads
from fastlm._native.isa import kernels
from fastlm.formats.fasttext import CENTROIDS as CENTROIDS
from fastlm.formats.fasttext import QuantisedMatrix
from fastlm.vectors.kmeans import Assignment, Labels, lloyd

SAMPLE_ROWS = 128 * CENTROIDS

_MAX_ITERATIONS = 25
_TOLERANCE = 0.003  # the fraction of the loss that an iteration must remove
_ROWS_PER_TASK = 1 << 15
_MIN_DIVISOR = 1e-9
_POINT_PADDING = 64  # what the widest kernel takes at once


def quantise(
    matrix: Float32s, width: int, *, with_norms: bool = False, seed: int = 1, threads: int = 1
) -> QuantisedMatrix:
    """Quantise as fastText does, in subspaces of `width` columns. `threads` change no bit.

    `with_norms` encodes the rows at unit length, and spends a byte more on each norm.
    """
    check_int("width", width, 1)
    rows, columns = matrix.shape
    width = min(width, columns)
    norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float32, casting="same_kind"))
    if not np.isfinite(norms).all():
        raise InputError("a matrix with infinite or missing values cannot be quantised")
    divisors = np.where((norms > 0) & with_norms, norms, 1).astype(np.float32)[:, None]
    subspaces = slices(columns, width)
    codes = np.empty((rows, len(subspaces)), np.uint8)
    sample = np.random.default_rng(seed).choice(rows, min(rows, SAMPLE_ROWS), replace=False)
    centroids = train_codebooks(matrix[sample] / divisors[sample], subspaces, seed, threads)

    def encode_block(block: slice) -> None:
        codes[block] = encode(matrix[block] / divisors[block], centroids, subspaces)

    map_slices(encode_block, rows, _ROWS_PER_TASK, threads)
    coded_norms = quantise(norms[:, None], 1, seed=seed, threads=threads) if with_norms else None
    return QuantisedMatrix(codes, centroids, width, coded_norms)


def train_codebooks(sample: Float32s, subspaces: list[slice], seed: int, threads: int) -> Float32s:
    """Return the codebooks side by side, as a matrix of CENTROIDS x columns."""
    centroids = np.zeros((CENTROIDS, sample.shape[1]), np.float32)

    def train(subspace: slice) -> None:
        codebook = _kmeans(sample[:, subspace], np.random.default_rng([seed, subspace.start]))
        centroids[: len(codebook), subspace] = codebook

    run_in_threads((partial(train, subspace) for subspace in subspaces), threads)
    return centroids


def encode(rows: Float32s, centroids: Float32s, subspaces: list[slice]) -> Bytes:
    points = _TransposedPoints(rows)
    labels = [points.assign(centroids[:, subspace], subspace).labels for subspace in subspaces]
    return np.stack(labels, 1).astype(np.uint8, copy=False)


class _TransposedPoints:
    """Rows as the kernel takes them: transposed and padded."""

    def __init__(self, rows: Float32s) -> None:
        self._count = len(rows)
        self._kernel = kernels().nearest_centroids
        padded_count = len(rows) + -len(rows) % _POINT_PADDING
        self._padded = np.zeros((rows.shape[1], padded_count), np.float32)
        self.columns = self._padded[:, : len(rows)]
        self.columns[:] = rows.T

    def assign(self, centroids: Float32s, subspace: slice = slice(None)) -> Assignment:
        """Find each row's nearest centroid within a `subspace`, and its squared distance."""
        codes, distances = np.empty((2, self._padded.shape[1]), np.float32)
        centroids = np.ascontiguousarray(centroids, np.float32)
        self._kernel(self._padded[subspace], centroids, codes, distances)
        return Assignment(codes[: self._count].astype(np.uint8), distances[: self._count])


def _kmeans(rows: Float32s, random: np.random.Generator) -> Float32s:
    if len(rows) <= CENTROIDS:
        return rows
    points = _TransposedPoints(rows)

    def draw(current: Assignment, count: int) -> Float32s:
        """Sample rows without replacement, by their squared distances, as k-means++ does."""
        keys = current.scores / (random.standard_exponential(len(rows), np.float32) + _MIN_DIVISOR)
        return rows[np.argpartition(keys, -count)[-count:]]

    def update(labels: Labels) -> tuple[Float32s, NDArray[np.bool_]]:
        sizes = np.bincount(labels, minlength=CENTROIDS)
        sums = [np.bincount(labels, column, CENTROIDS) for column in points.columns]
        return (np.transpose(sums) / np.maximum(sizes, 1)[:, None]).astype(np.float32), sizes == 0

    def has_converged(previous: Assignment | None, current: Assignment) -> bool:
        previous_loss = previous.scores.sum(dtype=np.float64) if previous else np.inf
        return not 0 < current.scores.sum(dtype=np.float64) < (1 - _TOLERANCE) * previous_loss

    seeds = rows[:1]
    while len(seeds) < CENTROIDS:  # each pass doubles them
        seeds = np.concatenate([seeds, draw(points.assign(seeds), len(seeds))])
    return lloyd(seeds, _MAX_ITERATIONS, points.assign, update, draw, has_converged)[0]

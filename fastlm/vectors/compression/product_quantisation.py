"""Product quantisation: a byte stands for each slice of a row."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastlm._base.arrays import Bytes, Float32s
from fastlm._base.checks import check_int
from fastlm._base.errors import InputError
from fastlm._base.threads import run_in_threads
from fastlm._native.isa import kernels

CENTROIDS = 256
SAMPLE_ROWS = 128 * CENTROIDS

_MAX_ROUNDS = 25
_SETTLED = 0.003  # the share of the error that a round must remove
_CODED_ROWS = 1 << 15
_POINTS_AT_ONCE = 64  # in the widest kernel


@dataclass(frozen=True, eq=False)
class Quantised:
    """A matrix. Its slices have `width` columns, but the last may have fewer."""

    codes: Bytes  # rows x slices
    centroids: Float32s  # CENTROIDS x columns: a code chooses a row of its own slice
    width: int
    norms: "Quantised | None" = None  # one column that scales the rows

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), self.centroids.shape[1]

    def __getitem__(self, rows: Any) -> Float32s:
        """Decode a slice or an array of rows."""
        columns = np.arange(self.shape[1])
        matrix = self.centroids[self.codes[rows][..., columns // self.width], columns]
        return np.ascontiguousarray(matrix if self.norms is None else matrix * self.norms[rows])


def quantise(
    matrix: Float32s, width: int, *, with_norms: bool = False, seed: int = 1, threads: int = 1
) -> Quantised:
    """Run k-means on each slice. The result does not depend on `threads`.

    `with_norms` codes the rows at unit length, and spends a byte more on each length.
    """
    check_int("width", width, 1)
    rows, columns = matrix.shape
    width = min(width, columns)
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float32, casting="same_kind"))
    if not np.isfinite(lengths).all():
        raise InputError("a matrix with infinite or missing values cannot be quantised")
    divisors = np.where((lengths > 0) & with_norms, lengths, 1).astype(np.float32)[:, None]
    slices = [slice(start, start + width) for start in range(0, columns, width)]
    codes = np.empty((rows, len(slices)), np.uint8)
    sample = np.random.default_rng(seed).choice(rows, min(rows, SAMPLE_ROWS), replace=False)
    centroids = learn_centroids(matrix[sample] / divisors[sample], slices, seed, threads)

    def code(start: int) -> None:
        block = slice(start, start + _CODED_ROWS)
        codes[block] = encode(matrix[block] / divisors[block], centroids, slices)

    run_in_threads((partial(code, start) for start in range(0, rows, _CODED_ROWS)), threads)
    norms = quantise(lengths[:, None], 1, seed=seed, threads=threads) if with_norms else None
    return Quantised(codes, centroids, width, norms)


def learn_centroids(sample: Float32s, slices: list[slice], seed: int, threads: int) -> Float32s:
    centroids = np.zeros((CENTROIDS, sample.shape[1]), np.float32)

    def learn(part: slice) -> None:
        centres = _kmeans(sample[:, part], np.random.default_rng([seed, part.start]))
        centroids[: len(centres), part] = centres

    run_in_threads((partial(learn, part) for part in slices), threads)
    return centroids


def encode(rows: Float32s, centroids: Float32s, slices: list[slice]) -> Bytes:
    points = _Points(rows)
    return np.stack([points.nearest(centroids[:, part], part)[0] for part in slices], 1)


class _Points:
    """Rows as the kernel takes them: transposed and padded."""

    def __init__(self, rows: Float32s) -> None:
        self._count, self._assign = len(rows), kernels().nearest_centroids
        padded = len(rows) + -len(rows) % _POINTS_AT_ONCE
        self._padded = np.zeros((rows.shape[1], padded), np.float32)
        self.columns = self._padded[:, : len(rows)]
        self.columns[:] = rows.T

    def nearest(self, centres: Float32s, part: slice = slice(None)) -> tuple[Bytes, Float32s]:
        """Return each row's nearest centre and its squared distance, within `part` of the row."""
        found = np.empty((2, self._padded.shape[1]), np.float32)
        self._assign(self._padded[part], np.ascontiguousarray(centres, np.float32), *found)
        return found[0, : self._count].astype(np.uint8), found[1, : self._count]


def _kmeans(rows: Float32s, random: np.random.Generator) -> Float32s:
    if len(rows) <= CENTROIDS:
        return rows
    points = _Points(rows)

    def draw(distances: Float32s, count: int) -> Float32s:
        """Choose rows with chances that follow their squared distances, as k-means++ does."""
        keys = distances / (random.standard_exponential(len(rows), np.float32) + 1e-9)
        return rows[np.argpartition(keys, -count)[-count:]]

    centres = rows[:1]
    while len(centres) < CENTROIDS:
        centres = np.concatenate([centres, draw(points.nearest(centres)[1], len(centres))])
    error = np.inf
    for _ in range(_MAX_ROUNDS):
        codes, distances = points.nearest(centres)
        before, error = error, distances.sum(dtype=np.float64)
        if not 0 < error < (1 - _SETTLED) * before:
            break
        sizes = np.bincount(codes, minlength=CENTROIDS)
        sums = [np.bincount(codes, column, CENTROIDS) for column in points.columns]
        centres = (np.transpose(sums) / np.maximum(sizes, 1)[:, None]).astype(np.float32)
        if len(empty := np.flatnonzero(sizes == 0)):
            centres[empty] = draw(distances, len(empty))
    return centres

"""Matrices that take less memory than float32. They decode only the rows that are asked for."""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastlm._base.arrays import Bytes, Float32s, Int64s, slices
from fastlm._base.checks import check_int
from fastlm._native.algebra.codes import decode, float16_to_float32, sum_lookups
from fastlm.io.container import Contents
from fastlm.vectors.compression.product_quantisation import CENTROIDS

NORM_LEVELS = 256
_MAX_EXPONENT = 200  # beyond that of any float32
_VALUES_PER_BLOCK = 1 << 17  # decoded, they stay in cache


def row_blocks(shape: tuple[int, ...]) -> list[slice]:
    return slices(shape[0], max(1, _VALUES_PER_BLOCK // shape[1]))


@dataclass(frozen=True, eq=False)
class Float16Rows:
    """Rows in float16, times 2 to the `exponent`."""

    values: NDArray[np.float16]
    exponent: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def first(self, count: int) -> "Float16Rows":
        return Float16Rows(self.values[:count], self.exponent)

    def decode(self, rows: slice | Int64s) -> Float32s:
        bits = self.values[rows].view(np.uint16)
        floats = float16_to_float32(bits.ravel()).reshape(bits.shape)
        return np.ldexp(floats, self.exponent) if self.exponent else floats

    def dots(self, query: Float32s) -> Float32s:
        return np.concatenate([self.decode(block) @ query for block in row_blocks(self.shape)])

    def store(self, contents: Contents, prefix: str) -> None:
        contents.arrays[prefix + "halves"] = self.values
        contents.facts[prefix + "exponent"] = self.exponent

    @staticmethod
    def restore(contents: Contents, prefix: str, size: int) -> "Float16Rows":
        exponent = contents.facts[prefix + "exponent"]
        check_int("exponent", exponent, -_MAX_EXPONENT, _MAX_EXPONENT)
        return Float16Rows(contents.array(prefix + "halves", np.float16, None, size), exponent)


@dataclass(frozen=True, eq=False)
class OpqRows:
    """Rows in optimised product quantisation: norm * (mean + decoded centroids @ axes).

    The floats of the last three arrays are all exact in float16, as which they are stored.
    """

    codes: Bytes  # rows x subspaces
    subspace_of_axis: Int64s  # rising
    norm_codes: Bytes  # indices into the next
    norm_levels: Float32s
    centroids: Float32s  # CENTROIDS x axes: the codebooks of all subspaces, side by side
    axes: Float32s  # the rotation, an axis in each row
    mean: Float32s

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.codes), len(self.mean)

    def first(self, count: int) -> "OpqRows":
        return replace(self, codes=self.codes[:count], norm_codes=self.norm_codes[:count])

    def decode(self, rows: slice | Int64s) -> Float32s:
        decoded = decode(self.codes[rows], self.centroids, self.subspace_of_axis) @ self.axes
        decoded += self.mean
        decoded *= self.norm_levels[self.norm_codes[rows], None]
        return decoded

    def dots(self, query: Float32s) -> Float32s:
        """Asymmetric distance computation (ADC; Jégou, Douze and Schmid, 2011).

        Nothing is decoded: a table holds the query's product with each centroid of each subspace.
        """
        starts = self.subspace_of_axis.searchsorted(np.arange(self.codes.shape[1]))
        tables = np.add.reduceat(self.centroids * (self.axes @ query), starts, axis=1).T.copy()
        tables[0] += self.mean @ query
        return sum_lookups(self.codes, tables) * self.norm_levels.take(self.norm_codes)

    def store(self, contents: Contents, prefix: str) -> None:
        arrays: dict[str, NDArray[Any]] = {
            "codes": self.codes,
            "owners": self.subspace_of_axis,
            "lengths": self.norm_codes,
            "levels": self.norm_levels,
            "centroids": self.centroids.astype(np.float16),
            "axes": self.axes.astype(np.float16),
            "mean": self.mean.astype(np.float16),
        }
        contents.arrays.update({prefix + key: array for key, array in arrays.items()})

    @staticmethod
    def restore(contents: Contents, prefix: str, size: int) -> "OpqRows":
        def floats(key: str, dtype: DTypeLike, *shape: int) -> Float32s:
            array = contents.array(prefix + key, dtype, *shape)
            if not np.isfinite(array).all():
                raise ValueError(f"{prefix}{key} is not finite")
            return array.astype(np.float32)

        codes = contents.array(prefix + "codes", np.uint8, None, None)
        subspaces = contents.array(prefix + "owners", np.int64, size).copy()
        covers_all = subspaces[0] == 0 and subspaces[-1] + 1 == codes.shape[1]
        if not (covers_all and np.isin(np.diff(subspaces), (0, 1)).all()):
            raise ValueError(f"{prefix}owners is out of order")
        return OpqRows(
            codes,
            subspaces,
            contents.array(prefix + "lengths", np.uint8, len(codes)),
            floats("levels", np.float32, NORM_LEVELS),
            floats("centroids", np.float16, CENTROIDS, size),
            floats("axes", np.float16, size, size),
            floats("mean", np.float16, size),
        )


class CompressedRows:
    """A matrix in `parts`, one below the other, each with its own precision."""

    def __init__(self, *parts: Float16Rows | OpqRows) -> None:
        self.parts = parts
        offsets = [0, *accumulate(part.shape[0] for part in parts)]
        self.shape = offsets[-1], parts[0].shape[1]
        self._spans = list(zip(parts, offsets[:-1], offsets[1:], strict=True))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: int | slice | list[int] | NDArray[Any]) -> Float32s:
        """Decode a row, a slice, or an array of rows. No row is counted from the end."""
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(len(self)))
        ids = np.asarray(rows, np.int64).ravel()
        decoded = np.empty((len(ids), self.shape[1]), np.float32)
        for block in row_blocks(decoded.shape):
            for part, start, stop in self._spans:
                in_part = (ids[block] >= start) & (ids[block] < stop)
                if in_part.any():
                    decoded[block][in_part] = part.decode(ids[block][in_part] - start)
        return decoded.reshape(*np.shape(rows), self.shape[1])

    def first(self, count: int) -> "CompressedRows":
        parts = (part.first(max(0, count - start)) for part, start, _ in self._spans)
        return CompressedRows(*parts)

    def dots(self, query: Float32s) -> Float32s:
        """Return the product of each row with a vector. There must be a row."""
        return np.concatenate([part.dots(query) for part in self.parts if part.shape[0]])


Rows = Float32s | CompressedRows


def first_rows(rows: Rows, count: int) -> Rows:
    """Return so many rows, without decoding or copying them."""
    return rows.first(count) if isinstance(rows, CompressedRows) else rows[:count]


def gather_rows(rows: Rows, ids: NDArray[Any]) -> tuple[Float32s, NDArray[Any], NDArray[Any]]:
    """Decode the distinct `ids`. Return those rows, their ids, and `ids` as indices into them.

    -1 is no row, and stays so.
    """
    used = np.unique(ids[ids >= 0])
    indices = np.where(ids < 0, -1, used.searchsorted(ids)).astype(ids.dtype)
    return np.ascontiguousarray(rows[used]), used, indices


def store_rows(contents: Contents, name: str, rows: Rows) -> None:
    if not isinstance(rows, CompressedRows):
        contents.arrays[name] = rows
        return
    contents.facts[f"{name}_parts"] = {"count": len(rows.parts), "shape": rows.shape}
    for number, part in enumerate(rows.parts):
        part.store(contents, f"{name}{number}_")


def restore_rows(contents: Contents, name: str, count: int | None, size: int | None) -> Rows:
    if name in contents.arrays:
        return contents.array(name, np.float32, count, size)
    facts = contents.facts[f"{name}_parts"]
    parts = []
    for number in range(facts["count"]):
        kind = Float16Rows if f"{name}{number}_halves" in contents.arrays else OpqRows
        parts.append(kind.restore(contents, f"{name}{number}_", size or facts["shape"][1]))
    rows = CompressedRows(*parts)
    if count not in (None, len(rows)):
        raise ValueError(f"{name} has {len(rows):,} rows")
    return rows

"""Matrices that take less room than float32. They decode only the rows that are asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Bytes, Float32s, Int64s
from fastlm._base.checks import check_int
from fastlm._native.algebra.codes import add_up, decode, widen
from fastlm.io.container import Contents
from fastlm.vectors.compression.product_quantisation import CENTROIDS

_VALUES_AT_ONCE = 1 << 17  # decoded, they stay in cache


def row_blocks(shape: tuple[int, ...]) -> Iterator[slice]:
    step = max(1, _VALUES_AT_ONCE // shape[1])
    return (slice(start, min(start + step, shape[0])) for start in range(0, shape[0], step))


@dataclass(frozen=True, eq=False)
class Halves:
    """Rows in float16, times 2 to the `exponent`."""

    values: NDArray[np.float16]
    exponent: int

    def __len__(self) -> int:
        return len(self.values)

    @property
    def size(self) -> int:
        return self.values.shape[1]

    def first(self, count: int) -> "Halves":
        return Halves(self.values[:count], self.exponent)

    def decode(self, rows: slice | Int64s) -> Float32s:
        floats = widen(self.values[rows].view(np.uint16).ravel()).reshape(-1, self.size)
        return np.ldexp(floats, self.exponent) if self.exponent else floats

    def dots(self, query: Float32s) -> Float32s:
        return np.concatenate([self.decode(b) @ query for b in row_blocks(self.values.shape)])

    def store(self, contents: Contents, prefix: str) -> None:
        contents.arrays[prefix + "halves"] = self.values
        contents.facts[prefix + "exponent"] = self.exponent

    @staticmethod
    def restore(contents: Contents, prefix: str, size: int) -> "Halves":
        check_int("exponent", exponent := contents.facts[prefix + "exponent"], -200, 200)
        return Halves(contents.array(prefix + "halves", np.float16, None, size), exponent)


@dataclass(frozen=True, eq=False)
class Codes:
    """A row is its length times its direction: the `mean` plus a quantised step on the `axes`.

    The floats of the last three arrays are all exact in float16, as which they are stored.
    """

    codes: Bytes  # rows x slices
    owners: Int64s  # the slice of each axis, rising
    lengths: Bytes  # choose among the `levels`
    levels: Float32s
    centroids: Float32s  # CENTROIDS x axes
    axes: Float32s  # one in each row
    mean: Float32s

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def size(self) -> int:
        return len(self.mean)

    def first(self, count: int) -> "Codes":
        return replace(self, codes=self.codes[:count], lengths=self.lengths[:count])

    def decode(self, rows: slice | Int64s) -> Float32s:
        decoded = decode(self.codes[rows], self.centroids, self.owners) @ self.axes
        decoded += self.mean
        decoded *= self.levels[self.lengths[rows], None]
        return decoded

    def dots(self, query: Float32s) -> Float32s:
        """Nothing is decoded: the query meets each centroid once, and a row adds up its own."""
        starts = self.owners.searchsorted(np.arange(self.codes.shape[1]))
        tables = np.add.reduceat(self.centroids * (self.axes @ query), starts, axis=1).T.copy()
        tables[0] += self.mean @ query
        return add_up(self.codes, tables) * self.levels.take(self.lengths)

    def store(self, contents: Contents, prefix: str) -> None:
        for name, array in vars(self).items():
            is_half = name in ("centroids", "axes", "mean")
            contents.arrays[prefix + name] = array.astype(np.float16) if is_half else array

    @staticmethod
    def restore(contents: Contents, prefix: str, size: int) -> "Codes":
        def floats(name: str, dtype: Any, *shape: int) -> Float32s:
            if not np.isfinite(array := contents.array(prefix + name, dtype, *shape)).all():
                raise ValueError(f"{prefix}{name} is not finite")
            return array.astype(np.float32)

        codes = contents.array(prefix + "codes", np.uint8, None, None)
        owners = contents.array(prefix + "owners", np.int64, size).copy()
        steps = np.diff(owners)
        if owners[0] != 0 or owners[-1] + 1 != codes.shape[1] or not np.isin(steps, (0, 1)).all():
            raise ValueError(f"{prefix}owners is out of order")
        return Codes(
            codes,
            owners,
            contents.array(prefix + "lengths", np.uint8, len(codes)),
            floats("levels", np.float32, 256),
            floats("centroids", np.float16, CENTROIDS, size),
            floats("axes", np.float16, size, size),
            floats("mean", np.float16, size),
        )


@dataclass(frozen=True, eq=False)
class CodedRows:
    """A matrix in `parts`, one below the other, each with its own precision."""

    parts: tuple[Halves | Codes, ...]

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.parts[0].size

    def _placed(self) -> Iterator[tuple[int, Halves | Codes]]:
        start = 0
        for part in self.parts:
            yield start, part
            start += len(part)

    def __getitem__(self, rows: Any) -> Float32s:
        """Decode a row, a slice, or an array of rows. No row is counted from the end."""
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(len(self)))
        ids = np.asarray(rows, np.int64)
        decoded = np.empty((*ids.shape, self.shape[1]), np.float32)
        ids, flat = ids.ravel(), decoded.reshape(-1, self.shape[1])
        for block in row_blocks(flat.shape):
            for start, part in self._placed():
                own = (ids[block] >= start) & (ids[block] < start + len(part))
                if own.any():
                    flat[block][own] = part.decode(ids[block][own] - start)
        return decoded

    def first(self, count: int) -> "CodedRows":
        return CodedRows(tuple(part.first(max(0, count - start)) for start, part in self._placed()))

    def dots(self, query: Float32s) -> Float32s:
        """Return the product of each row with a vector."""
        dots = [part.dots(query) for part in self.parts if len(part)]
        return np.concatenate([np.empty(0, np.float32), *dots])


Rows = Float32s | CodedRows


def store_rows(contents: Contents, name: str, rows: Rows) -> None:
    if not isinstance(rows, CodedRows):
        contents.arrays[name] = rows
        return
    contents.facts[f"{name}_parts"] = {"count": len(rows.parts), "shape": rows.shape}
    for number, part in enumerate(rows.parts):
        part.store(contents, f"{name}{number}_")


def has_rows(contents: Contents, name: str) -> bool:
    return name in contents.arrays or f"{name}_parts" in contents.facts


def restore_rows(contents: Contents, name: str, count: int | None, size: int | None) -> Rows:
    if name in contents.arrays:
        return contents.array(name, np.float32, count, size)
    facts = contents.facts[f"{name}_parts"]
    kinds = (
        (Halves if f"{name}{number}_halves" in contents.arrays else Codes, f"{name}{number}_")
        for number in range(facts["count"])
    )
    size = size or facts["shape"][1]
    rows = CodedRows(tuple(kind.restore(contents, prefix, size) for kind, prefix in kinds))
    if count not in (None, rows.shape[0]):
        raise ValueError(f"{name} has {len(rows):,} rows")
    return rows

"""Predictions as output. Pieces are looked up and joined, with no Python for each line."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Int32s, offsets_of
from fastlm._base.escaping import printable
from fastlm.cli.records.batch import Mask

Pieces = NDArray[np.object_]
"""Strings, with a row for each line. In a table of them the last is empty, for the index -1."""

_DIGITS = 9  # significant ones, which tell any two 32-bit floats apart
_MAX_ZEROS = 45  # after the point, of the least such float
_CELL_SEPARATOR = "|"


def _table(strings: Sequence[str]) -> Pieces:
    return np.array([*strings, ""], object)


_STARTS = _table(["0." + "0" * zeros for zeros in range(_MAX_ZEROS + 1)] + ["1."])
_TRIPLES = _table([f"{number:03}" for number in range(1000)])
_SCALES = 10.0 ** np.arange(_DIGITS, _DIGITS + _MAX_ZEROS + 1)


class LabelNames:
    """How each class is written. A model may have very many, so a table is made only if needed."""

    def __init__(self, classes: list[Any]) -> None:
        self.classes = classes

    @cached_property
    def in_text(self) -> Pieces:
        return _table(list(map(printable, self.classes)))

    @cached_property
    def in_json(self) -> Pieces:
        return _table([json.dumps(c, ensure_ascii=not str(c).isprintable()) for c in self.classes])


@dataclass(frozen=True)
class Predictions:
    """Those of a batch: `ids` are rows of indices into the classes, padded with -1."""

    ids: Int32s
    probabilities: Float32s
    labels: LabelNames
    with_probabilities: bool
    names: ClassVar[tuple[str, ...]] = ("labels", "probabilities")

    def select(self, kept: Mask) -> "Predictions":
        return replace(self, ids=self.ids[kept], probabilities=self.probabilities[kept])

    def as_text(self) -> str:
        cells = [self.labels.in_text[self.ids]]
        if self.with_probabilities:
            cells += [_where(self.ids >= 0, "\t"), *self._decimals()]
        return self._lines(cells, "\t")

    def as_json(self) -> list[list[str]]:
        columns = [self.labels.in_json[self.ids]], self._decimals()
        return [self._lines(cells, ", ", "[", "]").split("\n")[:-1] for cells in columns]

    def as_cells(self) -> list[list[str]]:
        columns = [self.labels.in_text[self.ids]], self._decimals()
        return [self._lines(cells, _CELL_SEPARATOR).split("\n")[:-1] for cells in columns]

    def as_arrow(self, arrow: Any) -> list[Any]:
        is_filled = self.ids >= 0
        offsets = arrow.array(offsets_of(is_filled.sum(1)), arrow.int32())
        classes = self.labels.classes
        found = [classes[index] for index in self.ids[is_filled].tolist()]
        labels = arrow.array(found, arrow.array(classes[:1]).type)
        columns = labels, arrow.array(self.probabilities[is_filled])
        return [arrow.ListArray.from_arrays(offsets, values) for values in columns]

    def _decimals(self) -> list[Pieces]:
        """No two probabilities print alike. There is no exponent, which `sort -n` cannot read."""
        values = np.nan_to_num(self.probabilities).clip(0, 1).astype(np.float64)
        is_one = values == 1
        zeros = (-1 - np.floor(np.log10(np.where(is_one | (values == 0), 0.5, values)))).astype(int)
        digits = np.rint(values * ~is_one * _SCALES[zeros]).clip(0, _SCALES[0] - 1).astype(np.int32)
        start = np.where(is_one, _MAX_ZEROS + 1, zeros)
        is_padding = self.ids < 0
        triples = digits // 1_000_000, digits // 1000 % 1000, digits % 1000
        pieces = [_TRIPLES[np.where(is_padding, -1, triple)] for triple in triples]
        return [_STARTS[np.where(is_padding, -1, start)], *pieces]

    def _lines(self, cells: list[Pieces], separator: str, start: str = "", end: str = "") -> str:
        """Put the cells of each prediction together, with the separator between predictions."""
        count, width = self.ids.shape
        if width > 1:
            cells = [_where((self.ids >= 0) & (np.arange(width) > 0), separator), *cells]
        listed = np.stack(cells, axis=2).reshape(count, width * len(cells))
        starts, ends = (np.tile(np.array(text, object), (count, 1)) for text in (start, end + "\n"))
        return "".join(
            np.hstack([starts, listed, ends] if start else [listed, ends]).ravel().tolist()
        )


def _where(mask: Mask, text: str) -> Pieces:
    return _table([text])[mask.astype(np.int8) - 1]

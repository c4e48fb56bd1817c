"""Predictions as lines of output. Pieces are looked up and joined, with no Python for each line."""

import json
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Int32s
from fastlm._base.errors import SettingError
from fastlm._base.escaping import printable
from fastlm.cli.line_batches import Batch
from fastlm.io.tables.table import list_names
from fastlm.text.labels.fasttext_lines import PREFIX

Pieces = NDArray[np.object_]
"""Strings, with a row for each line. In a table of them the last is empty, for the index -1."""

_KEY_PREFIX = "predicted_"  # of the keys that we add, where a record has keys of those names


def _table(strings: Sequence[str]) -> Pieces:
    return np.array([*strings, ""], object)


# Six decimals come from two small tables.
_THOUSANDTHS = _table([f"{number / 1000:.3f}" for number in range(1001)])
_MILLIONTHS = _table([f"{number:03}" for number in range(1000)])


class Formatter:
    """Formats predictions: `ids` are rows of indices into `classes`, padded with -1."""

    def __init__(
        self, classes: list[Any], keep: Sequence[str], with_probabilities: bool, as_json: bool
    ) -> None:
        self._with_probabilities = with_probabilities
        self._as_json = as_json
        self._names = _table(list(map(_as_json if as_json else printable, classes)))
        self._kept = _label_mask(classes, keep) if keep else None

    def __call__(self, batch: Batch, ids: Int32s, probabilities: Float32s) -> str:
        kept = slice(None) if self._kept is None else self._kept[ids].any(1)
        if self._as_json:
            return _join(self._objects(batch, ids, probabilities)[kept])
        if self._kept is not None:
            lines = compress(batch.lines, np.asarray(kept).tolist())
            return "\n".join([*lines, ""])
        cells = [self._names[ids]]
        if self._with_probabilities:
            cells += [_where(ids >= 0, "\t"), *_decimals(ids, probabilities)]
        return _join(_side_by_side(_listed(ids, "\t", cells), "\n"))

    def _objects(self, batch: Batch, ids: Int32s, probabilities: Float32s) -> Pieces:
        labels = _listed(ids, ", ", [self._names[ids]])
        numbers = _listed(ids, ", ", _decimals(ids, probabilities))
        prefixes: Any = ""
        if batch.records is not None:
            prefixes = _column(map(_key_prefix, batch.records))
        first = '"' + prefixes + 'labels": [', labels
        second = '], "' + prefixes + 'probabilities": [', numbers
        return _side_by_side(self._object_starts(batch), *first, *second, "]}\n")

    def _object_starts(self, batch: Batch) -> Pieces | str:
        """A record is passed on as it was written. So is a kept text, whose line number is lost."""
        if batch.records is not None:
            return _column(map(_record_start, batch.lines, batch.records))
        if self._kept is None:
            return "{"
        texts = (line.removesuffix("\r") for line in batch.lines)
        return _column(f'{{"text": {_as_json(text)}, ' for text in texts)


def _record_start(line: str, record: dict[str, Any]) -> str:
    return line.strip()[:-1] + ", " if record else "{"


def _key_prefix(record: dict[str, Any]) -> str:
    prefix = ""
    while prefix + "labels" in record or prefix + "probabilities" in record:
        prefix += _KEY_PREFIX
    return prefix


def _column(strings: Iterable[str]) -> Pieces:
    return np.array(list(strings), object)[:, None]


def _label_mask(classes: list[Any], names: Sequence[str]) -> NDArray[np.bool_]:
    indices = {str(label): index for index, label in enumerate(classes)}
    mask = np.zeros(len(classes) + 1, bool)
    for name in names:
        index = indices.get(name, indices.get(name.removeprefix(PREFIX)))
        if index is None:
            raise SettingError(
                f"`keep` names {name!r}, which is none of the model's {len(classes):,} labels, "
                f"such as {list_names(indices)}"
            )
        mask[index] = True
    return mask


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=not str(value).isprintable())


def _where(mask: NDArray[np.bool_], text: str) -> Pieces:
    return _table([text])[mask.astype(np.int8) - 1]


def _decimals(ids: Int32s, probabilities: Float32s) -> list[Pieces]:
    millionths = np.rint(np.nan_to_num(probabilities).clip(0, 1) * 1e6).astype(np.int32)
    high, low = np.divmod(millionths, 1000)
    return [_THOUSANDTHS[np.where(ids < 0, -1, high)], _MILLIONTHS[np.where(ids < 0, -1, low)]]


def _listed(ids: Int32s, separator: str, cells: list[Pieces]) -> Pieces:
    """Put the cells of each prediction together, with the separator between predictions."""
    if ids.shape[1] > 1:
        cells = [_where((ids >= 0) & (np.arange(ids.shape[1]) > 0), separator), *cells]
    return np.stack(cells, axis=2).reshape(len(ids), -1)


def _side_by_side(*parts: Pieces | str) -> Pieces:
    lines = next(len(part) for part in parts if not isinstance(part, str))
    columns = [np.tile(np.array(p, object), (lines, 1)) if isinstance(p, str) else p for p in parts]
    return np.hstack(columns)


def _join(pieces: Pieces) -> str:
    return "".join(pieces.ravel().tolist())

"""Encodes the labels of texts as class ids, in compressed sparse rows."""

import ast
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.errors import InputError, WrongTypeError
from fastlm.io.dataframes import as_whole, is_dataframe, is_missing

Label = str | int

_SEVERAL = (list, tuple, set, frozenset, np.ndarray)


class Labels(NamedTuple):
    """Text i has the `classes` at `ids[offsets[i]:offsets[i + 1]]`, each once."""

    classes: list[Any]
    ids: Int32s
    offsets: Int64s

    @staticmethod
    def of(values: Any) -> "Labels":
        """Encode a label, or a list of labels, for each text. A missing value is no label."""
        items = _as_list(values)
        sizes = np.ones(len(items), np.int64)
        if any(issubclass(kind, _SEVERAL) for kind in set(map(type, items))):
            lists = [item if isinstance(item, _SEVERAL) else (item,) for item in items]
            sizes[:] = list(map(len, lists))
            items = list(chain.from_iterable(lists))
            if _is_indicator(items, sizes):
                raise InputError(
                    "the labels are rows of 0 and 1: give each text the list of its labels, as "
                    "MultiLabelBinarizer's inverse_transform does"
                )
        try:
            numbers = {item: number for number, item in enumerate(dict.fromkeys(items))}
        except TypeError as error:
            raise WrongTypeError(f"a label must be a string or an integer ({error})") from error
        ids = np.fromiter(map(numbers.__getitem__, items), np.int32, len(items))
        return Labels.tidy(list(map(_as_label, numbers)), ids, np.append(0, sizes.cumsum()))

    @staticmethod
    def tidy(names: Sequence[Label | None], ids: Int32s, offsets: Int64s) -> "Labels":
        """Sort the classes, and drop each None and each label that a text repeats."""
        distinct = {name for name in names if name is not None}
        kinds = {isinstance(name, str): name for name in distinct}
        if len(kinds) > 1:
            raise WrongTypeError(
                f"labels mix strings and integers, such as {kinds[True]!r} and {kinds[False]}: "
                "make them all one type"
            )
        classes = sorted(distinct)
        numbers: dict[Any, int] = {name: number for number, name in enumerate(classes)}
        ids = np.array([numbers.get(name, -1) for name in names], np.int32)[ids]
        texts = text_indices(offsets)
        kept = np.flatnonzero(ids >= 0)
        if (np.diff(offsets) > 1).any():
            firsts = np.unique(texts[kept] * len(classes) + ids[kept], return_index=True)[1]
            kept = kept[np.sort(firsts)]
        return Labels(classes, ids[kept], np.searchsorted(kept, offsets))


def text_indices(offsets: Int64s) -> Int64s:
    """Return the text that each entry belongs to."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def labels_in_cell(cell: Any, prefix: str) -> Any:
    """A cell of a file may hold fastText's labels, or a list as Python prints it."""
    if type(cell) is not str:
        return cell
    cell = cell.strip()
    if cell.startswith(prefix):
        return [label.strip(" \t,;") for label in cell.split(prefix)[1:]]
    if cell.startswith("[") and cell.endswith("]"):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return [str(label) for label in ast.literal_eval(cell)]
    return cell


def _as_list(values: Any) -> list[Any]:
    if is_dataframe(values) or hasattr(values, "__array__"):
        values = np.asarray(values, object)
        return (values[:, 0] if values.shape[1:] == (1,) else np.atleast_1d(values)).tolist()
    is_sparse = hasattr(values, "nnz")
    if is_sparse or isinstance(values, str | bytes | Mapping | set) or not np.iterable(values):
        raise WrongTypeError(
            "`labels` must hold a label, or a list of labels, for each text; not be "
            f"{type(values).__name__}. A column is named with `label_field`"
        )
    return list(values)


def _is_indicator(items: Iterable[Any], sizes: Int64s) -> bool:
    is_matrix = len(sizes) > 1 and sizes.min() == sizes.max() > 1
    return is_matrix and all(isinstance(i, Real | np.bool_) and i in (0, 1) for i in items)


def _as_label(value: Any) -> Label | None:
    if isinstance(value, np.generic):
        value = value.item()
    if is_missing(value):
        return None
    if isinstance(value, str):
        return value if value.strip() else None
    value = as_whole(value)
    if not isinstance(value, int):
        raise WrongTypeError(f"a label must be a string or an integer, not {value!r:.60}")
    return value

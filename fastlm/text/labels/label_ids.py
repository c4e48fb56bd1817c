"""Encodes the labels of texts as class ids, in compressed sparse rows."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fastlm._base.arrays import Int32s, Int64s, offsets_of, row_ids, select_rows
from fastlm._base.errors import WrongTypeError
from fastlm.io.dataframes import as_whole, is_dataframe, is_missing, plain_column
from fastlm.text.labels.label_names import (
    LabelFormat,
    merge_spellings,
    refuse_indicators,
    refuse_joined,
    split_cells,
)

Label = str | int

_SEVERAL = (list, tuple, set, frozenset, np.ndarray)
_DEFAULT_FORMAT = LabelFormat()


class Labels(NamedTuple):
    """Text i has the `classes` at `ids[offsets[i]:offsets[i + 1]]`, each once."""

    classes: list[Any]
    ids: Int32s
    offsets: Int64s

    @staticmethod
    def of(values: Any, form: LabelFormat = _DEFAULT_FORMAT, from_file: bool = False) -> "Labels":
        """Encode a label, or a list of labels, for each text. A missing value is no label."""
        cells, ids, offsets = number_cells(_as_list(values))
        return Labels.of_cells(list(map(_as_label, cells)), ids, offsets, form, from_file)

    @staticmethod
    def of_cells(
        cells: Sequence[Any],
        ids: Int32s,
        offsets: Int64s,
        form: LabelFormat,
        from_file: bool = False,
    ) -> "Labels":
        """Find the classes, where text i has the `cells` at `ids[offsets[i]:offsets[i + 1]]`."""
        written = Labels.tidy(cells, ids, offsets)
        if not written.classes or not isinstance(written.classes[0], str):
            return written
        labels = written._replace_each(split_cells(written.classes, form, from_file))
        if form.exact:
            return labels
        counts = dict(zip(labels.classes, np.bincount(labels.ids).tolist(), strict=False))
        merged = merge_spellings(counts, form.known_names)
        labels = labels._replace_each([[merged.get(name, name)] for name in labels.classes])
        if form.separator is None:
            refuse_joined(labels.classes, form.known_names, np.diff(labels.offsets))
        return labels

    def _replace_each(self, lists: list[list[str]]) -> "Labels":
        """Put a list of labels in the place of each class."""
        if all(names == [name] for names, name in zip(lists, self.classes, strict=True)):
            return self
        ids, starts = select_rows(offsets_of(list(map(len, lists))), self.ids)
        names = [name or None for name in chain.from_iterable(lists)]
        return Labels.tidy(names, ids.astype(np.int32), starts[self.offsets])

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


def number_cells(items: list[Any]) -> tuple[list[Any], Int32s, Int64s]:
    """Return the distinct values among the items or in them, and as CSR each item's indices."""
    sizes = np.ones(len(items), np.int64)
    if any(issubclass(kind, _SEVERAL) for kind in set(map(type, items))):
        lists = [item if isinstance(item, _SEVERAL) else (item,) for item in items]
        sizes[:] = list(map(len, lists))
        items = list(chain.from_iterable(lists))
        if _is_indicator(items, sizes):
            refuse_indicators([str([int(item) for item in lists[0]])])
    try:
        numbers = {item: number for number, item in enumerate(dict.fromkeys(items))}
    except TypeError as error:
        raise WrongTypeError(f"a label must be a string or an integer ({error})") from error
    ids = np.fromiter(map(numbers.__getitem__, items), np.int32, len(items))
    return list(numbers), ids, offsets_of(sizes)


def text_indices(offsets: Int64s) -> Int64s:
    """Return the text that each entry belongs to."""
    return row_ids(offsets)


def _as_list(values: Any) -> list[Any]:
    values = plain_column(values)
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

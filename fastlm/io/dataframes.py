"""Reads the frames and columns of pandas, Polars and Arrow, through narwhals."""

from typing import Any

import numpy as np


def is_dataframe(value: object) -> bool:
    """Say if it is a table with named columns, as those of pandas, Polars and Arrow are."""
    return hasattr(type(value), "columns") or hasattr(value, "columns")


def column_names(frame: Any) -> list[Any]:
    table = _as_narwhals(frame)
    return list(table.column_names if hasattr(table, "column_names") else table.columns)


def columns_by_name(frame: Any, names: list[Any]) -> list[Any]:
    """Return columns of a frame, whose items are Python's values. A lazy frame is run for them."""
    table = _as_narwhals(frame)
    if table is not frame and hasattr(table, "collect"):
        table = table.select(list(dict.fromkeys(names))).collect()
    columns = [table[name] for name in names]
    return columns if table is frame else [column.to_list() for column in columns]


def plain_column(values: Any) -> Any:
    """Return a column, or a frame of just one, so that its items are Python's values.

    Arrow's would be scalars, and the lists of Polars would be series. Anything else passes.
    """
    if type(values) is list:
        return values
    if is_dataframe(values):
        names = column_names(values)
        return columns_by_name(values, names)[0] if len(names) == 1 else values
    if hasattr(values, "to_pylist"):  # narwhals takes only the chunked ones of Arrow's arrays
        return values.to_pylist()
    is_foreign = hasattr(values, "to_list") and not hasattr(values, "iloc")
    return values.to_list() if is_foreign else values


def _as_narwhals(frame: Any) -> Any:
    """A frame of pandas needs no help, and may repeat a name, which narwhals refuses."""
    if hasattr(frame, "iloc"):
        return frame
    import narwhals  # slow to import

    return narwhals.from_native(frame, pass_through=True)


def is_missing(value: Any) -> bool:
    """Say if it is None, NaN, NaT or NA. The last cannot even be compared."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, float | np.floating) and bool(np.isnan(value))


def as_whole(value: Any) -> Any:
    """Give 7.0 back as 7: one missing value turns a column of integers into floats."""
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return int(value) if is_whole else value


def as_text(value: Any) -> str:
    """Write a cell as delimited text would have it."""
    value = int(value) if isinstance(value, bool) else as_whole(value)
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return "" if is_missing(value) else str(value).strip()

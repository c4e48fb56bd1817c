"""Recognises data frames, and their missing and whole values, without importing pandas."""

from typing import Any

import numpy as np


def is_dataframe(value: object) -> bool:
    """Say if it is a table with named columns, as those of pandas, Polars and Arrow are."""
    return hasattr(value, "columns")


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

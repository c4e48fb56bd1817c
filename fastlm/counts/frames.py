"""Rows as the data frames that scikit-learn's `set_output` asks for."""

from importlib import import_module
from typing import Any

from scipy.sparse import issparse

from fastlm._base.errors import MissingExtraError
from fastlm._base.memory import require_memory

OUTPUTS = ("default", "pandas", "polars")


def as_frame(library: str, rows: Any, names: list[str], source: Any) -> Any:
    """A pandas frame keeps the index of `source`, and sparse rows stay sparse in it."""
    try:
        frames = import_module(library)
    except ImportError as error:
        raise MissingExtraError(f"`set_output` needs {library}: pip install {library}") from error
    if library == "polars":
        if issparse(rows):
            size = 8 * rows.shape[0] * rows.shape[1]
            require_memory(size, "a polars frame, which is dense,", "lower `max_vocab`")
            rows = rows.toarray()
        return frames.DataFrame(rows, schema=names, orient="row")
    is_indexed = isinstance(source, frames.Series | frames.DataFrame)
    index = source.index if is_indexed and len(source) == rows.shape[0] else None
    if issparse(rows):  # pandas 3 would show the zeros of floats as NaN
        return frames.DataFrame.sparse.from_spmatrix(rows, index, names).fillna(0)
    return frames.DataFrame(rows, index, names)

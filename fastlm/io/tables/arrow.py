"""Parquet and Arrow files, read in batches."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from operator import methodcaller
from typing import IO, Any

from fastlm._base.errors import InputError
from fastlm._base.extras import import_extra
from fastlm.io.files import PathLike, display_name, open_seekable
from fastlm.io.tables.nested import first_steps, value_at

SUFFIXES = (".parquet", ".pq", ".arrow", ".arrows", ".feather", ".ipc")

_BATCH_ROWS = 1024
_BUFFER_BYTES = 1 << 20
_ARROW_MAGIC = b"ARROW1"
_TO_LIST = methodcaller("to_pylist")


def read_arrow(path: PathLike, wanted: Collection[str]) -> Iterator[list[Any]]:
    """Yield the names of all columns and of those `wanted`, in any case, and then their rows."""
    arrow = import_extra("pyarrow", "arrow")
    batches = read_batches(path, wanted)
    schema = next(batches)
    names = _among(schema.names, wanted)
    nested = [key for key in wanted if "." in key and key.lower() not in map(str.lower, names)]
    nested = [key for key in nested if field_values(schema.empty_table(), key) is not None]
    names = [name for name in names if name.lower() in map(str.lower, wanted)] if nested else names
    yield [schema.names, names + nested]
    for batch in batches:
        with _reporting_damage(path):
            columns = [column.to_pylist() for column in batch.select(names).columns]
            columns += [field_values(arrow.Table.from_batches([batch]), key) for key in nested]
        yield from map(list, zip(*columns, strict=True))


def field_values(
    table: Any, name: str, to_list: Callable[[Any], list[Any]] = _TO_LIST
) -> list[Any] | None:
    """Return the values of a column or of a nested field, or None if the table has neither."""
    is_struct = import_extra("pyarrow", "arrow").types.is_struct
    while step := next(first_steps(table.column_names, name), None):
        key, rest = step
        table = table.select([table.column_names.index(key)])
        if not rest:
            return to_list(table[0])
        if not is_struct(table[0].type):  # lists are left to Python
            return [value_at(value, rest) for value in to_list(table[0])]
        table = table.flatten()  # which names the struct's fields with dots
    return None


def read_batches(path: PathLike, wanted: Collection[str]) -> Iterator[Any]:
    """Yield the schema, and then record batches with at least the columns `wanted`, or with all."""
    arrow = import_extra("pyarrow", "arrow")
    with open_seekable(path) as file, _reporting_damage(path):
        schema, batches = _open(arrow, file, wanted)
        yield schema
        for batch in batches:
            for start in range(0, batch.num_rows, _BATCH_ROWS):  # the writer chose its size
                yield batch.slice(start, _BATCH_ROWS)


@contextmanager
def _reporting_damage(path: PathLike) -> Iterator[None]:
    arrow = import_extra("pyarrow", "arrow")
    try:
        yield
    except (arrow.ArrowException, OSError, ValueError, KeyError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise InputError(
            f"{display_name(path)} is cut short, damaged, or neither Parquet nor Arrow "
            f"({' '.join(str(error).split())[:200]}): copy it again, or rename it"
        ) from error


def _among(names: list[str], wanted: Collection[str]) -> list[str]:
    """Return the columns that are wanted or hold a nested field that is, or else all."""
    holders = {name for key in wanted for name, _ in first_steps(names, key)}
    return [name for name in names if name in holders] or names


def _open(arrow: Any, file: IO[bytes], wanted: Collection[str]) -> tuple[Any, Iterator[Any]]:
    magic = file.read(len(_ARROW_MAGIC))
    file.seek(0)
    if magic.startswith(b"PAR1"):
        parquet = import_extra("pyarrow.parquet", "arrow")
        # Without these, a whole row group is read at once.
        reader = parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        schema = reader.schema_arrow
        columns = _among(schema.names, wanted) if wanted else None
        return schema, reader.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False)
    if magic == _ARROW_MAGIC:
        reader = arrow.ipc.open_file(file)
        return reader.schema, map(reader.get_batch, range(reader.num_record_batches))
    reader = arrow.ipc.open_stream(file)
    return reader.schema, iter(reader)

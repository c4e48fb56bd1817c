"""Parquet and Arrow files, read in batches."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import IO, Any

from fastlm._base.errors import InputError
from fastlm._base.extras import import_extra
from fastlm.io.files import PathLike, display_name, open_seekable

SUFFIXES = (".parquet", ".pq", ".arrow", ".arrows", ".feather", ".ipc")

_BATCH_ROWS = 1024


def read_arrow(path: PathLike, wanted: Collection[str]) -> Iterator[list[Any]]:
    """Yield the names of all columns and of those `wanted`, in any case, and then their rows."""
    batches = read_batches(path, wanted)
    all_names = next(batches).names
    names = _among(all_names, wanted)
    yield [all_names, names]
    for batch in batches:
        with _reporting_damage(path):
            columns = [column.to_pylist() for column in batch.select(names).columns]
        yield from map(list, zip(*columns, strict=True))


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
    lower = set(map(str.lower, wanted))
    return [name for name in names if name.lower() in lower] or names


def _open(arrow: Any, file: IO[bytes], wanted: Collection[str]) -> tuple[Any, Iterator[Any]]:
    magic = file.read(6)
    file.seek(0)
    if magic.startswith(b"PAR1"):
        parquet = import_extra("pyarrow.parquet", "arrow")
        # Without these, a whole row group is read at once.
        reader = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        schema = reader.schema_arrow
        columns = _among(schema.names, wanted) if wanted else None
        return schema, reader.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False)
    if magic == b"ARROW1":
        reader = arrow.ipc.open_file(file)
        return reader.schema, map(reader.get_batch, range(reader.num_record_batches))
    reader = arrow.ipc.open_stream(file)
    return reader.schema, iter(reader)

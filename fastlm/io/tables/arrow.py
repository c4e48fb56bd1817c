"""Parquet and Arrow files, read in batches. Only this module uses pyarrow."""

import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import IO, Any

from fastlm._base.errors import InputError
from fastlm._base.extras import import_extra
from fastlm.io.files import PathLike, display_name, format_suffix, local_name, open_bytes

SUFFIXES = (".parquet", ".pq", ".arrow", ".arrows", ".feather", ".ipc")

_BATCH_ROWS = 1024


def read_arrow(path: PathLike, wanted: Collection[str]) -> Iterator[list[Any]]:
    """Yield the names of the columns, and then each row. Only those `wanted`, if all are there."""
    arrow = import_extra("pyarrow", "arrow")
    with _seekable(path) as file:
        try:
            names, batches = _open(arrow, file, wanted)
            yield names
            for batch in batches:
                for start in range(0, batch.num_rows, _BATCH_ROWS):  # the writer chose its size
                    columns = batch.slice(start, _BATCH_ROWS).select(names).columns
                    yield from map(list, zip(*(c.to_pylist() for c in columns), strict=True))
        except (arrow.ArrowException, OSError, ValueError, KeyError) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise InputError(
                f"{display_name(path)} is cut short, damaged, or neither Parquet nor Arrow "
                f"({' '.join(str(error).split())[:200]}): copy it again, or rename it"
            ) from error


def _open(arrow: Any, file: IO[bytes], wanted: Collection[str]) -> tuple[list[str], Iterator[Any]]:
    def among(names: list[str]) -> list[str]:
        return [n for n in names if n in wanted] if wanted and set(wanted) <= set(names) else names

    magic = file.read(6)
    file.seek(0)
    if magic.startswith(b"PAR1"):
        parquet = import_extra("pyarrow.parquet", "arrow")
        # Without these, a whole row group is read at once.
        reader = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        names = among(reader.schema_arrow.names)
        return names, reader.iter_batches(_BATCH_ROWS, columns=names, use_threads=False)
    if magic == b"ARROW1":
        reader = arrow.ipc.open_file(file)
        return among(reader.schema.names), map(reader.get_batch, range(reader.num_record_batches))
    reader = arrow.ipc.open_stream(file)
    return among(reader.schema.names), iter(reader)


@contextmanager
def _seekable(path: PathLike) -> Iterator[IO[bytes]]:
    """These formats keep their index at the end, so a download or a compressed file is copied."""
    name = local_name(path)
    if os.path.isfile(name) and name.lower().endswith(format_suffix(path)):
        with open(name, "rb") as file:
            yield file
        return
    with open_bytes(path) as source, tempfile.TemporaryFile() as copy:
        copy.writelines(iter(source.read, b""))
        copy.seek(0)
        yield copy

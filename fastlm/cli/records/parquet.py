"""Parquet and Arrow files, whose columns are passed on with their types."""

import base64
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

from fastlm._base.errors import InputError
from fastlm._base.extras import import_extra
from fastlm.cli.records.batch import Batch, Part, Results, as_lines, free_names, json_line
from fastlm.cli.records.field_names import missing_field, names_of
from fastlm.cli.records.source import Source
from fastlm.io.output_formats import PARQUET
from fastlm.io.tables.arrow import field_values, read_batches
from fastlm.text.sources.fields import text_of

_ROW_GROUP_BYTES = 16 << 20


def _arrow() -> Any:
    return import_extra("pyarrow", "arrow")


class ArrowReader:
    output_format = PARQUET

    def __init__(self, source: Source) -> None:
        self._source = source

    def tasks(self, max_texts: int) -> Iterator[Callable[[], Batch]]:
        """The first is empty, so that even an output without rows has its columns."""
        batches = read_batches(self._source.path, ())
        schema = next(batches)
        yield partial(self._parse, 1, schema.empty_table())
        number = 1
        for batch in batches:
            for start in range(0, len(batch), max_texts):
                table = _arrow().Table.from_batches([batch.slice(start, max_texts)])
                yield partial(self._parse, number + start, table)
            number += len(batch)

    def _parse(self, first: int, table: Any) -> Batch:
        source = self._source
        names = names_of(source.field, table.column_names, source.name)
        columns = [self._values(table, name) for name in names]
        texts = []
        is_record = [True] * len(table)
        for number, values in enumerate(zip(*columns, strict=True), first):
            decoded = [_decoded(value) if type(value) is bytes else value for value in values]
            try:
                where = partial("{}, row {:,}".format, source.name, number)
                texts.append(text_of(decoded, source.field, where))
            except InputError as error:
                source.reject(error, number)
                is_record[number - first] = False
        batch = _ArrowBatch(as_lines(texts), table)
        batch.select(is_record)
        return batch

    def _values(self, table: Any, name: str) -> list[Any]:
        values = field_values(table, name, _to_python)
        if values is None:
            raise missing_field(name, table.flatten().column_names, self._source.name)
        return values


class _ArrowBatch(Batch):
    def __init__(self, utf8: bytes, table: Any) -> None:
        super().__init__(utf8)
        self._table = table

    def select(self, kept: list[bool]) -> None:
        if not all(kept):
            self._table = self._table.filter(_arrow().array(kept))

    def json_lines(self) -> list[bytes]:
        names = self._table.column_names
        rows = zip(*map(_to_python, self._table.columns), strict=True)
        return [json_line(_for_json(dict(zip(names, row, strict=True)))) for row in rows]

    def write(self, results: Results | None, key: str | None) -> Part:
        table = self._table
        if results is not None:
            columns = results.as_arrow(_arrow())
            if key is not None and len(columns) > 1:
                columns = [_arrow().StructArray.from_arrays(columns, results.names)]
            names = free_names(results.names if key is None else [key], key, table.column_names)
            for name, column in zip(names, columns, strict=True):
                table = table.append_column(name, column)
        return Part(table, columns=[(field.name, field.type) for field in table.schema])


def _decoded(value: bytes) -> str:
    return value.decode(errors="replace")


def _to_python(column: Any) -> list[Any]:
    arrow = _arrow()
    if arrow.types.is_temporal(column.type) and getattr(column.type, "unit", "") == "ns":
        column = column.cast(arrow.large_string())  # Python's times end at microseconds
    try:
        return list(column.to_pylist())
    except UnicodeDecodeError as error:  # not every writer checks its strings
        if arrow.types.is_nested(column.type):
            raise InputError(f"a nested column is not UTF-8 ({error}): write Parquet") from error
        return [
            value and _decoded(value) for value in column.cast(arrow.large_binary()).to_pylist()
        ]


def _for_json(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _for_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_for_json, value))
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


@contextmanager
def parquet_writer(file: IO[bytes], first: Any) -> Iterator[Callable[[Any], None]]:
    """Yield a function that takes tables like the `first`, and gathers them into row groups."""
    parquet = import_extra("pyarrow.parquet", "arrow")
    waiting = []
    size = 0

    def write(table: Any) -> None:
        nonlocal size
        waiting.append(table)
        size += table.nbytes
        if size >= _ROW_GROUP_BYTES:
            flush()

    def flush() -> None:
        nonlocal size
        batches = [batch for table in waiting for batch in table.to_batches() if len(batch)]
        if batches:
            tables = [_arrow().table(batch.columns, schema=first.schema) for batch in batches]
            writer.write_table(_arrow().concat_tables(tables))
        waiting.clear()
        size = 0

    with parquet.ParquetWriter(file, first.schema, compression="zstd") as writer:
        yield write
        flush()

"""Reads the texts of any table by one set of rules: files of records, data frames and dicts."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from typing import Any

import numpy as np

from fastlm._base.errors import InputError, SettingError
from fastlm.io.dataframes import (
    as_text,
    column_names,
    columns_by_name,
    is_dataframe,
    is_missing,
    plain_column,
)
from fastlm.io.decoding import read_lines, read_whole
from fastlm.io.tables.delimited import HEADER_ROWS, ONE_COLUMN, Dialect, commonest_width, tidy
from fastlm.io.tables.headers import TEXT, is_header
from fastlm.io.tables.table import (
    SAMPLE_ROWS,
    TableFile,
    has_headings,
    list_names,
    no_column_number,
    open_table,
    table_of_records,
)
from fastlm.text.sources.file_forms import is_table

Column = str | int
"""A heading or key, in any case, or a number from 1."""
Field = Column | Sequence[Column]
"""One column, or several whose texts are joined. A string may list them between commas."""

_DELIMITERS = ("\t", ";", ",", "|")
_MAX_NUMBER = 999  # more digits are a heading, such as a year


def check_field(field: object, option: str = "field") -> None:
    columns = field if isinstance(field, list | tuple) else [field]
    are_valid = (c != "" if isinstance(c, str) else type(c) is int and c > 0 for c in columns)
    if field is not None and not (columns and all(are_valid)):
        raise SettingError(
            f"`{option}` must be the name of a key or column, its number from 1, or a list of "
            f"those; not {field!r}"
        )


def columns_of(field: Field | None, header: Iterable[Any] = ()) -> list[Column]:
    """List a field's columns. A string that is a heading is one, whatever its commas or digits."""
    if field is None:
        return [TEXT]
    headings = {str(heading).lower() for heading in header}
    if isinstance(field, str) and field.lower() not in headings:
        field = [part.strip() for part in field.split(",")]
    columns = [field] if isinstance(field, str | int) else field
    return [int(c) if _is_number(c) and c not in headings else c for c in columns]


def _is_number(column: Column) -> bool:
    return isinstance(column, str) and column.isdecimal() and 0 < int(column) <= _MAX_NUMBER


def read_texts(file: str, field: Field | None, encoding: str) -> Iterator[Any]:
    """Yield a file's texts: a field of each record, or else each line."""
    if is_table(file, encoding) or field is not None:
        return read_field(file, field, encoding)
    return read_lines(file, encoding)


def read_document(file: str, encoding: str) -> str:
    """Return a whole file as one text. Of a table, that is its "text" column."""
    if is_table(file, encoding):
        return "\n".join(map(as_string, read_field(file, None, encoding)))
    return read_whole(file, encoding)


def as_string(text: Any) -> str:
    """Join a list of tokens."""
    return text if isinstance(text, str) else " ".join(map(str, text))


def read_field(
    file: str, field: Field | None, encoding: str, option: str = "field", **others: Column
) -> Iterator[Any]:
    """Yield the text or tokens of each record or, with `others`, a tuple of that and them.

    `option` named the field, and each other field's keyword named that one, such as `id_field`.
    """
    table = _open(file, encoding, [field, *others.values()])
    yield from texts_of_table(table, field, option, **others)


def read_runs(file: str, field: Field | None, encoding: str, threads: int) -> Iterator[Any]:
    """Yield what `read_field` does, but the texts of a run of regular records as one memoryview.

    It has a line of UTF-8 for each text.
    """
    yield from _texts(_open(file, encoding, [field], for_runs=True), field, "field", {}, threads)


def _open(
    file: str, encoding: str, fields: list[Field | None], for_runs: bool = False
) -> TableFile:
    return open_for_fields(partial(open_table, file, encoding, for_runs=for_runs), fields)


def open_for_fields(
    open_with: Callable[[Dialect, list[str] | None], TableFile], fields: list[Field | None]
) -> TableFile:
    """Open a table under the header that has the fields. `open_with` also gets the wanted keys."""
    columns = [column for field in fields for column in columns_of(field)]
    names = [column for column in columns if isinstance(column, str)]
    if not names:
        dialect = Dialect(lambda _: 0, 2, (*_DELIMITERS, ONE_COLUMN), prose=True, strict=True)
        table = open_with(dialect, None)
        if not table.header:
            _find_unnamed_header(table)
        return table
    whole_names = [field for field in fields if isinstance(field, str) and not _is_number(field)]
    tests = [has_headings([name]) for name in {*names, *whole_names}]

    def score(cells: list[str]) -> int:  # with only some of the names, the error names the rest
        return 0 if len(cells) < len(fields) else sum(test(cells) for test in tests)

    dialect = Dialect(score, 1, (ONE_COLUMN, *_DELIMITERS), prose=True, strict=True)
    if len(names) == len(columns):
        dialect = dialect._replace(headings=frozenset(names))
    return open_with(dialect, wanted_keys(fields))


def _find_unnamed_header(table: TableFile) -> None:
    """Take the first full row for the header, if it looks like one."""
    rest = iter(table.rows)
    sample = list(islice(rest, SAMPLE_ROWS))
    rows = list(tidy(sample))
    width = usual_width(rows)
    full = (i for i, (_, cells) in enumerate(rows[:HEADER_ROWS]) if any(cells[1:]) or width == 1)
    index = next(full, None)
    if index is not None and is_header(rows[index][1], [cells for _, cells in rows[index + 1 :]]):
        header_number, table.header = rows[index]
        sample = [row for row in sample if row[0] > header_number]
    table.rows = chain(sample, rest)


def usual_width(rows: Iterable[tuple[int, list[Any]]]) -> int:
    """Return the commonest number of cells in the rows that are not blank."""
    width, _ = commonest_width(cells for _, cells in rows if cells != [""])
    return width


def texts_of_table(
    table: TableFile, field: Field | None, option: str = "field", **others: Column
) -> Iterator[Any]:
    """Yield what `read_field` does, of a table that is open."""
    return _texts(table, field, option, others)


def _texts(
    table: TableFile, field: Field | None, option: str, others: dict[str, Column], threads: int = 0
) -> Iterator[Any]:
    """With `threads`, yield runs too."""
    rows = iter(table.rows)
    width = len(table.header)
    if not (width or table.unread):
        table.rows = list(islice(rows, SAMPLE_ROWS))
        rows = chain(table.rows, rows)
        width = usual_width(table.rows)
        if not width:
            return
    text_indices = _indices(table, field, option, width)
    other_indices = [_index(table, column, name, width) for name, column in others.items()]
    pick_text = itemgetter(*text_indices)
    pick_others = itemgetter(0, *other_indices)
    repeated_header = table.header if table.delimiter and width > 1 else None  # of joined files
    for row in table.regular_runs(rows, width, text_indices, threads) if threads else rows:
        if isinstance(row, memoryview):
            yield row
            continue
        number, cells = row
        if len(cells) != width:
            if len(cells) == 1 and not cells[0].strip():  # with one column, that is an empty text
                continue
            _fit_row(cells, width, [*text_indices, *other_indices], table, number)
        if cells == repeated_header:
            continue
        text = pick_text(cells)
        if type(text) is not str:
            values = [cells[index] for index in text_indices]
            text = text_of(values, field, lambda: table.where(number))  # noqa: B023
        yield (text, *pick_others(cells)[1:]) if others else text


def _indices(table: TableFile, field: Field | None, option: str, width: int) -> list[int]:
    indices = []
    for column in columns_of(field, table.header):
        if isinstance(column, str):
            indices.append(table.index(column, option))
        elif 0 < column <= width:
            indices.append(column - 1)
        else:
            raise no_column_number(table.name, column, option, width)
    return indices


def _index(table: TableFile, column: Column, option: str, width: int) -> int:
    indices = _indices(table, column, option, width)
    if len(indices) > 1:
        raise SettingError(f"`{option}` must name one column, not {column!r}")
    return indices[0]


def _fit_row(cells: list[str], width: int, used: list[int], table: TableFile, number: int) -> None:
    """Pad a row whose last cells were trimmed. Refuse one that may be part of a broken text."""
    if any(map(str.strip, cells[width:])):
        raise InputError(
            f"{table.where(number)}: {len(cells):,} cells in a table of {width:,} columns; "
            f"put quotes around a text that contains {table.delimiter!r}"
        )
    if len(cells) <= max(used):
        if len(cells) > used[0] or any(" " in cell.strip() for cell in cells):
            column = table.header[max(used)] if table.header else max(used) + 1
            raise InputError(f"{table.where(number)}: the row ends before column {column!r}")
        cells += [""] * width


def text_of(values: list[Any], field: Field | None, where: Callable[[], str]) -> Any:
    """Return one value as a text or as tokens, or join several. A missing one is empty."""
    if len(values) > 1:
        texts = (as_string(v) if _are_tokens(v) else as_text(v) for v in values)
        return " ".join(filter(None, texts))
    (value,) = values
    if is_missing(value):
        return ""
    if isinstance(value, str) or _are_tokens(value):
        return value
    shown = json.dumps(value, default=repr)[:40]
    message = f"{where()}: {field or TEXT!r} is {shown}, not a text or a list of tokens"
    if isinstance(value, dict) and value:
        message += f". Name a nested field, such as {field or TEXT}.{next(iter(value))}"
    raise InputError(message)


def _are_tokens(value: Any) -> bool:
    if not isinstance(value, list | tuple | np.ndarray):
        return False
    kinds = {*map(type, value)}
    return bool not in kinds and all(issubclass(kind, str | int | np.integer) for kind in kinds)


def pick_field(table: Any, field: Field | None, name: str, option: str = "field") -> Any:
    """Return a column of a data frame or of a dict of columns, or a value of one record."""
    keys = _keys_of(table)
    found = [_find_key(keys, column, name, option) for column in columns_of(field, keys)]
    values = columns_by_name(table, found) if is_dataframe(table) else [table[key] for key in found]
    if any(map(is_dataframe, values)):
        raise InputError(f"{name} has several columns called {field or TEXT!r}")
    values = list(map(plain_column, values))
    if len(values) == 1:
        return values[0]
    if any(isinstance(value, str) or is_missing(value) for value in values):
        return text_of(values, field, str)
    return [text_of(list(row), field, str) for row in zip(*values, strict=True)]


def _keys_of(table: Any) -> Sequence[Any]:
    if is_dataframe(table):
        return column_names(table)
    return list(table.keys()) if hasattr(table, "keys") else []


def _find_key(keys: Sequence[Any], column: Column, name: str, option: str) -> Any:
    """A number counts from 1, unless the columns are themselves named by numbers."""
    if isinstance(column, str):
        found = [key for key in keys if key == column]
        found = found or [key for key in keys if str(key).lower() == column.lower()]
    elif all(isinstance(key, str) for key in keys):
        found = list(keys[column - 1 : column])
    else:
        found = [key for key in keys if key == column]
    if len(found) > 1:
        raise InputError(f"{name} has several columns called {column!r}")
    if not found:
        has = list_names(map(str, keys))
        raise InputError(f"{name} has no `{option}` called {column!r}; it has {has}")
    return found[0]


def read_items(
    items: Iterable[Any], field: Field | None, option: str = "field", **others: Column
) -> Iterator[Any]:
    """Yield what `read_field` does, of dicts or of rows such as a database cursor gives."""
    records = ((n, x if type(x) is dict else _as_record(x, n)) for n, x in enumerate(items, 1))
    table = table_of_records("the source", "item", records, wanted_keys([field, *others.values()]))
    return texts_of_table(table, field, option, **others)


def _as_record(item: Any, number: int) -> dict[str, Any]:
    """Name the values of a plain row by their numbers."""
    if hasattr(item, "_asdict"):
        return dict(item._asdict())
    if hasattr(item, "keys"):
        return dict(item)
    if isinstance(item, list | tuple | np.ndarray):
        return {str(column): value for column, value in enumerate(item, 1)}
    raise InputError(
        f"item {number:,} of the source is {type(item).__name__}, and has no `field`: give a dict "
        "or a row"
    )


def wanted_keys(fields: list[Field | None]) -> list[str] | None:
    """Return the headings that fields may stand for, or None if one has a number."""
    columns = [column for field in fields for column in columns_of(field)]
    names = [column for column in [*columns, *fields] if isinstance(column, str)]
    are_named = all(isinstance(column, str) for column in columns)
    return list(dict.fromkeys(names)) if are_named else None

"""One field of each record: in JSON Lines, or in a table as a spreadsheet saves it."""

import csv
import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from fastlm._base.decoding import read_lines
from fastlm._base.errors import InputError
from fastlm._base.files import display_name, format_suffix

Record = tuple[Any, str]

MAX_CELL_CHARACTERS = 64 << 20
HEADER_LINES = 20  # a title and notes may stand above the header

_RECORD_SUFFIXES = (".csv", ".json", ".jsonl", ".ndjson")
_NO_DELIMITER = "\x1f"


def holds_records(file: str) -> bool:
    """Go by the suffix. A .tsv file may be a table or plain text, and does not count."""
    return format_suffix(file) in _RECORD_SUFFIXES


def refuse_records(file: str) -> None:
    """Keys, quotes and the other columns would be taken for words."""
    if holds_records(file):
        raise InputError(
            f"{file} holds records: name the `field` that has the text "
            "(or, to read it as plain text, give it another suffix)"
        )


def read_field(file: str, field: str, encoding: str) -> Iterator[Any]:
    """Yield a text or a list of tokens for each record."""
    return (text for text, _ in read_records(file, field, None, encoding))


def read_records(file: str, field: str, id_field: str | None, encoding: str) -> Iterator[Record]:
    """Yield the text or tokens of each record, and its id if `id_field` names one."""
    rest = read_lines(file, encoding)
    head = list(islice(rest, HEADER_LINES))
    name, start = display_name(file), "".join(head).lstrip()
    if start.startswith("{") or format_suffix(file) in _RECORD_SUFFIXES[1:]:
        is_array = start.startswith("[") and format_suffix(file) == ".json"
        parse = _json_array if is_array else _json_lines
        yield from _of_json(parse(chain(head, rest), name), field, id_field)
    elif start:
        yield from _of_table(head, rest, field, id_field, name)


def _parse_json(text: str, name: str, first_line: int, expected: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        reason = getattr(error, "msg", "too long or too deep")
        raise InputError(f"{name}, line {line:,}: expected {expected} ({reason})") from error


def _json_lines(lines: Iterable[str], name: str) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(lines, 1):
        if line and not line.isspace():
            record = _parse_json(line, name, number, "a JSON object on each line")
            yield f"{name}, line {number:,}", record


def _json_array(lines: Iterable[str], name: str) -> Iterator[tuple[str, Any]]:
    records = _parse_json("\n".join(lines), name, 1, "one JSON array of objects")
    return ((f"{name}, record {number:,}", record) for number, record in enumerate(records, 1))


def _of_json(
    records: Iterable[tuple[str, Any]], field: str, id_field: str | None
) -> Iterator[Record]:
    for where, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{where}: expected a JSON object")
        if field not in record:
            raise InputError(f"{where}: no `field` is called {field!r}; it has {_some(record)}")
        value = record[field]
        is_tokens = isinstance(value, list) and set(map(type, value)) <= {str, int}
        if not (is_tokens or isinstance(value, str)):
            raise InputError(
                f"{where}: {field!r} is {json.dumps(value)[:40]}, not a text or a list of tokens"
            )
        if id_field is not None and type(record.get(id_field)) not in (str, int):
            raise InputError(
                f"{where}: the `id_field` {id_field!r} is missing, or is no text or integer; "
                f"the record has {_some(record)}"
            )
        yield value, "" if id_field is None else str(record[id_field])


def _of_table(
    head: list[str], rest: Iterable[str], field: str, id_field: str | None, name: str
) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    above, delimiter, header = _find_header(head, field, name)
    if header.count(field) > 1:
        raise InputError(f"{name}, line {above:,}: several columns are called {field!r}")
    if id_field is not None and header.count(id_field) != 1:
        raise InputError(
            f"{name}, line {above:,}: the `id_field` {id_field!r} must name one column "
            f"of {_some(header)}"
        )
    column = header.index(field)
    id_column = 0 if id_field is None else header.index(id_field)
    lines = (line + "\n" for line in chain(head[above:], rest))
    rows = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=delimiter != "\t")
    line = above + 1
    try:
        for row in rows:
            if len(row) == 1 and row[0].strip() == "":
                row = []
            if len(row) > len(header) and any(row[len(header) :]):
                raise InputError(
                    f"{name}, line {line:,}: {len(row):,} cells under {len(header):,} headings; "
                    f"put quotes around a text that contains {delimiter!r}"
                )
            if 0 < len(row) <= column:
                raise InputError(f"{name}, line {line:,}: the row ends before column {field!r}")
            if row or len(header) == 1:  # with one column, a blank line is an empty cell
                has_id = id_field is not None and id_column < len(row)
                yield row[column] if row else "", row[id_column].strip() if has_id else ""
            line = above + rows.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line:,}: {error}; a cell that starts with a quote must end with one, "
            "and have those inside it doubled"
        ) from error


def _find_header(head: list[str], field: str, name: str) -> tuple[int, str, list[str]]:
    """Return the number, delimiter and cells of the first line that has `field` as a cell."""
    for number, line in enumerate(head, 1):
        for delimiter in (_NO_DELIMITER, "\t", ",", ";", "|"):
            if field in line and len(line) < MAX_CELL_CHARACTERS and "\0" not in line:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                if field in (header := [cell.strip() for cell in cells]):
                    return number, delimiter, header
    first = next(line for line in head if line.strip())
    raise InputError(f"{name} has no column for the `field` {field!r}; it starts {first[:80]!r}")


def _some(keys: Iterable[str]) -> str:
    return ", ".join(repr(key[:40]) for key in islice(keys, 10)) or "none"

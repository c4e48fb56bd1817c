"""Opens a table of any format as a header and a stream of rows."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, starmap
from typing import Any

from fastlm._base.decoding import read_lines, read_text
from fastlm._base.errors import InputError
from fastlm._base.files import PathLike, check_path, display_name, format_suffix
from fastlm.tables import arrow
from fastlm.tables.delimited import HEADER_ROWS, SPACES, Form, Row, read_delimited
from fastlm.tables.objects import read_json_array, read_json_lines

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", *_JSON_SUFFIXES, *arrow.SUFFIXES)

_OBJECT = re.compile(r'\s*\{\s*"[^\t]*:')


@dataclass
class TableFile:
    """Cells keep their places. They are texts if there is a `delimiter`, and else any values."""

    name: str
    header: list[str]
    rows: Iterable[Row]
    unit: str = "line"
    delimiter: str | None = None

    def where(self, row: Row) -> str:
        return f"{self.name}, {self.unit} {row.number:,}"

    def has_rows(self) -> bool:
        rest = iter(self.rows)
        first = list(islice(rest, 1))
        self.rows = chain(first, rest)
        return bool(first)

    def place(self, heading: str, option: str) -> int:
        """Find the one column that the user has named, in another case if need be."""
        places = [at for at, own in enumerate(self.header) if own.lower() == heading.lower()]
        places = [at for at in places if self.header[at] == heading] or places
        if len(places) > 1:
            raise InputError(f"{self.name}: several columns are called {heading!r}")
        if not places:
            has = f"has {some(self.header)}"
            if not self.header:
                first = next(iter(self.rows), Row(0, []))
                has = f"starts {(self.delimiter or SPACES).join(first.cells)[:80]!r}"
            raise InputError(f"{self.name} has no column {heading!r} for `{option}`; it {has}")
        return places[0]

    def pick(self, row: Row, places: Sequence[int]) -> list[Any]:
        """Return some cells of a row, unless it is too long or too short to trust their places."""
        cells, width = row.cells, len(self.header)
        if len(cells) != width:
            if width and any(cells[width:]):
                raise InputError(
                    f"{self.where(row)}: {len(cells):,} cells under {width:,} headings; "
                    f"put quotes around a text that contains {self.delimiter!r}"
                )
            if (last := max(places)) >= len(cells):
                column = repr(self.header[last]) if last < width else last + 1
                raise InputError(f"{self.where(row)}: the row ends before column {column}")
        return [cells[place] for place in places]


def has_headings(names: Collection[str]) -> Callable[[list[str]], int]:
    """Make the test for a header with these names. One that has them in their own case wins."""
    exact, lower = set(names), set(map(str.lower, names))
    return lambda cells: exact.issubset(cells) + lower.issubset(map(str.lower, cells))


def open_table(
    path: PathLike, encoding: str, form: Form, wanted: Collection[str] = ()
) -> TableFile:
    """Start to read a table. Formats that name every value give only the columns `wanted`."""
    check_path(path)
    name, suffix = display_name(path), format_suffix(path)
    if suffix in arrow.SUFFIXES:
        values = arrow.read_arrow(path, wanted)
        return TableFile(name, next(values), starmap(Row, enumerate(values, 1)), "row")
    if suffix == ".json" and _starts_array(path, encoding):
        items = enumerate(read_json_array(read_text(path, encoding), name), 1)
        return _of_objects(TableFile(name, list(wanted), (), "record"), items)
    rest = read_lines(path, encoding)
    head = list(_up_to_text(rest))
    lines = chain(head, rest)
    if suffix in _JSON_SUFFIXES or _OBJECT.match("".join(head)):
        return _of_objects(TableFile(name, list(wanted), ()), read_json_lines(lines, name))
    header, delimiter, rows = read_delimited(lines, form, name)
    return TableFile(name, header.cells, rows, delimiter=delimiter)


def _up_to_text(lines: Iterable[str]) -> Iterator[str]:
    for line in islice(lines, HEADER_ROWS):
        yield line
        if line.strip():
            return


def _starts_array(path: PathLike, encoding: str) -> bool:
    return next(filter(None, map(str.lstrip, read_text(path, encoding))), "").startswith("[")


def _of_objects(table: TableFile, items: Iterator[tuple[int, Any]]) -> TableFile:
    """Take the keys of the first object for a header, unless the table has one."""
    first, required = list(islice(items, 1)), set(table.header)
    if not required and first and isinstance(first[0][1], dict):
        table.header = list(first[0][1])
    keys = list(table.header)

    def to_row(number: int, item: Any) -> Row:
        if not isinstance(item, dict):
            raise InputError(f"{table.where(Row(number, []))}: expected a JSON object")
        if not required <= item.keys():
            raise InputError(
                f"{table.where(Row(number, []))}: no field is called "
                f"{min(required - item.keys())!r}; it has {some(item)}"
            )
        return Row(number, [item.get(key) for key in keys])

    table.rows = starmap(to_row, chain(first, items))
    return table


def some(names: Iterable[str]) -> str:
    return ", ".join(repr(name[:40]) for name in islice(names, 10)) or "none"

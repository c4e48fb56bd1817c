"""Opens a table of any format as a header and a stream of rows."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from fastlm._base.errors import InputError
from fastlm.io.decoding import read_text, read_whole, whole_lines
from fastlm.io.files import PathLike, check_path, display_name, format_suffix
from fastlm.io.tables import arrow
from fastlm.io.tables.delimited import SPACES, Form, Row, read_delimited, tidy

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", *_JSON_SUFFIXES, *arrow.SUFFIXES)

_OBJECT = re.compile(r'\s*\{\s*"[^\t]*:')
_MOST_KEYS = 1000  # ids as keys would make the table grow with the square of its rows


@dataclass
class TableFile:
    """Cells keep their places. They are texts if there is a `delimiter`, and else any values."""

    name: str
    header: list[str]
    rows: Iterable[Row]
    unit: str = "line"
    delimiter: str | None = None

    def where(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number:,}"

    def place(self, heading: str, option: str) -> int:
        """Find the one column that the user has named, in another case if need be."""
        places = [at for at, own in enumerate(self.header) if own.lower() == heading.lower()]
        places = [at for at in places if self.header[at] == heading] or places
        if len(places) > 1:
            raise InputError(f"{self.name}: several columns are called {heading!r}")
        if not places:
            has = f"has {some(self.header)}"
            if not self.header:
                _, cells = next(tidy(self.rows), (0, [""]))
                has = f"starts {(self.delimiter or SPACES).join(cells)[:80]!r}"
            raise InputError(f"{self.name} has no column {heading!r} for `{option}`; it {has}")
        return places[0]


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
        return TableFile(name, next(values), enumerate(values, 1), "row")
    blocks = whole_lines(read_text(path, encoding), name, prose=form.has_documents)
    # Files that were joined each bring their byte-order mark.
    blocks = (block.removeprefix("\ufeff").replace("\n\ufeff", "\n") for block in blocks)
    lines = chain.from_iterable(block[:-1].split("\n") for block in blocks)  # no Python per line
    blanks, first = next(((n, line) for n, line in enumerate(lines) if line.strip()), (0, ""))
    lines = chain(("" for _ in range(blanks)), [first], lines)
    if suffix == ".json" and first.lstrip().startswith("["):
        del blocks, lines, first  # the array may be all on that line
        text = read_whole(path, encoding)
        try:
            items = enumerate(json.loads(text), 1)
        except (ValueError, RecursionError) as error:
            raise _invalid(name, 1, "one JSON array of objects", error) from error
        return _of_objects(TableFile(name, list(wanted), (), "record"), items)
    if suffix in _JSON_SUFFIXES or _OBJECT.match(first):
        return _of_objects(TableFile(name, list(wanted), ()), _json_lines(lines, name))
    header, delimiter, rows = read_delimited(lines, form, name)
    return TableFile(name, header, rows, delimiter=delimiter)


def _json_lines(lines: Iterable[str], name: str) -> Iterator[tuple[int, Any]]:
    decode = json.JSONDecoder().decode
    for number, line in enumerate(lines, 1):
        if line and not line.isspace():
            try:
                yield number, decode(line)
            except (ValueError, RecursionError) as error:
                raise _invalid(name, number, "a JSON object on each line", error) from error


def _invalid(name: str, start: int, expected: str, error: Exception) -> InputError:
    line = start + getattr(error, "lineno", 1) - 1
    reason = getattr(error, "msg", "too long or too deep")
    return InputError(f"{name}, line {line:,}: expected {expected} ({reason})")


def _of_objects(table: TableFile, items: Iterator[tuple[int, Any]]) -> TableFile:
    """Without a header, all keys make one. Any record may bring another, so all are read now."""
    required, keys = set(table.header), dict.fromkeys(table.header)

    def rows() -> Iterator[Row]:
        for number, item in items:
            if not isinstance(item, dict):
                raise InputError(f"{table.where(number)}: expected a JSON object")
            if not required:
                keys.update(item)
            cells = [*map(item.get, keys)]
            if None in cells and (missing := required - item.keys()):
                fault = f"no field is called {min(missing)!r}; it has {some(item)}"
                raise InputError(f"{table.where(number)}: {fault}")
            yield number, cells
            if len(keys) > _MOST_KEYS:
                raise InputError(
                    f"{table.where(number)}: the records have over {_MOST_KEYS:,} distinct keys, "
                    "so they are no rows of a table. Give each record the same few"
                )

    table.rows = rows()
    if not required:
        held, table.header = list(table.rows), list(keys)
        table.rows = ((n, cells + [None] * (len(keys) - len(cells))) for n, cells in held)
    return table


def some(names: Iterable[str]) -> str:
    return ", ".join(repr(name[:40]) for name in islice(names, 10)) or "none"

"""Opens a table of any format as a header and a stream of rows."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple

from fastlm._base.errors import InputError
from fastlm._native.text.records import JsonParser
from fastlm.io.decoding import read_utf8, read_whole
from fastlm.io.files import PathLike, display_name, format_suffix
from fastlm.io.json_records import Record, parse_json_array, parse_json_lines
from fastlm.io.tables import arrow, excel
from fastlm.io.tables.delimited import SPACES, DelimitedSyntax, Dialect, Row, open_delimited, tidy
from fastlm.io.tables.lines import NumberedLines
from fastlm.io.tables.nested import find, value_at

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", *JSON_SUFFIXES, *arrow.SUFFIXES, *excel.SUFFIXES)
SAMPLE_ROWS = 1000
JSON_OBJECT = re.compile(r'\s*\{\s*"[^\t]*:')

_MAX_KEYS = 1000  # ids as keys would make the table grow with the square of its rows


class JsonSyntax(NamedTuple):
    """How the rows of one file of JSON Lines are read."""

    name: str
    keys: list[str]
    paths: dict[str, tuple[str, ...]]  # of the keys that are nested

    def read_rows(self, lines: Iterator[str], number: int) -> Iterator[Row]:
        return _rows_of_records(parse_json_lines(lines, self.name, number), self.keys)

    def parser(self, header: list[str], width: int, indices: list[int]) -> JsonParser:
        """Return the native parser of the regular records' cells at `indices`."""
        return JsonParser([self.paths.get(header[index], header[index]) for index in indices])


@dataclass
class TableFile:
    """An open table. Its cells are strings if there is a `delimiter`, and else any values."""

    name: str
    header: list[str]
    rows: Iterable[Row]
    unit: str = "line"
    delimiter: str | None = None
    unread: Sequence[str] = ()
    """The columns that were not wanted, for messages."""
    source: tuple[NumberedLines, DelimitedSyntax | JsonSyntax] | None = None
    """Where the rows come from, if that is lines."""
    paths: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each heading that is a nested field of records, the keys that lead to it."""

    def where(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number:,}"

    def index(self, heading: str, option: str) -> int:
        """Find the one column that the user named by `option`, in another case if need be."""
        indices = [i for i, other in enumerate(self.header) if other.lower() == heading.lower()]
        indices = [i for i in indices if self.header[i] == heading] or indices
        if len(indices) > 1:
            raise InputError(f"{self.name}: several columns are called {heading!r}")
        if not indices:
            has = f"has {list_names([*self.header, *self.unread])}"
            if not (self.header or self.unread):
                _, cells = next(tidy(self.rows), (0, [""]))
                has = f"starts {(self.delimiter or SPACES).join(cells)[:80]!r}"
            raise no_heading(self.name, heading, option, has)
        return indices[0]

    def regular_runs(
        self, rows: Iterator[Row], width: int, indices: list[int], threads: int
    ) -> Iterator[Row | memoryview]:
        """Yield the `rows`, but for runs of regular ones only their cells at `indices`, as lines.

        The table must have been opened for that.
        """
        if self.source is None:
            return rows
        lines, syntax = self.source
        are_distinct = len(set(indices)) == len(indices)
        parser = syntax.parser(self.header, width, indices) if are_distinct else None
        return lines.regular_runs(rows, syntax.read_rows, parser, threads)


def no_heading(name: str, heading: str, option: str, has: str) -> InputError:
    """`has` says what is there instead, such as "has 'id', 'body'"."""
    return InputError(
        f"{name} has no column {heading!r} for `{option}`; it {has}. Give `{option}` a heading, "
        "or a number from 1"
    )


def no_column_number(name: str, number: int, option: str, width: int) -> InputError:
    return InputError(f"{name} has no column {number} for `{option}`; it has {width}")


def has_headings(names: Collection[str]) -> Callable[[list[str]], int]:
    """Make the test for a header with these names. One that has them in the same case wins."""
    lower = set(map(str.lower, names))
    return lambda cells: set(names).issubset(cells) + lower.issubset(map(str.lower, cells))


def open_table(
    path: PathLike,
    encoding: str,
    dialect: Dialect,
    wanted: Collection[str] | None = (),
    *,
    for_runs: bool = False,
) -> TableFile:
    """Start to read a table. Formats that name every value give only the columns `wanted`.

    If none are, they give all. With None, those of JSON are the keys of its first records.
    """
    name = display_name(path)
    suffix = format_suffix(path)
    if suffix in arrow.SUFFIXES:
        values = arrow.read_arrow(path, wanted or ())
        all_names, names = next(values)
        unread = [other for other in all_names if other not in names]
        return TableFile(name, names, enumerate(values, 1), "row", unread=unread)
    if suffix in excel.SUFFIXES:
        return TableFile(name, *excel.read_workbook(path, dialect), "row")
    numbered = NumberedLines(read_utf8(path, encoding), name, prose=dialect.prose, rewinds=for_runs)
    lines = numbered.starting_at(1)
    blanks, first = next(((n, line) for n, line in enumerate(lines) if line.strip()), (0, ""))
    lines = chain([""] * blanks, [first], lines)
    if suffix == ".json" and first.lstrip().startswith("["):
        del numbered, lines, first  # the array may be all on that line
        records = parse_json_array(read_whole(path, encoding), name)
        return table_of_records(name, "record", enumerate(records, 1), wanted)
    if suffix in JSON_SUFFIXES or JSON_OBJECT.match(first):
        table = table_of_records(name, "line", parse_json_lines(lines, name), wanted)
        table.source = numbered, JsonSyntax(name, table.header, table.paths)
        return table
    header, syntax, rows = open_delimited(lines, dialect, name)
    return TableFile(name, header, rows, delimiter=syntax.delimiter, source=(numbered, syntax))


def table_of_records(
    name: str, unit: str, records: Iterable[tuple[int, Record]], wanted: Collection[str] | None
) -> TableFile:
    """Make rows of records. A key matches in any case, and one that a record lacks is None.

    The header has the keys `wanted` that the first records have. They may be nested.
    """
    rest = iter(records)
    is_open_ended = wanted is not None and not wanted  # any record may bring another key
    sample = []
    seen: dict[str, Any] = {}
    dotted = [key for key in wanted or () if "." in key]
    paths = {}
    for number, record in islice(rest, None if is_open_ended else SAMPLE_ROWS):
        sample.append((number, record))
        seen.update(record)
        for key in dotted:
            if key not in seen and (found := find(record, key)):
                seen[key] = found.value
                paths[key] = found.path
        if wanted and all(key in seen for key in wanted):
            break
        if len(seen) > _MAX_KEYS and not wanted:
            raise InputError(
                f"{name}, {unit} {number:,}: the records have over {_MAX_KEYS:,} distinct "
                "keys, so they are no rows of a table. Give each record the same few"
            )
    names = list(map(str, seen))
    keys = _wanted_keys(names, wanted) if wanted else names
    unread = [key for key in names if key not in keys]
    rows = _rows_of_records(chain(sample, rest), keys)
    return TableFile(name, keys, rows, unit, unread=unread, paths=paths)


def _rows_of_records(records: Iterable[tuple[int, Record]], keys: list[str]) -> Iterator[Row]:
    for number, record in records:
        try:
            cells = [*map(record.__getitem__, keys)]
        except KeyError:
            cells = [_value_of_key(record, key) for key in keys]
        yield number, cells


def _wanted_keys(seen: Collection[str], wanted: Collection[str]) -> list[str]:
    """Return those that some record has, each in the spelling that was asked for."""
    lower = set(map(str.lower, seen))
    return [key for key in dict.fromkeys(wanted) if key.lower() in lower]


def _value_of_key(record: Record, key: str) -> Any:
    """Look a key up, in another case or as a nested field if need be. A missing one gives None."""
    if key in record:
        return record[key]
    return value_at(record, key) if key else None


def list_names(names: Iterable[str]) -> str:
    """List the first few names, for a message."""
    return ", ".join(repr(name[:40]) for name in islice(names, 10)) or "none"

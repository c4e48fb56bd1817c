"""Opens a table of any format as a header and a stream of rows."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from fastlm._base.errors import InputError
from fastlm.io.decoding import BYTE_ORDER_MARK, read_text, read_whole, whole_lines
from fastlm.io.files import PathLike, display_name, format_suffix
from fastlm.io.json_records import Record, parse_json_array, parse_json_lines
from fastlm.io.tables import arrow, excel
from fastlm.io.tables.delimited import SPACES, Dialect, Row, read_delimited, tidy

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", *JSON_SUFFIXES, *arrow.SUFFIXES, *excel.SUFFIXES)
SAMPLE_ROWS = 1000
JSON_OBJECT = re.compile(r'\s*\{\s*"[^\t]*:')

_MAX_KEYS = 1000  # ids as keys would make the table grow with the square of its rows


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
            raise InputError(
                f"{self.name} has no column {heading!r} for `{option}`; it {has}. Give `{option}` "
                "a heading, or a number from 1"
            )
        return indices[0]


def has_headings(names: Collection[str]) -> Callable[[list[str]], int]:
    """Make the test for a header with these names. One that has them in the same case wins."""
    lower = set(map(str.lower, names))
    return lambda cells: set(names).issubset(cells) + lower.issubset(map(str.lower, cells))


def open_table(
    path: PathLike, encoding: str, dialect: Dialect, wanted: Collection[str] | None = ()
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
    blocks = whole_lines(read_text(path, encoding), name, prose=dialect.prose)
    # Files that were joined each bring their byte-order mark.
    blocks = (b.removeprefix(BYTE_ORDER_MARK).replace("\n" + BYTE_ORDER_MARK, "\n") for b in blocks)
    lines = chain.from_iterable(block[:-1].split("\n") for block in blocks)  # no Python per line
    blanks, first = next(((n, line) for n, line in enumerate(lines) if line.strip()), (0, ""))
    lines = chain([""] * blanks, [first], lines)
    if suffix == ".json" and first.lstrip().startswith("["):
        del blocks, lines, first  # the array may be all on that line
        records = parse_json_array(read_whole(path, encoding), name)
        return table_of_records(name, "record", enumerate(records, 1), wanted)
    if suffix in JSON_SUFFIXES or JSON_OBJECT.match(first):
        return table_of_records(name, "line", parse_json_lines(lines, name), wanted)
    header, delimiter, rows = read_delimited(lines, dialect, name)
    return TableFile(name, header, rows, delimiter=delimiter)


def table_of_records(
    name: str,
    unit: str,
    records: Iterable[tuple[int, Record]],
    wanted: Collection[str] | None,
    known: Collection[str] = (),
) -> TableFile:
    """Make rows of records. A key matches in any case, and one that a record lacks is None.

    The header has the keys `wanted` that the first records have, or that are `known` already.
    """
    rest = iter(records)
    is_open_ended = wanted is not None and not wanted  # any record may bring another key
    sample = list(islice(rest, None if is_open_ended else SAMPLE_ROWS))
    seen: dict[str, Any] = dict.fromkeys(known)
    for number, record in sample:
        seen.update(record)
        if len(seen) > _MAX_KEYS and not wanted:
            raise InputError(
                f"{name}, {unit} {number:,}: the records have over {_MAX_KEYS:,} distinct "
                "keys, so they are no rows of a table. Give each record the same few"
            )
    names = list(map(str, seen))
    keys = _wanted_keys(names, wanted) if wanted else names

    def rows() -> Iterator[Row]:
        for number, record in chain(sample, rest):
            try:
                cells = [*map(record.__getitem__, keys)]
            except KeyError:
                cells = [_value_of_key(record, key) for key in keys]
            yield number, cells

    unread = [key for key in names if key not in keys]
    return TableFile(name, keys, rows(), unit, unread=unread)


def _wanted_keys(seen: Collection[str], wanted: Collection[str]) -> list[str]:
    """Return those that some record has, each in the spelling that was asked for."""
    lower = set(map(str.lower, seen))
    return [key for key in dict.fromkeys(wanted) if key.lower() in lower]


def _value_of_key(record: Record, key: str) -> Any:
    """Look a key up, in another case if need be. A missing one gives None."""
    if key in record:
        return record[key]
    return next(
        (value for other, value in record.items() if str(other).lower() == key.lower()), None
    )


def list_names(names: Iterable[str]) -> str:
    """List the first few names, for a message."""
    return ", ".join(repr(name[:40]) for name in islice(names, 10)) or "none"

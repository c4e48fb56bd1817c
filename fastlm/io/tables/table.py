"""Opens a table of any format as a header and a stream of rows."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from fastlm._base.errors import InputError
from fastlm.io.decoding import BYTE_ORDER_MARK, read_text, read_whole, whole_lines
from fastlm.io.files import PathLike, display_name, format_suffix
from fastlm.io.json_records import Record, parse_json_array, parse_json_lines
from fastlm.io.tables import arrow
from fastlm.io.tables.delimited import SPACES, Dialect, Row, read_delimited, tidy

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", *_JSON_SUFFIXES, *arrow.SUFFIXES)

_JSON_OBJECT = re.compile(r'\s*\{\s*"[^\t]*:')
_MAX_KEYS = 1000  # ids as keys would make the table grow with the square of its rows


@dataclass
class TableFile:
    """An open table. Its cells are strings if there is a `delimiter`, and else any values."""

    name: str
    header: list[str]
    rows: Iterable[Row]
    unit: str = "line"
    delimiter: str | None = None

    def where(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number:,}"

    def index(self, heading: str, option: str) -> int:
        """Find the one column that the user named by `option`, in another case if need be."""
        indices = [i for i, other in enumerate(self.header) if other.lower() == heading.lower()]
        indices = [i for i in indices if self.header[i] == heading] or indices
        if len(indices) > 1:
            raise InputError(f"{self.name}: several columns are called {heading!r}")
        if not indices:
            has = f"has {list_names(self.header)}"
            if not self.header:
                _, cells = next(tidy(self.rows), (0, [""]))
                has = f"starts {(self.delimiter or SPACES).join(cells)[:80]!r}"
            raise InputError(f"{self.name} has no column {heading!r} for `{option}`; it {has}")
        return indices[0]


def has_headings(names: Collection[str]) -> Callable[[list[str]], int]:
    """Make the test for a header with these names. One that has them in the same case wins."""
    lower = set(map(str.lower, names))
    return lambda cells: set(names).issubset(cells) + lower.issubset(map(str.lower, cells))


def open_table(
    path: PathLike, encoding: str, dialect: Dialect, wanted: Collection[str] = ()
) -> TableFile:
    """Start to read a table. Formats that name every value give only the columns `wanted`."""
    name = display_name(path)
    suffix = format_suffix(path)
    if suffix in arrow.SUFFIXES:
        values = arrow.read_arrow(path, wanted)
        return TableFile(name, next(values), enumerate(values, 1), "row")
    blocks = whole_lines(read_text(path, encoding), name, prose=dialect.prose)
    # Files that were joined each bring their byte-order mark.
    blocks = (b.removeprefix(BYTE_ORDER_MARK).replace("\n" + BYTE_ORDER_MARK, "\n") for b in blocks)
    lines = chain.from_iterable(block[:-1].split("\n") for block in blocks)  # no Python per line
    blanks, first = next(((n, line) for n, line in enumerate(lines) if line.strip()), (0, ""))
    lines = chain([""] * blanks, [first], lines)
    if suffix == ".json" and first.lstrip().startswith("["):
        del blocks, lines, first  # the array may be all on that line
        records = parse_json_array(read_whole(path, encoding), name)
        return _of_records(name, "record", enumerate(records, 1), wanted)
    if suffix in _JSON_SUFFIXES or _JSON_OBJECT.match(first):
        return _of_records(name, "line", parse_json_lines(lines, name), wanted)
    header, delimiter, rows = read_delimited(lines, dialect, name)
    return TableFile(name, header, rows, delimiter=delimiter)


def _of_records(
    name: str, unit: str, records: Iterable[tuple[int, Record | None]], wanted: Collection[str]
) -> TableFile:
    keys = dict.fromkeys(wanted)
    if not wanted:  # any record may bring another key, so all are read first
        records = list(records)
        for number, record in records:
            keys.update(record or {})
            if len(keys) > _MAX_KEYS:
                raise InputError(
                    f"{name}, {unit} {number:,}: the records have over {_MAX_KEYS:,} distinct "
                    "keys, so they are no rows of a table. Give each record the same few"
                )

    def rows() -> Iterator[Row]:
        for number, record in records:
            if record is None:
                continue
            cells = [*map(record.get, keys)]
            if None in cells and (missing := set(wanted) - record.keys()):
                fault = f"no field is called {min(missing)!r}; it has {list_names(record)}"
                raise InputError(f"{name}, {unit} {number:,}: {fault}")
            yield number, cells

    return TableFile(name, list(keys), rows(), unit)


def list_names(names: Iterable[str]) -> str:
    """List the first few names, for a message."""
    return ", ".join(repr(name[:40]) for name in islice(names, 10)) or "none"

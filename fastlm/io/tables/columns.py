"""Finds the role of each column of a table, such as "query": from the user, or by its heading."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice
from operator import itemgetter

from fastlm._base.errors import InputError, SettingError
from fastlm.io.dataframes import as_text
from fastlm.io.files import PathLike
from fastlm.io.tables.delimited import HEADER_ROWS, SPACES, Dialect, Row, commonest_width, tidy
from fastlm.io.tables.table import SAMPLE_ROWS, TableFile, has_headings, list_names, open_table

Columns = str | Sequence[str | int] | Mapping[str, str | int]
"""Headings, or numbers from 1: in a list, between commas, or by role."""
Headings = Mapping[str, Sequence[str]]
"""For each role, patterns of its usual headings once they are normalised, the preferred first."""

NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.I | re.ASCII)

_MAX_COLUMNS = 100
_NO_NUMBER = re.compile(r"nan?|#?n/a|null|-?inf", re.I)
_DIGIT = re.compile(r"\d")
_METADATA = re.compile(
    r"(pair|row)?(id|no|nr|number|index)|idx|n|unnamed:\d+|indexlevel\d+|pos\d?|rank|iter(ation)?"
    r"|q0|sd|std(ev)?|variance|count|raters|notes?|comments?|tag|run(id|name)?|date|timestamp"
)


def _normalise(heading: str) -> str:
    return re.sub(r"[\s_#-]", "", heading[:80].casefold())


def find_roles(header: Sequence[str], headings: Headings) -> dict[str, int]:
    """Return the index of each role that a header names."""
    unused = dict(enumerate(map(_normalise, header)))
    roles = {}
    for role, patterns in headings.items():
        named = [i for p in patterns for i, heading in unused.items() if re.fullmatch(p, heading)]
        if named:
            roles[role] = named[0]
            del unused[named[0]]
    return roles


def parse_columns(columns: Columns | None) -> list[str | int]:
    """Return the columns in the order given. Digits are a column's number."""
    if columns is None:
        return []
    if isinstance(columns, str):
        columns = [column.strip() for column in columns.split(",")]
    items = list(columns.values()) if isinstance(columns, Mapping) else columns
    items = items if isinstance(items, Sequence) else []
    parsed = [int(c) if isinstance(c, str) and c.isdecimal() else c for c in items]
    if not parsed or not all(c and (type(c) is str or (type(c) is int and c > 0)) for c in parsed):
        raise SettingError(f"`columns` must hold headings, or numbers from 1, not {columns!r}")
    return parsed


def open_as_text(
    path: PathLike, encoding: str, dialect: Dialect, columns: Columns | None = None
) -> TableFile:
    """Open a table whose cells all come as strings, under the header that has any `columns`."""
    given = parse_columns(columns)
    names = [column for column in given if isinstance(column, str)]
    if names:
        dialect = dialect._replace(is_header=has_headings(names))
    table = open_table(path, encoding, dialect, names if names == given else ())
    if table.delimiter is None:
        table.rows = ((number, list(map(as_text, cells))) for number, cells in table.rows)
    return table


class Sheet:
    """A table of strings, with a sample of its first rows that shows what the columns hold."""

    def __init__(
        self, table: TableFile, headings: Headings, expected: str, option: str = "columns"
    ) -> None:
        """`expected` describes a row, and `option` is what chooses columns, for messages."""
        self.table = table
        self.rest = iter(table.rows)
        self.sample = list(islice(tidy(self.rest, table.header), SAMPLE_ROWS))
        self._headings = headings
        self._expected = expected
        self._option = option
        self.width, _ = commonest_width(cells for _, cells in self.sample if any(cells[1:]))
        self._set_header(table.header)

    def _set_header(self, header: list[str]) -> None:
        # R writes no heading above its row numbers.
        firsts = self.column(0)
        are_numbers = len(set(firsts)) == len(firsts) and all(map(_DIGIT.search, firsts))
        if are_numbers and 0 < len(header) == self.width - 1 and self.column(len(header)):
            header = ["", *header]
        self.table.header = header
        self.width = len(header) or self.width

    def column(self, index: int) -> list[str]:
        """Return the sample's cells that are not empty."""
        return [cell for _, cells in self.sample for cell in cells[index : index + 1] if cell]

    def is_numeric(self, index: int) -> bool:
        cells = self.column(index)
        return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in cells) >= max(1, len(cells))

    def counts_rows(self, index: int) -> bool:
        cells = self.column(index)
        counts = (list(map(str, range(first, first + len(cells)))) for first in (0, 1))
        return len(cells) > 2 and cells in counts

    def stands_out(self, row: Row, width: int = _MAX_COLUMNS) -> bool:
        """Say if a row lacks the numbers, or even the digits, that a column has all below it."""
        number, cells = row
        below = [other[:width] for n, other in self.sample if n > number and any(other[1:])]
        columns = list(zip(*below, strict=False))
        for test in (NUMBER.fullmatch, _DIGIT.search):
            tops = [top for top, rest in zip(cells, columns, strict=False) if all(map(test, rest))]
            if tops and not any(test(top) or _NO_NUMBER.fullmatch(top) for top in tops):
                return True
        return False

    def skip_titles(self, is_data: Callable[[Row], bool], columns: Columns | None = None) -> None:
        """Drop what stands above the first row of data. A full row there is the header.

        Unless `columns` are given, a header must name a role, and a title must not read as a row.
        """
        table = self.table
        start = next((i for i, row in enumerate(self.sample[:HEADER_ROWS]) if is_data(row)), 0)
        if not start or table.header:
            return
        number, cells = self.sample[start - 1]
        del self.sample[:start]
        if len(cells) == self.width and cells[-1] and any(cells[:-1]):
            self._set_header(cells)
        is_title = not any(cells[1:]) or table.delimiter == SPACES
        words = " ".join(cells).split()
        is_title &= not (table.header or (len(words) == self.width and NUMBER.fullmatch(words[-1])))
        if columns is None and not is_title and not find_roles(table.header, self._headings):
            raise InputError(
                f"{table.where(number)}: {' '.join(cells)[:80]!r} is unlike the rows below, and "
                f"has no usual heading. If it is a header or a title, give `{self._option}`"
            )

    def given_roles(self, columns: Columns, required: int) -> dict[str, int]:
        """Return the indices that the user gave. The first `required` roles must have one."""
        known = list(self._headings)
        given = parse_columns(columns)
        named = dict(zip(columns if isinstance(columns, Mapping) else known, given, strict=False))
        if len(named) < len(given) or not set(known[:required]) <= named.keys() <= set(known):
            rest = f", and perhaps {', '.join(known[required:])}" if known[required:] else ""
            raise SettingError(f"`columns` must name {', '.join(known[:required])}{rest}")
        roles = {
            role: column - 1 if isinstance(column, int) else self.table.index(column, "columns")
            for role, column in named.items()
        }
        if len(set(roles.values())) < len(roles):
            raise SettingError("`columns` names a column twice")
        return roles

    def named_roles(self) -> dict[str, int]:
        """Return the indices that the header gives."""
        header = list(map(_normalise, self.table.header))
        roles = find_roles(header, self._headings)
        for index in roles.values():
            if header.count(header[index]) > 1:
                raise self.error(expected=f"only one column called {self.table.header[index]!r}")
        return roles

    def unnamed_columns(self, roles: Mapping[str, int]) -> list[int]:
        """Return the other columns in use, but for those headed as ids, notes and the like."""
        header = list(map(_normalise, self.table.header))
        return [
            index
            for index in range(min(self.width, _MAX_COLUMNS))
            if index not in roles.values()
            and (2 * len(self.column(index)) >= len(self.sample) or self.is_numeric(index))
            and (index or header[:1] != [""])  # a data frame's row numbers
            and not (header and _METADATA.fullmatch(header[index]))
        ]

    def select(self, indices: Sequence[int], *, ragged: bool = False) -> Iterator[Row]:
        """Yield some cells of each row. `ragged` rows may have any number of cells after them."""
        pick = itemgetter(*indices)
        last = max(indices)
        # A spreadsheet may pad a row or trim it, but between spaces no cell can be empty.
        is_exact = self.table.delimiter == SPACES
        header = self.table.header
        if is_exact:  # such cells need no stripping
            rest: Iterator[Row] = (row for row in self.rest if row[1] and row[1] != header)
        else:
            rest = tidy(self.rest, header)
        for number, cells in chain(self.sample, rest):
            if len(cells) <= last or (
                len(cells) != self.width and not ragged and (is_exact or any(cells[self.width :]))
            ):
                raise self.error((number, cells))
            selected = pick(cells)
            if any(selected):
                yield number, selected

    def error(self, row: Row | None = None, expected: str | None = None) -> InputError:
        """Make the error for a row that does not fit, or else for the whole table."""
        number, cells = row or self.sample[0]
        where = self.table.where(number)
        if row is None and self.table.header:
            where = self.table.name
            cells = self.table.header
        return InputError(
            f"{where}: expected {expected or self._expected}, and found {list_names(cells)}. "
            "If the table has other columns, name them with `columns`"
        )

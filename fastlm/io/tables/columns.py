"""Works out what each column of a table is for: as the user says, by its heading, or its cells."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from fastlm._base.errors import InputError, SettingError
from fastlm._base.warning import warn
from fastlm.io.dataframes import as_whole, is_missing
from fastlm.io.files import PathLike
from fastlm.io.tables.delimited import HEADER_ROWS, Form, Row, tidy
from fastlm.io.tables.table import TableFile, has_headings, open_table, some

Columns = str | Sequence[str | int] | Mapping[str, str | int]
"""Headings, or numbers from 1: in a list, between commas, or by role."""
Headings = Mapping[str, Sequence[str]]
"""For each role, patterns of its usual headings as `plain` spells them, the surest first."""

NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.I | re.ASCII)

_SAMPLE_ROWS, _MOST_COLUMNS = 1000, 100
_DIGIT = re.compile(r"\d")
_ASIDE = re.compile(
    r"(pair|row)?(id|no|nr|number|index)|idx|n|unnamed:\d+|indexlevel\d+|pos\d?|rank|iter(ation)?"
    r"|q0|sd|std(ev)?|variance|count|raters|notes?|comments?|tag|run(id|name)?|date|timestamp"
)


def plain(heading: str) -> str:
    return re.sub(r"[\s_#-]", "", heading[:80].casefold())


def find_roles(header: Sequence[str], headings: Headings) -> dict[str, int]:
    """Return the place of each role that a header names."""
    left, places = dict(enumerate(map(plain, header))), {}
    for role, patterns in headings.items():
        named = (at for p in patterns for at, heading in left.items() if re.fullmatch(p, heading))
        if (place := next(named, None)) is not None:
            places[role] = place
            del left[place]
    return places


def split_columns(columns: Columns | None) -> list[tuple[str | None, str | int]]:
    """Return each column with its role, if that is given. Digits are a column's number."""
    if columns is None:
        return []
    items: Any = [c.strip() for c in columns.split(",")] if isinstance(columns, str) else columns
    if isinstance(items, Mapping):
        pairs = list(items.items())
    else:
        pairs = [(None, item) for item in items] if isinstance(items, Sequence) else []
    pairs = [(r, int(c) if isinstance(c, str) and c.isdecimal() else c) for r, c in pairs]
    if not pairs or not all(c and (type(c) is str or (type(c) is int and c > 0)) for _, c in pairs):
        raise SettingError(f"`columns` must hold headings, or numbers from 1, not {columns!r}")
    return pairs


def open_texts(path: PathLike, encoding: str, form: Form, columns: Columns | None) -> TableFile:
    """Open a table whose cells all come as text, under the header that has any `columns`."""
    given = [column for _, column in split_columns(columns)]
    names = [column for column in given if isinstance(column, str)]
    if names:
        form = replace(form, is_header=has_headings(names))
    table = open_table(path, encoding, form, names if names == given else ())
    if table.delimiter is None:
        table.rows = ((number, list(map(as_text, cells))) for number, cells in table.rows)
    return table


def as_text(value: Any) -> str:
    value = int(value) if isinstance(value, bool) else as_whole(value)
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return "" if is_missing(value) else str(value).strip()


class Sheet:
    """A table of texts, and what its first rows say about the columns."""

    def __init__(self, table: TableFile, advice: str = "name them with `columns`") -> None:
        self.rest, self._advice = iter(table.rows), advice
        self.sample = list(islice(tidy(self.rest, table.header), _SAMPLE_ROWS))
        self.table = replace(table, rows=self.sample)
        widths = Counter(len(cells) for _, cells in self.sample if any(cells[1:]))
        self.width = max(widths, key=widths.__getitem__, default=0)
        self._set_header(table.header)

    def __iter__(self) -> Iterator[Row]:
        return chain(self.sample, tidy(self.rest, self.table.header))

    def _set_header(self, header: list[str]) -> None:
        # R writes no heading above its row names.
        firsts = self.column(0)
        are_names = len(set(firsts)) == len(firsts) and all(map(_DIGIT.search, firsts))
        is_short = 0 < len(header) == self.width - 1 and bool(self.column(len(header)))
        self.table.header = ["", *header] if is_short and are_names else header

    def column(self, place: int) -> list[str]:
        """Return the cells that are not empty."""
        return [cell for _, cells in self.sample for cell in cells[place : place + 1] if cell]

    def is_numeric(self, place: int) -> bool:
        cells = self.column(place)
        return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in cells) >= max(1, len(cells))

    def counts_rows(self, place: int) -> bool:
        cells = self.column(place)
        return len(cells) > 2 and any(
            cells == list(map(str, range(first, first + len(cells)))) for first in (0, 1)
        )

    def spare(self, taken: Mapping[str, int], *, asides: bool = False) -> list[int]:
        """Return the other columns that are in use. `asides` are headed as ids, notes and such."""
        header = self.table.header
        return [
            place
            for place in range(min(len(header) or self.width, _MOST_COLUMNS))
            if place not in taken.values()
            and (2 * len(self.column(place)) >= max(1, len(self.sample)) or self.is_numeric(place))
            and not (place == 0 and header[:1] == [""])  # row numbers
            and (asides or not (header and _ASIDE.fullmatch(plain(header[place]))))
        ]

    def stands_out(self, row: Row, width: int | None = None) -> bool:
        """Say if a row lacks the numbers, or even the digits, that a column has all below it."""
        below = [cells[:width] for number, cells in self.sample if number > row[0]]
        return any(
            not any(map(test, row[1][:width]))
            and any(all(map(test, column)) for column in zip(*below, strict=False))
            for test in (NUMBER.fullmatch, _DIGIT.search)
        )

    def skip_titles(self, is_data: Callable[[Row], bool], headings: Headings) -> None:
        """Drop what stands above the first row of data. A full row there is the header."""
        start = next((at for at, row in enumerate(self.sample[:HEADER_ROWS]) if is_data(row)), 0)
        if self.table.header or not start:
            return
        number, cells = self.sample[start - 1]
        del self.sample[:start]
        if any(cells[1:]):
            self._set_header(cells)
        if len(self.table.header) != self.width or not any(self.table.header[-1:]):
            self.table.header = []
        if not find_roles(self.table.header, headings):
            warn(
                f"{self.table.where(number)}: took {' '.join(cells)[:80]!r} for a title or "
                "header, as it is unlike the rows below. If it is one, start it with '# '"
            )

    def given(self, columns: Columns, roles: Sequence[str], least: int) -> dict[str, int]:
        """Return the places that the user gave. The first `least` roles must have one."""
        pairs = split_columns(columns)
        named = {role or usual: c for (role, c), usual in zip(pairs, roles, strict=False)}
        if len(named) < len(pairs) or not set(roles[:least]) <= named.keys() <= set(roles):
            rest = f", and perhaps {', '.join(roles[least:])}" * (least < len(roles))
            raise SettingError(f"`columns` must name {', '.join(roles[:least])}{rest}")
        places = {
            role: column - 1 if isinstance(column, int) else self.table.place(column, "columns")
            for role, column in named.items()
        }
        if len(set(places.values())) < len(places):
            raise SettingError("`columns` names a column twice")
        if self.sample and (last := max(places.values())) >= (len(self.table.header) or self.width):
            raise self.unclear(f"{last + 1:,} columns")
        return places

    def named(self, headings: Headings) -> dict[str, int]:
        """Return the places that the header gives."""
        header = self.table.header
        places = find_roles(header, headings)
        for place in places.values():
            if list(map(plain, header)).count(plain(header[place])) > 1:
                raise self.unclear(f"only one column called {header[place]!r}")
        return places

    def guessed(self, places: Mapping[str, int]) -> None:
        header = self.table.header
        choices = (f"{repr(header[at]) if header else at + 1} ({r})" for r, at in places.items())
        warn(
            f"{self.table.name}: guessed that the columns are {', '.join(choices)}. "
            f"To be sure, {self._advice}"
        )

    def unclear(self, expected: str, row: Row | None = None) -> InputError:
        """Make the error for a row that does not fit, or else for the whole table."""
        if row is None and self.table.header:
            where, cells = self.table.name, self.table.header
        else:
            number, cells = row or self.sample[0]
            where = self.table.where(number)
        return InputError(
            f"{where}: expected {expected}, and found {some(cells)}. "
            f"If the table has other columns, {self._advice}"
        )

"""Cuts lines into cells, and finds the delimiter and the header that they have."""

import csv
import re
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from typing import Any, NamedTuple

from fastlm._base.errors import FastlmWarning, InputError

MAX_ROW_CHARACTERS = 64 << 20
HEADER_ROWS = 20  # a title and notes may stand above the header
SPACES = " "  # any run of white space
ONE_COLUMN = "\x1f"

_HEAD_LINES, _HEAD_CHARACTERS = 100, 4 << 20
_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')
_SPACED_CELL = re.compile(r'"[^\s"][^"]*"(?!\S)|\S+')
_EXCEL_HINT = re.compile(r"sep=.\W*")


class Row(NamedTuple):
    number: int
    cells: list[Any]


@dataclass(frozen=True)
class Form:
    """What is known of a kind of table before it is read."""

    is_header: Callable[[list[str]], int]
    """How surely a row is the header: the first of the surest is taken."""
    width: int
    """The fewest cells that a row has."""
    delimiters: tuple[str, ...] = ("\t", ";", ",", SPACES, "|")
    comments: tuple[str, ...] = ()
    spaced: str | None = None
    """A pattern for lines that are cut at white space, whatever else they hold."""
    is_prose: bool = False
    """Cells hold free text, so empty rows count, and quotes must keep to the rules."""


def read_delimited(lines: Iterator[str], form: Form, name: str) -> tuple[Row, str, Iterator[Row]]:
    """Return the header (without cells, if none is found), the delimiter and the rows below."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    head = list(_head(lines, form))
    header, delimiter = _find_header(head, form, name)
    if header.cells:
        cutter = _Cutter(name, delimiter, len(header.cells), form.comments, form.is_prose)
    elif form.is_prose and (first := next(filter(str.strip, head), None)):
        return Row(0, []), delimiter, iter([Row(head.index(first) + 1, [first])])
    else:
        cutter = _Cutter(name, delimiter, form.width, form.comments)
    rows = cutter.rows(chain(head, lines), header.number)
    rows = dropwhile(lambda row: _EXCEL_HINT.fullmatch(delimiter.join(row.cells)), rows)
    if form.is_prose:  # with one column, a blank line is an empty cell
        return header, delimiter, (r for r in rows if r.cells != [""] or len(header.cells) == 1)
    return header, delimiter, (r for r in rows if any(r.cells) and r.cells != header.cells)


def _head(lines: Iterator[str], form: Form) -> Iterator[str]:
    filled = characters = 0
    for line in lines:
        yield line
        filled += bool(line.strip()) and not line.startswith(form.comments)
        characters += len(line) + 1
        if filled >= _HEAD_LINES or characters >= _HEAD_CHARACTERS:
            return


def _find_header(head: list[str], form: Form, name: str) -> tuple[Row, str]:
    cuts = {
        d: [r for r in _Cutter(name, d, form.width, form.comments).rows(head) if any(r.cells)]
        for d in form.delimiters
    }
    usual = _usual_delimiter(head, cuts, form)
    found = [
        (row, delimiter)
        for delimiter, rows in cuts.items()
        for row in islice(rows, HEADER_ROWS)
        if form.is_header(row.cells)
    ]
    # A comment may be the header, or a sentence about it.
    for number, line in enumerate(head[: cuts[usual][0].number] if cuts[usual] else [], 1):
        if line.startswith(form.comments):
            (row,) = _Cutter(name, usual, form.width).rows([line[1:]])
            if form.is_header(row.cells) and len(row.cells) == len(cuts[usual][-1].cells):
                found = found or [(Row(number, row.cells), usual)]
    if not found:
        return Row(0, []), usual
    header, delimiter = min(
        found, key=lambda f: (f[1] == SPACES, -form.is_header(f[0].cells), f[0].number)
    )
    below = [row for row in cuts[delimiter] if row.number > header.number]
    if delimiter == SPACES or (not form.is_prose and all(len(r.cells) == 1 for r in below)):
        return header, usual
    above = (row for row in cuts[delimiter] if row.number < header.number)
    full = next((r for r in above if sum(map(bool, r.cells)) >= len(header.cells)), None)
    if full and not form.is_prose:
        message = f"{name}, line {full.number:,}: left out, as it stands above the header"
        warnings.warn(f"{message} on line {header.number:,}", FastlmWarning, stacklevel=2)
    return header, delimiter


def _usual_delimiter(head: list[str], cuts: dict[str, list[Row]], form: Form) -> str:
    """Choose the first delimiter that cuts half of the rows into enough cells."""
    if form.spaced:
        spaced = sum(bool(re.fullmatch(form.spaced, line.strip())) for line in head)
        if 2 * spaced > len(cuts[SPACES]):
            return SPACES
    shares = {
        delimiter: sum(len(r.cells) >= form.width and "|" not in r.cells[1:2] for r in rows)
        / max(1, len(rows))
        for delimiter, rows in cuts.items()
    }
    return next((d for d in shares if shares[d] >= 0.5), max(shares, key=shares.__getitem__))


@dataclass
class _Cutter:
    name: str
    delimiter: str
    width: int
    comments: tuple[str, ...] = ()
    is_strict: bool = False

    def rows(self, lines: Iterable[str], skip: int = 0) -> Iterator[Row]:
        """Yield the rows that start after line `skip`, with their cells stripped."""
        source, number = iter(lines), 0
        waiting: deque[str] = deque()  # lines that the parser took, but that are rows of their own
        taken: list[str] = []
        fed = characters = 0

        def feed() -> str:
            """Give the parser the line that starts a row, and any more that it asks for."""
            nonlocal fed, characters
            if fed == len(taken):
                if (line := waiting.popleft() if waiting else next(source, None)) is None:
                    raise csv.Error("unexpected end of data")
                taken.append(line)
            fed, characters = fed + 1, characters + len(taken[-1]) + 1
            if characters > MAX_ROW_CHARACTERS:
                raise csv.Error(f"the row has over {MAX_ROW_CHARACTERS:,} characters")
            return taken[-1] + "\n"

        parser = csv.reader(
            iter(feed, None), delimiter=self.delimiter, strict=True, skipinitialspace=True
        )
        while (line := waiting.popleft() if waiting else next(source, None)) is not None:
            number += 1
            if self.comments and line.lstrip().startswith(self.comments):
                continue
            cells, taken, fed, characters = None, [line], 0, 0
            if '"' in line and self.delimiter != SPACES:
                cells = self._parse(parser, taken, number, self.is_strict and number > skip)
                if cells is None:
                    waiting.extendleft(reversed(taken[1:]))
            if number > skip:
                yield Row(number, list(map(str.strip, cells or self._split(line))) or [""])
            if cells:
                number += len(taken) - 1

    def _parse(
        self, parser: Iterator[list[str]], taken: list[str], number: int, is_strict: bool
    ) -> list[str] | None:
        """Read a row by the rules of CSV, or return None if its quotes are only characters."""
        try:
            cells = next(parser)
        except csv.Error as error:
            # Many programs write texts between tabs as they are.
            if not is_strict or self.delimiter in ("\t", ONE_COLUMN):
                return None
            raise InputError(
                f"{self.name}, line {number:,}: {error}; a cell that starts with a quote must end "
                "with one, and have those inside it doubled"
            ) from error
        if len(taken) == 1:
            is_merged = len(cells) < self.width <= taken[0].count("\t") + 1
            return None if is_merged and self.delimiter == "\t" else cells
        if self.width > 1 and all(line.count(self.delimiter) + 1 >= self.width for line in taken):
            if not is_strict:
                return None
            if self.delimiter == "\t":
                warnings.warn(
                    f"{self.name}, line {number:,}: a quote joins {len(taken):,} lines into one "
                    "row, though each could be one. If they are, double the table's quotes",
                    FastlmWarning,
                    stacklevel=2,
                )
        return cells

    def _split(self, line: str) -> list[str]:
        if '"' not in line:
            return line.split(None if self.delimiter == SPACES else self.delimiter)
        is_spaced = self.delimiter == SPACES
        cells = map(
            str.strip, _SPACED_CELL.findall(line) if is_spaced else line.split(self.delimiter)
        )
        return [c[1:-1].replace('""', '"') if _QUOTED.fullmatch(c) else c for c in cells]

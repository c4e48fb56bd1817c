"""Cuts lines into cells, and finds the delimiter and the header that they have."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, dropwhile, islice, tee
from typing import Any

from fastlm._base.errors import InputError
from fastlm._base.warning import warn

Row = tuple[int, list[Any]]
"""The number of a row's first line, and its cells."""

MAX_ROW_CHARACTERS = 64 << 20
HEADER_ROWS = 20  # a title and notes may stand above the header
SPACES = " "  # any run of white space
ONE_COLUMN = "\x1f"

_HEAD_LINES, _HEAD_CHARACTERS = 100, 4 << 20
_EXCEL_HINT = re.compile(r"sep=.\W*")
_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')
_SPACED_CELL = re.compile(r'"[^\s"][^"]*"(?!\S)|\S+')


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
    has_documents: bool = False
    """A line may be as long as a line of a corpus."""
    is_exact: bool = False
    """A program wrote it, so the header settles the delimiter, and quotes are trusted."""


def read_delimited(
    lines: Iterator[str], form: Form, name: str
) -> tuple[list[str], str, Iterator[Row]]:
    """Return the header (empty, if none is found), the delimiter and the rows below."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    head = list(_head(lines, form))
    if head and _EXCEL_HINT.fullmatch(head[0]):
        head[0] = ""
    (number, header), delimiter = _find_header(head, form, name)
    form = replace(form, width=len(header)) if header else replace(form, is_exact=False)
    start = max(number, 1)  # the header is cut again, as it may take several lines
    lines = chain(head[start - 1 :], lines)
    # Many programs write texts between tabs as they are.
    if form.is_exact and delimiter not in ("\t", ONE_COLUMN):
        rows = _parse(lines, delimiter, name, start)
    else:
        rows = _cut(lines, delimiter, form, name, start)
    return header, delimiter, dropwhile(lambda row: row[0] <= number, rows)


def tidy(rows: Iterable[Row], header: list[str] | None = None) -> Iterator[Row]:
    """Strip the cells, and leave out empty rows and the header, which joined files repeat."""
    for number, untidy in rows:
        if any(cells := [*map(str.strip, untidy)]) and cells != header:
            yield number, cells


def _head(lines: Iterator[str], form: Form) -> Iterator[str]:
    filled = characters = 0
    for line in lines:
        yield line
        filled += bool(line.strip()) and not line.startswith(form.comments)
        characters += len(line) + 1
        if filled >= _HEAD_LINES or characters >= _HEAD_CHARACTERS:
            return


def _find_header(head: list[str], form: Form, name: str) -> tuple[Row, str]:
    loose = replace(form, is_exact=False)
    most = HEADER_ROWS if form.is_exact else None
    cuts = {d: list(islice(tidy(_cut(head, d, loose, name)), most)) for d in form.delimiters}
    fitting = _fitting_delimiters(head, cuts, form)
    found = [(row, d) for d in cuts for row in cuts[d][:HEADER_ROWS] if form.is_header(row[1])]
    if not found:
        # A comment may be the header, or a sentence about it.
        rows = cuts[fitting[0]]
        comments = (line.lstrip("# ") for line in head[: rows[0][0] - 1 if rows else 0])
        for row in tidy(_cut(comments, fitting[0], loose, name)):
            if form.is_header(row[1]) and len(row[1]) == len(rows[-1][1]):
                return row, fitting[0]
        return (0, []), fitting[0]
    (number, header), delimiter = min(
        found, key=lambda f: (f[1] == SPACES, -form.is_header(f[0][1]), f[0][0])
    )
    if form.is_exact:
        return (number, header), delimiter
    if delimiter == SPACES or delimiter not in fitting:  # the header was typed in later
        delimiter = fitting[0]
    for line, cells in cuts[delimiter]:
        if line < number and delimiter != SPACES and sum(map(bool, cells)) >= len(header):
            message = f"{name}, line {line:,}: left out, as it stands above the header"
            warn(f"{message} on line {number:,}")
            break
    return (number, header), delimiter


def _fitting_delimiters(head: list[str], cuts: dict[str, list[Row]], form: Form) -> list[str]:
    """Return those that cut half of the rows into enough cells, or else the best."""
    shares = {
        delimiter: sum(len(cells) >= form.width for _, cells in rows) / max(1, len(rows))
        for delimiter, rows in cuts.items()
    }
    fitting = [d for d in shares if shares[d] >= 0.5] or [max(shares, key=shares.__getitem__)]
    if form.spaced:
        spaced = sum(bool(re.fullmatch(form.spaced, line.strip())) for line in head)
        if 2 * spaced > len(cuts[SPACES]):
            return [SPACES, *fitting]
    return fitting


def _parse(lines: Iterable[str], delimiter: str, name: str, start: int) -> Iterator[Row]:
    """Yield rows by the rules of CSV."""
    number, characters = start, 0

    def feed() -> Iterator[str]:
        nonlocal characters
        for line in lines:
            if (characters := characters + len(line) + 1) > MAX_ROW_CHARACTERS:
                raise csv.Error(f"the row has over {MAX_ROW_CHARACTERS:,} characters")
            yield line + "\n"

    parser = csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        for cells in parser:
            yield number, cells or [""]
            number, characters = start + parser.line_num, 0
    except csv.Error as error:
        raise InputError(
            f"{name}, line {number:,}: {error}; a cell that starts with a quote must end with one, "
            "and have those inside it doubled"
        ) from error


def _cut(
    lines: Iterable[str], delimiter: str, form: Form, name: str, start: int = 1
) -> Iterator[Row]:
    """Yield rows in which quotes that break the rules of CSV are only characters."""
    (lines,) = tee(lines, 1)  # so that a quote can be followed without using the lines up
    numbered, comments, skips = enumerate(lines, start), form.comments, not form.is_exact
    pending: list[str] = []
    parser = csv.reader(
        iter(pending.pop, None), delimiter=delimiter, strict=True, skipinitialspace=skips
    )
    for number, line in numbered:
        if comments and line.lstrip().startswith(comments):
            continue
        if delimiter == SPACES:
            cells = _unquoted(_SPACED_CELL.findall(line)) if '"' in line else line.split()
        elif '"' not in line:
            cells = line.split(delimiter)
        else:
            pending.append(line)
            try:
                cells = next(parser)
            except (IndexError, csv.Error):  # it asked for another line, or met a stray quote
                cells, more = _follow_quote(line, tee(lines)[1], delimiter, form, name, number)
                next(islice(numbered, more, more), None)
            else:
                if delimiter == "\t" and len(cells) < form.width <= line.count("\t") + 1:
                    cells = _unquoted(line.split("\t"))  # two stray quotes hid a tab
        yield number, cells


def _follow_quote(
    line: str, ahead: Iterator[str], delimiter: str, form: Form, name: str, number: int
) -> tuple[list[str], int]:
    """Return the cells of a row whose quotes do not close on its line, and its further lines."""
    lines, again = tee(chain([line], ahead))
    try:
        _, cells = next(_parse(lines, delimiter, name, number))
    except InputError as error:
        if not isinstance(error.__cause__, csv.Error):
            raise
        return _unquoted(line.split(delimiter)), 0
    taken = list(islice(again, 1 + "".join(cells).count("\n")))
    if form.width > 1 and all(text.count(delimiter) + 1 >= form.width for text in taken if text):
        if not form.is_exact:
            return _unquoted(line.split(delimiter)), 0
        warn(
            f"{name}, line {number:,}: a quote joins {len(taken):,} lines into one row, though "
            "each could be one. If they are, double the table's quotes"
        )
    return cells, len(taken) - 1


def _unquoted(cells: list[str]) -> list[str]:
    """Undo the quoting of a spreadsheet, but leave a text that merely starts with a quotation."""
    return [
        c.strip()[1:-1].replace('""', '"') if _QUOTED.fullmatch(c.strip()) else c for c in cells
    ]

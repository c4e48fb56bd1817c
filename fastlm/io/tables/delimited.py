"""Delimited text, such as CSV and TSV: finds the delimiter and the header, and splits the rows."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, dropwhile, islice, repeat
from operator import add, itemgetter
from typing import Any, NamedTuple

from fastlm._base.errors import InputError
from fastlm._native.text.records import DelimitedParser
from fastlm.io.decoding import MAX_CHARACTERS
from fastlm.io.tables.lines import Row as Row

HEADER_ROWS = 20  # a title and notes may stand above the header
SPACES = " "  # any amount of white space
ONE_COLUMN = "\x1f"  # a delimiter that no text has

_HEAD_LINES = 100
_HEAD_CHARACTERS = 4 << 20
_EXCEL_HINT = re.compile(r"sep=.\W*")
_QUOTED = re.compile(r'\s*"([^"]*(?:""[^"]*)*)"\s*')


class Dialect(NamedTuple):
    """What is known of a kind of table before it is read."""

    is_header: Callable[[list[str]], int]
    """Scores a row as a header. The first row with the highest score above 0 is taken."""
    min_cells: int
    delimiters: tuple[str, ...] = ("\t", ";", ",", "|", SPACES)
    comments: tuple[str, ...] = ()
    """How comment lines start."""
    spaced: str | None = None
    """A pattern for lines that are split at white space, whatever else they hold."""
    prose: bool = False
    """Whether a line may be as long as a line of a corpus."""
    strict: bool = False
    """Whether a program wrote it, so that its quotes are trusted."""
    headings: frozenset[str] = frozenset()
    """A first line with all these is the header, so the rows of a pipe need not wait for more."""


class DelimitedSyntax(NamedTuple):
    """How the rows of one table are split."""

    name: str
    delimiter: str
    strict: bool
    width: int
    """The usual number of cells, which matters only if the table is no CSV."""

    @property
    def is_csv(self) -> bool:
        """Many programs write texts between tabs as they are, whatever quotes they have."""
        return self.strict and self.delimiter not in ("\t", ONE_COLUMN)

    def read_rows(self, lines: Iterator[str], number: int) -> Iterator[Row]:
        if self.is_csv:
            return _parse_csv(lines, self.delimiter, self.name, number)
        return _split_rows(lines, self.delimiter, self.width, self.name, number, self.strict)

    def parser(self, header: list[str], width: int, indices: list[int]) -> DelimitedParser | None:
        """Return the native parser of the regular rows' cells at `indices`, if there is one."""
        if not (self.is_csv or (self.strict and width == self.width)):
            return None
        heading = header[indices[0]] if header and width > 1 else None
        return DelimitedParser(self.delimiter, self.is_csv, width, indices, heading)


def read_delimited(
    lines: Iterator[str], dialect: Dialect, name: str
) -> tuple[list[str], str, Iterator[Row]]:
    """Return the header (empty, if none is found), the delimiter and the rows below."""
    header, syntax, rows = open_delimited(lines, dialect, name)
    return header, syntax.delimiter, rows


def open_delimited(
    lines: Iterator[str], dialect: Dialect, name: str
) -> tuple[list[str], DelimitedSyntax, Iterator[Row]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    head = list(_read_head(lines, dialect))
    (number, header), delimiter = _find_header(head, dialect, name)
    skipped = max(0, number - 1)  # the header is split again, as it may take several lines
    lines = chain(head[skipped:], lines)
    if dialect.comments:
        lines = ("" if line.lstrip().startswith(dialect.comments) else line for line in lines)
    strict = dialect.strict and (bool(header) or dialect.min_cells > 1)
    syntax = DelimitedSyntax(name, delimiter, strict, len(header) or dialect.min_cells)
    if strict and not (header or syntax.is_csv):
        syntax = syntax._replace(width=_width_when_split(head, delimiter)[0])
    rows = syntax.read_rows(lines, skipped + 1)
    return header, syntax, dropwhile(lambda row: row[0] <= number, rows)


def tidy(rows: Iterable[Row], header: list[str] | None = None) -> Iterator[Row]:
    """Strip the cells, and leave out empty rows and the header, which joined files repeat."""
    for number, untidy in rows:
        cells = [*map(str.strip, untidy)]
        if any(cells) and cells != header:
            yield number, cells


def _read_head(lines: Iterator[str], dialect: Dialect) -> Iterator[str]:
    filled = characters = 0
    for line in lines:
        yield "" if not filled and _EXCEL_HINT.fullmatch(line) else line
        filled += bool(line.strip()) and not line.startswith(dialect.comments)
        characters += len(line) + 1
        if filled >= _HEAD_LINES or characters >= _HEAD_CHARACTERS:
            return
        if filled == 1 and _has_all_headings(line, dialect):
            return


def _has_all_headings(line: str, dialect: Dialect) -> bool:
    if not dialect.headings or line.count('"') % 2:  # an open quote goes on in the next line
        return False
    rows = (_split_rows([line], delimiter, 1, "", 1) for delimiter in dialect.delimiters)
    return any(dialect.headings.issubset(cells) for _, cells in tidy(chain.from_iterable(rows)))


def _likely_delimiters(lines: list[str], dialect: Dialect) -> list[str]:
    """Return those that split half of the lines into enough cells, or else the last resort."""
    spaced = [line for line in lines if dialect.spaced and re.fullmatch(dialect.spaced, line)]
    likely = [SPACES] if 2 * len(spaced) > len(lines) else []
    for delimiter in dialect.delimiters:
        widths = (len(line.split(None if delimiter == SPACES else delimiter)) for line in lines)
        if 2 * sum(width >= dialect.min_cells for width in widths) >= len(lines):
            likely.append(delimiter)
    return likely or [dialect.delimiters[-1]]


def _find_header(head: list[str], dialect: Dialect, name: str) -> tuple[Row, str]:
    comments = {n for n, line in enumerate(head, 1) if line.lstrip().startswith(dialect.comments)}
    lines = [line for n, line in enumerate(head, 1) if line.strip() and n not in comments]
    delimiters = _likely_delimiters(lines, dialect)
    # NumPy, for one, writes the header as a comment.
    head = [line.lstrip("# ") if n in comments else line for n, line in enumerate(head, 1)]
    candidates: dict[tuple[int, ...], tuple[Row, str, list[Row]]] = {}
    for delimiter in delimiters:
        all_rows = tidy(_split_rows(head, delimiter, dialect.min_cells, name, 1))
        rows = list(islice(all_rows, HEADER_ROWS + len(comments)))
        for number, cells in rows:
            # A comment, or a title split at its spaces, may be a sentence about the columns.
            may_be_prose = number in comments or delimiter == SPACES != delimiters[0]
            score = dialect.is_header(cells)
            if score and (not may_be_prose or len(cells) == len(rows[-1][1])):
                rank = (number in comments, delimiter == SPACES, -score, number)
                candidates.setdefault(rank, ((number, cells), delimiter, rows))
    if not candidates:
        if dialect.strict:  # texts have commas, but not equally many
            return (0, []), max(delimiters, key=lambda d: _width_when_split(lines, d)[1])
        return (0, []), delimiters[0]
    header, delimiter, rows = candidates[min(candidates)]
    check_rows_above(header, [row for row in rows if row[0] not in comments], f"{name}, line")
    return header, delimiter


def commonest_width(rows: Iterable[list[Any]]) -> tuple[int, int]:
    """Return the commonest number of cells, and how many rows have it. Without rows, both are 0."""
    return max(Counter(map(len, rows)).items(), key=itemgetter(1), default=(0, 0))


def _width_when_split(lines: list[str], delimiter: str) -> tuple[int, int]:
    """Return the commonest width, and how many rows have it if that is several cells."""
    rows = tidy(_split_rows(lines, delimiter, 1, "", 1))
    width, count = commonest_width(cells for _, cells in rows)
    return (width, count) if width > 1 else (1, 0)


def check_rows_above(header: Row, rows: list[Row], unit: str) -> None:
    """Refuse a full row right above the header: it is data as likely as a title."""
    header_number, headings = header
    for number, cells in rows:
        if number == header_number - 1 and sum(map(bool, cells)) == len(headings) > 1:
            raise InputError(
                f"{unit} {number:,}: {' '.join(cells)[:80]!r} could be data, but the next row is "
                "the header. If it is a title, delete it or put an empty row below it"
            )


def _parse_csv(lines: Iterable[str], delimiter: str, name: str, start: int) -> Iterator[Row]:
    """Yield rows by the rules of CSV. The lines are numbered from `start`."""
    ended = map(add, lines, repeat("\n"))
    parser = csv.reader(ended, delimiter=delimiter, strict=True, skipinitialspace=True)
    number = start
    try:
        for cells in parser:
            yield number, cells or [""]
            number = start + parser.line_num
    except csv.Error as error:
        raise InputError(
            f"{name}, line {number:,}: {error}; a cell that starts with a quote must end with one, "
            "and have those inside it doubled"
        ) from error


def _split_rows(
    lines: Iterable[str], delimiter: str, width: int, name: str, number: int, strict: bool = False
) -> Iterator[Row]:
    """Yield rows of about `width` cells, in which quotes that break the rules of CSV are text."""
    source = iter(lines)
    unread: deque[str] = deque()
    row_lines: list[str] = []

    def next_line() -> str:
        line = unread.popleft() if unread else next(source, None)
        if line is None:
            raise csv.Error("unexpected end of data")
        row_lines.append(line)
        return line + "\n"

    ended = iter(next_line, None)
    parser = csv.reader(ended, delimiter=delimiter, strict=True, skipinitialspace=not strict)
    separator = None if delimiter == SPACES else delimiter
    while (line := unread.popleft() if unread else next(source, None)) is not None:
        if '"' not in line:  # far faster
            yield number, line.split(separator)
            number += 1
            continue
        unread.appendleft(line)
        row_lines.clear()
        try:
            cells = next(parser)
        except csv.Error:
            cells = []
        if len(cells) < width or len(row_lines) > 1:
            # Two stray quotes may keep to the rules by accident, and hide tabs or line ends.
            are_rows = width > 1 and all(x.count(delimiter) + 1 >= width for x in row_lines if x)
            joins_rows = are_rows and len(row_lines) > 1
            if cells and joins_rows and strict:
                joins_rows = are_rows = _are_rows(row_lines, delimiter, width, name, number)
            if not cells or joins_rows or (are_rows and delimiter == "\t"):
                unread.extendleft(reversed(row_lines[1:]))
                del row_lines[1:]
                cells = list(map(_unquote, line.split(separator)))
        yield number, cells
        number += len(row_lines)


def _are_rows(lines: list[str], delimiter: str, width: int, name: str, number: int) -> bool:
    """Tell rows between two stray quotes from a quoted text that has a delimiter on each line."""
    if any(line.count(delimiter) >= width for line in lines):
        return False
    if len(lines) > 2 and not any(line.startswith(delimiter) for line in lines):
        return True
    raise InputError(
        f"{name}, line {number:,}: a quote joins {len(lines):,} lines into one row, though each "
        f"could be one: {lines[0][:60]!r}. Remove the quote, or save the table as CSV"
    )


def _unquote(cell: str) -> str:
    """Undo the quoting of a spreadsheet, but leave a text that merely starts with a quotation."""
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell

"""Tables of strings: CSV and TSV, whose rows are passed on byte for byte, and workbooks."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, compress, count, islice
from typing import Any, NamedTuple

from fastlm._base.errors import InputError
from fastlm.cli.records.batch import (
    BATCH_ROWS,
    Batch,
    Part,
    Results,
    as_lines,
    free_names,
    json_line,
)
from fastlm.cli.records.source import Source
from fastlm.io.decoding import BYTE_ORDER_MARK
from fastlm.io.output_formats import JSON_LINES, OutputFormat
from fastlm.io.tables.delimited import ONE_COLUMN, Dialect, Row, open_delimited, tidy
from fastlm.io.tables.table import SAMPLE_ROWS, TableFile, open_table
from fastlm.text.sources.fields import open_for_fields, texts_of_table, usual_width, wanted_keys

_CSV = OutputFormat("CSV", (".csv", ".txt"))
_TSV = OutputFormat("TSV", (".tsv", ".tab", ".txt"))
_BATCH_BYTES = 1 << 18
_NEEDS_QUOTES = re.compile('[,;|\t"\r\n]')  # whichever delimiter a spreadsheet assumes
_FORMULA = re.compile(r"(?![-+]?[0-9]+(\.[0-9]+)?\Z)\s*[-+=@\uff0d\uff0b\uff1d\uff20]")


class _Record(NamedTuple):
    cells: list[str]
    raw: bytes = b""  # its lines, as they came


class _TableReader(ABC):
    """Makes batches of a table's rows, and of the text in the `field` of each."""

    def __init__(self, source: Source) -> None:
        self._source = source
        table = open_for_fields(self._open, [source.field])
        self._table = table
        self._header = table.header
        self._last: _Record | None = None  # the row that is being looked at
        sample = []
        if not table.header:
            rows = iter(table.rows)
            sample = list(islice(rows, SAMPLE_ROWS))
            table.rows = chain(sample, rows)
            if wanted_keys([source.field]) is None:
                table.header = [f"column {n + 1}" for n in range(usual_width(sample))]
        # A wrong field is refused here, so that any later error is that of a row.
        list(texts_of_table(replace(table, rows=[] if table.header else sample), source.field))

    @abstractmethod
    def _open(self, dialect: Dialect, wanted: object) -> TableFile: ...

    @abstractmethod
    def _record(self, number: int, cells: list[str]) -> _Record: ...

    @abstractmethod
    def _batch(self, texts: list[Any], records: list[_Record]) -> Batch: ...

    def tasks(self, max_texts: int) -> Iterator[Callable[[], Batch]]:
        """The last may be empty, so that even an output without rows has its header."""
        if not self._table.header:
            return
        max_texts = min(max_texts, BATCH_ROWS)
        texts: list[Any] = []
        records: list[_Record] = []
        size = 0
        for text in self._texts(self._table.rows):
            assert self._last
            texts.append(text)
            records.append(self._last)
            size += len(self._last.raw)
            if len(texts) == max_texts or size > _BATCH_BYTES or self._source.is_idle:
                yield partial(self._batch, texts, records)
                texts = []
                records = []
                size = 0
        yield partial(self._batch, texts, records)

    def _texts(self, rows: Iterable[Row]) -> Iterator[Any]:
        return texts_of_table(
            replace(self._table, rows=self._tracking_last(rows)), self._source.field
        )

    def _tracking_last(self, rows: Iterable[Row]) -> Iterator[Row]:
        for number, cells in rows:
            self._last = self._record(number, cells)
            yield number, cells.copy()  # which may be padded
            self._last = None


class WorkbookReader(_TableReader):
    """Reads an Excel workbook, whose rows are written as JSON lines."""

    output_format = JSON_LINES

    def _open(self, dialect: Dialect, wanted: object) -> TableFile:
        return open_table(self._source.path, self._source.encoding, dialect)

    def _record(self, number: int, cells: list[str]) -> _Record:
        return _Record(cells)

    def _batch(self, texts: list[Any], records: list[_Record]) -> Batch:
        return _RowBatch(as_lines(texts), records, self._table.header)


class DelimitedReader(_TableReader):
    """Reads CSV or TSV. It holds the bytes of each line until its row has been parsed."""

    def __init__(self, source: Source) -> None:
        self._blocks = source.blocks()
        self._held: dict[int, bytes] = {}
        self._first_held = 1
        self._has_failed = False
        super().__init__(source)
        self._raw_header = self._take_header() if self._header else b""
        self.output_format = _TSV if self._syntax.delimiter == "\t" else _CSV

    def _open(self, dialect: Dialect, wanted: object) -> TableFile:
        name = self._source.name
        header, self._syntax, rows = open_delimited(self._lines_from(1), dialect, name)
        return TableFile(name, header, rows, delimiter=self._syntax.delimiter)

    def _lines_from(self, first: int) -> Iterator[str]:
        for number in count(first):
            if number not in self._held and not self._hold_block(number):
                return
            line = self._held[number].rstrip(b"\r\n").decode(errors="replace")
            yield line.removeprefix(BYTE_ORDER_MARK)  # files that were joined each bring one

    def _hold_block(self, number: int) -> bool:
        try:
            data = next(self._blocks, b"")
            self._source.replace_invalid(data, number)
        except InputError:
            self._has_failed = True
            raise
        self._held.update(enumerate(data.splitlines(keepends=True), number))
        return bool(data)

    def _take_until(self, stop: int) -> bytes:
        numbers = range(self._first_held, stop)
        self._first_held = stop
        return b"".join(map(self._held.pop, numbers))

    def _take_header(self) -> bytes:
        size = _count_lines(self._header)
        for number in list(self._held):
            rows = self._syntax.read_rows(islice(self._lines_from(number), size), number)
            with suppress(InputError):  # a title need not keep to the rules
                if next(tidy(rows), None) == (number, self._header):
                    return self._record(number, self._header).raw
        return self._syntax.delimiter.join(map(_quoted, self._header)).encode() + b"\n"

    def _record(self, number: int, cells: list[str]) -> _Record:
        if number > self._first_held:
            self._take_until(number)
        return _Record(cells, self._take_until(number + _count_lines(cells)))

    def _texts(self, rows: Iterable[Row]) -> Iterator[Any]:
        """After a row that is skipped, parsing starts again at the next line."""
        while True:
            try:
                yield from super()._texts(rows)
                return
            except InputError as error:
                if self._has_failed:
                    raise
                parsed_lines = _count_lines(self._last.cells) if self._last else 0
                self._source.reject(error, self._first_held - parsed_lines)
            if not parsed_lines:
                self._take_until(self._first_held + 1)
            self._last = None
            rows = self._syntax.read_rows(self._lines_from(self._first_held), self._first_held)

    def _batch(self, texts: list[Any], records: list[_Record]) -> Batch:
        header = _Record(self._header, self._source.byte_order_mark + self._raw_header)
        names = self._table.header
        return _DelimitedBatch(as_lines(texts), records, names, header, self._syntax.delimiter)


class _RowBatch(Batch):
    def __init__(self, utf8: bytes, records: list[_Record], names: list[str]) -> None:
        super().__init__(utf8)
        self._rows = records
        self._names = names

    def select(self, kept: list[bool]) -> None:
        self._rows = list(compress(self._rows, kept))

    def json_lines(self) -> list[bytes]:
        keys = [
            name if self._names.index(name) == index else f"column {index + 1}"
            for index, name in enumerate(self._names)
        ]
        blank = dict.fromkeys(keys, "")
        return [json_line(blank | dict(zip(keys, row.cells, strict=False))) for row in self._rows]


class _DelimitedBatch(_RowBatch):
    def __init__(
        self, utf8: bytes, records: list[_Record], names: list[str], header: _Record, delimiter: str
    ) -> None:
        super().__init__(utf8, records, names)
        self._header = header
        self._delimiter = delimiter

    def write(self, results: Results | None, key: str | None) -> Part:
        layout = self._delimiter, self._names
        if results is None:
            return Part(b"".join(row.raw for row in self._rows), self._header.raw, layout)
        names = list(results.names)
        if key is not None:
            names = [key, *(f"{key}_{name}" for name in names[1:])]
        names = free_names(names, key, self._names)
        header = self._extended(self._header, names) if self._header.cells else b""
        rows = map(self._extended, self._rows, zip(*results.as_cells(), strict=True))
        return Part(b"".join(rows), header, layout)

    def _extended(self, row: _Record, cells: Iterable[str]) -> bytes:
        """Add cells after the table's last column, however many the row has."""
        start = row.raw.rstrip(b"\r\n")
        line_end = row.raw[len(start) :]
        delimiter = self._delimiter.encode()
        if self._delimiter == ONE_COLUMN:
            delimiter = b","
            start = _quoted(ONE_COLUMN.join(row.cells)).encode()
        elif (missing := len(self._names) - len(row.cells)) > 0:
            start += delimiter * missing
        elif missing:
            start = start.rsplit(delimiter, -missing)[0]
        added = (_quoted("'" + cell if _FORMULA.match(cell) else cell).encode() for cell in cells)
        return delimiter.join([start, *added]) + line_end


def _count_lines(cells: list[str]) -> int:
    return "".join(cells).count("\n") + 1


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell

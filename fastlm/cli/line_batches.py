"""Reads input in batches of lines. From a pipe, a batch is as many lines as have arrived."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from typing import Any, NamedTuple, TypeVar

from fastlm._base.threads import map_in_threads
from fastlm.cli.pipes import Pipe
from fastlm.io.decoding import BYTE_ORDER_MARK, decode, whole_lines
from fastlm.io.files import display_name, open_bytes
from fastlm.io.json_records import Record, parse_json_lines
from fastlm.io.tables.table import table_of_records
from fastlm.text.sources.fields import (
    Field,
    as_string,
    columns_of,
    read_field,
    texts_of_table,
    wanted_keys,
)
from fastlm.text.sources.file_forms import Form, form_of

Result = TypeVar("Result")

_LONE_RETURN = re.compile(r"\r(?!\n)")
_BATCH_BYTES = 1 << 18
_BATCH_ROWS = 1024
_IDLE_SECONDS = 0.002  # without input, after which all the batches under way are finished


class Batch(NamedTuple):
    texts: list[str]
    lines: list[str]  # as they came; a table has none
    records: list[Record] | None = None


@dataclass(frozen=True)
class TextFile:
    """One file of texts to label: plain lines, JSON lines, or a table."""

    path: str
    field: Field | None = None
    encoding: str = "utf-8"
    errors: str = "strict"
    pipe: Pipe | None = None  # which is open under the name `path`

    @cached_property
    def _form(self) -> Form:
        form = form_of(self.path, self.encoding)
        has_numbers = any(isinstance(column, int) for column in columns_of(self.field))
        return Form.TABLE if has_numbers or (form is Form.LINES and self.field) else form

    @property
    def is_table(self) -> bool:
        """Whether it is delimited text, a JSON array or the like, which are not read by line."""
        return self._form is Form.TABLE

    @property
    def is_json(self) -> bool:
        return self._form is Form.JSON_LINES

    def map(
        self, work: Callable[[Batch], Result], max_lines: int, threads: int
    ) -> Iterator[Result]:
        """Yield the result of each batch, in order."""
        batches = self._rows(max_lines) if self.is_table else self._lines(max_lines)

        def next_if_ready() -> Batch | None:
            is_idle = self.pipe and not self.pipe.has_line(_IDLE_SECONDS)
            return None if is_idle else next(batches, None)

        if threads == 1 or (self.pipe and self.is_table):  # threads would wait after each idle row
            yield from map(work, batches)
            return
        for first in batches:  # the threads finish whenever the pipe is idle, and start again here
            available = chain([first], iter(next_if_ready, None))
            with closing(map_in_threads(work, available, threads)) as results:
                yield from results

    def _rows(self, max_lines: int) -> Iterator[Batch]:
        texts = read_field(self.path, self.field, self.encoding)
        rows = []
        for text in texts:
            rows.append(text)
            if len(rows) == min(max_lines, _BATCH_ROWS) or (self.pipe and not self.pipe.has_line()):
                yield Batch(_as_texts(rows), [])
                rows = []
        if rows:
            yield Batch(_as_texts(rows), [])

    def _lines(self, max_lines: int) -> Iterator[Batch]:
        batches = self._records() if self.is_json else self._plain_lines()
        for texts, lines, records in batches:
            for start in range(0, len(lines), max_lines):
                part = slice(start, start + max_lines)
                yield Batch(texts[part], lines[part], records and records[part])

    def _plain_lines(self) -> Iterator[Batch]:
        with open_bytes(self.path) as file:
            blocks = decode(
                file, self.encoding, self.errors, block_bytes=_BATCH_BYTES, keep_returns=True
            )
            for block in whole_lines(_with_line_feeds(blocks), display_name(self.path)):
                lines = block[:-1].split("\n")
                yield Batch(lines, lines)

    def _records(self) -> Iterator[Batch]:
        """Blank lines are no records. A key counts as known once any record has had it."""
        name = display_name(self.path)
        first_line = 1
        wanted = wanted_keys([self.field]) or []
        keys: list[str] = []
        for batch in self._plain_lines():
            lines = list(map(str.removeprefix, batch.lines, repeat(BYTE_ORDER_MARK)))
            records = dict(parse_json_lines(lines, name, first_line))
            table = table_of_records(name, "line", records.items(), wanted, keys)
            keys = table.header
            texts = [record.get(wanted[0]) for record in records.values()]
            if len(wanted) > 1 or {*map(type, texts)} != {str}:  # else there is nothing to do
                texts = list(texts_of_table(table, self.field))
            filled = list(filter(str.strip, lines))
            yield Batch(_as_texts(texts), filled, list(records.values()))
            first_line += len(lines)


def _with_line_feeds(blocks: Iterator[str]) -> Iterator[str]:
    """Apply universal newlines, but leave each CRLF, since --keep copies lines as they came."""
    newlines = io.IncrementalNewlineDecoder(None, translate=False)  # it splits no CRLF
    for block in chain(blocks, [""]):
        text = newlines.decode(block, final=not block)
        yield _LONE_RETURN.sub("\n", text) if "\r" in text else text


def _as_texts(values: list[Any]) -> list[str]:
    """Make one line of each text or list of tokens."""
    texts = values if {*map(type, values)} == {str} else map(as_string, values)
    joined = "\n".join([text.replace("\n", " ") for text in texts])
    # JSON can escape a lone surrogate, and truncated texts often end in one.
    return joined.encode(errors="replace").decode().split("\n")

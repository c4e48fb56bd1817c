"""Reads input in batches of lines. From a pipe, a batch is as many lines as have arrived."""

import io
import json
import re
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from itertools import chain, islice
from types import SimpleNamespace
from typing import Any, NamedTuple

from fastlm._base.threads import map_in_threads
from fastlm._base.warning import warn
from fastlm.io.decoding import decode, whole_lines
from fastlm.io.files import STDIN, ByteReader, display_name, format_suffix, open_bytes
from fastlm.io.json_records import Record, parse_json_lines
from fastlm.text.sources.fields import has_record_suffix, read_texts, text_of_record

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
    field: str | None = None
    encoding: str = "utf-8"
    errors: str = "strict"

    @property
    def is_table(self) -> bool:
        """Whether it is CSV, TSV, Parquet, Arrow or a JSON array, which are not read by line."""
        suffix = format_suffix(self.path)
        if suffix == ".json":  # one array, or JSON lines
            with open_bytes(self.path) as file:
                return next(decode(file, self.encoding, "replace"), "").lstrip().startswith("[")
        if suffix == ".tsv":
            return self.field is not None
        return has_record_suffix(self.path) and suffix not in (".jsonl", ".ndjson")

    def map(self, work: Callable[[Batch], bytes], max_lines: int, threads: int) -> Iterator[bytes]:
        """Yield the result of each batch, in order."""
        batches = self._rows(max_lines) if self.is_table else self._lines(max_lines)

        def next_if_ready() -> Batch | None:
            return next(batches, None) if self.path != STDIN or _stdin_is_ready() else None

        if threads == 1:
            yield from map(work, batches)
            return
        for first in batches:  # the threads finish whenever the pipe is idle, and start again here
            available = chain([first], iter(next_if_ready, None))
            with closing(map_in_threads(work, available, threads)) as results:
                yield from results

    def _rows(self, max_lines: int) -> Iterator[Batch]:
        texts = read_texts(self.path, self.field, self.encoding)
        while rows := list(islice(texts, min(max_lines, _BATCH_ROWS))):
            yield Batch(_as_texts(rows), [])

    def _lines(self, max_lines: int) -> Iterator[Batch]:
        name = display_name(self.path)
        is_json = self.field is not None or has_record_suffix(self.path)
        number = 1
        with self._open() as file:
            blocks = decode(
                file, self.encoding, self.errors, block_bytes=_BATCH_BYTES, keep_returns=True
            )
            for block in whole_lines(_with_line_feeds(blocks), name):
                block_lines = block[:-1].split("\n")
                is_json = is_json or (number == 1 and _is_text_record(block_lines[0], name))
                for start in range(0, len(block_lines), max_lines):
                    lines = block_lines[start : start + max_lines]
                    yield self._parse(lines, name, number) if is_json else Batch(lines, lines)
                    number += len(lines)

    def _open(self) -> Any:
        if self.path != STDIN:
            return open_bytes(self.path)
        # `read1` returns what has come, where `read` would wait for a full block.
        pipe: Any = SimpleNamespace(read=sys.stdin.buffer.read1)  # type: ignore[union-attr]
        return nullcontext(ByteReader(pipe, display_name(STDIN)))

    def _parse(self, lines: list[str], name: str, first_line: int) -> Batch:
        field = self.field or "text"
        texts, records = [], []
        for number, record in parse_json_lines(lines, name, first_line):
            texts.append("" if record is None else text_of_record(record, field, name, number))
            records.append(record or {})
        return Batch(_as_texts(texts), lines, records)


def _with_line_feeds(blocks: Iterator[str]) -> Iterator[str]:
    """Apply universal newlines, but leave each CRLF, since --keep copies lines as they came."""
    newlines = io.IncrementalNewlineDecoder(None, translate=False)  # it splits no CRLF
    for block in chain(blocks, [""]):
        text = newlines.decode(block, final=not block)
        yield _LONE_RETURN.sub("\n", text) if "\r" in text else text


def _is_text_record(line: str, name: str) -> bool:
    """Tell JSON lines from plain ones, where no suffix does. Warn of records without a "text"."""
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return False
    if isinstance(record, dict) and record and "text" not in record:
        warn(f"{name} looks like JSON, and is read as plain text: name the `field` with the text")
    return isinstance(record, dict) and "text" in record


def _as_texts(values: list[Any]) -> list[str]:
    """Make one line of each text or list of tokens."""
    texts = (value if type(value) is str else " ".join(map(str, value)) for value in values)
    joined = "\n".join([text.replace("\n", " ") for text in texts])
    # JSON can escape a lone surrogate, and truncated texts often end in one.
    return joined.encode(errors="replace").decode().split("\n")


def _stdin_is_ready() -> bool:
    try:
        return bool(select.select([sys.stdin], [], [], _IDLE_SECONDS)[0])
    except (OSError, ValueError):  # Windows cannot tell
        return not sys.stdin.isatty()

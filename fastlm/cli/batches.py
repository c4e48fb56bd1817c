"""Any amount of input as batches of lines, none of which waits for input that has not come."""

import json
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from itertools import chain, islice
from types import SimpleNamespace
from typing import Any, NamedTuple

from fastlm._base.errors import InputError
from fastlm._base.threads import map_in_threads
from fastlm._base.warning import warn
from fastlm.io.decoding import decode, whole_lines
from fastlm.io.files import STDIN, Reader, display_name, format_suffix, open_bytes
from fastlm.io.tables.table import some
from fastlm.text.sources.fields import holds_records, read_field

_BATCH_BYTES = 1 << 18
_BATCH_ROWS = 1024
_PATIENCE = 0.002  # seconds without input, after which all that is under way is finished
_ADVICE = "Name the file's `encoding` (such as gbk or latin-1), or set `errors` to replace"


class Batch(NamedTuple):
    texts: str  # each ends with "\n"
    lines: str | None  # as they came, unless they were rows of a table
    records: list[dict[str, Any]] | None = None


@dataclass(frozen=True)
class Input:
    """One file: of texts, of JSON lines, or a table."""

    file: str
    field: str | None
    encoding: str = "utf-8"
    errors: str = "strict"

    @property
    def has_records(self) -> bool:
        return self.field is not None or holds_records(self.file)

    @property
    def is_table(self) -> bool:
        """Whether a record need not be a line."""
        suffix = format_suffix(self.file)
        if suffix == ".json":
            with open_bytes(self.file) as file:
                return next(decode(file, self.encoding, "replace"), "").lstrip().startswith("[")
        is_table = holds_records(self.file) or (self.has_records and suffix == ".tsv")
        return is_table and suffix not in (".jsonl", ".ndjson")

    def map(self, work: Callable[[Batch], bytes], most_lines: int, threads: int) -> Iterator[bytes]:
        """Yield the result of each batch, in order."""
        batches = self._rows(most_lines) if self.is_table else self._lines(most_lines)

        def ready() -> Batch | None:
            return next(batches, None) if self.file != STDIN or _stdin_is_ready() else None

        if threads == 1:
            yield from map(work, batches)
        for first in batches:
            run = chain([first], iter(ready, None))
            with closing(map_in_threads(work, run, threads)) as results:
                yield from results

    def _rows(self, most: int) -> Iterator[Batch]:
        texts = read_field(self.file, self.field or "text", self.encoding)
        while rows := list(islice(texts, min(most, _BATCH_ROWS))):
            yield Batch(_as_lines(rows), None)

    def _lines(self, most: int) -> Iterator[Batch]:
        name, number, has_records = display_name(self.file), 1, None
        with self._open() as file:
            # A stray return must not add a result, but old Mac files have no other line end.
            keep_returns = b"\n" in file.peek() or b"\r" not in file.peek()
            blocks = decode(file, self.encoding, self.errors, _ADVICE, _BATCH_BYTES, keep_returns)
            for block in whole_lines(blocks, name):
                if has_records is None:
                    has_records = self.has_records or _starts_with_record(block, name)
                for lines in _halves(block, most):
                    batch = self._parse(lines, number) if has_records else Batch(lines, lines)
                    number += len(batch.records or ())
                    yield batch

    def _open(self) -> Any:
        if self.file != STDIN:
            return open_bytes(self.file)
        pipe: Any = SimpleNamespace(read=sys.stdin.buffer.read1)  # type: ignore[union-attr]
        return nullcontext(Reader(pipe, display_name(STDIN)))

    def _parse(self, lines: str, first: int) -> Batch:
        field, load = self.field or "text", json.JSONDecoder().decode
        records, texts = [], []
        for number, line in enumerate(lines[:-1].split("\n"), first):
            is_blank = not line or line.isspace()
            try:
                record = {} if is_blank else load(line)
            except (ValueError, RecursionError):
                record = None
            if type(record) is not dict:
                raise self._refusal(number, "expected a JSON object on each line")
            text = "" if is_blank else record.get(field)
            if type(text) is not str and type(text) is not list:
                if field not in record:
                    raise self._refusal(number, f"no `field` is {field!r}; it has {some(record)}")
                raise self._refusal(number, f"{field!r} is {json.dumps(text)[:40]}, not a text")
            records.append(record)
            texts.append(text)
        return Batch(_as_lines(texts), lines, records)

    def _refusal(self, number: int, fault: str) -> InputError:
        return InputError(f"{display_name(self.file)}, line {number:,}: {fault}")


def _starts_with_record(lines: str, name: str) -> bool:
    """A pipe has no suffix that tells JSON lines from texts."""
    try:
        first = json.loads(lines.partition("\n")[0])
    except (ValueError, RecursionError):
        return False
    if isinstance(first, dict) and first and "text" not in first:
        message = (
            f"{name} looks like JSON, and is read as plain text: name the `field` with the text"
        )
        warn(message)
    return isinstance(first, dict) and "text" in first


def _as_lines(texts: list[Any]) -> str:
    spelt = (t.replace("\n", " ") if type(t) is str else _joined(t) for t in texts)
    # JSON can spell half a character, and texts that were cut to a length often end in one.
    return "\n".join([*spelt, ""]).encode(errors="replace").decode()


def _joined(tokens: list[Any]) -> str:
    return " ".join(map(str, tokens)).replace("\n", " ")


def _halves(lines: str, most: int) -> Iterator[str]:
    """Cut a block until no part has over `most` lines."""
    if len(lines) <= most or lines.count("\n") <= most:
        yield lines
        return
    middle = lines.rfind("\n", 0, len(lines) // 2) + 1 or lines.find("\n") + 1
    yield from _halves(lines[:middle], most)
    yield from _halves(lines[middle:], most)


def _stdin_is_ready() -> bool:
    try:
        return bool(select.select([sys.stdin], [], [], _PATIENCE)[0])
    except (OSError, ValueError):  # Windows cannot tell
        return not sys.stdin.isatty()

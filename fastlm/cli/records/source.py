"""The bytes of one input in blocks of whole lines, and the count of what was wrong with them."""

import codecs
import io
import re
import threading
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain

from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm._native.text import utf8
from fastlm.cli.records.pipes import Pipe
from fastlm.io.decoding import check_length, clean_lines, decode, is_utf8, regroup_by_lines
from fastlm.io.files import display_name, open_bytes
from fastlm.text.sources.fields import Field

_BLOCK_BYTES = 1 << 18
_LONE_RETURN = re.compile(rb"\r(?!\n)")
# A file that starts with more invalid bytes than both of these is in another encoding, or no text.
_MAX_STRAY_BYTES = 32
_MAX_STRAY_FRACTION = 0.2
_START_BYTES = 1 << 14


@dataclass
class _LineCount:
    count: int = 0
    first: int = 0  # the number of the earliest line


@dataclass
class Source:
    """An input, with the options for reading it. Threads may count its faults at once."""

    path: str
    field: Field | None = None
    encoding: str = "utf-8"
    errors: str = "strict"
    skip_bad_lines: bool | None = None  # None where the command has no such option
    pipe: Pipe | None = None  # which is open under the name `path`

    def __post_init__(self) -> None:
        self.name = display_name(self.path)
        self.byte_order_mark = b""
        self._unread = self._read()
        self._lock = threading.Lock()
        self._replaced = _LineCount()
        self._skipped = _LineCount()

    def _read(self) -> Generator[bytes, None, None]:
        with open_bytes(self.path) as file:
            if is_utf8(self.encoding):
                yield from iter(partial(file.read, _BLOCK_BYTES), b"")
                return
            texts = decode(
                file, self.encoding, self.errors, block_bytes=_BLOCK_BYTES, keep_returns=True
            )
            yield from (text.encode(errors="replace") for text in texts)

    @cached_property
    def start(self) -> bytes:
        """The first block, without a byte-order mark. What is no text is refused."""
        data = b""
        while codecs.BOM_UTF8.startswith(data) and (block := next(self._unread, None)):
            data += block
        sample = data[:_START_BYTES]
        valid = sample.decode(errors="ignore").encode()
        is_text = len(sample) - len(valid) <= max(
            _MAX_STRAY_BYTES, _MAX_STRAY_FRACTION * len(sample)
        )
        clean_lines(valid if is_text else sample, self.name, self.encoding, 1, is_start=True)
        if data.startswith(codecs.BOM_UTF8):
            self.byte_order_mark = codecs.BOM_UTF8
        return data.removeprefix(codecs.BOM_UTF8)

    def blocks(self, returns_end_lines: bool = True) -> Iterator[bytes]:
        """Yield UTF-8 that may have stray bytes. Each block ends with a line's end."""
        yield from regroup_by_lines(
            chain([self.start], self._unread),
            b"\n",
            partial(check_length, place=self.name, prose=True),
            carriage_return=b"\r" if returns_end_lines else None,
        )

    def numbered_blocks(
        self, max_lines: int, returns_end_lines: bool = True
    ) -> Iterator[tuple[int, bytes]]:
        """Yield the number of each block's first line too. Lines end with LF or CRLF."""
        number = 1
        for block in self.blocks(returns_end_lines):
            data = _LONE_RETURN.sub(b"\n", block) if returns_end_lines and b"\r" in block else block
            offsets = utf8.line_offsets(data)
            count = len(offsets) - 1
            for first in range(0, count, max_lines):
                yield number + first, data[offsets[first] : offsets[min(first + max_lines, count)]]
            number += count

    @property
    def is_idle(self) -> bool:
        """Whether reading on could wait for the writer of a pipe."""
        return self.pipe is not None and not self.pipe.has_line()

    def replace_invalid(self, data: bytes, number: int) -> bytes:
        """Put U+FFFD in place of the stray bytes of lines that start with this one."""
        if utf8.is_valid(data):
            return data
        for own_number, line in enumerate(split_lines(data), number):
            if utf8.is_valid(line):
                continue
            if self.errors == "strict":
                clean_lines(line, self.name, self.encoding, own_number, is_start=False)
            self._count(self._replaced, own_number)
        return data.decode(errors="replace").encode()

    def reject(self, error: InputError, number: int) -> None:
        """Raise the error of a line that is no record, or else count the line as skipped."""
        if not self.skip_bad_lines:
            advice = "" if self.skip_bad_lines is None else ". Or give --skip-bad-lines"
            raise InputError(f"{error}{advice}") from error
        self._count(self._skipped, number)

    def _count(self, lines: _LineCount, number: int) -> None:
        with self._lock:
            lines.count += 1
            lines.first = min(lines.first or number, number)

    def report(self) -> None:
        if self._skipped.count:
            warn(f"{self.name}: skipped {_describe(self._skipped)} with no valid record")
        if self._replaced.count:
            warn(
                f"{self.name}: read past bytes that are not UTF-8 in {_describe(self._replaced)}. "
                "If the file has another `encoding`, name it"
            )

    def close(self) -> None:
        self._unread.close()


def _describe(lines: _LineCount) -> str:
    if lines.count == 1:
        return f"1 line (line {lines.first:,})"
    return f"{lines.count:,} lines (the first is line {lines.first:,})"


def split_lines(data: bytes) -> list[bytes]:
    """Split after each LF. This is several times faster than `bytes.split` on long lines."""
    return io.BytesIO(data).readlines()

"""Splits a large, uncompressed UTF-8 file into byte ranges that threads read and tokenise."""

import codecs
import os
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from fastlm.io import decoding
from fastlm.io.files import (
    STDIN,
    FileRange,
    PathLike,
    PlainLines,
    is_compressed,
    is_url,
    local_name,
)

SPAN_BYTES = 1 << 20
MIN_FILE_BYTES = 1 << 18  # smaller files are better read several at a time
WINDOW_BYTES = 256  # the first window in which a span's end is looked for
_MANY_SPANS = 512


class Span(NamedTuple):
    """Bytes `start` to `stop` of a file. Both lie between tokens, but may be inside a line."""

    file: FileRange
    start: int
    stop: int
    plain: PlainLines | None = None  # if the file is read as such

    def read(self) -> memoryview:
        """Return valid UTF-8, as decoding would leave it."""
        buffer = np.empty(self.stop - self.start + 1, np.uint8)  # with room for a last "\n"
        with open(self.file.name, "rb") as file:
            file.seek(self.start)
            size = file.readinto(buffer[:-1].data)
        is_start = self.start == self.file.start
        if self.stop == self.file.stop and buffer[size - 1] != ord("\n"):
            buffer[size] = ord("\n")
            size += 1
        return decoding.clean_utf8(
            buffer[:size],
            self.file.name,
            self.start,
            is_start=is_start,
            errors=self.plain.errors if self.plain else "strict",
            keep_returns=self.plain is not None,
        ).data


def can_reread(path: PathLike) -> bool:
    """Say if it is a local file, which unlike a pipe can be opened twice."""
    return os.fspath(path) != STDIN and not is_url(path) and os.path.isfile(local_name(path))


def has_spans(path: PathLike, encoding: str) -> bool:
    if not can_reread(path):
        return False
    extent = _extent(path)
    is_large = extent.stop - extent.start >= MIN_FILE_BYTES
    return is_large and decoding.is_utf8(encoding) and not is_compressed(path)


def spans_of(path: PathLike, up_to_break: re.Pattern[str]) -> Iterator[Span]:
    """Yield a file's spans. `up_to_break` matches a text up to its last break between tokens."""
    extent = _extent(path)
    # Each span costs some serial time, so where there are plenty for all cores they are longer.
    step = SPAN_BYTES * (2 if extent.stop - extent.start > _MANY_SPANS * SPAN_BYTES else 1)
    start = extent.start
    with open(extent.name, "rb", buffering=0) as file:
        while start < extent.stop:
            stop = _find_break(file, start + step, extent.stop, up_to_break)
            yield Span(extent, start, stop, path if isinstance(path, PlainLines) else None)
            start = stop


def _find_break(file: IO[bytes], start: int, stop: int, up_to_break: re.Pattern[str]) -> int:
    """Return the offset of a break soon after `start`, or `stop` if there is none."""
    offset = start
    window = WINDOW_BYTES
    characters = 0
    while offset + window < stop:
        file.seek(offset)
        # The window may start inside a character. Invalid bytes are for the span to report.
        text, size = codecs.utf_8_decode(file.read(window), "surrogateescape")
        match = up_to_break.match(text.removesuffix("\r"))  # its LF may follow
        if match:
            return offset + len(match[0].encode(errors="surrogateescape"))
        characters += len(text)
        if characters > decoding.MAX_CHARACTERS:
            raise decoding.too_long_without_space(f"{file.name}, byte offset {start:,}")
        offset += size or window  # nothing is read if the file has shrunk
        window = min(2 * window, max(window, SPAN_BYTES))
    return stop


def _extent(path: PathLike) -> FileRange:
    name = local_name(path)
    part = path if isinstance(path, FileRange) else FileRange(name)
    return FileRange(name, part.start, min(part.stop, os.path.getsize(name)))

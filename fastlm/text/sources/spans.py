"""Spans of a plain UTF-8 file, which threads read, check and cut for themselves.

This is only a short cut. At anything unusual it gives up, and `decoding` has the last word.
"""

import codecs
import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._native.text import utf8
from fastlm.io.files import (
    STDIN,
    FileRange,
    PathLike,
    display_name,
    is_compressed,
    is_url,
    local_name,
)
from fastlm.io.signatures import refuse_packed

SPAN_BYTES = 1 << 20
LEAST_BYTES = 1 << 18  # smaller files are better read several to a piece
REACH_BYTES = 1 << 16  # how far back from a span's edge a space is looked for


class NotPlainError(Exception):
    """The file must be read in the ordinary way."""


class Span(NamedTuple):
    """Bytes `start` to `stop` of a file, with each edge moved back to just after a space."""

    file: FileRange
    start: int
    stop: int

    def read(self) -> NDArray[np.uint8]:
        """Return valid UTF-8, as decoding would leave it."""
        first = max(self.file.start, self.start - REACH_BYTES)
        size, is_last = self.stop - first, self.stop == self.file.stop
        data = np.empty(size + 1, np.uint8)  # with room for a last line's end
        with open(self.file.name, "rb", buffering=0) as file:
            file.seek(first)
            if file.readinto(data[:size].data) < size:
                raise NotPlainError
        is_first = self.start == self.file.start
        start = _past_mark(data[:size]) if is_first else _past_space(data, self.start - first)
        stop = size if is_last else _past_space(data, size)
        if is_last and start < stop and data[stop - 1] != ord("\n"):
            data[stop], stop = ord("\n"), stop + 1
        if not utf8.is_valid(text := data[start:stop]):
            raise NotPlainError
        return text[: utf8.translate_newlines(text)]


def _past_mark(data: NDArray[np.uint8]) -> int:
    head = data[:1024].tobytes()
    if b"\0" in head:  # perhaps UTF-16
        raise NotPlainError
    return len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0


def _past_space(data: NDArray[np.uint8], edge: int) -> int:
    """A CR does not count, since its LF may follow."""
    for reach in (REACH_BYTES // 256, REACH_BYTES):  # the copy holds the GIL, so try a short one
        before = data[max(0, edge - reach) : edge].tobytes()
        if (last := max(map(before.rfind, b" \t\n"))) >= 0:
            return edge - len(before) + last + 1
    raise NotPlainError


def can_reread(path: PathLike) -> bool:
    """Say if giving up would lose nothing, as it would with a pipe."""
    return os.fspath(path) != STDIN and not is_url(path) and os.path.isfile(local_name(path))


def has_spans(path: PathLike, encoding: str) -> bool:
    whole = _extent(path)
    is_large = whole.stop - whole.start >= LEAST_BYTES
    return is_large and codecs.lookup(encoding).name == "utf-8" and not is_compressed(path)


def spans_of(path: PathLike) -> Iterator[Span]:
    whole = _extent(path)
    with open(whole.name, "rb") as file:
        file.seek(whole.start)
        refuse_packed(file.read(min(REACH_BYTES, whole.stop - whole.start)), display_name(path))
    # Each span costs some serial time, so where there are plenty for all cores they are longer.
    step = SPAN_BYTES * (2 if whole.stop - whole.start > 512 * SPAN_BYTES else 1)
    for start in range(whole.start, whole.stop, step):
        yield Span(whole, start, min(start + step, whole.stop))


def _extent(path: PathLike) -> FileRange:
    name = local_name(path)
    part = path if isinstance(path, FileRange) else FileRange(name)
    return FileRange(name, part.start, min(part.stop, os.path.getsize(name)))

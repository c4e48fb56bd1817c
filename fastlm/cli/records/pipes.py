"""Pipes and terminals, which a command reads as their lines come, so as to answer each at once."""

import io
import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from fastlm.io.files import STDIN, holding_pipe, is_compressed, is_stream, local_name

_READ_BYTES = 1 << 18


class Pipe(io.BufferedIOBase):
    """A file whose `read` returns what has come, and does not wait for a full block."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self._ahead = b""
        self._has_ended = False

    def peek(self, size: int = 0) -> bytes:
        if not self._ahead:
            self._read_ahead()
        return self._ahead

    def read(self, size: int | None = None) -> bytes:
        block = self.peek()[:size]
        self._ahead = self._ahead[len(block) :]
        return block

    def has_line(self, seconds: float = 0) -> bool:
        """Say if the end of a line or of the input has come, or so much that one will follow."""
        while not (self._has_ended or b"\n" in self._ahead or len(self._ahead) >= _READ_BYTES):
            try:
                if not select.select([self._file], [], [], seconds)[0]:
                    return False
            except (OSError, ValueError):  # Windows cannot tell
                return not self._file.isatty()
            self._read_ahead()
        return True

    def _read_ahead(self) -> None:
        block = b"" if self._has_ended else self._file.read1(_READ_BYTES)
        self._ahead += block
        self._has_ended = not block


@contextmanager
def open_if_pipe(path: str) -> Iterator[Pipe | None]:
    """Open standard input or another uncompressed stream, for all that read it by this name."""
    if path != STDIN and (not is_stream(local_name(path)) or is_compressed(path)):
        yield None
        return
    with nullcontext(sys.stdin.buffer) if path == STDIN else open(local_name(path), "rb") as file:
        pipe: Any = Pipe(file)
        with holding_pipe(path, pipe):
            yield pipe

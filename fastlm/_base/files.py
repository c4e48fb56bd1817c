"""Reading files, and writing them so that a failure loses nothing. Compression goes by suffix."""

import errno
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

from fastlm._base.errors import InputError, WrongTypeError

PathLike = str | os.PathLike[str]

STDIN = "-"
BLOCK_BYTES = 2 << 20


def check_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise WrongTypeError(f"expected a path, not {type(path).__name__}")


def display_name(path: PathLike) -> str:
    return "standard input" if os.fspath(path) == STDIN else os.fspath(path)


class Reader:
    """The bytes of an open file. Damage that a decompressor finds becomes an `InputError`."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file = file
        self._peeked = b""
        self.name = name

    def peek(self) -> bytes:
        """Return the next block, and leave it to be read."""
        self._peeked = self.read()
        return self._peeked

    def read(self) -> bytes:
        """Return the next block, or nothing at the end."""
        if self._peeked:
            block, self._peeked = self._peeked, b""
            return block
        try:
            return self._file.read(BLOCK_BYTES)
        except Exception as error:  # each decompressor has error classes of its own
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise InputError(
                f"{self.name} is cut short, damaged or not compressed as its suffix says "
                f"({error}): copy it again, or rename it"
            ) from error


@contextmanager
def open_bytes(path: PathLike) -> Iterator[Reader]:
    """Open a file, a URL or "-" for reading."""
    import smart_open  # slow to import

    check_path(path)
    name = os.fspath(path)
    with nullcontext(sys.stdin.buffer) if name == STDIN else smart_open.open(name, "rb") as file:
        yield Reader(file, display_name(path))


def _is_stream(path: PathLike) -> bool:
    """Say if `path` is a pipe or a device, which is written in place and must not be replaced."""
    special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return special or os.fspath(path) in (STDIN, "/dev/stdout")


@contextmanager
def _draft_beside(path: PathLike) -> Iterator[tuple[Path, Path]]:
    """Yield a new empty file and the real place of `path`. System errors name `path`."""
    check_path(path)
    target = Path(os.path.realpath(path))
    draft = target.parent / f".fastlm-{secrets.token_hex(6)}.tmp"
    try:
        if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        draft.touch(exist_ok=False)
        try:
            yield draft, target
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise


def check_writable(path: PathLike) -> None:
    """Raise now the `OSError` that writing `path` would raise after hours of work."""
    check_path(path)
    if not _is_stream(path):
        with _draft_beside(path):
            pass


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` in one step if the block succeeds."""
    if _is_stream(path):
        raise InputError(f"{os.fspath(path)} is a pipe or a device: name a regular file")
    with _draft_beside(path) as (draft, target):
        mode = (target if target.exists() else draft).stat().st_mode
        yield draft
        with open(draft, "r+b") as file:
            os.fsync(file.fileno())
        draft.chmod(mode)
        draft.replace(target)


@contextmanager
def write_bytes(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a file that appears whole or not at all. "-" is standard output."""
    import smart_open  # slow to import

    check_path(path)
    if os.fspath(path) in (STDIN, "/dev/stdout"):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    suffix = Path(path).suffix.lower()
    compressed = suffix in smart_open.compression.get_supported_extensions()
    with (
        nullcontext(path) if _is_stream(path) else replacing(path) as draft,
        smart_open.open(draft, "wb", compression=suffix if compressed else "disable") as file,
    ):
        yield file

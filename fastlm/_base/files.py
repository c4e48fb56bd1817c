"""Reading files, and writing them so that a failure loses nothing. Compression goes by suffix."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

from fastlm._base.errors import InputError, WrongTypeError

PathLike = str | os.PathLike[str]

STDIN = "-"
BLOCK_BYTES = 2 << 20
_OPEN_FILES = "/proc/self/fd"


class FileRange(str):
    """A path that is read only from byte `start` up to `stop`, or to the end."""

    start, stop = 0, sys.maxsize

    def between(self, start: int, stop: int) -> "FileRange":
        part = FileRange(self)
        part.start, part.stop = start, stop
        return part

    def __fspath__(self) -> str:
        return self


def check_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise WrongTypeError(f"expected a path, not {type(path).__name__}")
    if "\0" in os.fspath(path):
        raise InputError(f"a path cannot hold a NUL character, as {os.fspath(path)!r} does")


def display_name(path: PathLike) -> str:
    if isinstance(path, FileRange) and path.start:
        return f"{path} from byte {path.start:,} on"
    return "standard input" if os.fspath(path) == STDIN else os.fspath(path)


class Reader:
    """The bytes of an open file. Damage that a decompressor finds becomes an `InputError`."""

    def __init__(self, file: IO[bytes], name: str, size: int = sys.maxsize) -> None:
        self._file, self._left = file, size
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
            block = self._file.read(min(BLOCK_BYTES, self._left))
        except Exception as error:  # each decompressor has error classes of its own
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise InputError(
                f"{self.name} is cut short, damaged or not compressed as its suffix says "
                f"({error}): copy it again, or rename it"
            ) from error
        self._left -= len(block)
        return block


@contextmanager
def open_bytes(path: PathLike) -> Iterator[Reader]:
    """Open a file, a URL or "-" for reading."""
    import smart_open  # slow to import

    check_path(path)
    name = os.fspath(path)
    with nullcontext(sys.stdin.buffer) if name == STDIN else smart_open.open(name, "rb") as file:
        part = path if isinstance(path, FileRange) else FileRange(name)
        if part.start:
            file.seek(part.start)
        yield Reader(file, display_name(path), part.stop - part.start)


def _is_stream(path: PathLike) -> bool:
    """Say if `path` is a pipe or a device, which is written in place and must not be replaced."""
    special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return special or os.fspath(path) in (STDIN, "/dev/stdout")


def _open_nameless(folder: Path) -> int | None:
    """Open a file that not even `kill -9` leaves behind, where Linux can name it afterwards."""
    with suppress(AttributeError, OSError):
        if os.path.isdir(_OPEN_FILES):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


@contextmanager
def _replacing(path: PathLike, *, rehearse: bool = False) -> Iterator[int]:
    """Yield the descriptor of a draft, which replaces `path` in one step if the block succeeds."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".fastlm-{secrets.token_hex(6)}.tmp"
    try:
        if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        nameless = _open_nameless(target.parent)
        with open(draft if nameless is None else nameless, "xb", buffering=0) as file:
            yield file.fileno()
            if rehearse:
                return
            os.fsync(file.fileno())
            if nameless is not None:  # given a descriptor, link follows the entry to its file
                os.link(f"{_OPEN_FILES}/{nameless}", draft, src_dir_fd=nameless)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def check_writable(path: PathLike) -> None:
    """Raise now the `OSError` that writing `path` would raise after hours of work."""
    check_path(path)
    if not _is_stream(path):
        with _replacing(path, rehearse=True):
            pass


@contextmanager
def write_bytes(path: PathLike, *, compress: bool = True) -> Iterator[IO[bytes]]:
    """Open a file that appears whole or not at all. "-" is standard output."""
    from smart_open import compression  # slow to import

    check_path(path)
    if os.fspath(path) in (STDIN, "/dev/stdout"):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    name = os.fspath(path).lower() if compress else "plain"
    with (
        nullcontext(path) if _is_stream(path) else _replacing(path) as place,
        open(place, "wb", closefd=not isinstance(place, int)) as plain,
        compression.compression_wrapper(plain, "wb", filename=name) as file,
    ):
        yield file

"""Reading files, and writing them so that a failure loses nothing. Compression goes by suffix."""

import errno
import io
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from fastlm._base.checks import PathLike as PathLike
from fastlm._base.checks import check_path as check_path
from fastlm._base.errors import InputError, MissingExtraError
from fastlm._base.extras import import_extra
from fastlm.io.downloads import hide_password, is_web_address, open_download

STDIN = "-"
STDOUT_NAMES = ("-", "/dev/stdout")
BLOCK_BYTES = 2 << 20
_ZSTANDARD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
# The module for each suffix. smart_open has such a table too, but is slow to import.
_COMPRESSIONS = {
    ".bz2": "bz2",
    ".gz": "gzip",
    ".lz4": "lz4.frame",
    ".xz": "lzma",
    ".zst": _ZSTANDARD,
}
# None of these stands for a compression.
_USUAL_SUFFIXES = (".txt", ".md", ".csv", ".tsv", ".json", ".jsonl", ".fastlm", ".bin", ".ftz")
_READ_BYTES = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_OPEN_FILES = "/proc/self/fd"
_INHERITED_FILES = ("/dev/stdin", "/dev/fd/", _OPEN_FILES)

_peeked_pipes: dict[str, IO[bytes]] = {}  # each holds its first bytes until it is read


@dataclass(frozen=True)
class FileRange:
    """A file that is read only from byte `start` up to `stop`, or to the end."""

    name: str
    start: int = 0
    stop: int = sys.maxsize

    def __fspath__(self) -> str:
        return self.name


@dataclass(frozen=True)
class PlainLines:
    """A file as gensim and fastText read it: whatever its suffix, lines that only LF ends.

    `errors` says what becomes of bytes that are not UTF-8, as for `bytes.decode`.
    """

    path: PathLike
    errors: str = "strict"

    def __fspath__(self) -> str:
        return os.fspath(self.path)


def is_url(path: PathLike) -> bool:
    return "://" in os.fspath(path)


def local_name(path: PathLike) -> str:
    """Expand a leading ~, which neither Python nor the shells of Windows do."""
    return os.path.expanduser(path)


def same_file(first: PathLike, second: PathLike) -> bool:
    """Compare files, not names: macOS and Windows take Corpus.txt for corpus.txt."""
    names = local_name(first), local_name(second)
    if all(map(os.path.exists, names)):
        return os.path.samefile(*names)
    return os.path.realpath(names[0]) == os.path.realpath(names[1])


def is_compressed(path: PathLike) -> bool:
    return bool(_suffixes(path)[1])


def format_suffix(path: PathLike) -> str:
    """Return, in lower case, the suffix that stands before any of compression."""
    return _suffixes(path)[0]


def _suffixes(path: PathLike) -> tuple[str, str]:
    """Return those of the format and of the compression, either of which may be empty."""
    name = _plain_name(path)
    suffix = name[name.rfind(".") :]
    if suffix in _USUAL_SUFFIXES:  # a folder may have millions, and the rest is slow
        return suffix, ""
    stem, suffix = os.path.splitext(name)
    if suffix in _COMPRESSIONS:
        return os.path.splitext(stem)[1], suffix
    return suffix, ""


def _plain_name(path: PathLike) -> str:
    text = os.fspath(path).lower()
    # Elsewhere, as in the key of an object on S3, ? and # are part of the name.
    return text.partition("#")[0].partition("?")[0] if is_web_address(text) else text


def display_name(path: PathLike) -> str:
    check_path(path)
    if isinstance(path, FileRange) and path.start:
        return f"{path.name} from byte {path.start:,} on"
    return "standard input" if os.fspath(path) == STDIN else hide_password(os.fspath(path))


class ByteReader:
    """The bytes of an open file. Damage that a decompressor finds becomes an `InputError`."""

    def __init__(self, file: IO[bytes], name: str, size: int = sys.maxsize) -> None:
        self._file = file
        self._left = size
        self._peeked = b""
        self.name = name

    def peek(self) -> bytes:
        """Return the next block, and leave it to be read."""
        self._peeked = self.read()
        return self._peeked

    def read(self, size: int = sys.maxsize) -> bytes:
        """Return the next block, of at most `size` bytes, or nothing at the end."""
        if self._peeked:
            block = self._peeked[:size]
            self._peeked = self._peeked[size:]
            return block
        try:
            block = self._file.read(min(BLOCK_BYTES, size, self._left))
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
def _by_suffix(file: IO[bytes], mode: str, name: str) -> Iterator[IO[bytes]]:
    """Compress or decompress an open file, if its name says so."""
    suffix = _suffixes(name)[1]
    if not suffix:
        yield file
        return
    if suffix == ".lz4":  # the only one that Python lacks
        import_extra("lz4", "lz4")
    try:
        module = import_module(_COMPRESSIONS[suffix])
    except ImportError as error:
        raise MissingExtraError(
            f"the compression of {display_name(name)} is not installed: {error}"
        ) from error
    options = {}
    if mode == "rb" and suffix == ".zst":  # large dumps are published with `zstd --long`
        window = module.DecompressionParameter.window_log_max
        options["options"] = {window: window.bounds()[1]}
    wrapped = module.open(file, mode, **options)
    if mode == "wb":
        wrapped.write(b"")  # or zstd leaves an empty file without a frame, which is invalid
        wrapped = io.BufferedWriter(wrapped)
    with wrapped:
        yield wrapped


@contextmanager
def _open_named(name: str) -> Iterator[IO[bytes]]:
    # smart_open parses every name as a URL, so to it the file part:1.txt has a scheme.
    if not is_url(name):
        with (
            _peeked_pipes.pop(name, None) or open(local_name(name), "rb") as plain,
            _by_suffix(plain, "rb", name) as file,
        ):
            yield file
        return
    with _open_remote(name) as (raw, was_gzipped):
        # A server may call a .gz file's own compression its encoding, which has then been undone.
        is_unpacked = was_gzipped and _suffixes(name)[1] == ".gz" and not _starts_as_gzip(raw)
        with nullcontext(raw) if is_unpacked else _by_suffix(raw, "rb", name) as file:
            yield file


def _starts_as_gzip(file: Any) -> bool:
    with suppress(OSError):  # which reading then reports
        return file.peek(2).startswith(b"\x1f\x8b")
    return True


@contextmanager
def _open_remote(url: str) -> Iterator[tuple[IO[bytes], bool]]:
    if is_web_address(url):
        with open_download(url) as download:
            yield download
        return
    import smart_open  # slow to import

    shown = display_name(url)
    try:
        remote = smart_open.open(url, "rb", compression="disable")
    except ImportError as error:
        raise MissingExtraError(f"{shown}: {' '.join(str(error).split())}") from error
    except (NotImplementedError, ValueError) as error:
        reason = hide_password(str(error))
        raise InputError(f"{shown} is no URL that can be read: {reason}") from None
    except OSError as error:
        if shown == url:
            raise
        raise OSError(f"{shown} cannot be read: {hide_password(str(error))}") from None
    with remote as file:
        yield file, False


@contextmanager
def open_bytes(path: PathLike) -> Iterator[ByteReader]:
    """Open a file, a URL or "-" for reading."""
    shown = display_name(path)
    name = os.fspath(path)
    is_stdin = name == STDIN and name not in _peeked_pipes
    with nullcontext(sys.stdin.buffer) if is_stdin else _open_named(name) as file:
        part = path if isinstance(path, FileRange) else FileRange(name)
        if part.start:
            file.seek(part.start)
        yield ByteReader(file, shown, part.stop - part.start)


@contextmanager
def holding_pipe(name: str, pipe: IO[bytes]) -> Iterator[None]:
    """Let a name stand for an open pipe, which must have `peek`."""
    _peeked_pipes[name] = pipe
    try:
        yield
    finally:
        _peeked_pipes.pop(name, None)


def is_inherited_pipe(name: str) -> bool:
    """Say if it is standard input, a held pipe, or one that the shell opened, as for <(command)."""
    is_open = name == STDIN or name in _peeked_pipes
    return is_open or (name.startswith(_INHERITED_FILES) and Path(name).is_fifo())


def peek_bytes(name: str, size: int) -> bytes:
    """Return up to `size` first bytes, and leave them to be read. Of a pipe, those that came."""
    if is_url(name) or is_compressed(name):
        with open_bytes(FileRange(name, 0, size)) as file:
            return file.read()
    if not is_inherited_pipe(name):
        with open(local_name(name), "rb", buffering=0) as plain:
            return plain.read(size)
    if name != STDIN and name not in _peeked_pipes:
        _peeked_pipes[name] = open(name, "rb")  # noqa: SIM115 - `open_bytes` closes it
    pipe = _peeked_pipes.get(name) or sys.stdin.buffer
    if hasattr(pipe, "peek"):
        return bytes(pipe.peek(size)[:size])
    start = pipe.read(size)
    pipe.seek(-len(start), os.SEEK_CUR)
    return start


def read_small(path: PathLike, limit: int) -> bytes | None:
    """Return a whole file if it is local, uncompressed, no pipe, and under `limit` bytes."""
    if not isinstance(path, str) or path == STDIN or is_url(path) or is_compressed(path):
        return None
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode) or status.st_size >= limit:
        return None
    descriptor = os.open(path, _READ_BYTES)  # a file object makes twice the system calls
    try:
        content = os.read(descriptor, status.st_size + 1)
    finally:
        os.close(descriptor)
    return content if len(content) == status.st_size else None  # as in /proc, sizes may be wrong


@contextmanager
def open_seekable(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a file whose index is at its end. A download or a compressed file is first copied."""
    name = local_name(path)
    if os.path.isfile(name) and not is_compressed(name):
        with open(name, "rb") as file:
            yield file
        return
    with open_bytes(path) as source, tempfile.TemporaryFile() as copy:
        copy.writelines(iter(source.read, b""))
        copy.seek(0)
        yield copy


def is_stream(path: PathLike) -> bool:
    """Say if `path` is a pipe or a device, which is written in place and must not be replaced."""
    special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return special or os.fspath(path) in STDOUT_NAMES


def _open_anonymous(folder: Path) -> int | None:
    """Open a file that not even `kill -9` leaves behind, where Linux can name it afterwards."""
    with suppress(AttributeError, OSError):
        if os.path.isdir(_OPEN_FILES):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


@contextmanager
def _replacing(path: PathLike, *, dry_run: bool = False) -> Iterator[int]:
    """Yield the descriptor of a temporary file that atomically replaces `path` on success."""
    if is_url(path):
        raise InputError(
            f"{display_name(path)} is a URL: write a local file, and then copy it there"
        )
    target = Path(os.path.realpath(local_name(path)))
    temporary = target.parent / f".fastlm-{os.urandom(6).hex()}.tmp"
    try:
        if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        anonymous = _open_anonymous(target.parent)
        with open(temporary if anonymous is None else anonymous, "xb", buffering=0) as file:
            yield file.fileno()
            if dry_run:
                file.write(b"\0")  # a full disk still takes an empty file
                return
            os.fsync(file.fileno())
            if anonymous is not None:  # given a descriptor, link follows the entry to its file
                os.link(f"{_OPEN_FILES}/{anonymous}", temporary, src_dir_fd=anonymous)
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()


def check_writable(path: PathLike) -> None:
    """Raise now the `OSError` that writing `path` would raise after hours of work."""
    check_path(path)
    if not is_stream(path):
        with _replacing(path, dry_run=True):
            pass
    elif os.fspath(path) not in STDOUT_NAMES and not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))


def check_compression(path: PathLike) -> None:
    """Raise now if the compressor that the suffix asks for is not installed."""
    with _by_suffix(io.BytesIO(), "wb", os.fspath(path)):
        pass


@contextmanager
def _standard_output() -> Iterator[IO[bytes]]:
    """Under `python -u` it is a raw file, whose `write` may take only a part and raise nothing."""
    sys.stdout.flush()  # what was printed comes first
    own: Any = sys.stdout.buffer
    is_raw = isinstance(own, io.RawIOBase)
    with open(own.fileno(), "wb", closefd=False) if is_raw else nullcontext(own) as stream:
        yield stream
        stream.flush()


@contextmanager
def write_bytes(path: PathLike, *, compress: bool = True) -> Iterator[IO[bytes]]:
    """Open a file that appears whole or not at all. "-" is standard output."""
    check_path(path)
    if os.fspath(path) in STDOUT_NAMES:
        with _standard_output() as stream:
            yield stream
        return
    with (
        nullcontext(path) if is_stream(path) else _replacing(path) as target,
        open(target, "wb", closefd=not isinstance(target, int)) as plain,
        _by_suffix(plain, "wb", os.fspath(path)) if compress else nullcontext(plain) as file,
    ):
        yield file

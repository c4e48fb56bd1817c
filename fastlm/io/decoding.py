"""Reads files as text: without a byte-order mark, and with "\\n" ending each line."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import chain
from typing import IO, Any, AnyStr

import numpy as np

from fastlm._base.arrays import Bytes
from fastlm._base.checks import invalid_unicode
from fastlm._base.errors import InputError, SettingError
from fastlm._base.memory import usable_memory
from fastlm._native.text import utf8
from fastlm.io.files import ByteReader, PathLike, PlainLines, display_name, open_bytes

MAX_CHARACTERS = 1 << 26
BYTE_ORDER_MARK = "\ufeff"

# One emoji makes a string take four bytes a character, and several blocks are under way at once.
_TEXT_BYTES = 1 << 20
_BYTES_PER_CHARACTER = 16  # up to 4 in a string, and a line is copied and then split
_START_CHARACTERS = 64
_LFS_POINTER = "version https://git-lfs.github.com/spec/v1"
_UNFINISHED = re.compile(rb"(\r|[\xc0-\xff]|[\xe0-\xff].|[\xf0-\xff]..)\Z")
_MARKUP = re.compile(r"\ufeff?\s*(<\?xml\s|<mediawiki[\s>]|\{\\rtf1)")


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except (LookupError, TypeError, UnicodeError):
        raise SettingError(
            f"`encoding` must name a text encoding such as utf-8 or cp1252, not {encoding!r}"
        ) from None


@cache
def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def _not_text(place: str, encoding: str, errors: str | None = None) -> InputError:
    advice = ", or set `errors` to replace" if errors else ""
    return InputError(
        f"{place}: this is not {encoding} text. Name the file's `encoding`, such as cp1252 or "
        f"utf-16{advice}, or save it as UTF-8. If it is an archive or is compressed, unpack it"
    )


def markup_error(place: str) -> InputError:
    return InputError(
        f"{place}: this is markup (XML, HTML or RTF), whose tags would be taken for words. Extract "
        "its text first: that of a MediaWiki dump with WikiExtractor, or of a page with pandoc"
    )


def _check_start(start: str, place: str, encoding: str) -> None:
    """Refuse what decodes without an error, and so would pass for words."""
    if start[:_START_CHARACTERS].count("\0") > 1 or start.startswith("%PDF-"):
        raise _not_text(place, encoding)
    if _MARKUP.match(start):
        raise markup_error(place)
    if start.startswith(_LFS_POINTER):
        raise InputError(f"{place}: this is a Git LFS pointer. Fetch the file with git lfs pull")


def _read_blocks(file: ByteReader, size: int) -> Iterator[bytes]:
    return iter(partial(file.read, size), b"")


def _count_lines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def count_characters(data: bytes) -> int:
    """Count the characters of valid UTF-8."""
    if data.isascii():
        return len(data)
    return len(data) - int(np.count_nonzero(np.frombuffer(data, np.uint8) & 0xC0 == 0x80))


def encode_utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise invalid_unicode(error) from error


def decode(
    file: ByteReader,
    encoding: str,
    errors: str | None = None,
    *,
    block_bytes: int = _TEXT_BYTES,
    keep_returns: bool = False,
) -> Iterator[str]:
    """Yield an open file's text in blocks. Pass `errors` only if the user can set it."""
    check_encoding(encoding)
    decoder = codecs.getincrementaldecoder(encoding)(errors or "strict")
    newlines = io.IncrementalNewlineDecoder(None, translate=not keep_returns)
    counts_bytes = is_utf8(encoding)
    line = 1
    is_start = True
    for data in chain(_read_blocks(file, block_bytes), [b""]):
        try:
            text = decoder.decode(data, final=not data)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                valid = error.object[: error.start].decode(error.encoding, "replace")
                line += newlines.decode(valid, final=True).count("\n")
            raise _not_text(f"{file.name}, line {line:,}", encoding, errors) from error
        # Translating costs more than decoding, and most files need none.
        translates = not keep_returns and ("\r" in text or newlines.getstate()[1])
        if translates:
            text = newlines.decode(text, final=not data)
        if text and is_start:
            _check_start(text, f"{file.name}, line 1", encoding)
            text = text.removeprefix(BYTE_ORDER_MARK)
            is_start = False
        if counts_bytes and not translates:  # several times faster than str.count
            line += _count_lines(data)
        else:
            line += text.count("\n")
        if text:
            yield text


def _first_invalid(data: bytes | Bytes) -> int | None:
    if not utf8.is_valid(data):
        try:
            bytes(data).decode()
        except UnicodeDecodeError as error:
            return error.start
    return None


def _check_utf8_start(data: bytes | Bytes, place: str, encoding: str) -> int:
    """Return the length of its byte-order mark."""
    start = bytes(data[: 4 * _START_CHARACTERS]).decode(errors="ignore")
    _check_start(start, place, encoding)
    return len(codecs.BOM_UTF8) if start.startswith(BYTE_ORDER_MARK) else 0


def clean_utf8(
    data: Bytes,
    name: str,
    offset: int,
    *,
    is_start: bool,
    errors: str = "strict",
    keep_returns: bool = False,
) -> Bytes:
    """Do in place and without the GIL what `decode` does, to the bytes at a file's `offset`."""
    if (invalid := _first_invalid(data)) is not None:
        if errors == "strict":
            raise _not_text(f"{name}, byte offset {offset + invalid:,}", "utf-8")
        data = np.frombuffer(bytearray(bytes(data).decode(errors=errors), "utf-8"), np.uint8)
    if is_start:
        data = data[_check_utf8_start(data, f"{name}, byte offset {offset:,}", "utf-8") :]
    return data if keep_returns else data[: utf8.translate_newlines(data)]


def clean_lines(data: bytes, name: str, encoding: str, line: int, *, is_start: bool) -> bytes:
    """Do the same to bytes that start in this `line`."""
    if b"\r" in data:
        buffer = bytearray(data)
        data = bytes(memoryview(buffer)[: utf8.translate_newlines(buffer)])
    if not data.isascii() and (invalid := _first_invalid(data)) is not None:
        raise _not_text(f"{name}, line {line + _count_lines(data[:invalid]):,}", encoding)
    return data[_check_utf8_start(data, f"{name}, line 1", encoding) :] if is_start else data


def read_utf8(path: PathLike, encoding: str) -> Iterator[bytes]:
    """Yield what `read_text` does, in UTF-8. A file that is in UTF-8 is never made strings."""
    check_encoding(encoding)
    if not is_utf8(encoding):
        yield from map(encode_utf8, read_text(path, encoding))
        return
    line = 1
    is_start = True
    with open_bytes(path) as file:
        for block in _whole_characters(_read_blocks(file, _TEXT_BYTES)):
            if data := clean_lines(block, file.name, encoding, line, is_start=is_start):
                yield data
            line += _count_lines(data)
            is_start = False


def read_plain(lines: PlainLines) -> Iterator[bytes]:
    """Yield a file's UTF-8 in blocks that end between characters, and leave its returns."""
    offset = 0
    with open_bytes(lines.path) as file:
        for block in _whole_characters(_read_blocks(file, _TEXT_BYTES)):
            data = np.frombuffer(block, np.uint8)
            yield clean_utf8(
                data, file.name, offset, is_start=not offset, errors=lines.errors, keep_returns=True
            ).tobytes()
            offset += len(block)


def _whole_characters(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Regroup UTF-8 so that no block ends inside a character, or between CR and LF."""
    rest = b""
    for block in blocks:
        data = rest + block
        unfinished = _UNFINISHED.search(data, max(0, len(data) - 3))
        end = unfinished.start() if unfinished else len(data)
        rest = data[end:]
        if end:
            yield data[:end]
    if rest:
        yield rest


def read_text(path: PathLike, encoding: str = "utf-8", errors: str | None = None) -> Iterator[str]:
    """Yield a file's text in blocks, which may end anywhere."""
    with open_bytes(path) as file:
        yield from decode(file, encoding, errors, block_bytes=_TEXT_BYTES)


def too_long_without_space(place: str) -> InputError:
    return InputError(
        f"{place}: over {MAX_CHARACTERS:,} characters without a space or a line's end. Check that "
        "this is the right file, and that its `tokenizer` can split it"
    )


def check_length(characters: int, place: str, prose: bool) -> None:
    """A line of `prose` may be a whole corpus, so it may be longer if there is room."""
    if characters > MAX_CHARACTERS:
        limit = max(MAX_CHARACTERS, usable_memory() // _BYTES_PER_CHARACTER if prose else 0)
        if characters >= limit:
            raise InputError(
                f"{place}: over {limit:,} characters are too many to hold at once. Split them up, "
                "or check that this is the right file"
            )


def regroup_by_lines(
    blocks: Iterable[AnyStr],
    newline: AnyStr,
    check: Callable[[int], None],
    *,
    length: Callable[[AnyStr], int] = len,
    carriage_return: AnyStr | None = None,
) -> Iterator[AnyStr]:
    """Regroup blocks so that each ends with a `newline`, or with a `carriage_return` if given.

    `check` gets the `length` so far of a line that runs over blocks, and may refuse it.
    """
    unfinished: list[Any] = []
    size = 0  # of the unfinished line

    def drain() -> AnyStr:
        """Free the parts, so that a long line is not in memory twice."""
        joined = newline[:0].join(unfinished)
        unfinished.clear()
        return joined

    for block in blocks:
        end = block.rfind(newline) + 1
        if carriage_return:  # one at the very end may be half of a CRLF
            end = max(end, block.rfind(carriage_return, end, -1) + 1)
        size += length(block[: block.find(newline)] if end else block)
        check(size)
        if end:
            unfinished.append(memoryview(block)[:end] if isinstance(block, bytes) else block[:end])
            yield drain()
            size = length(block[end:])
        unfinished.append(block[end:])
    if size:
        unfinished.append(newline)
        yield drain()


def whole_lines(blocks: Iterable[str], name: str, *, prose: bool = True) -> Iterator[str]:
    """Regroup blocks of text so that each ends with a line's end. Refuse an endless line."""
    number = 1

    def check(characters: int) -> None:
        check_length(characters, f"{name}, line {number:,}", prose)

    def count_lines(text: str) -> str:
        nonlocal number
        number += text.count("\n")
        return text

    yield from map(count_lines, regroup_by_lines(blocks, "\n", check))


def split_lines(blocks: Iterable[str], name: str, *, prose: bool = True) -> Iterator[str]:
    for text in whole_lines(blocks, name, prose=prose):
        yield from text[:-1].split("\n")


def read_lines(path: PathLike, encoding: str = "utf-8", *, prose: bool = True) -> Iterator[str]:
    """Yield a file's lines, without their ends."""
    yield from split_lines(read_text(path, encoding), display_name(path), prose=prose)


def read_open_lines(file: IO[Any]) -> Iterator[str]:
    """Yield the lines of a file that the user has opened, as text or as bytes of UTF-8."""
    name = str(getattr(file, "name", "the file"))
    if isinstance(file.read(0), str):
        return split_lines(iter(partial(file.read, _TEXT_BYTES), ""), name)
    return split_lines(decode(ByteReader(file, name), "utf-8", keep_returns=True), name)


def read_whole(path: PathLike, encoding: str = "utf-8") -> str:
    """Return a file's text, which has the limits of one line."""
    blocks = []
    characters = 0
    for text in read_text(path, encoding):
        blocks.append(text)
        characters += len(text)
        check_length(characters, display_name(path), prose=True)
    return "".join(blocks)

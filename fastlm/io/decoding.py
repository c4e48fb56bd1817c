"""Files as text: without a byte-order mark, and with "\\n" ending each line."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO, Any

import numpy as np

from fastlm._base.errors import InputError, SettingError
from fastlm._base.memory import spare_memory
from fastlm.io.files import BLOCK_BYTES, PathLike, Reader, check_path, display_name, open_bytes
from fastlm.io.signatures import refuse_packed

MAX_CHARACTERS = 1 << 26

_SPACE = re.compile(r"\s")
# One emoji makes a string take four bytes a character, and several blocks are under way at once.
_TEXT_BYTES = 1 << 20

_ADVICE = (
    "Name the file's `encoding` (such as gbk, latin-1 or utf-16) or, if it is compressed, "
    "give it the usual suffix"
)


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except (LookupError, TypeError, UnicodeError):
        raise SettingError(
            f"`encoding` must name a text encoding such as utf-8, gbk or latin-1, not {encoding!r}"
        ) from None


def decode(
    file: Reader,
    encoding: str,
    errors: str = "strict",
    advice: str = _ADVICE,
    most_bytes: int = BLOCK_BYTES,
    keep_returns: bool = False,
) -> Iterator[str]:
    """Yield an open file's text in blocks."""
    check_encoding(encoding)
    refuse_packed(file.peek(), file.name)
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    line, started, is_utf8 = 1, False, codecs.lookup(encoding).name == "utf-8"
    blocks = iter(file.read, b"")
    parts = (b[at : at + most_bytes] for b in blocks for at in range(0, len(b), most_bytes))
    for data in chain(parts, [b""]):
        ended = not data
        try:
            text = decoder.decode(data, ended)
            # Translating would cost more than decoding, and most files need none.
            if translated := not keep_returns and ("\r" in text or newlines.getstate()[1]):
                text = newlines.decode(text, ended)
            if text and not started:
                # UTF-16 without its mark is valid UTF-8, with a NUL beside each letter.
                if text[:64].count("\0") > 1:
                    raise UnicodeError
                text, started = text.removeprefix("\ufeff"), True
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += len((error.object[: error.start] + b".").splitlines()) - 1
            where = f"{file.name}, line {line:,}"
            raise InputError(f"{where}: this is not {encoding} text. {advice}") from error
        if is_utf8 and not translated:  # several times faster
            line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        else:
            line += text.count("\n")
        if text:
            yield text


def read_text(path: PathLike, encoding: str = "utf-8") -> Iterator[str]:
    """Yield a file's text in blocks, cut anywhere."""
    with open_bytes(path) as file:
        yield from decode(file, encoding, most_bytes=_TEXT_BYTES)


def _within_limits(
    blocks: Iterable[str], name: str, *, prose: bool, by_line: bool = True
) -> Iterator[str]:
    """Pass blocks on to a reader that gathers a line, or all of them, until that is too much.

    A line of `prose` may be a whole corpus, so it may be longer if it has spaces and there is room.
    """
    line, held, unspaced = 1, 0, 0
    for text in blocks:
        space, end = _SPACE.search(text), text.find("\n") if by_line else -1
        held += len(text) if end < 0 else end
        unspaced += space.start() if space else len(text)
        if unspaced > MAX_CHARACTERS:
            raise InputError(
                f"{name}, line {line:,}: over {MAX_CHARACTERS:,} characters without a space or a "
                "line's end. Check that this is the right file"
            )
        # A character takes up to 4 bytes, and the line is copied and then split.
        if held > MAX_CHARACTERS and not (prose and held < spare_memory() // 16):
            raise InputError(
                f"{name}, line {line:,}: over {max(MAX_CHARACTERS, held - len(text)):,} characters "
                f"in one {'line' if by_line else 'file'} are too many to hold. Split it, or check "
                "that this is the right file"
            )
        if space:
            unspaced = 0 if text[-1].isspace() else len(text.rsplit(None, 1)[-1])
        if end >= 0:
            held = len(text) - text.rfind("\n") - 1
        line += text.count("\n")
        yield text


def whole_lines(
    blocks: Iterable[str], name: str = "the text", *, prose: bool = True
) -> Iterator[str]:
    """Cut blocks of text anew, so that each ends with a line's end. Refuse an endless line."""
    unfinished: list[str] = []
    for text in _within_limits(blocks, name, prose=prose):
        if cut := text.rfind("\n") + 1:
            unfinished.append(text[:cut])
            yield _emptied(unfinished)
        unfinished.append(text[cut:])
    if any(unfinished):
        unfinished.append("\n")
        yield _emptied(unfinished)


def _emptied(parts: list[str]) -> str:
    """Join the parts and let go of them, so that a long line is not held twice."""
    text = "".join(parts)
    parts.clear()
    return text


def split_lines(blocks: Iterable[str], name: str, *, prose: bool = True) -> Iterator[str]:
    for text in whole_lines(blocks, name, prose=prose):
        yield from text[:-1].split("\n")


def read_lines(path: PathLike, encoding: str = "utf-8", *, prose: bool = True) -> Iterator[str]:
    """Yield a file's lines, without their ends."""
    check_path(path)
    yield from split_lines(read_text(path, encoding), display_name(path), prose=prose)


def read_open_lines(file: IO[Any]) -> Iterator[str]:
    """Yield the lines of a file that the user has opened, as text or as bytes of UTF-8."""
    nothing = file.read(0)
    blocks = iter(partial(file.read, _TEXT_BYTES), nothing)
    texts = blocks if isinstance(nothing, str) else codecs.iterdecode(blocks, "utf-8")
    return split_lines(texts, str(getattr(file, "name", "the file")))


def read_whole(path: PathLike, encoding: str = "utf-8") -> str:
    """Return a file's text, which is held to the limits of one line."""
    blocks = read_text(path, encoding)
    return "".join(_within_limits(blocks, display_name(path), prose=True, by_line=False))

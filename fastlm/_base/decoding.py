"""Files as text: without a byte-order mark, and with "\\n" ending each line."""

import codecs
import io
from collections.abc import Iterable, Iterator
from itertools import chain

from fastlm._base.errors import InputError, SettingError
from fastlm._base.files import BLOCK_BYTES, PathLike, Reader, open_bytes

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
) -> Iterator[str]:
    """Yield an open file's text in blocks."""
    check_encoding(encoding)
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    line, started = 1, False
    blocks = iter(file.read, b"")
    parts = (b[at : at + most_bytes] for b in blocks for at in range(0, len(b), most_bytes))
    for data in chain(parts, [b""]):
        ended = not data
        try:
            text = decoder.decode(data, ended)
            # Translating would cost more than decoding, and most files need none.
            if "\r" in text or newlines.getstate()[1]:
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
        line += text.count("\n")
        if text:
            yield text


def read_text(path: PathLike, encoding: str = "utf-8") -> Iterator[str]:
    """Yield a file's text in blocks, cut anywhere."""
    with open_bytes(path) as file:
        yield from decode(file, encoding, most_bytes=_TEXT_BYTES)


def whole_lines(blocks: Iterable[str]) -> Iterator[str]:
    """Cut blocks of text anew, so that each ends with a line's end."""
    unfinished: list[str] = []
    for text in blocks:
        if cut := text.rfind("\n") + 1:
            yield "".join([*unfinished, text[:cut]])
            unfinished.clear()
        unfinished.append(text[cut:])
    if last := "".join(unfinished):
        yield last + "\n"


def read_lines(path: PathLike, encoding: str = "utf-8") -> Iterator[str]:
    """Yield a file's lines, without their ends."""
    for text in whole_lines(read_text(path, encoding)):
        yield from text[:-1].split("\n")

"""Files as text: without a byte-order mark, and with "\\n" ending each line."""

import codecs
import io
from collections.abc import Iterable, Iterator

from fastlm._base.errors import InputError, SettingError
from fastlm._base.files import PathLike, Reader, open_bytes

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
    file: Reader, encoding: str, errors: str = "strict", advice: str = _ADVICE
) -> Iterator[str]:
    """Yield an open file's text in blocks."""
    check_encoding(encoding)
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), True)
    line, started, ended = 1, False, False
    while not ended:
        data = file.read()
        ended = not data
        try:
            text = decoder.decode(data, ended)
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
        yield from decode(file, encoding)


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

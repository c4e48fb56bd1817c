"""What scripts take from `gensim.utils` to prepare their text."""

import math
import unicodedata
from collections.abc import Iterable, Iterator

from fastlm._native.text.letters import letter_runs
from fastlm.io.files import PathLike, write_bytes

RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = range(3)  # what a `trim_rule` answers


class _WithoutMarks(dict[int, int | None]):
    """A table for `str.translate` that drops accents. It asks once for each character."""

    def __missing__(self, code: int) -> int | None:
        kept = self[code] = None if unicodedata.category(chr(code)) == "Mn" else code
        return kept


_WITHOUT_MARKS = _WithoutMarks()


def to_unicode(text: str | bytes, encoding: str = "utf8", errors: str = "strict") -> str:
    """Decode a text, if it is bytes.

    Args:
        text: a string, or bytes.
        encoding: the encoding of bytes.
        errors: what to do with invalid bytes, as for `bytes.decode`.

    Returns:
        The text as a string.
    """
    return text if isinstance(text, str) else str(text, encoding, errors)


def deaccent(text: str | bytes) -> str:
    """Remove the accents from letters.

    Args:
        text: a string, or bytes of UTF-8.

    Returns:
        The text without its nonspacing marks, in the normal form NFC.
    """
    text = to_unicode(text)
    if text.isascii():
        return text
    bare = unicodedata.normalize("NFD", text).translate(_WITHOUT_MARKS)
    return unicodedata.normalize("NFC", bare)


def tokenize(
    text: str | bytes,
    lowercase: bool = False,
    deacc: bool = False,
    encoding: str = "utf8",
    errors: str = "strict",
    to_lower: bool = False,
    lower: bool = False,
) -> Iterator[str]:
    """Split a text into words, without digits or punctuation.

    Args:
        text: a string, or bytes.
        lowercase, to_lower, lower: any of these converts the text to lower case.
        deacc: remove accents.
        encoding: the encoding of bytes.
        errors: what to do with invalid bytes, as for `bytes.decode`.

    Returns:
        An iterator over the runs of letters and underscores.
    """
    text = to_unicode(text, encoding, errors)
    text = text.lower() if lowercase or to_lower or lower else text
    return iter(letter_runs(deaccent(text) if deacc else text, 1, math.inf, True))


def simple_preprocess(
    doc: str | bytes, deacc: bool = False, min_len: int = 2, max_len: int = 15
) -> list[str]:
    """Split a text into lower-case words, as gensim's function of this name does.

    Args:
        doc: the text. Bytes are decoded as UTF-8, and invalid ones dropped.
        deacc: remove accents.
        min_len, max_len: drop the words that are shorter or longer than this.

    Returns:
        Its sequences of letters and underscores, but for those that start with an underscore.
    """
    text = to_unicode(doc, errors="ignore").lower()
    return letter_runs(deaccent(text) if deacc else text, min_len, max_len, False)


def save_as_line_sentence(corpus: Iterable[Iterable[str]], filename: PathLike) -> None:
    """Write each list of tokens as a line, which `LineSentence` reads.

    Args:
        corpus: the lists of tokens.
        filename: the file to write, in UTF-8.
    """
    with write_bytes(filename) as file:
        file.writelines(f"{' '.join(sentence)}\n".encode() for sentence in corpus)

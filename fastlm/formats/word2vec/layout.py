"""Tells the form of a vector file from its first lines."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm.io.container import starts_as_container

MAX_FILE_VECTOR_SIZE = 1 << 20

_HEADER = re.compile(r"[ \t]*(\d{1,18})[ \t]+(\d{1,18})[ \t]*", re.ASCII)
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?(e[-+]?\d+)?|\.\d+(e[-+]?\d+)?|nan|inf)", re.I | re.ASCII)
_FIELD = re.compile(r"[^ \t]+")
# Programs write values with a fraction; a sentence may end in a year.
_END_OF_PROSE = re.compile(r"[ \t]\d+\.?[ \t]*\Z")
_WORD_HEADING = re.compile(r'"?(|(word|token|term|key|name|label)s?|id|index|vocab\w*)"?', re.I)
_LINES_SAMPLED = 20


class Layout(NamedTuple):
    rows: int | None  # as the header promises
    size: int
    lines_above: int  # the first row


def last_fields(line: str) -> Iterator[str]:
    """Yield the fields after the first, from the end. The line may be a whole corpus."""
    backwards = line.lstrip(" \t")[::-1]
    found = takewhile(lambda field: field.end() < len(backwards), _FIELD.finditer(backwards))
    return (field[0][::-1] for field in found)


def is_number(field: str) -> bool:
    return bool(_NUMBER.fullmatch(field))


def count_values(line: str) -> int:
    """Count the numbers that end a line, after its first field."""
    return sum(1 for _ in takewhile(is_number, islice(last_fields(line), MAX_FILE_VECTOR_SIZE + 1)))


def refuse_other_formats(start: bytes, name: str) -> None:
    if start[:1] == b"\x80" and start[1:2] in (b"\2", b"\3", b"\4", b"\5"):
        raise InputError(
            f"{name} is a pickle, such as gensim's own files, and loading one can run any code. "
            f"If you trust it, convert it in Python: m = gensim.utils.SaveLoad.load({name!r}); "
            "getattr(m, 'wv', m).save_word2vec_format('vectors.txt')"
        )
    if starts_as_container(start):
        raise InputError(f"{name} looks like a file that fastlm saved: unpack it to a local file")


def binary_layout(start: bytes) -> Layout | None:
    """Read the header that a binary file must start with."""
    match = _HEADER.fullmatch(start[:80].partition(b"\n")[0].decode("latin-1").rstrip("\r"))
    if not match or not 0 < int(match[2]) <= MAX_FILE_VECTOR_SIZE:
        return None
    return Layout(int(match[1]), int(match[2]), 1)


def text_layout(text: str, name: str, header: bool | None, size: int | None) -> Layout:
    """Find the header, below a title if there is one, and the number of values in a row."""
    lines = [(n, line) for n, line in enumerate(text.split("\n", 1000)[:-1], 1) if line.strip()]
    lines = lines[:_LINES_SAMPLED]
    counts = [count_values(line) for _, line in lines]
    sample = [(line, count) for (_, line), count in zip(lines, counts, strict=True)]
    for place, (number, line) in enumerate(lines if header is not False else []):
        if match := _HEADER.fullmatch(line):
            layout = _checked(Layout(int(match[1]), int(match[2]), number), name)
            # Below a row, it is a row too.
            if layout.size not in counts[:place] and max(counts[:place], default=0) < 2:
                rows = sample[place + 1 :]
                _check_size(layout.size, size, _row_sizes(rows), f"{name}, line {number}")
                return layout
            break
    if header is not False and (columns := _numbered_columns(sample, size, header, name)):
        return Layout(None, columns, lines[0][0])
    if header:
        raise InputError(f"{name} has no header line with its numbers of words and dimensions")
    if size is None:
        size = _usual(_row_sizes(sample))
        if not size or 2 * sum(_is_prose(*row) for row in sample) > len(sample):
            raise InputError(f"{name} holds no word vectors: {_describe(sample)}")
        if size > MAX_FILE_VECTOR_SIZE:
            raise InputError(
                f"{name} holds no word vectors: a line has over {MAX_FILE_VECTOR_SIZE:,} numbers, "
                "as a corpus of ids might"
            )
    return Layout(None, size, 0)


def _numbered_columns(
    sample: list[tuple[str, int]], size: int | None, header: bool | None, name: str
) -> int | None:
    """Return how many columns the first line numbers, as in pandas' "word 0 1 2", if it does."""
    if len(sample) < 2 or not (size := size or _usual(_row_sizes(sample[1:]))):
        return None
    fields = _FIELD.findall(sample[0][0][: 100 + 12 * size])
    numbers = [field.strip('"') for field in fields[-size:]]
    if len(numbers) < size or numbers not in (
        list(map(str, range(first, first + size))) for first in (0, 1)
    ):
        return None
    key = " ".join(fields[:-size])
    values = (value for line, _ in sample[1:] for value in islice(last_fields(line), size))
    stands_out = size > 1 and not all(value.lstrip("-").isdecimal() for value in values)
    if header or (_WORD_HEADING.fullmatch(key) and (stands_out or size > 2)):
        return size
    if (stands_out and size > 2) or size > 4:
        turn = "off if it is a word's row" if stands_out else "on if it numbers the columns"
        warn(
            f"{name} starts with {' '.join(fields[:5])[:60]!r}, which is taken for "
            f"{'a header' if stands_out else 'a word'}: turn `header` {turn}"
        )
        return size if stands_out else None
    return None


def _row_sizes(sample: list[tuple[str, int]]) -> list[int]:
    """Go by lines that are not indented, if there are any: the others may have a blank key."""
    return [count for line, count in sample if line[0] not in " \t"] or [c for _, c in sample]


def _is_prose(line: str, values: int) -> bool:
    has_words = len(list(islice(last_fields(line), values, values + 2))) == 2
    return not values or (has_words and values < 3 and bool(_END_OF_PROSE.search(line[-40:])))


def _describe(sample: list[tuple[str, int]]) -> str:
    if not sample:
        return "it is empty"
    if re.match(r'\s*[\[{]\s*(["\[{]|$)', sample[0][0]):
        return "it looks like JSON. Read it with json, and give the words and rows to WordVectors"
    end = sample[-1][0][-200:]
    if re.search(r'\d"?[,;] ?"?[-+.]?\d[-+.\de]*["\]\s,;]*\Z', end, re.I):
        return "values must stand between spaces or tabs, with a point and no comma in them"
    return (
        "its lines are not a word followed by numbers. If it is a corpus, make vectors from it "
        "with Word2Vec or fastlm train"
    )


def _usual(counts: list[int]) -> int:
    """Return the commonest count of values, and the lowest among equals: a key may end in one."""
    tally = Counter(counts)
    return min(tally, key=lambda count: (-tally[count], count == 0, count), default=0)


def _check_size(stated: int, asked: int | None, counts: list[int], where: str) -> None:
    found = asked or (_usual(counts) if stated not in counts else stated)
    if found and found != stated:
        raise InputError(
            f"{where}: the header says {stated:,} dimensions, but the rows have {found:,}. "
            "Correct it or, if that line is a word and its value, turn `header` off"
        )


def _checked(layout: Layout, name: str) -> Layout:
    if not 0 < layout.size <= MAX_FILE_VECTOR_SIZE:
        raise InputError(
            f"{name}, line {layout.lines_above}: the header says {layout.size:,} dimensions, "
            f"and there must be 1 to {MAX_FILE_VECTOR_SIZE:,}. If it is a row, turn `header` off"
        )
    return layout

"""Parses the rows of word2vec's text and binary formats, a block at a time."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from operator import methodcaller
from typing import Any

import numpy as np

from fastlm._base.checks import check_choice, check_int
from fastlm._base.errors import InputError
from fastlm._base.threads import map_in_threads, usable_cores
from fastlm._base.warning import warn
from fastlm._native.files.rows import parse_binary_rows, parse_text_rows
from fastlm.formats.word2vec import layout
from fastlm.formats.word2vec.layout import Layout
from fastlm.io.decoding import check_encoding, decode, whole_lines
from fastlm.io.files import Reader
from fastlm.text.corpora.encoder import MAX_TOKEN_BYTES
from fastlm.vectors.search.exact import Matrix

RowBlocks = Iterator[tuple[list[str], Matrix]]

DECODING_ERRORS = ("strict", "replace", "ignore", "backslashreplace")
# Programs write long values, and end the last line. People who type a file may do neither.
_OPEN_END = re.compile(r"\.\d{4}([^\n]*\S)?\Z")
_LARGEST = float(np.finfo(np.float32).max)
_DECODING_ADVICE = (
    "Name the file's `encoding` or, if a word is cut inside a character, set `errors` to replace"
)


@dataclass(frozen=True)
class ReadOptions:
    limit: int | None
    binary: bool | None
    header: bool | None
    vector_size: int | None
    encoding: str
    errors: str

    def __post_init__(self) -> None:
        check_encoding(self.encoding)
        check_choice("errors", self.errors, DECODING_ERRORS)
        if self.vector_size is not None:
            check_int("vector_size", self.vector_size, 1, layout.MAX_FILE_VECTOR_SIZE)


def open_rows(file: Reader, binary: bool, options: ReadOptions) -> tuple[Layout, RowBlocks]:
    if binary:
        if (form := layout.binary_layout(file.peek())) is None:
            raise InputError(
                f"{file.name} is not `binary` word2vec: it starts with no header. For a .bin of "
                "GloVe or fastText, use the text file that comes with it"
            )
        if options.header is False or options.vector_size not in (None, form.size):
            raise InputError(
                f"{file.name} is binary, with a header that says {form.size:,} dimensions: "
                "leave out `header` and `vector_size`"
            )
        return form, _binary_rows(file, form, options)
    text = decode(file, options.encoding, options.errors, _DECODING_ADVICE)
    ending = [""]
    blocks = whole_lines(_noting_end(text, ending), file.name, prose=False)
    first = next(blocks, "")
    form = layout.text_layout(first, file.name, options.header, options.vector_size)
    body = first.split("\n", form.lines_above)[-1]

    def rows() -> RowBlocks:
        yield from _text_rows(chain([body], blocks), form, options, file.name)
        if _OPEN_END.search(ending[0]):
            warn(f"{file.name} ends without a newline: if it is cut short, its last value is wrong")

    return form, rows()


def _noting_end(blocks: Iterator[str], ending: list[str]) -> Iterator[str]:
    for text in blocks:
        ending[0] = (ending[0] + text[-100:])[-100:]
        yield text


def _text_rows(blocks: Iterator[str], form: Layout, options: ReadOptions, name: str) -> RowBlocks:
    def parse(text: str) -> tuple[bytes, Any]:
        data = text.encode()
        return data, parse_text_rows(data, form.size)

    line = form.lines_above + 1
    for data, (keys, rows, numbers, lines, whole) in map_in_threads(
        parse, blocks, usable_cores(), ahead=1
    ):
        if options.vector_size is None:
            for key, row, number in _spaced(keys, rows, numbers):
                _refuse_extra_value(key, row, form, f"{name}, line {line + number:,}")
        yield keys, rows
        line += lines
        if not whole:
            bad = data.split(b"\n", lines + 1)[lines].decode()
            raise InputError(f"{name}, line {line:,}: {_explain(bad, form.size)}")


def _spaced(keys: list[str], rows: Matrix, numbers: list[int]) -> list[tuple[str, Matrix, int]]:
    return [(k, rows[i], numbers[i]) for i, k in enumerate(keys) if " " in k or "\t" in k]


def _refuse_extra_value(key: str, row: Matrix, form: Layout, where: str) -> None:
    """A key such as "route 66" is fine, but one that holds values may be a row too long."""
    parts = layout.last_fields(key)
    # Without a header to count them, two rows that have run together would pass for one.
    suspects = filter(layout.is_number, parts if form.rows is None else islice(parts, 1))
    if len(key) > MAX_TOKEN_BYTES:
        raise InputError(f"{where}: this is running text, as in a corpus, and not a word")
    if any(not part.isdecimal() or (row == row.round()).all() for part in suspects):
        raise InputError(
            f"{where}: expected {len(row):,} values and found more. If the word is really "
            f"{key[:60]!r}, say so by giving the `vector_size`, {len(row)}"
        )


def _explain(line: str, size: int) -> str:
    values = list(islice(layout.last_fields(line), size))
    if len(values) == size:
        for value in values:
            if not layout.is_number(value) or not abs(float(value)) <= _LARGEST:
                return f"expected a word and {size:,} finite numbers, and found {value[:40]!r}"
    return f"expected a word and {size:,} values, and found {len(values):,} after {line[:20]!r}"


def _binary_rows(file: Reader, form: Layout, options: ReadOptions) -> RowBlocks:
    data, done = file.read().partition(b"\n")[2], 0
    while True:
        keys, rows, used = parse_binary_rows(data, form.size, (options.limit or sys.maxsize) - done)
        words = _decode_keys(keys, options, file.name, done)
        if not (finite := np.isfinite(rows)).all():
            row = done + finite.all(axis=1).argmin() + 1
            raise InputError(f"{file.name}, row {row:,}: a value is not finite")
        # A blank key is believed where the next row shows that nothing has shifted.
        if words[-1:] == [""] and done + len(words) == form.rows:
            raise InputError(
                f"{file.name}, row {form.rows:,}: no word stands in the last row. The file may be "
                "damaged; a `limit` reads the rows before it"
            )
        yield words, rows
        data, done = data[used:], done + len(keys)
        more = file.read()
        if not more or len(data) > MAX_TOKEN_BYTES + 4 * form.size:
            break
        data += more
    if data.strip():
        raise InputError(
            f"{file.name}, row {done + 1:,}: the header says {form.rows:,} words of {form.size:,} "
            "values, but this row is not whole. The file is cut short, or the header is wrong"
        )


def _decode_keys(keys: list[bytes], options: ReadOptions, name: str, done: int) -> list[str]:
    words: list[str] = []
    try:
        words.extend(map(methodcaller("decode", options.encoding, options.errors), keys))
    except UnicodeError as error:
        where = f"{name}, row {done + len(words) + 1:,}"
        raise InputError(
            f"{where}: the word is not {options.encoding}. {_DECODING_ADVICE}"
        ) from error
    if "\n" in "".join(words):
        row = done + next(i for i, word in enumerate(words, 1) if "\n" in word)
        raise InputError(
            f"{name}, row {row:,}: no word stands here. The file is damaged, or its header is wrong"
        )
    return words

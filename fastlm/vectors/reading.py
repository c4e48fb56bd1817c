"""Reads word2vec's text and binary formats, and their GloVe and fastText kin."""

import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from operator import methodcaller
from typing import Any

import numpy as np

from fastlm._base.checks import check_choice, check_int
from fastlm._base.decoding import check_encoding, decode, whole_lines
from fastlm._base.errors import FastlmWarning, InputError
from fastlm._base.files import PathLike, Reader, display_name, open_bytes
from fastlm._base.spool import Spool
from fastlm._base.threads import map_in_threads, usable_cores
from fastlm._native.files.rows import parse_binary_rows, parse_text_rows
from fastlm._native.text.strings import pack
from fastlm.text.encoder import MAX_TOKEN_BYTES
from fastlm.text.vocabulary import Vocabulary
from fastlm.vectors import layout
from fastlm.vectors.layout import Layout
from fastlm.vectors.neighbours import Matrix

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


def read_vectors(path: PathLike, options: ReadOptions) -> tuple[Vocabulary, Matrix]:
    try:
        return _read(path, options)
    except UnicodeEncodeError as error:  # a few codecs decode to lone surrogates
        raise InputError(
            f"{display_name(path)} is not valid Unicode as {options.encoding}: check `encoding`"
        ) from error


def _read(path: PathLike, options: ReadOptions) -> tuple[Vocabulary, Matrix]:
    words: list[str] = []
    # The matrix grows with the rows that are found, so a wrong header allocates nothing.
    with open_bytes(path) as file, Spool(np.float32, sys.maxsize, None) as values:
        form, blocks = _open_rows(file, options)
        with closing(blocks):
            for keys, rows in blocks:
                wanted = None if options.limit is None else options.limit - len(words)
                words += keys[:wanted]
                values.extend(rows[:wanted].ravel())
                if len(words) == options.limit:
                    break
        stopped_early = len(words) == options.limit and len(words) < (form.rows or 0)
        if form.rows not in (None, len(words)) and not stopped_early:
            raise InputError(
                f"{file.name}, line {form.lines_above}: the header says {form.rows:,} words, but "
                f"{len(words):,} follow. The file is cut short, or the header needs correcting"
            )
        if not words:
            raise InputError(f"{file.name} holds no word vectors")
        return _without_repeats(words, values.finish().reshape(-1, form.size), file.name)


def _open_rows(file: Reader, options: ReadOptions) -> tuple[Layout, Any]:
    start = file.peek()
    layout.refuse_other_formats(start, file.name)
    if layout.looks_binary(start) if options.binary is None else options.binary:
        if (form := layout.binary_layout(start)) is None:
            raise InputError(f"{file.name} is not `binary` word2vec: it starts with no header")
        if options.header is False or options.vector_size not in (None, form.size):
            raise InputError(
                f"{file.name} is binary, with a header that says {form.size:,} dimensions: "
                "leave out `header` and `vector_size`"
            )
        return form, _binary_rows(file, form, options)
    text = decode(file, options.encoding, options.errors, _DECODING_ADVICE)
    ending = [""]
    blocks = whole_lines(_noting_end(text, ending))
    first = next(blocks, "")
    form = layout.text_layout(first, file.name, options.header, options.vector_size)
    body = first.split("\n", form.lines_above)[-1]

    def rows() -> RowBlocks:
        yield from _text_rows(chain([body], blocks), form, options, file.name)
        if _OPEN_END.search(ending[0]):
            warnings.warn(
                f"{file.name} ends without a newline: if it is cut short, its last value is wrong",
                FastlmWarning,
                stacklevel=5,
            )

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
    parts = layout.fields(key)[1:]
    # Without a header to count them, two rows that have run together would pass for one.
    suspects = filter(layout.is_number, parts if form.rows is None else parts[-1:])
    if any(not part.isdecimal() or (row == row.round()).all() for part in suspects):
        raise InputError(
            f"{where}: expected {len(row):,} values and found more. If the word is really "
            f"{key[:60]!r}, say so by giving the `vector_size`, {len(row)}"
        )


def _explain(line: str, size: int) -> str:
    values = layout.fields(line)[1:][-size:]
    if len(values) == size:
        for value in reversed(values):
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
    if "" in words or "\n" in "".join(words):
        row = done + next(i for i, word in enumerate(words, 1) if not word or "\n" in word)
        raise InputError(
            f"{name}, row {row:,}: no word stands here. The file is damaged, or its header is wrong"
        )
    return words


def _without_repeats(words: list[str], matrix: Matrix, name: str) -> tuple[Vocabulary, Matrix]:
    if len(set(words)) < len(words):
        first_rows = dict(zip(reversed(words), range(len(words) - 1, -1, -1), strict=True))
        example = Counter(words).most_common(1)[0][0]
        warnings.warn(
            f"{name} repeats words, such as {example!r}: kept the first row of each and "
            f"left out {len(words) - len(first_rows):,}",
            FastlmWarning,
            stacklevel=5,
        )
        rows = sorted(first_rows.values())
        words, matrix = [words[row] for row in rows], matrix[rows]
    return Vocabulary(*pack(words), np.zeros(len(words), np.int64)), matrix

"""Reads word2vec's text and binary formats, and their GloVe and fastText kin."""

import os
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from operator import methodcaller
from typing import Any

import numpy as np

from fastlm._base.checks import check_choice, check_int
from fastlm._base.decoding import check_encoding, decode, whole_lines
from fastlm._base.errors import FastlmWarning, InputError, SettingError
from fastlm._base.files import PathLike, Reader, display_name, format_suffix, local_name, open_bytes
from fastlm._base.signatures import naming_other_kinds
from fastlm._base.spool import Spool
from fastlm._base.threads import map_in_threads, usable_cores
from fastlm._native.files.rows import parse_binary_rows, parse_text_rows
from fastlm._native.text.strings import pack
from fastlm.text.encoder import MAX_TOKEN_BYTES
from fastlm.text.vocabulary import Vocabulary
from fastlm.vectors import layout
from fastlm.vectors.fasttext_file import read_fasttext, starts_as_fasttext
from fastlm.vectors.fasttext_table import table_of
from fastlm.vectors.layout import Layout
from fastlm.vectors.neighbours import Matrix
from fastlm.vectors.sniffing import text_or_binary
from fastlm.vectors.table import VectorTable

RowBlocks = Iterator[tuple[list[str], Matrix]]

DECODING_ERRORS = ("strict", "replace", "ignore", "backslashreplace")
# Programs write long values, and end the last line. People who type a file may do neither.
_OPEN_END = re.compile(r"\.\d{4}([^\n]*\S)?\Z")
_COMPUTED = re.compile(r"\.\d{4}|-\d*\.|\d[eE][-+]")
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


def is_fasttext_file(path: PathLike) -> bool:
    """A stream is not looked at, since it can be read only once."""
    if not os.path.isfile(local_name(path)):
        return False
    with open_bytes(path) as file:
        return starts_as_fasttext(file.peek())


def read_vectors(path: PathLike, options: ReadOptions, mapped: bool) -> VectorTable:
    try:
        with open_bytes(path) as file, naming_other_kinds(file):
            if starts_as_fasttext(file.peek()):
                form: Any = {name: vars(options)[name] for name in ("limit", "encoding", "errors")}
                return table_of(read_fasttext(file, path), file.name, mapped=mapped, **form)
            if mapped:
                raise SettingError(
                    "`mmap` needs fastText's .bin, or a file that fastlm saved: "
                    f"fastlm convert {file.name} vectors.fastlm"
                )
            words, matrix = _read(file, format_suffix(path), options)
        words, matrix = _usable_rows(words, matrix, file.name)
        return VectorTable(Vocabulary(*pack(words), np.zeros(len(words), np.int64)), matrix)
    except UnicodeEncodeError as error:  # a few codecs decode to lone surrogates
        raise InputError(
            f"{display_name(path)} is not valid Unicode as {options.encoding}: check `encoding`"
        ) from error


def _read(file: Reader, suffix: str, options: ReadOptions) -> tuple[list[str], Matrix]:
    layout.refuse_other_formats(file.peek(), file.name)
    binary, doubtful = text_or_binary(file.peek(), file.name, suffix, options.binary)
    try:
        form, blocks = _open_rows(file, binary, options)
        words, matrix = _gather(blocks, form.size, options.limit)
        _check_count(words, form, options.limit, file.name)
    except InputError as error:
        if not doubtful:
            raise
        taken, other, turn = ("binary", "text", "off") if binary else ("text", "binary", "on")
        advice = f"It was read as {taken}: if it is {other}, turn `binary` {turn}"
        raise InputError(f"{error}. {advice}") from error
    if form.rows is None and options.vector_size is None:
        _check_for_words(words, form.size, file.name)
    return words, matrix


def _gather(blocks: Any, size: int, limit: int | None) -> tuple[list[str], Matrix]:
    words: list[str] = []
    # The matrix grows with the rows that are found, so a wrong header allocates nothing.
    with closing(blocks), Spool(np.float32, sys.maxsize, None) as values:
        for keys, rows in blocks:
            wanted = None if limit is None else limit - len(words)
            words += keys[:wanted]
            values.extend(rows[:wanted].ravel())
            if len(words) == limit:
                break
        return words, values.finish().reshape(-1, size)


def _check_count(words: list[str], form: Layout, limit: int | None, name: str) -> None:
    stopped_early = len(words) == limit and len(words) < (form.rows or 0)
    # Stanford's GloVe adds this row, and does not count it.
    uncounted = words[-1:] == ["<unk>"] and form.rows == len(words) - 1
    if form.rows not in (None, len(words)) and not (stopped_early or uncounted):
        raise InputError(
            f"{name}, line {form.lines_above}: the header says {form.rows:,} words, but "
            f"{len(words):,} follow. The file is cut short, or the header needs correcting"
        )
    if not any(words):
        raise InputError(f"{name} holds no word vectors")


def _check_for_words(words: list[str], size: int, name: str) -> None:
    """A bare matrix would pass, less its first column. Ids and codes such as 401.9 may be words."""
    if len(words) < 2 or not layout.is_number(words[0]) or "." not in (keys := " ".join(words)):
        return
    if all(map(layout.is_number, words)):
        message = (
            f"{name} looks like a matrix without words: every row starts with a number, such as "
            f"{words[0][:40]}. Use WordVectors(words, numpy.loadtxt(path)) or, if those "
            f"are the words, say so by giving the `vector_size`, {size}"
        )
        if _COMPUTED.search(keys):
            raise InputError(message)
        warnings.warn(message, FastlmWarning, stacklevel=5)


def _open_rows(file: Reader, binary: bool, options: ReadOptions) -> tuple[Layout, RowBlocks]:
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
            warnings.warn(
                f"{file.name} ends without a newline: if it is cut short, its last value is wrong",
                FastlmWarning,
                stacklevel=6,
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


def _usable_rows(words: list[str], matrix: Matrix, name: str) -> tuple[list[str], Matrix]:
    """Leave out the rows of blank keys, and of words that came before."""
    distinct = set(words)
    if len(distinct) == len(words) and "" not in distinct:
        return words, matrix
    first_rows = dict(zip(reversed(words), range(len(words) - 1, -1, -1), strict=True))
    if blanks := words.count(""):
        warnings.warn(
            f"{name} has rows whose word is blank, such as row {first_rows.pop('') + 1:,}: "
            f"left out {blanks:,}",
            FastlmWarning,
            stacklevel=4,
        )
    if repeats := len(words) - blanks - len(first_rows):
        example = Counter(filter(None, words)).most_common(1)[0][0]
        warnings.warn(
            f"{name} repeats words, such as {example!r}: kept the first row of each and "
            f"left out {repeats:,}",
            FastlmWarning,
            stacklevel=4,
        )
    rows = sorted(first_rows.values())
    return [words[row] for row in rows], matrix[rows]

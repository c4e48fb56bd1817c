"""Reads word2vec's text and binary formats, and their GloVe and fastText kin."""

import os
import re
import sys
from collections import Counter
from contextlib import closing
from typing import Any

import numpy as np

from fastlm._base.errors import InputError, SettingError
from fastlm._base.spool import Spool
from fastlm._base.warning import warn
from fastlm._native.text.strings import pack
from fastlm.formats.fasttext import read_fasttext, starts_as_fasttext
from fastlm.formats.word2vec import layout
from fastlm.formats.word2vec.layout import Layout
from fastlm.formats.word2vec.parsing import ReadOptions, open_rows
from fastlm.formats.word2vec.sniffing import text_or_binary
from fastlm.io.files import PathLike, Reader, display_name, format_suffix, local_name, open_bytes
from fastlm.io.signatures import naming_other_kinds
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.fasttext_table import table_of
from fastlm.vectors.search.exact import Matrix
from fastlm.vectors.vector_table import VectorTable

_COMPUTED = re.compile(r"\.\d{4}|-\d*\.|\d[eE][-+]")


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
        form, blocks = open_rows(file, binary, options)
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
        warn(message)


def _usable_rows(words: list[str], matrix: Matrix, name: str) -> tuple[list[str], Matrix]:
    """Leave out the rows of blank keys, and of words that came before."""
    distinct = set(words)
    if len(distinct) == len(words) and "" not in distinct:
        return words, matrix
    first_rows = dict(zip(reversed(words), range(len(words) - 1, -1, -1), strict=True))
    if blanks := words.count(""):
        warn(
            f"{name} has rows whose word is blank, such as row {first_rows.pop('') + 1:,}: "
            f"left out {blanks:,}"
        )
    if repeats := len(words) - blanks - len(first_rows):
        example = Counter(filter(None, words)).most_common(1)[0][0]
        warn(
            f"{name} repeats words, such as {example!r}: kept the first row of each and "
            f"left out {repeats:,}"
        )
    rows = sorted(first_rows.values())
    return [words[row] for row in rows], matrix[rows]

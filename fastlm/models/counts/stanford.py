"""The vocabulary and co-occurrence files of Stanford's GloVe programs."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from fastlm._base.errors import InputError
from fastlm.io.decoding import decode, split_lines
from fastlm.io.files import PathLike, display_name, open_bytes, write_bytes
from fastlm.io.signatures import naming_other_kinds
from fastlm.models.counts.cells import CELL, Records, as_cells
from fastlm.text.vocab.vocabulary import Vocabulary

_ENTRY = re.compile(r"(.*[^ \t])[ \t]+([0-9]{1,18})")
_BLOCK_BYTES = 32 << 20


def read_vocabulary(path: PathLike, encoding: str) -> Vocabulary:
    words, counts = [], []
    with open_bytes(path) as file, naming_other_kinds(file):
        lines = split_lines(decode(file, encoding), file.name, prose=False)
        for number, line in enumerate(lines, 1):
            if entry := _ENTRY.fullmatch(line.strip(" \t")):
                words.append(entry[1])
                counts.append(int(entry[2]))
            elif line.strip():
                raise InputError(
                    f"{file.name}, line {number:,}: expected a word and its count, "
                    f"and found {line[:60]!r}"
                )
    if not words:
        raise InputError(f"{display_name(path)} is empty")
    try:
        return Vocabulary.of(words, counts)
    except InputError as error:
        raise InputError(f"{display_name(path)}: {error}") from error


def read_cells(path: PathLike, words: int) -> Iterator[Records]:
    """Yield blocks of checked cells, numbered from 0. The file numbers them from 1."""
    done, data = 0, bytearray()
    with open_bytes(path) as file, naming_other_kinds(file):
        while more := file.read():
            data += more
            if len(data) >= _BLOCK_BYTES and len(data) % CELL.itemsize == 0:
                yield _checked(data, words, file.name, done)
                done, data = done + len(data) // CELL.itemsize, bytearray()
        if len(data) % CELL.itemsize:
            raise InputError(f"{file.name} is cut short, or does not hold 16-byte records")
        yield _checked(data, words, file.name, done)


def _checked(data: bytearray, words: int, name: str, done: int) -> Records:
    records = np.frombuffer(data, np.uint8).reshape(-1, CELL.itemsize)
    _shift(records, -1)
    if (bad := first_bad_cell(records, words)) is not None:
        row, column, count = as_cells(records)[bad]
        raise InputError(
            f"{name}, record {done + bad + 1:,}: words {row + 1} and {column + 1} have the count "
            f"{count:g}, but counts must be positive and the vocabulary has {words:,} words"
        )
    return records


def first_bad_cell(records: Records, words: int) -> int | None:
    cells = as_cells(records)
    inside = np.maximum(cells["row"].view(np.uint32), cells["column"].view(np.uint32)) < words
    fine = inside & (cells["count"] > 0) & (cells["count"] < np.inf)
    return None if fine.all() else int(fine.argmin())


def write_files(
    vocabulary_path: PathLike,
    cells_path: PathLike,
    vocabulary: Vocabulary,
    cells: Iterable[Records],
) -> None:
    if spaced := next(filter(re.compile("[ \t\r\n]").search, map(str, vocabulary)), None):
        raise InputError(f"the word {spaced!r} holds white space, which Stanford's files cannot")
    entries = zip(vocabulary, vocabulary.counts.tolist(), strict=True)
    with write_bytes(vocabulary_path) as words_file, write_bytes(cells_path) as cells_file:
        words_file.write("".join(f"{word} {count}\n" for word, count in entries).encode())
        words_file.flush()
        for piece in cells:
            records = piece.copy()
            _shift(records, 1)
            cells_file.write(records.data)


def _shift(records: Records, by: int) -> None:
    for axis in ("row", "column"):
        as_cells(records)[axis] += by

"""The vocabulary and co-occurrence files of Stanford's GloVe programs.

The first has a word and its count on each line. The second is an array of `CELL` records, whose
rows and columns count from 1 in the file, and from 0 here.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Bytes
from fastlm._base.errors import InputError
from fastlm.formats.words import WHITE_SPACE, refuse_bytes
from fastlm.io.files import PathLike, display_name, open_bytes, write_bytes
from fastlm.io.output_formats import STANFORD_CELLS, TEXT, choose_format
from fastlm.io.word_counts import read_word_counts, write_word_counts
from fastlm.text.vocab.vocabulary import Vocabulary

CELL = np.dtype([("row", "<i4"), ("column", "<i4"), ("count", "<f8")])
_BLOCK_BYTES = 32 << 20


def read_vocabulary(path: PathLike, encoding: str) -> Vocabulary:
    entries = list(read_word_counts(path, encoding))
    if not entries:
        raise InputError(f"{display_name(path)} is empty")
    try:
        return Vocabulary.of([word for word, _ in entries], [count for _, count in entries])
    except InputError as error:
        raise InputError(f"{display_name(path)}: {error}") from error


def read_cells(path: PathLike, words: int) -> Iterator[NDArray[Any]]:
    """Yield blocks of validated cells."""
    done = 0
    with open_bytes(path) as file:
        while data := bytearray(file.read()):
            while (len(data) < _BLOCK_BYTES or len(data) % CELL.itemsize) and (more := file.read()):
                data += more
            if len(data) % CELL.itemsize:
                raise InputError(f"{file.name} is cut short, or does not hold 16-byte records")
            cells = _renumbered(data, -1)
            if (bad := first_bad_cell(cells, words)) is not None:
                row, column, count = cells[bad]
                raise InputError(
                    f"{file.name}, record {done + bad + 1:,}: words {row + 1} and {column + 1} of "
                    f"{words:,} have the count {count:g}. Words must exist, and counts be positive"
                )
            done += len(cells)
            yield cells


def first_bad_cell(cells: NDArray[Any], words: int) -> int | None:
    """Find a cell that is outside the matrix, or whose count is not positive and finite."""
    inside = np.maximum(cells["row"].view(np.uint32), cells["column"].view(np.uint32)) < words
    valid = inside & (cells["count"] > 0) & (cells["count"] < np.inf)
    return None if valid.all() else int(valid.argmin())


def write_files(
    words_path: PathLike, cells_path: PathLike, words: Vocabulary, blocks: Iterable[Bytes]
) -> None:
    choose_format(words_path, TEXT)
    choose_format(cells_path, STANFORD_CELLS)
    refuse_bytes(words, WHITE_SPACE, "has white space, which Stanford's files cannot hold")
    with write_bytes(cells_path) as file:  # a failure of either file leaves both as they were
        for block in blocks:
            file.write(_renumbered(bytearray(block.data), 1).view(np.uint8).data)
        file.flush()
        write_word_counts(words_path, words, words.counts.tolist())


def _renumbered(data: bytearray, by: int) -> NDArray[Any]:
    cells = np.frombuffer(data, CELL)
    cells["row"] += by
    cells["column"] += by
    return cells

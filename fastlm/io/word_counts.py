"""Files with a word and its count on each line: Stanford's vocabulary and word2vec's `fvocab`."""

import re
from collections.abc import Iterable, Iterator

from fastlm._base.errors import InputError
from fastlm.io.decoding import read_text, split_lines
from fastlm.io.files import PathLike, display_name, write_bytes

_ENTRY = re.compile(r"(.*[^ \t])[ \t]+([0-9]{1,18})")  # 18 digits fit in an int64


def read_word_counts(
    path: PathLike, encoding: str, errors: str | None = None
) -> Iterator[tuple[str, int]]:
    name = display_name(path)
    lines = split_lines(read_text(path, encoding, errors), name, prose=False)
    for number, line in enumerate(lines, 1):
        if entry := _ENTRY.fullmatch(line.strip(" \t")):
            yield entry[1], int(entry[2])
        elif line.strip():
            raise InputError(
                f"{name}, line {number:,}: expected a word and its count, and found {line[:60]!r}"
            )


def write_word_counts(path: PathLike, words: Iterable[object], counts: Iterable[int]) -> None:
    with write_bytes(path) as file:
        file.write("".join(map("{} {}\n".format, words, counts)).encode())

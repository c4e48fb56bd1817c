"""The `fvocab` file beside word2vec's vectors: a word and its count on each line."""

from collections.abc import Iterable

from fastlm._base.errors import InputError
from fastlm.io.decoding import decode, split_lines
from fastlm.io.files import PathLike, open_bytes, write_bytes


def read_counts(path: PathLike, encoding: str, errors: str) -> dict[str, int]:
    counts: dict[str, int] = {}
    with open_bytes(path) as file:
        for number, line in enumerate(split_lines(decode(file, encoding, errors), file.name), 1):
            word, _, count = line.replace("\t", " ").strip(" ").rpartition(" ")
            if word and count.isdecimal():
                counts.setdefault(word.rstrip(" "), int(count))
            elif line.strip():
                raise InputError(f"{file.name}, line {number:,}: expected a word and its count")
    return counts


def write_counts(path: PathLike, words: Iterable[object], counts: Iterable[int]) -> None:
    with write_bytes(path) as file:
        file.write("".join(map("{} {}\n".format, words, counts)).encode())

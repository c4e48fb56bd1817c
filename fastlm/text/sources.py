"""Reads any source once, as pieces: lines of text to be scanned, or ready blocks of tokens."""

import errno
import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.decoding import read_lines, read_text
from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.files import STDIN, PathLike, display_name
from fastlm._native.tokens import Block
from fastlm.text.tokenizers import Tokenizer

Source = PathLike | Iterable[Any]
Piece = str | Block

PIECE_CHARACTERS = 2 << 20
PIECE_TOKENS = 1 << 18
MAX_CHARACTERS_WITHOUT_SPACE = 64 << 20

_UP_TO_LAST_SPACE = re.compile(r".*\s", re.DOTALL)


def list_files(path: PathLike) -> list[str]:
    """Name the files that a file, a folder or a wildcard pattern stands for, in a fixed order."""
    name = os.fspath(path)
    if name == STDIN or "://" in name:
        return [name]
    if os.path.isdir(name):
        if files := _files_under(Path(name)):
            return files
        raise InputError(f"the folder {name} is empty")
    if os.path.exists(name):
        return [name]
    if matches := sorted(glob.glob(os.path.expanduser(name), recursive=True)):
        return list(dict.fromkeys(file for match in matches for file in list_files(match)))
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)


def _files_under(folder: Path) -> list[str]:
    """Leave out hidden files, and those that Windows drops into folders."""
    files = []
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if not entry.name.startswith(".") and entry.name not in ("Thumbs.db", "desktop.ini"):
            files += _files_under(entry) if entry.is_dir() else [str(entry)]
    return files


@dataclass(frozen=True)
class SourceReader:
    tokenizer: Tokenizer
    encoding: str

    def pieces(self, source: Source) -> Iterator[Piece]:
        if isinstance(source, str | os.PathLike):
            return self._of_paths([source])
        if isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "iu":
            return _of_array(source)
        if isinstance(source, np.ndarray) and source.shape[1:] == (1,):  # one column of texts
            source = source[:, 0]
        if isinstance(source, list | tuple) and all(isinstance(s, os.PathLike) for s in source):
            return self._of_paths(source)
        # A table or a dict would be read as its column names.
        is_table = (
            hasattr(source, "columns") or hasattr(source, "nnz") or isinstance(source, Mapping)
        )
        if is_table or isinstance(source, bytes) or not np.iterable(source):
            raise WrongTypeError(
                "a source is a path, an iterable of texts or of token lists (such as one column "
                f"of a table), or a 2-D integer array; not {type(source).__name__}"
            )
        return self._of_items(_refusing_file_names(source))

    def _of_paths(self, paths: Iterable[PathLike]) -> Iterator[Piece]:
        for file in [file for path in paths for file in list_files(path)]:
            if self.tokenizer.is_custom:
                yield from self._of_items(read_lines(file, self.encoding))
            else:
                yield from _cut_at_spaces(read_text(file, self.encoding), file)

    def _of_items(self, items: Iterable[Any]) -> Iterator[Piece]:
        lines: list[str] = []
        block, characters = Block(), 0
        for number, item in enumerate(items, 1):
            is_line = isinstance(item, str) and not self.tokenizer.is_custom
            is_path = not is_line and hasattr(item, "__fspath__")
            if lines and (not is_line or characters >= PIECE_CHARACTERS):
                yield "\n".join([*lines, ""])
                lines, characters = [], 0
            if len(block) >= (1 if is_line or is_path else PIECE_TOKENS):
                yield block
                block = Block()
            if is_line:
                lines.append(item.replace("\n", " "))
                characters += len(item) + 1
            elif is_path:
                yield from self._of_paths([item])
            else:
                _add_tokens(block, self.tokenizer(item) if isinstance(item, str) else item, number)
        yield "\n".join([*lines, ""]) if lines else block


def _add_tokens(block: Block, tokens: Any, number: int) -> None:
    if not isinstance(tokens, list):
        if isinstance(tokens, bytes | bytearray | Mapping) or not np.iterable(tokens):
            raise WrongTypeError(
                f"item {number:,} of the source is {type(tokens).__name__}: "
                "give a text or a list of tokens"
            )
        tokens = list(tokens)  # so that an error of the source's own is not taken for ours
    try:
        block.add_sentence(tokens)
    except TypeError as error:
        raise WrongTypeError(
            f"item {number:,} of the source has a token that is no string or integer: {error}"
        ) from error


def _refusing_file_names(items: Iterable[Any]) -> Iterator[Any]:
    """Pass items on. Strings that all name files were surely not meant as texts."""
    first, all_files = None, True
    for item in items:
        all_files = all_files and isinstance(item, str) and os.path.isfile(item)
        if first is None:
            first = item
            if isinstance(item, str):  # as from a file that the user opened
                item = item.removeprefix("\ufeff")
        yield item
    if all_files and first is not None:
        raise InputError(
            "strings in a list are texts, but these all name files: "
            f"to read the files, give [pathlib.Path({first!r}), ...]"
        )


def _of_array(array: NDArray[np.integer]) -> Iterator[Block]:
    step = max(1, PIECE_TOKENS // max(1, array.shape[1]))
    for start in range(0, len(array), step):
        rows, block = array[start : start + step], Block()
        if rows.dtype == np.uint64:  # past int64
            for row in rows.tolist():
                block.add_sentence(row)
        else:
            block.add_integers(np.ascontiguousarray(rows, np.int64))
        yield block


def _cut_at_spaces(blocks: Iterable[str], file: str) -> Iterator[str]:
    """Cut a file's text between tokens, so that even a corpus on one line comes in pieces."""
    rest, line_is_open = "", False
    for text in blocks:
        line_is_open = not text.endswith("\n")
        if match := _UP_TO_LAST_SPACE.match(text):
            yield rest + match[0]
            rest = text[match.end() :]
        else:
            rest += text
        if len(rest) > MAX_CHARACTERS_WITHOUT_SPACE:
            raise InputError(
                f"{display_name(file)} has over {MAX_CHARACTERS_WITHOUT_SPACE:,} characters "
                "without a space or a line's end: is it text?"
            )
    if line_is_open:
        yield rest + "\n"

"""Deals files, and ranges of lines in large ones, into parts of about equal size."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from fastlm._base.files import BLOCK_BYTES, FileRange
from fastlm.text.sources import list_files

Listing = list[tuple[str, int]]  # names and sizes


def survey(paths: list[str]) -> Listing | OSError:
    """List the files that this machine finds, or say which it cannot read."""
    try:
        return [(name, _size(name)) for path in paths for name in list_files(path)]
    except OSError as error:
        return error


def _size(name: str) -> int:
    if "://" in name:
        return 1
    with open(name, "rb") as file:
        return file.seek(0, os.SEEK_END)


def deal(listing: Listing, parts: int, may_cut: bool) -> list[list[FileRange]]:
    """Keep the order of the text, on which the order of the vocabulary depends."""
    share = max(1, sum(size for _, size in listing)) / parts
    portions: list[list[FileRange]] = [[] for _ in range(parts)]
    start = 0
    for name, size in listing:
        marks = [int(m - start) for m in np.arange(1, parts) * share if start < m < start + size]
        cuts = sorted({0, size, *_line_starts(name, marks)}) if may_cut and marks else [0, size]
        for first, stop in pairwise(cuts):
            piece = FileRange(name) if len(cuts) == 2 else FileRange(name, first, stop)
            portions[min(parts - 1, int((start + (first + stop) / 2) / share))].append(piece)
        start += size
    return [own for own in portions if own]


def _line_starts(name: str, marks: list[int]) -> Iterator[int]:
    """Find the next line after each mark, in a file that can be read from the middle."""
    from smart_open.compression import get_supported_extensions  # slow to import

    if "://" in name or name.lower().endswith(tuple(get_supported_extensions())):
        return
    with open(name, "rb") as file:
        for mark in marks:
            file.seek(mark)
            while line := file.readline(BLOCK_BYTES):
                # A range would drop a byte-order mark at its start, which the whole file keeps.
                if line.endswith(b"\n") and not file.peek(1).startswith(BOM_UTF8[:1]):
                    break
            yield file.tell()

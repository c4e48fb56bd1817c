"""Finds files on the workers, and deals them or ranges of their lines, into equal parts."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from fastlm._base.errors import ClusterError
from fastlm.distributed.cluster import Cluster
from fastlm.io.container import is_container
from fastlm.io.files import BLOCK_BYTES, STDIN, FileRange
from fastlm.text.sources.reader import list_files

Listing = list[tuple[str, int]]  # names and sizes


def paths_of(source: Any) -> list[str]:
    """Return the paths of a source that workers can read by themselves."""
    is_list = isinstance(source, list | tuple) and all(isinstance(s, os.PathLike) for s in source)
    if not is_list and not isinstance(source, str | os.PathLike):
        return []
    names = list(map(os.fspath, source if is_list else [source]))
    if STDIN in names or (len(names) == 1 and is_container(names[0])):
        return []
    return [n if "://" in n else os.path.abspath(os.path.expanduser(n)) for n in names]


def list_everywhere(cluster: Cluster, paths: list[str]) -> Listing:
    """List the files, which all workers must find alike."""
    listings = cluster.on_each(list_sizes, [paths] * len(cluster.parts))
    for worker, listing in zip(cluster.hosts, listings, strict=True):
        if isinstance(listing, OSError):
            reason = f"{listing.strerror} on the worker {worker.address}"
            advice = "every worker must find the text under the same path"
            raise OSError(listing.errno, f"{reason}; {advice}", listing.filename)
        if listing != listings[0]:
            raise ClusterError(
                f"the workers {cluster.hosts[0].address} and {worker.address} find different "
                f"files or sizes under {paths[0]}: give each the whole text"
            )
    return listings[0]


def list_sizes(paths: list[str]) -> Listing | OSError:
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


def partition_files(listing: Listing, parts: int, may_cut: bool) -> list[list[FileRange]]:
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

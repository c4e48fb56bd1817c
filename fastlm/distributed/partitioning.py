"""Lists files on the workers, and partitions them, or ranges of their lines, into equal shards."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from fastlm._base.errors import ClusterError
from fastlm.distributed.cluster import Cluster
from fastlm.io.container import is_container
from fastlm.io.files import BLOCK_BYTES, STDIN, FileRange, is_compressed, is_url
from fastlm.text.sources.file_forms import is_table
from fastlm.text.sources.listing import list_files

Listing = list[tuple[str, int]]  # names and sizes


def paths_of(source: Any) -> list[str]:
    """Return the paths of a source that workers can read by themselves, and none for any other."""
    is_list = isinstance(source, list | tuple) and all(isinstance(s, os.PathLike) for s in source)
    if not is_list and not isinstance(source, str | os.PathLike):
        return []
    names = list(map(os.fspath, source if is_list else [source]))
    if STDIN in names or (len(names) == 1 and is_container(names[0])):
        return []
    return [n if "://" in n else os.path.abspath(os.path.expanduser(n)) for n in names]


def list_everywhere(cluster: Cluster, paths: list[str]) -> Listing:
    """List the files, which all workers must find alike."""
    listings = cluster.run_each(list_sizes, [paths] * len(cluster.hosts))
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
    """List the files that this machine finds, or return the error for one that it cannot read."""
    try:
        return [(name, _size(name)) for path in paths for name in list_files(path)]
    except OSError as error:
        return error


def _size(name: str) -> int:
    if "://" in name:  # remote files count as equal
        return 1
    with open(name, "rb") as file:
        return file.seek(0, os.SEEK_END)


def partition_files(listing: Listing, count: int, may_split: bool) -> list[list[FileRange]]:
    """Return at most `count` shards, in the text's order, on which the vocabulary's depends."""
    shard_bytes = max(1, sum(size for _, size in listing)) / count
    boundaries = np.arange(1, count) * shard_bytes
    shards: list[list[FileRange]] = [[] for _ in range(count)]
    base = 0  # the bytes of all earlier files
    for name, size in listing:
        inside = [int(at - base) for at in boundaries if base < at < base + size]
        splits = may_split and inside and not is_table(name, "utf-8")  # rows need their header
        offsets = sorted({0, size, *_line_starts(name, inside)}) if splits else [0, size]
        for start, stop in pairwise(offsets):
            piece = FileRange(name) if len(offsets) == 2 else FileRange(name, start, stop)
            middle = base + (start + stop) / 2
            shards[min(count - 1, int(middle / shard_bytes))].append(piece)
        base += size
    return [shard for shard in shards if shard]


def _line_starts(name: str, offsets: list[int]) -> Iterator[int]:
    """Find the next line after each offset, in a file that can be read from the middle."""
    if is_url(name) or is_compressed(name):
        return
    with open(name, "rb") as file:
        for offset in offsets:
            file.seek(offset)
            while line := file.readline(BLOCK_BYTES):
                # A range would drop a byte-order mark at its start, which the whole file keeps.
                if line.endswith(b"\n") and not file.peek(1).startswith(BOM_UTF8[:1]):
                    break
            yield file.tell()

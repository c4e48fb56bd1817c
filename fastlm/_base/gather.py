"""One array from many parts, which threads copy into place: in memory, or in a temporary file."""

import mmap
import os
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import IO

import numpy as np
from numpy.typing import NDArray

from fastlm._base.spool import anonymous_file, map_file, spilling_to
from fastlm._base.threads import run_in_threads
from fastlm.io.files import PathLike

Ids = NDArray[np.int32]

_LEAST_MAPPED = 1 << 15  # ids


def new_part(size: int) -> Ids:
    """Make a part whose memory goes back to the system once it is copied. malloc's would not."""
    if size >= _LEAST_MAPPED and sys.platform == "linux":
        with suppress(OSError):
            return np.frombuffer(mmap.mmap(-1, 4 * size, mmap.MAP_PRIVATE), np.int32)
    return np.empty(size, np.int32)


def gather(parts: Iterable[Ids], memory: int, temp_dir: PathLike | None, threads: int) -> Ids:
    """Join the parts into a writable array, which maps a file if it is over `memory` bytes."""
    placed, held, size = _with_starts(parts), deque[tuple[int, Ids]](), 0
    for start, part in placed:
        held.append((start, part))
        if 4 * (size := start + len(part)) > memory:
            return _in_file(chain(_drained(held), placed), temp_dir, threads)
    whole = np.empty(size, np.int32)
    copies = (partial(np.copyto, whole[at : at + len(part)], part) for at, part in _drained(held))
    run_in_threads(copies, min(threads, len(held)))
    return whole


def _with_starts(parts: Iterable[Ids]) -> Iterator[tuple[int, Ids]]:
    start = 0
    for part in filter(len, parts):
        yield start, part
        start += len(part)


def _drained(held: deque[tuple[int, Ids]]) -> Iterator[tuple[int, Ids]]:
    while held:
        yield held.popleft()


def _in_file(placed: Iterable[tuple[int, Ids]], temp_dir: PathLike | None, threads: int) -> Ids:
    """Threads write through maps, since `write` locks the whole file."""

    def write(start: int, part: Ids) -> None:
        skip = start % mmap.ALLOCATIONGRANULARITY
        with position, spilling_to(temp_dir):
            window = mmap.mmap(file.fileno(), skip + part.nbytes, offset=start - skip)
        np.frombuffer(window, np.int32, offset=skip)[:] = part

    def writes() -> Iterator[partial[None]]:
        for start, part in placed:
            with spilling_to(temp_dir):
                _lengthen(file, 4 * start, part.nbytes, position)
            yield partial(write, 4 * start, part)

    file = anonymous_file(temp_dir)
    position = threading.Lock()  # on Windows, mapping rewinds the file
    try:
        run_in_threads(writes(), threads)
        return map_file(file, np.int32)
    finally:
        with suppress(OSError):  # on a full disk, closing would fail a second time
            file.close()


def _lengthen(file: IO[bytes], end: int, extra: int, position: threading.Lock) -> None:
    """Claim the space, so that a full disk is an error here and not a crash in a map."""
    if sys.platform == "linux":
        with suppress(OSError):
            return os.posix_fallocate(file.fileno(), end, extra)
    with position:
        file.seek(end)
        file.write(bytes(extra))
        file.flush()

"""Keeps memory-mapped arrays from staying resident, so that a scan of a large file stays small."""

import mmap
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from fastlm._base.arrays import slices

MIN_MAPPED_FILE_BYTES = 8 << 20  # a smaller file is read and verified in a few milliseconds
SCAN_ITEMS = 1 << 21  # array items between two releases of pages


class SharedFileMap(mmap.mmap):
    """A shared map of a whole file. What is written to it survives `release_pages`."""


def _buffer_of(array: object) -> object:
    while isinstance(array, np.ndarray | memoryview):
        array = array.obj if isinstance(array, memoryview) else array.base
    return array


def is_mapped(array: object) -> bool:
    """Say if an array is a view of a memory map."""
    return isinstance(_buffer_of(array), mmap.mmap)


def release_pages(*arrays: object) -> None:
    """Drop the resident pages of the files that these arrays map. They come back when used."""
    for buffer in map(_buffer_of, arrays):
        # A private, writable map would lose its contents.
        if isinstance(buffer, mmap.mmap) and (
            isinstance(buffer, SharedFileMap) or memoryview(buffer).readonly
        ):
            with suppress(AttributeError, OSError):
                buffer.madvise(mmap.MADV_DONTNEED)


def scan_slices(size: int, *arrays: object) -> Iterator[slice]:
    """Split `range(size)` into slices, and release the pages of long `arrays` after each."""
    for span in slices(size, SCAN_ITEMS):
        yield span
        if size > SCAN_ITEMS:
            release_pages(*arrays)

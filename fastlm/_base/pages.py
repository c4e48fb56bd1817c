"""Keeps a pass over a large mapped file from filling the memory of the process."""

import mmap
from contextlib import suppress


def let_go(*arrays: object) -> None:
    """Give up the pages of the read-only maps that these arrays view. They come back when used."""
    for array in arrays:
        while (owner := getattr(array, "base", getattr(array, "obj", None))) is not None:
            array = owner
        # A writable map may be private, and then its pages are the only copy.
        if isinstance(array, mmap.mmap) and memoryview(array).readonly:
            with suppress(AttributeError, OSError):
                array.madvise(mmap.MADV_DONTNEED)

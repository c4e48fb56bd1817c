"""Memory budgets, and the aligned matrices that the kernels train."""

import mmap
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import psutil
from numpy.typing import NDArray

from fastlm._base.checks import check_int
from fastlm._base.errors import MemoryLimitError, SettingError

LINE_FLOATS = 16  # one cache line, and the widest SIMD vector
PASS_ITEMS = 1 << 21

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")
_LEAST_SPARE = 16 << 20
_CELL_BUDGET = 2 << 30


def parse_budget(memory: int | str) -> int:
    """Return the bytes in a budget such as 1_000_000, "256MB" or "1.5 GiB". A kB is 1,024."""
    if isinstance(memory, str):
        match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) *(?:([kmgt])i?)?b?", memory.strip().lower())
        size = int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " ")) if match else 0
    else:
        check_int("memory", memory, 0)
        size = int(memory)
    if size < 1024:  # surely meant in a larger unit
        raise SettingError(f"`memory` must be a size such as 512MB or 4GB, not {memory!r}")
    return size


def describe_size(size: float) -> str:
    power = 1 + (size >= 2**20) + (size >= 2**30)
    return f"{size / 1024**power:,.1f} {' kMG'[power]}B"


def _group_caps() -> Iterator[int]:
    """Yield the caps of this process's control group and of all that enclose it."""
    groups = ""
    with suppress(OSError):
        groups = _OWN_GROUPS.read_text(errors="replace")
    for file in _cap_files(groups, _GROUPS):
        with suppress(OSError, ValueError):  # "max" is no cap
            yield int(file.read_text())


@cache
def _cap_files(groups: str, mount: Path) -> list[Path]:
    files: list[Path] = []
    for controller, file in (("", "memory.max"), ("memory", "memory.limit_in_bytes")):  # v2, v1
        own = re.search(rf"^\d+:(?:[^:]*,)?{controller}(?:,[^:]*)?:/(.+)", groups, re.M)
        root, names = mount / controller, own[1].split("/") if own else []
        # A container may be told its path on the host, while it sees only the end of that path.
        seen = (at for at in range(len(names)) if os.path.isdir(root.joinpath(*names[at:])))
        names = names[next(seen, 0) :]
        files += (root.joinpath(*names[:depth], file) for depth in range(len(names) + 1))
    return files


def _process_caps() -> Iterator[tuple[int, int]]:
    """Yield each cap that ulimit has set, and how much of it is taken."""
    if sys.platform == "linux":  # elsewhere they are missing, or not enforced
        import resource

        for limit, use in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
            if (cap := resource.getrlimit(limit)[0]) > 0:
                yield cap, getattr(psutil.Process().memory_info(), use)


def machine_memory() -> int:
    """Return the memory of this machine, or the lower cap on this process or its container."""
    caps = [psutil.virtual_memory().total, *_group_caps(), *(cap for cap, _ in _process_caps())]
    return min(cap for cap in caps if cap > 0)


def spare_addresses() -> int:
    """Return what ulimit leaves. Libraries and threads count there, even if they are idle."""
    return min((cap - taken for cap, taken in _process_caps()), default=sys.maxsize)


def spare_memory() -> int:
    """Return the memory that default budgets take their share of."""
    return min(machine_memory(), max(spare_addresses(), _LEAST_SPARE))


def cell_budget(memory: int | str | None) -> int:
    """Return the budget for co-occurrence cells. The corpus and the weights need room too."""
    return min(_CELL_BUDGET, spare_memory() // 4) if memory is None else parse_budget(memory)


def require_memory(size: int, what: str, advice: str) -> None:
    """Refuse at once what the system would grant on credit and later kill the process for."""
    if size > machine_memory():
        raise MemoryLimitError(
            f"{what} would take {describe_size(size)}, and this process may use "
            f"{describe_size(machine_memory())}: {advice}"
        )


def threads_within(memory: int, each: int, threads: int) -> int:
    """Count the threads that have room for tasks of `each` bytes. One always runs."""
    return max(1, min(threads, memory // max(1, each)))


class FileMap(mmap.mmap):
    """A shared map of a whole file, which keeps what is written to it."""


def _owner(array: object) -> object:
    while isinstance(array, np.ndarray | memoryview):
        array = array.obj if isinstance(array, memoryview) else array.base
    return array


def is_mapped(array: object) -> bool:
    """Say if an array is a view of a map."""
    return isinstance(_owner(array), mmap.mmap)


def release_pages(*arrays: object) -> None:
    """Stop holding the pages of the files that these arrays map. They come back when used."""
    for owner in map(_owner, arrays):
        # Any other map would lose its contents.
        if isinstance(owner, mmap.mmap) and (type(owner) is FileMap or memoryview(owner).readonly):
            with suppress(AttributeError, OSError):
                owner.madvise(mmap.MADV_DONTNEED)


def pass_over(size: int, *arrays: object) -> Iterator[slice]:
    """Cut `range(size)` into slices. Of long mapped `arrays`, only one slice is held at a time."""
    for start in range(0, size, PASS_ITEMS):
        yield slice(start, min(start + PASS_ITEMS, size))
        if size > PASS_ITEMS:
            release_pages(*arrays)


def padded(columns: int) -> int:
    """Round a row's length up to whole cache lines."""
    return -(-columns // LINE_FLOATS) * LINE_FLOATS


def aligned_zeros(rows: int, columns: int) -> NDArray[np.float32]:
    """Return zeros whose rows are padded to whole cache lines and start on one."""
    stride = padded(columns)
    private = {"flags": mmap.MAP_PRIVATE} if hasattr(mmap, "MAP_PRIVATE") else {}
    try:
        memory = mmap.mmap(-1, max(1, rows * stride * 4), **private)
    except OSError as error:
        raise MemoryLimitError(
            f"there is no memory left for {rows:,} rows of {columns:,} values: "
            "lower `vector_size`, `max_vocab` or `workers`"
        ) from error
    # Rows are visited at random, and huge pages save most of the TLB misses.
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, np.float32, rows * stride).reshape(rows, stride)

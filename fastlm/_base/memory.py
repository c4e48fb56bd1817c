"""Memory budgets, and the aligned matrices that the kernels train."""

import mmap
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from numpy.typing import NDArray

from fastlm._base.checks import check_int
from fastlm._base.errors import MemoryLimitError, SettingError

LINE_FLOATS = 16  # one cache line, and the widest SIMD vector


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


def machine_memory() -> int:
    """Return the memory of this machine, or the lower cap on this process or its container."""
    caps = [psutil.virtual_memory().total]
    with suppress(AttributeError):
        caps.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    with suppress(OSError, ValueError):
        caps.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(cap for cap in caps if cap > 0)


def require_memory(size: int, what: str, advice: str) -> None:
    """Refuse at once what the system would grant on credit and later kill the process for."""
    if size > machine_memory():
        raise MemoryLimitError(
            f"{what} would take {describe_size(size)}, and this process may use "
            f"{describe_size(machine_memory())}: {advice}"
        )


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

"""Memory budgets, and how much the machine, the container (cgroup) and `ulimit` allow."""

import re
import sys
from collections.abc import Iterator
from typing import Any

from fastlm._base import cgroups
from fastlm._base.checks import check_int
from fastlm._base.errors import MemoryLimitError, SettingError

_SIZE = re.compile(r"(\d{1,18}(?:\.\d+)?) *(?:([kmgt])i?)?b?")
_UNITS = {"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
_MIN_USABLE_BYTES = 16 << 20
_MAX_COUNTING_BUDGET = 2 << 30


def parse_budget(memory: int | str) -> int:
    """Return the bytes in a budget such as 1_000_000, "256MB" or "1.5 GiB". A kB is 1,024."""
    if isinstance(memory, str):
        match = _SIZE.fullmatch(memory.strip().lower())
        size = int(float(match[1]) * _UNITS.get(match[2], 1)) if match else 0
    else:
        check_int("memory", memory, 0)
        size = int(memory)
    if size < _UNITS["k"]:  # surely meant in a larger unit
        raise SettingError(f"`memory` must be a size such as 512MB or 4GB, not {memory!r}")
    return size


def describe_size(size: float) -> str:
    prefix = next((prefix for prefix in "GM" if size >= _UNITS[prefix.lower()]), "k")
    return f"{size / _UNITS[prefix.lower()]:,.1f} {prefix}B"


def _psutil() -> Any:
    import psutil  # slow to import, and a query needs no budget

    return psutil


def _ulimits() -> Iterator[tuple[int, int]]:
    """Yield each limit that `ulimit` has set, and how much of it is in use."""
    if sys.platform == "linux":  # elsewhere they are missing, or not enforced
        import resource

        for kind, usage in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
            if (limit := resource.getrlimit(kind)[0]) > 0:
                yield limit, getattr(_psutil().Process().memory_info(), usage)


def memory_limit() -> int:
    """Return the memory of this machine, or the lower limit on this process or its container."""
    total = _psutil().virtual_memory().total
    limits = [total, *cgroups.memory_limits(), *(limit for limit, _ in _ulimits())]
    return min(limit for limit in limits if limit > 0)


def free_address_space() -> int:
    """Return what `ulimit` leaves. Libraries and threads count there, even if they are idle."""
    return min((limit - used for limit, used in _ulimits()), default=sys.maxsize)


def usable_memory() -> int:
    """Return the usable memory, of which each default budget is a fraction."""
    return min(memory_limit(), max(free_address_space(), _MIN_USABLE_BYTES))


def counting_budget(memory: int | str | None) -> int:
    """Return the budget for co-occurrence or n-gram counts. Corpus and weights need room too."""
    if memory is None:
        return min(_MAX_COUNTING_BUDGET, usable_memory() // 4)
    return parse_budget(memory)


def require_memory(size: int, what: str, advice: str) -> None:
    """Refuse at once an allocation that the system would overcommit, and later kill us for."""
    if size > _MIN_USABLE_BYTES and size > memory_limit():  # asking the system is slow
        raise MemoryLimitError(
            f"{what} would take {describe_size(size)}, and this process may use "
            f"{describe_size(memory_limit())}: {advice}"
        )


def threads_within(memory: int, each: int, threads: int) -> int:
    """Count the threads that have room for tasks of `each` bytes. One always runs."""
    return max(1, min(threads, memory // max(1, each)))

"""The limits of Linux's control groups, by which containers and Slurm confine a process."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_PROCESS_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_MOUNT = Path("/sys/fs/cgroup")


def memory_limits() -> Iterator[int]:
    """Yield the limits of this process's control group and of all that enclose it."""
    for controller, file in (("", "memory.max"), ("memory", "memory.limit_in_bytes")):  # v2, v1
        for folder in _folders(controller):
            yield from _numbers(folder / file)


def cpu_limits() -> Iterator[int]:
    """Yield their CPU quotas, rounded up to whole cores."""
    files = {"": ["cpu.max"], "cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}  # v2, v1
    for controller, names in files.items():
        for folder in _folders(controller):
            numbers = [number for name in names for number in _numbers(folder / name)]
            if len(numbers) == 2 and min(numbers) > 0:
                yield math.ceil(numbers[0] / numbers[1])


def _numbers(file: Path) -> list[int]:
    with suppress(OSError, ValueError):  # "max" is no limit
        return list(map(int, file.read_text().split()))
    return []


def _folders(controller: str) -> list[Path]:
    groups = ""
    with suppress(OSError):
        groups = _PROCESS_CGROUPS.read_text(errors="replace")
    return _enclosing_folders(groups, controller, _CGROUP_MOUNT)


@cache
def _enclosing_folders(groups: str, controller: str, mount: Path) -> list[Path]:
    group = re.search(rf"^\d+:(?:[^:]*,)?{controller}(?:,[^:]*)?:/(.+)", groups, re.M)
    root = mount / controller
    path = group[1].split("/") if group else []
    # A container may be given its path on the host, while it sees only the end of that path.
    while path and not os.path.isdir(root.joinpath(*path)):
        del path[0]
    return [root.joinpath(*path[:depth]) for depth in range(len(path) + 1)]

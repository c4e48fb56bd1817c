"""Chooses among the builds of the training kernels."""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from fastlm._base.errors import SettingError
from fastlm._native.cpu import instruction_sets


@cache  # asking the CPU is slow in a virtual machine
def available_isas() -> list[str]:
    """Name the instruction sets that were built and can run here, narrowest first."""
    return [isa for isa in instruction_sets() if find_spec(f"fastlm._native.kernels_{isa}")]


def chosen_isa() -> str:
    available = available_isas()
    isa = os.environ.get("FASTLM_ISA") or available[-1]
    if isa not in available:
        raise SettingError(f"FASTLM_ISA is {isa!r}, but this machine runs {', '.join(available)}")
    return isa


def kernels() -> ModuleType:
    # Importing a build already runs its wide instructions, so the CPU is asked first.
    return import_module(f"fastlm._native.kernels_{chosen_isa()}")

"""Optional dependencies."""

from importlib import import_module
from types import ModuleType

from fastlm._base.errors import MissingExtraError


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that one of the package's extras brings."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        # fastlm is not on PyPI, and may have come from a wheel or a URL, without a clone.
        advice = f'pip install ".[{extra}]" in a clone of fastlm'
        if packages := " ".join(f'"{package}"' for package in _packages_of(extra)):
            advice = f"pip install {packages}, or {advice}"
        raise MissingExtraError(
            f"this needs {module.partition('.')[0]}, which is not installed: run {advice}"
        ) from error


def _packages_of(extra: str) -> list[str]:
    """Return the requirements of an extra, or none if fastlm runs without being installed."""
    from importlib import metadata  # slow to import

    try:
        requirements = metadata.requires("fastlm") or []
    except metadata.PackageNotFoundError:
        return []
    return [line.partition(";")[0] for line in requirements if line.endswith(f'extra == "{extra}"')]

"""Optional dependencies."""

from importlib import import_module
from types import ModuleType

from fastlm._base.errors import MissingExtraError


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that one of the package's extras brings."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs {module.partition('.')[0]}, which is not installed: "
            f'run pip install ".[{extra}]" in your clone of fastlm'
        ) from error

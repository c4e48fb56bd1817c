"""Puts the adapters in the place of other packages, for libraries that cannot be edited."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module, metadata
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any

from fastlm._base.warning import warn

# The names under which each is published, and the versions whose interfaces the adapters follow.
_FASTTEXT_VERSIONS = {
    "fasttext": "0.9.3",
    "fasttext-wheel": "0.9.2",
    "fasttext-numpy2-wheel": "0.9.2",
}
_KENLM_VERSIONS = {"kenlm": "0.3.0"}


def replace_fasttext() -> None:
    """Make `import fasttext` give `fastlm.compat.fasttext`, in this process.

    Call it before importing a library that uses fastText, which need not be installed.
    """
    adapter = _replace("fasttext", _FASTTEXT_VERSIONS)
    sys.modules["fasttext.FastText"] = adapter.FastText
    sys.modules["fasttext.util"] = adapter.util


def replace_kenlm() -> None:
    """Make `import kenlm` give `fastlm.compat.kenlm`, in this process.

    Call it before importing a library that uses kenlm, which need not be installed.
    """
    _replace("kenlm", _KENLM_VERSIONS)


def _replace(package: str, versions: dict[str, str]) -> ModuleType:
    adapter = import_module(f"fastlm.compat.{package}")
    original = sys.modules.get(package)
    if original is adapter:
        return adapter
    if original is not None:
        theirs = filter(callable, (vars(original).get(name) for name in adapter.__all__))
        warn_if_late(package, [original, *theirs])
    sys.modules[package] = adapter
    # Some libraries look for their requirements in the list of all packages.
    sys.meta_path.append(StandInFinder(versions, is_listed=True))
    return adapter


def install_module(name: str, own_members: dict[str, Any]) -> ModuleType:
    """Put a new module in place. What it lacks comes from the one that it replaces."""
    module = module_from_spec(ModuleSpec(name, None))
    vars(module).update(members(sys.modules.get(name)) | own_members)
    sys.modules[name] = module
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
    return module


def members(module: ModuleType | None) -> dict[str, Any]:
    return {k: v for k, v in getattr(module, "__dict__", {}).items() if not k.startswith("__")}


def warn_if_late(package: str, originals: Iterable[object]) -> None:
    """Warn of each module outside a package that already holds one of its `originals`."""
    ids = set(map(id, originals))
    if not ids:
        return
    for name, module in list(sys.modules.items()):
        imported = map(id, list(getattr(module, "__dict__", {}).values()))
        if name.partition(".")[0] != package and not ids.isdisjoint(imported):
            warn(
                f"{name} has imported {package}'s classes already: "
                f"call replace_{package} before that"
            )


class _StandInDistribution(metadata.Distribution):
    def __init__(self, name: str, version: str) -> None:
        self._metadata = f"Name: {name}\nVersion: {version}\n"

    def read_text(self, filename: str) -> str | None:
        return self._metadata if filename == "METADATA" else None

    def locate_file(self, path: Any) -> Any:
        raise FileNotFoundError(path)


@dataclass(eq=False)
class StandInFinder(metadata.DistributionFinder):
    """Answers libraries that ask for a package's version."""

    versions: dict[str, str]
    is_listed: bool = False  # in a list of all packages

    def find_spec(self, *_: Any, **__: Any) -> None:
        return None

    def find_distributions(self, context: Any = None) -> Iterator[metadata.Distribution]:
        wanted = getattr(context, "name", None)
        for name, version in self.versions.items():
            if wanted == name or (wanted is None and self.is_listed):
                yield _StandInDistribution(name, version)

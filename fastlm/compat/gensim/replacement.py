"""Makes `gensim.models` give the adapter's classes, to libraries that cannot be edited."""

import sys
from collections.abc import Iterator
from importlib import import_module, metadata
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any

import numpy as np

from fastlm._base.warning import warn
from fastlm.compat.gensim import phrases, preprocessing

VERSION = "4.4.0"  # the gensim whose interface the adapter follows

_MODEL_MODULES = "word2vec", "keyedvectors", "fasttext", "doc2vec", "phrases", "callbacks"
_MODEL_CLASSES = "Word2Vec", "KeyedVectors", "FastText", "Doc2Vec", "Phrases"


def replace_gensim() -> None:
    """Make later imports from `gensim.models` give fastlm's classes, in this process.

    Call it before importing a library that uses gensim. If gensim is installed, all that fastlm
    does not replace stays gensim's. If not, a stand-in has just what fastlm does.
    """
    compat = sys.modules["fastlm.compat"]
    models = _installed_models() or _stand_in()
    if models.__dict__.get("Word2Vec") is compat.Word2Vec:
        return
    _warn_if_late({id(vars(models)[name]) for name in _MODEL_CLASSES if name in vars(models)})
    ours = {name: getattr(compat, name) for name in compat.__all__}
    ours.update(original_scorer=phrases.original_scorer, npmi_scorer=phrases.npmi_scorer)
    # Libraries read FAST_VERSION to check that gensim's training is compiled.
    ours.update(Word2VecKeyedVectors=compat.KeyedVectors, REAL=np.float32, FAST_VERSION=1)
    # Replace gensim's modules and do not patch them: its classes find each other in their globals.
    for module in _MODEL_MODULES:
        _install_module(f"gensim.models.{module}", ours)
    vars(models).update({name: ours[name] for name in _MODEL_CLASSES})


def _installed_models() -> ModuleType | None:
    try:
        return import_module("gensim.models")
    except (ImportError, ValueError):  # the second, if it was built for another NumPy
        for name in [name for name in sys.modules if name.partition(".")[0] == "gensim"]:
            del sys.modules[name]
        return None


def _stand_in() -> ModuleType:
    _install_module("gensim", {"__version__": VERSION, "__path__": []})
    _install_module("gensim.utils", _members(preprocessing))
    sys.meta_path.append(_StandInFinder())
    return _install_module("gensim.models", {"__path__": []})


def _install_module(name: str, members: dict[str, Any]) -> ModuleType:
    """Put a new module in place. What it lacks comes from the one that it replaces."""
    module = module_from_spec(ModuleSpec(name, None))
    vars(module).update(_members(sys.modules.get(name)) | members)
    sys.modules[name] = module
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
    return module


def _members(module: ModuleType | None) -> dict[str, Any]:
    return {k: v for k, v in getattr(module, "__dict__", {}).items() if not k.startswith("__")}


def _warn_if_late(classes: set[int]) -> None:
    """Warn of each module that has one of gensim's own classes, which are given by `id`."""
    if not classes:
        return
    for name, module in list(sys.modules.items()):
        imported = map(id, list(getattr(module, "__dict__", {}).values()))
        if name.partition(".")[0] != "gensim" and not classes.isdisjoint(imported):
            warn(f"{name} has imported gensim's classes already: call replace_gensim before that")


class _StandInDistribution(metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        return f"Name: gensim\nVersion: {VERSION}\n" if filename == "METADATA" else None

    def locate_file(self, path: Any) -> Any:
        raise FileNotFoundError(path)


class _StandInFinder(metadata.DistributionFinder):
    """Answers libraries that ask for gensim's version. A list of all packages does not show it."""

    def find_spec(self, *_: Any, **__: Any) -> None:
        return None

    def find_distributions(self, context: Any = None) -> Iterator[metadata.Distribution]:
        if getattr(context, "name", None) == "gensim":
            yield _StandInDistribution()

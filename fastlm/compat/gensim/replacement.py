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
from fastlm.compat.gensim import phrase_scores, preprocessing

VERSION = "4.4.0"  # the gensim whose interface the adapter follows

_MODELS = {
    "word2vec": "Word2Vec KeyedVectors LineSentence PathLineSentences Text8Corpus",
    "keyedvectors": "KeyedVectors Word2VecKeyedVectors",
    "fasttext": "FastText FastTextKeyedVectors load_facebook_model load_facebook_vectors "
    "save_facebook_model",
    "doc2vec": "Doc2Vec TaggedDocument TaggedLineDocument",
    "phrases": "Phrases FrozenPhrases Phraser ENGLISH_CONNECTOR_WORDS original_scorer npmi_scorer",
    "callbacks": "CallbackAny2Vec",
}
_AT_THE_TOP = "Word2Vec", "KeyedVectors", "FastText", "Doc2Vec", "Phrases"
_UTILS = "RULE_DEFAULT RULE_DISCARD RULE_KEEP deaccent save_as_line_sentence simple_preprocess "
_UTILS += "to_unicode tokenize"


def replace_gensim() -> None:
    """Make later imports from `gensim.models` give fastlm's classes, in this process.

    Call it before importing a library that uses gensim. If gensim is installed, all that fastlm
    does not replace stays gensim's. If not, a stand-in has just what fastlm does.
    """
    compat = sys.modules["fastlm.compat"]
    models = _installed_models() or _stand_in()
    if models.__dict__.get("Word2Vec") is compat.Word2Vec:
        return
    _warn_if_late({id(vars(models)[name]) for name in _AT_THE_TOP if name in vars(models)})
    ours = vars(phrase_scores) | vars(compat) | {"Word2VecKeyedVectors": compat.KeyedVectors}
    for module, names in _MODELS.items():
        # New modules, since gensim's own classes look each other up in theirs.
        own = _module(f"gensim.models.{module}", {name: ours[name] for name in names.split()})
        vars(own).update(REAL=np.float32, FAST_VERSION=1)
    vars(models).update({name: ours[name] for name in _AT_THE_TOP})


def _installed_models() -> ModuleType | None:
    try:
        return import_module("gensim.models")
    except (ImportError, ValueError):  # the second, if it was built for another NumPy
        for name in [name for name in sys.modules if name.partition(".")[0] == "gensim"]:
            del sys.modules[name]
        return None


def _stand_in() -> ModuleType:
    _module("gensim", {"__version__": VERSION, "__path__": []})
    _module("gensim.utils", {name: getattr(preprocessing, name) for name in _UTILS.split()})
    sys.meta_path.append(_Metadata())
    return _module("gensim.models", {"__path__": []})


def _module(name: str, members: dict[str, Any]) -> ModuleType:
    """Put a new module in place. What it lacks comes from the one that it replaces."""
    module, replaced = module_from_spec(ModuleSpec(name, None)), sys.modules.get(name)
    own = {} if replaced is None else vars(replaced)
    vars(module).update({k: v for k, v in own.items() if not k.startswith("__")} | members)
    sys.modules[name] = module
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
    return module


def _warn_if_late(classes: set[int]) -> None:
    for name, module in list(sys.modules.items()) if classes else ():
        held = map(id, list(getattr(module, "__dict__", {}).values()))
        if name.partition(".")[0] != "gensim" and not classes.isdisjoint(held):
            warn(f"{name} has imported gensim's classes already: call replace_gensim before that")


class _Gensim(metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        return f"Name: gensim\nVersion: {VERSION}\n" if filename == "METADATA" else None

    def locate_file(self, path: Any) -> Any:
        raise FileNotFoundError(path)


class _Metadata(metadata.DistributionFinder):
    """Answers libraries that ask for gensim's version. A list of all packages does not show it."""

    def find_spec(self, *_: Any, **__: Any) -> None:
        return None

    def find_distributions(self, context: Any = None) -> Iterator[metadata.Distribution]:
        if getattr(context, "name", None) == "gensim":
            yield _Gensim()

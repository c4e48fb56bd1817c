"""Makes `gensim.models` give the adapter's classes, to libraries that cannot be edited."""

import sys
from importlib import import_module
from types import ModuleType

import numpy as np

from fastlm.compat.gensim import phrases, preprocessing
from fastlm.compat.stand_ins import StandInFinder, install_module, members, warn_if_late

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
    warn_if_late("gensim", [vars(models)[name] for name in _MODEL_CLASSES if name in vars(models)])
    ours = {name: getattr(compat, name) for name in compat.__all__}
    ours.update(original_scorer=phrases.original_scorer, npmi_scorer=phrases.npmi_scorer)
    # Libraries read FAST_VERSION to check that gensim's training is compiled.
    ours.update(Word2VecKeyedVectors=compat.KeyedVectors, REAL=np.float32, FAST_VERSION=1)
    # Replace gensim's modules and do not patch them: its classes find each other in their globals.
    for module in _MODEL_MODULES:
        install_module(f"gensim.models.{module}", ours)
    vars(models).update({name: ours[name] for name in _MODEL_CLASSES})


def _installed_models() -> ModuleType | None:
    try:
        return import_module("gensim.models")
    except (ImportError, ValueError):  # the second, if it was built for another NumPy
        for name in [name for name in sys.modules if name.partition(".")[0] == "gensim"]:
            del sys.modules[name]
        return None


def _stand_in() -> ModuleType:
    install_module("gensim", {"__version__": VERSION, "__path__": []})
    install_module("gensim.utils", members(preprocessing))
    sys.meta_path.append(StandInFinder({"gensim": VERSION}))
    return install_module("gensim.models", {"__path__": []})

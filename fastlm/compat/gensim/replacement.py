"""Makes `gensim` give the adapter's classes, to libraries that cannot be edited."""

import copyreg
import sys
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from fastlm.compat.gensim import fasttext, phrases
from fastlm.compat.stand_ins import StandInFinder, install_module, warn_if_late

VERSION = "4.4.0"  # the gensim whose interface the adapter follows

_EMBEDDING_MODULES = "word2vec", "keyedvectors", "fasttext", "doc2vec", "phrases", "callbacks"
# Each module of gensim's, and the classes of it that its package has too.
_CLASSES = {
    "models.word2vec": ["Word2Vec"],
    "models.keyedvectors": ["KeyedVectors"],
    "models.fasttext": ["FastText"],
    "models.doc2vec": ["Doc2Vec"],
    "models.phrases": ["Phrases"],
    "models.tfidfmodel": ["TfidfModel"],
    "models.lsimodel": ["LsiModel"],
    "models.ldamodel": ["LdaModel"],
    "models.ldamulticore": ["LdaMulticore"],
    "models.coherencemodel": ["CoherenceModel"],
    "corpora.dictionary": ["Dictionary"],
    "corpora.mmcorpus": ["MmCorpus"],
    "similarities.docsim": ["MatrixSimilarity", "SparseMatrixSimilarity", "Similarity"],
}
# gensim does not import this itself, and it extends a class that is about to be replaced.
_DEPENDENT_MODULE = "gensim.models.poincare"

_originals: dict[tuple[str, str], type] = {}  # gensim's classes, by their module and name


def replace_gensim() -> None:
    """Make later imports from `gensim` give fastlm's classes, in this process.

    Call it before importing a library that uses gensim. If gensim is installed, all that fastlm
    does not replace stays gensim's. If not, a stand-in has just what fastlm does.
    """
    compat = sys.modules["fastlm.compat"]
    if not _import_installed():
        _install_stand_in(compat)
    if vars(sys.modules["gensim.models"]).get("Word2Vec") is compat.Word2Vec:
        return
    for module, names in _CLASSES.items():
        theirs = vars(sys.modules.get(f"gensim.{module}", ModuleType(module)))
        _originals.update(
            {(f"gensim.{module}", name): theirs[name] for name in names if name in theirs}
        )
    warn_if_late("gensim", _originals.values())
    for original in _originals.values():
        copyreg.pickle(original, _reduce_original)
    # Replace gensim's modules and do not patch them: its classes find each other in their globals.
    shared = _embedding_names(compat)
    for module in _EMBEDDING_MODULES:
        install_module(f"gensim.models.{module}", shared)
    for module, names in _CLASSES.items():
        classes = {name: getattr(compat, name) for name in names}
        install_module(f"gensim.{module}", classes)
        vars(sys.modules[f"gensim.{module.partition('.')[0]}"]).update(classes)


def _embedding_names(compat: ModuleType) -> dict[str, Any]:
    ours = {name: getattr(compat, name) for name in compat.__all__}
    ours.update(original_scorer=phrases.original_scorer, npmi_scorer=phrases.npmi_scorer)
    ours.update(ft_ngram_hashes=fasttext.ft_ngram_hashes)
    # Libraries read FAST_VERSION to check that gensim's training is compiled.
    ours.update(Word2VecKeyedVectors=compat.KeyedVectors, REAL=np.float32, FAST_VERSION=1)
    return ours


def _import_installed() -> bool:
    try:
        import_module("gensim.models")
    except (ImportError, ValueError):  # the second, if it was built for another NumPy
        for name in [name for name in sys.modules if name.partition(".")[0] == "gensim"]:
            del sys.modules[name]
        return False
    with suppress(ImportError):
        import_module(_DEPENDENT_MODULE)
    return True


def _install_stand_in(compat: ModuleType) -> None:
    def exported(module: ModuleType) -> dict[str, Any]:
        return {name: getattr(module, name) for name in module.__all__}

    install_module("gensim", {"__version__": VERSION, "__path__": []})
    for package in ("models", "corpora", "similarities"):
        install_module(f"gensim.{package}", {"__path__": []})
    install_module("gensim.utils", exported(compat.utils))
    install_module("gensim.matutils", exported(compat.matutils))
    install_module("gensim.models.callbacks", exported(compat.metrics))
    install_module("gensim.parsing", exported(compat.parsing) | {"__path__": []})
    install_module("gensim.parsing.preprocessing", exported(compat.parsing))
    install_module("gensim.parsing.porter", {"PorterStemmer": compat.parsing.PorterStemmer})
    install_module(
        "gensim.models.tfidfmodel", exported(import_module(compat.TfidfModel.__module__))
    )
    vars(sys.modules["gensim.models"])["FAST_VERSION"] = 1
    sys.meta_path.append(StandInFinder({"gensim": VERSION}))


def _reduce_original(instance: Any) -> tuple[Any, ...]:
    """gensim's other models still make its own classes, whose names now lead pickle to ours."""
    kind = type(instance)
    return new_original, (kind.__module__, kind.__name__), *instance.__reduce_ex__(2)[2:]


def new_original(module: str, name: str) -> Any:
    """Make an empty instance of gensim's class. Stored pickles call this, so it must not move."""
    return object.__new__(_originals.get((module, name)) or getattr(import_module(module), name))

"""The files of gensim's `save`: a pickle, with its large arrays in files beside it."""

import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.errors import FastlmError, InputError, MemoryLimitError
from fastlm.formats.pickles import Record, RefusedNameError, starts_as_pickle, unpickle
from fastlm.io.container import is_container
from fastlm.io.files import (
    PathLike,
    check_path,
    display_name,
    is_compressed,
    local_name,
    open_bytes,
    open_seekable,
    peek_bytes,
)

EMBEDDINGS = "Word2Vec", "FastText", "Doc2Vec"

# All that a file may name, by module. Functions are only ever kept as attributes.
_NAMES = {
    "gensim.corpora.dictionary": "Dictionary",
    "gensim.matutils": "unitvec",
    "gensim.models.doc2vec": "Doc2Vec Doc2VecTrainables Doc2VecVocab Doctag DocvecsArray",
    "gensim.models.fasttext": "FastText FastTextKeyedVectors FastTextTrainables FastTextVocab",
    "gensim.models.keyedvectors": "KeyedVectors CompatVocab Vocab Doc2VecKeyedVectors "
    "EuclideanKeyedVectors FastTextKeyedVectors Word2VecKeyedVectors",
    "gensim.models.ldamodel": "LdaModel LdaState",
    "gensim.models.ldamulticore": "LdaMulticore",
    "gensim.models.lsimodel": "LsiModel Projection",
    "gensim.models.phrases": "Phrases Phraser FrozenPhrases original_scorer npmi_scorer",
    "gensim.models.tfidfmodel": "TfidfModel df2idf smartirs_normalize smartirs_wglobal "
    "smartirs_wlocal",
    "gensim.models.word2vec": "Word2Vec Word2VecTrainables Word2VecVocab Vocab",
    "gensim.utils": "FakeDict call_on_class_only identity",
    "builtins": "hash int long float",
    "functools": "partial",
    "numpy": "float16 float32 float64",
    "numpy.random": "__RandomState_ctor",
    "numpy.random._mt19937": "MT19937",
    "numpy.random._pcg64": "PCG64",
    "numpy.random._pickle": "__bit_generator_ctor __generator_ctor __randomstate_ctor",
    "numpy.random.bit_generator": "SeedSequence __pyx_unpickle_SeedSequence",
}
_INERT_NAMES = {f"{module}.{name}" for module, names in _NAMES.items() for name in names.split()}
_DAMAGE = (
    *(pickle.UnpicklingError, EOFError, ValueError, LookupError, TypeError, AttributeError),
    *(ArithmeticError, RecursionError, BufferError),
)
_CONVERT = (
    "If you trust it, open it with the program that wrote it, and export its vectors: with gensim, "
    "by save_word2vec_format"
)


def is_pickle(path: PathLike) -> bool:
    """A container may start with the same two bytes, and have the suffix of a compression."""
    check_path(path)
    return not is_container(path) and starts_as_pickle(peek_bytes(os.fspath(path), 2))


@contextmanager
def open_gensim(path: PathLike) -> Iterator[Record]:
    """Yield the saved object. A built-in error in the block is reported as damage to the file.

    The arrays of side files are read-only memory maps, unless those are compressed or remote.
    """
    name = display_name(path)
    try:
        saved = read_pickle(path)
        if not isinstance(saved, Record):
            kind = type(saved).__name__
            raise InputError(f"{name} is a pickle of a {kind}, and no model of gensim. {_CONVERT}")
        yield saved
    except FastlmError:
        raise
    except RefusedNameError as error:
        raise InputError(
            f"{name} is a pickle that names {str(error)[:200]!r}, which is none of the classes "
            f"of gensim that fastlm reads. Nothing was run. {_CONVERT}"
        ) from None
    except MemoryError as error:
        raise MemoryLimitError(f"{name} is damaged, or does not fit in memory") from error
    except _DAMAGE as error:
        raise InputError(
            f"{name} is a pickle that is cut short, damaged, or not from gensim 3.8 or 4 "
            f"({str(error)[:200]}): copy it again, or save it again with gensim 4"
        ) from error


def read_pickle(path: PathLike) -> Any:
    """Return a file's data, with the arrays of its side files. Call it within `open_gensim`."""
    with open_bytes(path) as file:
        data = b"".join(iter(file.read, b""))
    saved = unpickle(data, _INERT_NAMES)
    if isinstance(saved, Record):
        _attach_arrays(saved, os.fspath(path), "npz" if is_compressed(path) else "npy")
    return saved


def side_path(path: PathLike, suffix: str) -> str:
    """Name the second pickle of a model, such as its ".state". That is compressed alike."""
    name = os.fspath(path)
    stem, compression = os.path.splitext(name) if name.endswith((".gz", ".bz2")) else (name, "")
    return stem + suffix + compression


def _attach_arrays(saved: Record, stem: str, suffix: str) -> None:
    for name in _pop_names(saved, "__numpys"):
        saved.attributes[name] = _read_array(f"{stem}.{name}.{suffix}")
    for name in _pop_names(saved, "__recursive_saveloads"):
        _attach_arrays(saved.get(name, Record), f"{stem}.{name}", suffix)


def _pop_names(saved: Record, key: str) -> list[str]:
    """Take out a list of attributes. They become parts of file names, so none may be a path."""
    names = saved.get(key, list, [])
    if not all(isinstance(name, str) and name.isidentifier() for name in names):
        raise ValueError(f"{key} holds more than names")
    saved.attributes.pop(key, None)
    return list(dict.fromkeys(names))


def _read_array(name: str) -> NDArray[Any]:
    try:
        if name.endswith(".npy") and os.path.isfile(local_name(name)):
            return np.lib.format.open_memmap(local_name(name), "r")
        with open_seekable(name) as file:
            loaded = np.load(file, allow_pickle=False)
            return loaded["val"] if name.endswith(".npz") else loaded
    except FileNotFoundError as error:
        raise InputError(
            f"{display_name(name)} is missing: gensim saves large arrays in files beside the "
            "model, so copy those too"
        ) from error
    except Exception as error:  # NumPy's header parser, zipfile and zlib have errors of their own
        if isinstance(error, MemoryError | FastlmError) or getattr(error, "errno", None):
            raise
        raise InputError(
            f"{display_name(name)} is cut short or damaged ({str(error)[:200]}): copy it again"
        ) from error

"""The `kenlm` module's classes, on fastlm's n-gram models. See docs/kenlm.md."""

import os
import sys
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np

from fastlm._base.errors import InputError
from fastlm._native.ngram.kenlm import FullScoreReturn, Queries, State, rebind_queries
from fastlm._native.text.reader import Reader
from fastlm._native.text.rules import TokenRules
from fastlm._native.text.tokens import Role
from fastlm.io.container import container_kind
from fastlm.io.files import PathLike
from fastlm.models.ngram.model import NGram
from fastlm.models.ngram.sentences import START, UNKNOWN

__all__ = [
    "ARPALoadComplain",
    "Config",
    "FullScoreReturn",
    "LanguageModel",
    "LoadMethod",
    "Model",
    "State",
]

_MISSING_UNKNOWN_LOG_PROB = -100  # kenlm's, for a model without <unk>
_SPACES = b" \t\n\v\f\r"


class LoadMethod(IntEnum):
    """The values of `Config.load_method`."""

    LAZY = 0
    POPULATE_OR_LAZY = 1
    POPULATE_OR_READ = 2
    READ = 3
    PARALLEL_READ = 4


class ARPALoadComplain(IntEnum):
    """The values of `Config.arpa_complain`."""

    ALL = 0
    EXPENSIVE = 1
    NONE = 2


@dataclass
class Config:
    """How `Model` opens its file.

    Attributes:
        load_method: with `READ` or `PARALLEL_READ`, a .fastlm file is read. Otherwise it is mapped.
        show_progress, arpa_complain: ignored, since nothing is printed.
    """

    load_method: int = LoadMethod.POPULATE_OR_READ
    show_progress: bool = True
    arpa_complain: int = ARPALoadComplain.ALL


@rebind_queries
class Model(Queries):
    """An n-gram model with the methods of kenlm's. `word in model` says if a word is known.

    Args:
        path: an ARPA file, which may be compressed, or a file that `NGram.save` wrote.
        config: how to open it.

    Attributes:
        path: the file's absolute path, as bytes. A pickle holds only that.
        order: the length of the longest n-gram.
        native: the `fastlm.NGram` that has the n-grams.

    Raises:
        OSError: if the file is missing or damaged, or is in kenlm's binary format.
    """

    __slots__ = ("native", "order", "path")  # without a dict, its methods are found sooner

    def __init__(self, path: PathLike | bytes, config: Config | None = None) -> None:
        self.path = os.path.abspath(os.fsencode(path))
        self.native = _load(os.fsdecode(self.path), config or Config())
        self.order = self.native.order
        trie = self.native._trie
        if not trie.is_indexed:
            trie.build_indexes(self.native._limits)
        log_probs = trie.tables[0].log_probs.copy()
        log_probs[START] = trie.start_log_prob
        if log_probs[UNKNOWN] == -np.inf:
            log_probs[UNKNOWN] = _MISSING_UNKNOWN_LOG_PROB
        searcher = trie.make_searcher(trie.tables[0]._replace(log_probs=log_probs))
        self._open(searcher, Reader(self.native._ids.vocabulary._table, _rules()))

    def __repr__(self) -> str:
        return f"<Model from {os.path.basename(self.path)!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.path,)


class LanguageModel(Model):
    """kenlm's old name for `Model`."""


def _load(path: str, config: Config) -> NGram:
    try:
        if container_kind(path) is None:
            return NGram.load_arpa(path)
        return NGram.load(path, mmap=config.load_method < LoadMethod.READ)
    except InputError as error:  # programs catch kenlm's OSError
        raise OSError(f"Cannot read model '{path}' ({error})") from error


@cache
def _rules() -> TokenRules:
    """kenlm splits at ASCII white space alone."""
    roles = np.full(sys.maxunicode + 1, Role.LETTER, np.uint8)
    roles[list(_SPACES)] = Role.SEPARATOR
    return TokenRules(roles)

"""Rebuilds dictionaries and topic models that gensim saved as the adapter's."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.errors import InputError
from fastlm.compat.gensim.errors import WrongKindError
from fastlm.formats.gensim import read_pickle, side_path
from fastlm.formats.pickles import Record
from fastlm.io.files import PathLike, display_name, is_url, local_name

_LDA_OPTIONS = (
    *("passes", "chunksize", "iterations", "decay", "offset", "minimum_probability"),
    *("minimum_phi_value", "per_word_topics", "optimize_alpha", "optimize_eta", "num_updates"),
)
_TOTALS = "num_docs", "num_pos", "num_nnz"


@dataclass
class TopicsReader:
    """`adapter` gives a class by its name. Those classes import this module."""

    path: PathLike
    adapter: Callable[[str], Any]

    def build(self, saved: Record) -> Any:
        builders = {
            "Dictionary": self._dictionary,
            "TfidfModel": self._tfidf,
            "LsiModel": self._lsi,
            "LdaModel": self._lda,
            "LdaMulticore": self._lda,
        }
        if saved.class_name not in builders:
            name = display_name(self.path)
            raise WrongKindError(f"{name} holds a saved {saved.class_name}: use its own `load`")
        return builders[saved.class_name](saved)

    def _dictionary(self, saved: Record) -> Any:
        words = self.adapter("Dictionary")()
        words.token2id = _mapping(saved, "token2id", str | int, int)
        words.dfs = _mapping(saved, "dfs", int, int | float)
        words.cfs = _mapping(saved, "cfs", int, int | float)
        _copy_numbers(words, saved, _TOTALS)
        return words

    def _id2word(self, saved: Record, term_count: int | None = None) -> Any:
        words = saved.get("id2word", Record | dict, None)
        if isinstance(words, dict):
            words = _mapping(saved, "id2word", int, str | int)
        elif words is not None:
            words = self._dictionary(words) if words.class_name == "Dictionary" else None
        if term_count is None:
            return words
        if words and not 0 <= min(words.keys()) <= max(words.keys()) < term_count:
            # The dictionary has grown since the model was trained.
            words = {id: word for id, word in words.items() if 0 <= id < term_count}
        if words and term_count - 1 in words:
            return words
        return {id: (words or {}).get(id, str(id)) for id in range(term_count)}

    def _tfidf(self, saved: Record) -> Any:
        smartirs = saved.get("smartirs", str, None)
        for name in () if smartirs else ("wlocal", "normalize"):
            if isinstance(saved.attributes.get(name), Record):  # a partial function
                raise InputError(
                    f"{display_name(self.path)} has a `{name}` of your own, and no file's code is "
                    "run: make the TfidfModel again, from its dictionary or corpus"
                )
        normalize = saved.attributes["normalize"]  # a flag, which a query turns into its function
        model = self.adapter("TfidfModel")(
            id2word=self._id2word(saved),
            smartirs=smartirs,
            normalize=bool(normalize) and getattr(normalize, "__name__", "") != "identity",
        )
        _copy_numbers(model, saved, ("num_docs", "num_nnz", "pivot", "slope"))
        for name in ("idfs", "dfs", "cfs", "term_lens"):
            if saved.attributes.get(name) is not None:
                setattr(model, name, _mapping(saved, name, int, int | float))
        return model

    def _lsi(self, saved: Record) -> Any:
        projection = self._part(".projection")
        u = _finite(projection.array("u", None, None))
        model = self.adapter("LsiModel")(
            id2word=self._id2word(saved, len(u)), num_topics=saved.get("num_topics", int)
        )
        _copy_numbers(model, saved, ("docs_processed", "chunksize", "decay", "power_iters"))
        model.u = u
        model.s = _finite(projection.array("s", u.shape[1]))
        return model

    def _lda(self, saved: Record) -> Any:
        state = self._part(".state")
        sstats = _finite(state.array("sstats", None, None))
        words_path = side_path(self.path, ".id2word")
        if is_url(words_path) or os.path.exists(local_name(words_path)):
            saved.attributes["id2word"] = read_pickle(words_path)
        if (sstats < 0).any() or not sstats.size:
            raise ValueError("the topics have no counts")
        model = self.adapter(saved.class_name)(
            id2word=self._id2word(saved, sstats.shape[1]),
            num_topics=len(sstats),
            alpha=_finite(saved.array("alpha", len(sstats))),
            eta=_finite(saved.get("eta", np.ndarray | float)),
            dtype=sstats.dtype,
        )
        _copy_numbers(model, saved, _LDA_OPTIONS)
        model.sstats = sstats
        return model

    def _part(self, suffix: str) -> Record:
        path = side_path(self.path, suffix)
        try:
            part = read_pickle(path)
        except FileNotFoundError as error:
            raise InputError(
                f"{display_name(path)} is missing: gensim saves a model as several files, so copy "
                "all that start with its name"
            ) from error
        if not isinstance(part, Record):
            raise ValueError(f"its {suffix} is no part of a model")
        return part


def _copy_numbers(target: Any, saved: Record, names: tuple[str, ...]) -> None:
    for name in names:
        if (number := saved.get(name, int | float, None)) is not None:
            setattr(target, name, number)


def _mapping(saved: Record, name: str, key_kind: Any, value_kind: Any) -> dict[Any, Any]:
    mapping = saved.get(name, dict, {})
    for items, kind in ((mapping, key_kind), (mapping.values(), value_kind)):
        if not all(issubclass(found, kind) for found in set(map(type, items))):
            raise ValueError(f"{name} holds other things")
    return mapping


def _finite(values: Any) -> NDArray[Any]:
    """Return a copy, since a side file is mapped."""
    if not np.isfinite(values).all():
        raise ValueError("a weight is not finite")
    return np.array(values)

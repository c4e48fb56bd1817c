"""Suggests the right setting when a constructor or `set_params` gets an unknown keyword."""

import inspect
from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from functools import cache
from typing import Any, TypeVar

from fastlm._base.errors import SettingError, WrongTypeError

Instance = TypeVar("Instance")

_MIN_SIMILARITY = 0.7
# What gensim, fastText, tomotopy and scikit-learn call the same settings.
_SYNONYMS = {
    "architecture": "sg dm model",
    "buckets": "bucket",
    "epochs": "epoch iter max_iter",
    "learning_rate": "alpha lr",
    "max_n": "maxn analyzer",
    "max_vocab": "max_features max_final_vocab max_vocab_size",
    "min_learning_rate": "min_alpha",
    "negative": "neg",
    "objective": "hs loss",
    "order": "n",
    "sample": "t",
    "seed": "random_state",
    "source": "x sentences corpus_file corpus_iterable documents",
    "sweeps": "iterations passes max_iter epochs",
    "tf": "sublinear_tf",
    "tokenizer": "lowercase token_pattern",
    "topic_count": "num_topics n_components k",
    "vector_size": "size dim n_components num_topics topic_count",
    "window": "ws",
    "word_ngrams": "ngram_range",
    "workers": "n_jobs thread threads",
}


class UnknownKeywordError(SettingError, WrongTypeError):
    """Python calls this a TypeError, and scikit-learn's `set_params` a ValueError."""


def closest_keyword(name: str, known: Collection[str]) -> str | None:
    """Return the `known` keyword that a misspelt name, or another library's, stands for."""
    meanings = {other: ours for ours in known for other in _SYNONYMS.get(ours, "").split()}
    meanings |= {ours: ours for ours in known}
    close = get_close_matches(name.lower(), meanings, n=1, cutoff=_MIN_SIMILARITY)
    return meanings[close[0]] if close else None


def check_keywords(owner: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            meant = closest_keyword(name, known)
            advice = f"did you mean `{meant}`?" if meant else f"it has {', '.join(known)}"
            raise UnknownKeywordError(f"{owner} has no setting `{name}`: {advice}")


@cache
def _inspect(constructor: Callable[..., None]) -> tuple[list[str] | None, bool]:
    """Return the keywords, or None if it takes any, and whether it has positional parameters."""
    _, *parameters = inspect.signature(constructor).parameters.values()
    kinds = {parameter.kind for parameter in parameters}
    names = [parameter.name for parameter in parameters]
    has_positional = any(kind < inspect.Parameter.KEYWORD_ONLY for kind in kinds)
    return None if inspect.Parameter.VAR_KEYWORD in kinds else names, has_positional


class ChecksKeywords:
    """Checks a constructor's keywords. `__new__` covers even an `__init__` that dataclass wrote."""

    def __new__(cls: type[Instance], *arguments: Any, **keywords: Any) -> Instance:
        known, has_positional = _inspect(cls.__init__)
        if known is not None:
            check_keywords(cls.__name__, keywords, known)
        if arguments and hasattr(cls, "fit") and not has_positional:
            raise WrongTypeError(
                f"{cls.__name__} takes its settings by keyword, and its text in fit: "
                f"{cls.__name__}().fit(source)"
            )
        return object.__new__(cls)

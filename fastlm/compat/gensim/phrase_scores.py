"""gensim's ways to score a pair, and the names by which a file knows them."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from fastlm._base.errors import InputError, SettingError
from fastlm.text.phrases.collocations import npmi_score, word2phrase_score

Scorer = Callable[..., Any]


def original_scorer(
    worda_count: Any,
    wordb_count: Any,
    bigram_count: Any,
    len_vocab: int,
    min_count: int,
    corpus_word_count: int,
) -> Any:
    first = np.asarray(worda_count)
    return word2phrase_score(bigram_count, first, wordb_count, min_count, len_vocab)


def npmi_scorer(
    worda_count: Any,
    wordb_count: Any,
    bigram_count: Any,
    len_vocab: int,
    min_count: int,
    corpus_word_count: int,
) -> Any:
    scores = npmi_score(bigram_count, worda_count, wordb_count, corpus_word_count)
    return np.where(bigram_count >= min_count, scores, -np.inf)[()]


BUILT_IN: dict[str, Scorer] = {"default": original_scorer, "npmi": npmi_scorer}  # they take arrays
ARGUMENTS = tuple(inspect.signature(original_scorer).parameters)


def scorer_of(scoring: str | Scorer) -> Scorer:
    scorer = BUILT_IN.get(scoring) if isinstance(scoring, str) else scoring
    if scorer is None or not _is_scorer(scorer):
        raise SettingError(
            f"`scoring` must be default, npmi or a function of {', '.join(ARGUMENTS)}"
        )
    return scorer


def name_of(scorer: Scorer) -> str:
    for name, known in BUILT_IN.items():
        if scorer is known:
            return name
    name = f"{scorer.__module__}:{getattr(scorer, '__name__', '')}"
    if _find(name) is not scorer:
        raise SettingError("to be saved, `scoring` must be a function at the top of a module")
    return name


def named(name: str) -> Scorer:
    """A file makes nothing be imported, and can name no function but one that is a scorer."""
    if (scorer := BUILT_IN.get(name) or _find(name)) is None:
        raise InputError(f"the phrases are scored by {name}: import or define that function first")
    return scorer


def _find(name: str) -> Scorer | None:
    module, _, function = name.partition(":")
    found = getattr(sys.modules.get(module), "__dict__", {}).get(function)
    return found if inspect.isfunction(found) and _is_scorer(found) else None


def _is_scorer(function: Any) -> bool:
    return callable(function) and set(ARGUMENTS) <= inspect.signature(function).parameters.keys()

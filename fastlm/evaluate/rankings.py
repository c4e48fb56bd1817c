"""Rankings and judgements in the forms that people hold them in: lists, dicts and series."""

import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.warning import warn
from fastlm.evaluate.trec import is_relevant, role_of
from fastlm.io.dataframes import as_whole


def id_text(name: Any) -> str:
    return str(as_whole(name))


def _number(value: Any, what: str) -> float:
    """Read a score or a grade. As texts, 9 would rank above 10; beside a NaN, nothing sorts."""
    with suppress(TypeError, ValueError):
        if not math.isnan(number := float(value)) or what == "grade":  # NaN: not judged
            return number
    raise InputError(f"a {what} must be a number, not {value!r:.40}")


def _is_hit(item: Any) -> bool:
    if isinstance(item, list):  # as JSON writes a tuple; any other list may be a whole ranking
        return len(item) == 2 and isinstance(item[1], float)
    return isinstance(item, tuple)


def document_ids(items: Any, what: str) -> list[str]:
    """Name the documents among ids, hits or (id, score) pairs."""
    if isinstance(items, str | bytes) or hasattr(items, "columns") or not np.iterable(items):
        raise WrongTypeError(f"{what} must be a list of ids, not {type(items).__name__}")
    return [id_text(item[0] if _is_hit(item) else item) for item in items]


def without_series(items: Any) -> Any:
    """A pandas series of numbers holds ids, or grades, scores or ranks under their ids."""
    if not (hasattr(items, "to_dict") and getattr(items, "dtype", np.dtype("O")).kind in "biuf"):
        return items
    role, index, values = role_of(items.name), items.index, items.dropna()
    if role == "rank":
        return list(items.sort_values(kind="stable").index)
    are_measures = role in ("grade", "score") or values.dtype.kind == "b" or (values % 1).any()
    if role == "document" or not (index.is_unique or are_measures):
        return list(items)
    if not index.is_unique:
        raise InputError("a series of grades or scores has the same document twice in its index")
    is_by_id = index.inferred_type == "string" or role_of(index.name) == "document"
    is_numbered = list(index) == list(range(len(index)))
    if are_measures or is_by_id or not (is_numbered or values.is_unique):
        return items.to_dict()
    if not (is_numbered and values.is_unique):
        message = (
            "took the numbers of a series for ids. To be sure, give series.tolist(), or "
            "series.to_dict() if they are the grades or scores of the ids in its index"
        )
        warn(message)
    return list(items)


def relevant_ids(judged: Any, trec_eval: bool = False) -> set[str]:
    if isinstance(judged := without_series(judged), Mapping):
        grades = {name: _number(grade, "grade") for name, grade in judged.items()}
        judged = [name for name, grade in grades.items() if is_relevant(grade, trec_eval)]
    elif isinstance(judged, Collection) and any(_is_hit(j) and [*j[1:]] == [0] for j in judged):
        message = "an (id, 0) pair counts as relevant: if 0 is its grade, give {id: grade}"
        warn(message)
    return set(document_ids(judged, "the relevant documents"))


def in_trec_eval_order(ranking: Any) -> Any:
    """Order hits by score, and put the greater id first among equals. Bare ids keep their order."""
    if isinstance(ranking, str | bytes) or hasattr(ranking, "columns") or not np.iterable(ranking):
        return ranking
    hits = list(ranking.items() if isinstance(ranking, Mapping) else ranking)
    if all(_is_hit(hit) and len(hit) > 1 for hit in hits):
        hits.sort(key=lambda hit: (_number(hit[1], "score"), id_text(hit[0])), reverse=True)
    return hits


def mark_relevant(ranking: Any, relevant: Any) -> tuple[NDArray[np.bool_], int]:
    """Say which places hold a relevant document, and how many of those there are to find."""
    if isinstance(ranking := without_series(ranking), Mapping):
        scores = {name: _number(score, "score") for name, score in ranking.items()}
        ranking = sorted(scores, key=scores.__getitem__, reverse=True)
    ids, wanted = document_ids(ranking, "a ranking"), relevant_ids(relevant)
    if len(set(ids)) < len(ids):
        raise InputError("a ranking holds the same document twice")
    return np.fromiter(map(wanted.__contains__, ids), bool, len(ids)), len(wanted)

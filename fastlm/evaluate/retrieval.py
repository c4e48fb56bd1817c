"""Measures of rankings against relevance judgements. Ids are compared as text: 7 is "7"."""

import math
import os
import warnings
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_int
from fastlm._base.errors import FastlmWarning, InputError, WrongTypeError
from fastlm._base.files import PathLike
from fastlm.evaluate.trec import is_relevant, read_judgements, read_run, role_of
from fastlm.tables.sheet import Columns


@dataclass(frozen=True)
class RetrievalScore:
    """Means over the queries that count. One that the run lacks scores 0."""

    mean_average_precision: float
    precision_at_k: float
    recall_at_k: float
    k: int
    queries: int
    unanswered: int
    """How many of the `queries` have no hit in the run."""
    average_precisions: dict[str, float] = field(repr=False)


def _id(name: Any) -> str:
    """One missing id turns a data frame's column into floats."""
    is_whole = isinstance(name, float | np.floating) and float(name).is_integer()
    return str(int(name) if is_whole else name)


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


def _ids(items: Any, what: str) -> list[str]:
    """Name the documents among ids, hits or (id, score) pairs."""
    if isinstance(items, str | bytes) or hasattr(items, "columns") or not np.iterable(items):
        raise WrongTypeError(f"{what} must be a list of ids, not {type(items).__name__}")
    return [_id(item[0] if _is_hit(item) else item) for item in items]


def _plain(items: Any) -> Any:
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
        warnings.warn(message, FastlmWarning, stacklevel=4)
    return list(items)


def _relevant(judged: Any, trec_eval: bool = False) -> set[str]:
    if isinstance(judged := _plain(judged), Mapping):
        grades = {name: _number(grade, "grade") for name, grade in judged.items()}
        judged = [name for name, grade in grades.items() if is_relevant(grade, trec_eval)]
    elif isinstance(judged, Collection) and any(_is_hit(j) and [*j[1:]] == [0] for j in judged):
        message = "an (id, 0) pair counts as relevant: if 0 is its grade, give {id: grade}"
        warnings.warn(message, FastlmWarning, stacklevel=3)
    return set(_ids(judged, "the relevant documents"))


def _as_trec_eval_ranks(ranking: Any) -> Any:
    """Order hits by score, and put the greater id first among equals. Bare ids keep their order."""
    if isinstance(ranking, str | bytes) or hasattr(ranking, "columns") or not np.iterable(ranking):
        return ranking
    hits = list(ranking.items() if isinstance(ranking, Mapping) else ranking)
    if all(_is_hit(hit) and len(hit) > 1 for hit in hits):
        hits.sort(key=lambda hit: (_number(hit[1], "score"), _id(hit[0])), reverse=True)
    return hits


def _marks(ranking: Any, relevant: Any) -> tuple[NDArray[np.bool_], int]:
    """Say which places hold a relevant document, and how many of those there are to find."""
    if isinstance(ranking := _plain(ranking), Mapping):
        scores = {name: _number(score, "score") for name, score in ranking.items()}
        ranking = sorted(scores, key=scores.__getitem__, reverse=True)
    ids, wanted = _ids(ranking, "a ranking"), _relevant(relevant)
    if len(set(ids)) < len(ids):
        raise InputError("a ranking holds the same document twice")
    return np.fromiter(map(wanted.__contains__, ids), bool, len(ids)), len(wanted)


def precision_at_k(ranking: Iterable[Any], relevant: Iterable[Any], k: int) -> float:
    """Return the share of the first `k` places that hold a relevant document."""
    check_int("k", k, 1)
    return int(_marks(ranking, relevant)[0][:k].sum()) / k


def recall_at_k(ranking: Iterable[Any], relevant: Iterable[Any], k: int) -> float:
    """Return the share of the relevant documents that are in the first `k` places."""
    check_int("k", k, 1)
    marks, total = _marks(ranking, relevant)
    return int(marks[:k].sum()) / max(total, 1)


def average_precision(ranking: Iterable[Any], relevant: Iterable[Any]) -> float:
    """Return the sum of the precision at each relevant hit, over the relevant documents."""
    marks, total = _marks(ranking, relevant)
    ranks = np.flatnonzero(marks) + 1
    return float((np.arange(1, len(ranks) + 1) / ranks).sum()) / max(total, 1)


def evaluate_run(
    run: PathLike | Mapping[Any, Any],
    judgements: PathLike | Mapping[Any, Any],
    *,
    k: int = 10,
    encoding: str = "utf-8",
    columns: Columns | None = None,
    trec_eval: bool = False,
) -> RetrievalScore:
    """Score the rankings of many queries.

    Args:
        run: a TREC run file, or for each query its ids or hits, best first, or {id: score}.
        judgements: a file of them, or for each query its relevant ids, or {id: grade}.
        k: the depth for precision and recall.
        columns: those of the query, the document and any grade in a file of judgements.
        trec_eval: give the figures of `trec_eval -c`. Among equal scores the greater id comes
            first, a relevant document has a grade of 1 or more, and a query without one scores 0
            where it would be left out.
    """
    check_int("k", k, 1)
    if isinstance(run, str | os.PathLike):
        run = read_run(run, encoding=encoding, trec_eval=trec_eval)
    if isinstance(judgements, str | os.PathLike):
        judgements = read_judgements(
            judgements, encoding=encoding, columns=columns, trec_eval=trec_eval
        )
    if not (isinstance(run, Mapping) and isinstance(judgements, Mapping)):
        raise WrongTypeError("`run` and `judgements` must each be a path, or a dict by query")
    wanted = {_id(query): _relevant(judged, trec_eval) for query, judged in judgements.items()}
    wanted = {query: ids for query, ids in wanted.items() if ids or trec_eval}
    if not wanted:
        raise InputError("the judgements name no relevant document")
    given = {_id(query): _plain(ranking) for query, ranking in run.items()}
    if given and not given.keys() & wanted.keys():
        raise InputError(
            f"no query of the run is judged: it has ids such as {next(iter(given))!r}, and the "
            f"judgements such as {next(iter(wanted))!r}"
        )
    rankings = {query: given.get(query, []) for query in wanted}
    if trec_eval:
        rankings = {query: _as_trec_eval_ranks(ranking) for query, ranking in rankings.items()}
        if lacking := len(wanted.keys() - given.keys()):
            message = (
                f"the run lacks {lacking:,} of the judged queries. They score 0, as with "
                "trec_eval -c; without -c, it leaves them out or refuses the run"
            )
            warnings.warn(message, FastlmWarning, stacklevel=2)
    rankings = {
        q: r if isinstance(r, Mapping) else _ids(r, "a ranking") for q, r in rankings.items()
    }
    precisions = {query: average_precision(rankings[query], wanted[query]) for query in wanted}
    if any(rankings.values()) and not any(precisions.values()):
        message = (
            "the run has no relevant hit: do the judgements spell the documents' ids as it does?"
        )
        warnings.warn(message, FastlmWarning, stacklevel=2)
    return RetrievalScore(
        mean_average_precision=sum(precisions.values()) / len(wanted),
        precision_at_k=sum(precision_at_k(rankings[q], wanted[q], k) for q in wanted) / len(wanted),
        recall_at_k=sum(recall_at_k(rankings[q], wanted[q], k) for q in wanted) / len(wanted),
        k=k,
        queries=len(wanted),
        unanswered=sum(not ranking for ranking in rankings.values()),
        average_precisions=precisions,
    )

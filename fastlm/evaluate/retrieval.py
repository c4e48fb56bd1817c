"""Measures of rankings against relevance judgements: precision, recall, MAP, nDCG and MRR.

The definitions are those of Manning, Raghavan and Schütze, Introduction to Information Retrieval
(2008), chapter 8, but nDCG's gain is the grade itself, as in trec_eval. Ids are compared as text:
7 is "7".
"""

import math
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np

from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.warning import warn
from fastlm.formats.trec import gain_of, read_grades, read_run, role_of
from fastlm.io.dataframes import as_whole, is_dataframe
from fastlm.io.files import PathLike
from fastlm.io.tables.columns import Columns

_Gains = dict[str, float]  # of one query's relevant documents


@dataclass(frozen=True)
class RetrievalScore:
    """The result of `evaluate_run`: means over the judged queries.

    Attributes:
        mean_average_precision: the mean of `average_precisions` (MAP).
        precision_at_k: the mean fraction of the first `k` hits that are relevant.
        recall_at_k: the mean fraction of the relevant documents that are in the first `k` hits.
        k: the depth for precision, recall and nDCG.
        queries: how many queries count.
        unanswered: how many of those have no hit in the run. They score 0.
        average_precisions: the average precision of each query, by its id.
        ndcg_at_k: the mean normalised discounted cumulative gain of the first `k` hits (nDCG).
        mean_reciprocal_rank: the mean of 1 / the rank of the first relevant hit (MRR).

    Example:
        >>> import fastlm
        >>> score = fastlm.evaluate.evaluate_run({"q1": ["d3", "d1"]}, {"q1": ["d1"]}, k=2)
        >>> score.mean_average_precision, score.recall_at_k, round(score.ndcg_at_k, 2)
        (0.5, 1.0, 0.63)
    """

    mean_average_precision: float
    precision_at_k: float
    recall_at_k: float
    k: int
    queries: int
    unanswered: int
    average_precisions: dict[str, float] = field(repr=False)
    # A stored pickle may lack these, and then takes the defaults.
    ndcg_at_k: float = field(default=math.nan, repr=False)
    mean_reciprocal_rank: float = field(default=math.nan, repr=False)


def precision_at_k(ranking: Iterable[Any], relevant: Iterable[Any], k: int) -> float:
    """Return the fraction of a ranking's first `k` documents that are relevant.

    Args:
        ranking: ids or hits, the best first, or {id: score}.
        relevant: the ids of the relevant documents, {id: grade}, or (id, grade) pairs.
        k: the depth. It is the denominator even if the ranking is shorter.

    Returns:
        The precision at `k`, from 0 to 1.

    Raises:
        InputError: if a document is ranked twice, or a score or a grade is no number.
        SettingError: if `k` is below 1.
    """
    check_int("k", k, 1)
    return _precision(_ranked_ids(ranking), _gains(relevant), k)


def recall_at_k(ranking: Iterable[Any], relevant: Iterable[Any], k: int) -> float:
    """Return the fraction of the relevant documents that are among a ranking's first `k`.

    Args:
        ranking: ids or hits, the best first, or {id: score}.
        relevant: the ids of the relevant documents, {id: grade}, or (id, grade) pairs.
        k: the depth.

    Returns:
        The recall at `k`, from 0 to 1. It is 0 if no document is relevant.

    Raises:
        InputError: if a document is ranked twice, or a score or a grade is no number.
        SettingError: if `k` is below 1.
    """
    check_int("k", k, 1)
    return _recall(_ranked_ids(ranking), _gains(relevant), k)


def average_precision(ranking: Iterable[Any], relevant: Iterable[Any]) -> float:
    """Return the mean precision at each relevant document's rank, where an unranked one counts 0.

    Args:
        ranking: ids or hits, the best first, or {id: score}.
        relevant: the ids of the relevant documents, {id: grade}, or (id, grade) pairs.

    Returns:
        The average precision, from 0 to 1. It is 0 if no document is relevant.

    Raises:
        InputError: if a document is ranked twice, or a score or a grade is no number.
    """
    return _average_precision(_ranked_ids(ranking), _gains(relevant))


def ndcg_at_k(ranking: Iterable[Any], relevant: Iterable[Any], k: int) -> float:
    """Return the normalised discounted cumulative gain (nDCG) of a ranking's first `k` documents.

    It is the sum of grade / log2(1 + rank), as a fraction of that sum for the best ranking.

    Args:
        ranking: ids or hits, the best first, or {id: score}.
        relevant: {id: grade}, (id, grade) pairs, or ids, each of which has the grade 1.
        k: the depth.

    Returns:
        The nDCG at `k`, from 0 to 1. It is 0 if no document is relevant.

    Raises:
        InputError: if a document is ranked twice, or a score or a grade is no number.
        SettingError: if `k` is below 1.
    """
    check_int("k", k, 1)
    return _ndcg(_ranked_ids(ranking), _gains(relevant), k)


def reciprocal_rank(ranking: Iterable[Any], relevant: Iterable[Any]) -> float:
    """Return 1 / the rank of the first relevant document.

    Args:
        ranking: ids or hits, the best first, or {id: score}.
        relevant: the ids of the relevant documents, {id: grade}, or (id, grade) pairs.

    Returns:
        The reciprocal rank, from 0 to 1. It is 0 if no relevant document is ranked.

    Raises:
        InputError: if a document is ranked twice, or a score or a grade is no number.
    """
    return _reciprocal_rank(_ranked_ids(ranking), _gains(relevant))


def evaluate_run(
    run: PathLike | Mapping[Any, Any],
    judgements: PathLike | Mapping[Any, Any],
    *,
    k: int = 10,
    encoding: str = "utf-8",
    columns: Columns | None = None,
    trec_eval: bool = False,
) -> RetrievalScore:
    """Score the rankings of many queries against relevance judgements.

    Ids are compared as text, and the float 7.0 is "7". A pandas series of numbers may hold ids, or
    scores or grades by id. It is refused if its name, index and values leave that open.

    Args:
        run: a TREC run file, or for each query its ids or hits, the best first, or {id: score}.
        judgements: a file of them, or for each query its relevant ids, {id: grade}, or (id,
            grade) pairs. A grade of 0 is not relevant.
        k: the depth for precision, recall and nDCG.
        encoding: the encoding of the files.
        columns: the columns of the query, the document and any grade in a file of judgements.
        trec_eval: give the figures of `trec_eval -c`. Among equal scores the greater id comes
            first, a grade loses its fraction, and a query without a relevant document scores 0
            where it would be left out. Scores are compared in 64 bits, as in trec_eval 10;
            version 9 rounds them to 32 bits first.

    Returns:
        Means over the judged queries. One that the run lacks scores 0.

    Raises:
        InputError: if a file is malformed, nothing is relevant, or no query of the run is judged.
        WrongTypeError: if `run` or `judgements` is neither a path nor a dict.
    """
    check_int("k", k, 1)
    if isinstance(run, str | os.PathLike):
        run = read_run(run, encoding=encoding, trec_eval=trec_eval)
    if isinstance(judgements, str | os.PathLike):
        judgements = read_grades(judgements, encoding=encoding, columns=columns)
    if not (isinstance(run, Mapping) and isinstance(judgements, Mapping)):
        raise WrongTypeError("`run` and `judgements` must each be a path, or a dict by query")
    relevant = {_id(query): _gains(ids, trec_eval) for query, ids in judgements.items()}
    relevant = {query: ids for query, ids in relevant.items() if ids or trec_eval}
    if not relevant:
        raise InputError("the judgements name no relevant document")
    given = {_id(query): ranking for query, ranking in run.items()}
    if given and not given.keys() & relevant.keys():
        raise InputError(
            f"no query of the run is judged: it has ids such as {next(iter(given))!r}, and the "
            f"judgements such as {next(iter(relevant))!r}"
        )
    if trec_eval and (lacking := relevant.keys() - given.keys()):
        warn(
            f"the run lacks {len(lacking):,} of the judged queries. They score 0, as with "
            "trec_eval -c; without -c, it leaves them out or refuses the run"
        )
    ranked = {query: _ranked_ids(given.get(query, []), trec_eval) for query in relevant}
    averages = {query: _average_precision(ranked[query], relevant[query]) for query in ranked}
    if any(ranked.values()) and not any(averages.values()):
        warn("the run has no relevant hit: do the judgements write the documents' ids as it does?")
    pairs = [(ranked[query], relevant[query]) for query in ranked]
    return RetrievalScore(
        mean_average_precision=fmean(averages.values()),
        precision_at_k=fmean(_precision(*pair, k) for pair in pairs),
        recall_at_k=fmean(_recall(*pair, k) for pair in pairs),
        k=k,
        queries=len(ranked),
        unanswered=sum(not ids for ids in ranked.values()),
        average_precisions=averages,
        ndcg_at_k=fmean(_ndcg(*pair, k) for pair in pairs),
        mean_reciprocal_rank=fmean(_reciprocal_rank(*pair) for pair in pairs),
    )


def _precision(ranked: list[str], relevant: _Gains, k: int) -> float:
    return len(relevant.keys() & ranked[:k]) / k


def _recall(ranked: list[str], relevant: _Gains, k: int) -> float:
    return len(relevant.keys() & ranked[:k]) / max(len(relevant), 1)


def _ndcg(ranked: list[str], relevant: _Gains, k: int) -> float:
    found = [relevant.get(document, 0) for document in ranked[:k]]
    ideal = sorted(relevant.values(), reverse=True)[:k]
    return _dcg(found) / _dcg(ideal) if relevant else 0.0


def _dcg(gains: list[float]) -> float:
    return sum(gain / math.log2(1 + rank) for rank, gain in enumerate(gains, 1))


def _reciprocal_rank(ranked: list[str], relevant: _Gains) -> float:
    return next((1 / rank for rank, document in enumerate(ranked, 1) if document in relevant), 0.0)


def _average_precision(ranked: list[str], relevant: _Gains) -> float:
    ranks = np.flatnonzero([document in relevant for document in ranked]) + 1
    return float((np.arange(1, len(ranks) + 1) / ranks).sum()) / max(len(relevant), 1)


def _ranked_ids(ranking: Any, trec_eval: bool = False) -> list[str]:
    ranking = _unwrap_series(ranking)
    hits = _as_list(ranking.items() if isinstance(ranking, Mapping) else ranking, "a ranking")
    if trec_eval and all(_is_hit(hit) and len(hit) > 1 for hit in hits):
        hits.sort(key=lambda hit: (_number(hit[1], "score"), _id(hit[0])), reverse=True)
    elif isinstance(ranking, Mapping):
        hits.sort(key=lambda hit: _number(hit[1], "score"), reverse=True)
    ids = [_id(hit[0] if _is_hit(hit) else hit) for hit in hits]
    if len(set(ids)) < len(ids):
        raise InputError("a ranking holds the same document twice")
    return ids


def _gains(judged: Any, trec_eval: bool = False) -> _Gains:
    judged = _unwrap_series(judged)
    items = _as_list(judged.items() if isinstance(judged, Mapping) else judged, "the judgements")
    gains: _Gains = {}
    for document, grade in map(_graded, items):
        if gain := gain_of(grade, trec_eval):
            name = _id(document)
            gains[name] = max(gain, gains.get(name, 0))
    return gains


def _graded(item: Any) -> tuple[Any, float]:
    """Return a judged document and its grade. An id by itself, or a hit, is relevant."""
    if not isinstance(item, tuple | list | Mapping | np.ndarray):
        return item, 1
    if not isinstance(item, Mapping):
        if len(item) == 1 or getattr(item, "_fields", ()) == ("id", "score", "text"):
            return item[0], 1
        if len(item) == 2:
            return item[0], _number(item[1], "grade")
    raise InputError(f"a judgement must be an id, or an id and its grade; not {item!r:.60}")


def _as_list(items: Any, what: str) -> list[Any]:
    if isinstance(items, str | bytes) or is_dataframe(items) or not np.iterable(items):
        raise WrongTypeError(f"{what} must be a list of ids, not {type(items).__name__}")
    return list(items)


def _id(value: object) -> str:
    return value if type(value) is str else str(as_whole(value))


def _number(value: Any, what: str) -> float:
    """Read a score or a grade. As texts, 9 would rank above 10; beside a NaN, nothing sorts."""
    with suppress(TypeError, ValueError):
        number = float(value)
        # A grade of NaN is no judgement, and an infinite one would leave nDCG undefined.
        if not (math.isinf(number) if what == "grade" else math.isnan(number)):
            return number
    raise InputError(f"a {what} must be a number, not {value!r:.40}")


def _is_hit(item: object) -> bool:
    if isinstance(item, list):  # as JSON writes a tuple; any other list may be a whole ranking
        return len(item) == 2 and isinstance(item[1], float)
    return isinstance(item, tuple)


def _unwrap_series(items: Any) -> Any:
    """A pandas series of numbers holds ids, or grades, scores or ranks under their ids."""
    if not (hasattr(items, "to_dict") and getattr(items, "dtype", np.dtype("O")).kind in "biuf"):
        return items
    role = role_of(items.name)
    index = items.index
    values = items.dropna()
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
        raise InputError(
            f"the numbers of a series, such as {items.iloc[0]}, could be ids, or the grades or "
            "scores of the ids in its index: give series.tolist() or series.to_dict()"
        )
    return list(items)

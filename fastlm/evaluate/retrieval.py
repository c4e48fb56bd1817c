"""Measures of rankings against relevance judgements. Ids are compared as text: 7 is "7"."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.warning import warn
from fastlm.evaluate.rankings import (
    document_ids,
    id_text,
    in_trec_eval_order,
    mark_relevant,
    relevant_ids,
    without_series,
)
from fastlm.evaluate.trec import read_judgements, read_run
from fastlm.io.files import PathLike
from fastlm.io.tables.columns import Columns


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


def precision_at_k(ranking: Iterable[Any], relevant: Iterable[Any], k: int) -> float:
    """Return the share of the first `k` places that hold a relevant document."""
    check_int("k", k, 1)
    return int(mark_relevant(ranking, relevant)[0][:k].sum()) / k


def recall_at_k(ranking: Iterable[Any], relevant: Iterable[Any], k: int) -> float:
    """Return the share of the relevant documents that are in the first `k` places."""
    check_int("k", k, 1)
    marks, total = mark_relevant(ranking, relevant)
    return int(marks[:k].sum()) / max(total, 1)


def average_precision(ranking: Iterable[Any], relevant: Iterable[Any]) -> float:
    """Return the sum of the precision at each relevant hit, over the relevant documents."""
    marks, total = mark_relevant(ranking, relevant)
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
    wanted = {
        id_text(query): relevant_ids(judged, trec_eval) for query, judged in judgements.items()
    }
    wanted = {query: ids for query, ids in wanted.items() if ids or trec_eval}
    if not wanted:
        raise InputError("the judgements name no relevant document")
    given = {id_text(query): without_series(ranking) for query, ranking in run.items()}
    if given and not given.keys() & wanted.keys():
        raise InputError(
            f"no query of the run is judged: it has ids such as {next(iter(given))!r}, and the "
            f"judgements such as {next(iter(wanted))!r}"
        )
    rankings = {query: given.get(query, []) for query in wanted}
    if trec_eval:
        rankings = {query: in_trec_eval_order(ranking) for query, ranking in rankings.items()}
        if lacking := len(wanted.keys() - given.keys()):
            message = (
                f"the run lacks {lacking:,} of the judged queries. They score 0, as with "
                "trec_eval -c; without -c, it leaves them out or refuses the run"
            )
            warn(message)
    rankings = {
        q: r if isinstance(r, Mapping) else document_ids(r, "a ranking")
        for q, r in rankings.items()
    }
    precisions = {query: average_precision(rankings[query], wanted[query]) for query in wanted}
    if any(rankings.values()) and not any(precisions.values()):
        message = (
            "the run has no relevant hit: do the judgements spell the documents' ids as it does?"
        )
        warn(message)
    return RetrievalScore(
        mean_average_precision=sum(precisions.values()) / len(wanted),
        precision_at_k=sum(precision_at_k(rankings[q], wanted[q], k) for q in wanted) / len(wanted),
        recall_at_k=sum(recall_at_k(rankings[q], wanted[q], k) for q in wanted) / len(wanted),
        k=k,
        queries=len(wanted),
        unanswered=sum(not ranking for ranking in rankings.values()),
        average_precisions=precisions,
    )

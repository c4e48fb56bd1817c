"""Prints what a search has found: hits, a TREC run, or a run's measures."""

from dataclasses import asdict
from typing import Any

import click

from fastlm._base.escaping import printable
from fastlm.cli.printing import print_json, print_table, report

_SHOWN_CHARACTERS = 200


def numbered(model: Any, hits: list[Any]) -> list[Any]:
    """Name documents that have no ids by their lines, which count from 1."""
    has_ids = model._catalogue.ids is not None
    return [hit._replace(id=str(hit.id if has_ids else hit.id + 1)) for hit in hits]


def print_hits(hits: list[Any], as_json: bool) -> None:
    if as_json:
        print_json([hit._asdict() for hit in hits])
    elif hits:
        print_table((hit.id, f"{hit.score:.4f}", _excerpt(hit.text or "")) for hit in hits)
    else:
        report("No document matches.")


def _excerpt(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _SHOWN_CHARACTERS else line[:_SHOWN_CHARACTERS] + "..."


def print_run(run: dict[str, list[Any]], as_json: bool) -> None:
    if as_json:
        print_json({query: {hit.id: hit.score for hit in hits} for query, hits in run.items()})
        return
    for name in sorted({*run, *(hit.id for hits in run.values() for hit in hits)}):
        if name.split() != [name] or printable(name) != name:
            raise click.UsageError(
                f"A TREC run cannot hold the space or control in the id {name!r}: use --json"
            )
    for query, hits in run.items():
        # Nine digits keep float32 scores apart, for tools that sort by them.
        lines = (
            f"{query} Q0 {h.id} {rank} {h.score:.9g} fastlm\n" for rank, h in enumerate(hits, 1)
        )
        click.echo("".join(lines), nl=False)


def print_measures(score: Any, as_json: bool) -> None:
    if as_json:
        print_json(asdict(score))
        return
    figures = score.mean_average_precision, score.precision_at_k, score.recall_at_k
    print_table(
        [(score.queries, score.unanswered, *(f"{figure:.4f}" for figure in figures))],
        ["queries", "unanswered", "MAP", f"P@{score.k}", f"R@{score.k}"],
    )

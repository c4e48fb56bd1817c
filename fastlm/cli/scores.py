"""What fastlm evaluate does with a classifier."""

from collections import Counter
from typing import Any

import click

import fastlm
from fastlm.cli import opening, outputs
from fastlm.cli.options import Options, take
from fastlm.cli.printing import print_json, print_table

_SHOWN_CONFUSIONS = 5


def score(path: str, sets: tuple[str, ...], as_json: bool, settings: Options) -> None:
    """Print a classifier's scores on all the sets together."""
    if (plot := settings.pop("plot", None)) is not None:
        from fastlm.plots.style import check_chart

        check_chart(plot)
        outputs.check_outputs([plot], [path, *sets])
    model = opening.read_classifier(path).set_params(**take(settings, "workers"))
    scores = model.evaluate(opening.as_source(sets), **settings)
    (_print_json if as_json else _print_tables)(scores)
    if plot is not None:
        fastlm.plots.plot_confusions(plot, scores)


def _measures(scores: Any) -> dict[str, float]:
    return {"precision": scores.precision, "recall": scores.recall, "f1": scores.f1}


def _print_json(scores: Any) -> None:
    labels = scores.labels.items()
    pairs = scores.confusions.items()
    print_json(
        {
            "texts": scores.texts,
            "skipped": scores.skipped,
            **_measures(scores),
            "macro_f1": scores.macro_f1,
            "labels": [{"label": name, **_measures(s), **s._asdict()} for name, s in labels],
            "confusions": [{"true": a, "predicted": b, "count": n} for (a, b), n in pairs],
        }
    )


def _print_tables(scores: Any) -> None:
    def row(name: object, own: Any, support: int) -> list[object]:
        return [name, *(f"{value:.3f}" for value in _measures(own).values()), f"{support:,}"]

    seen = Counter(
        {name: s.support for name, s in scores.labels.items() if s.support or s.predicted}
    )
    rows = [row(name, scores.labels[name], support) for name, support in seen.most_common()]
    rows.append(row("(all)", scores, seen.total()))
    print_table(rows, ["label", "precision", "recall", "F1", "support"])
    mistakes = [(a, b, f"{n:,}") for (a, b), n in scores.confusions.items() if b not in (a, None)]
    if mistakes:
        click.echo()
        print_table(mistakes[:_SHOWN_CONFUSIONS], ["true", "taken for", "times"])
    click.echo(
        f"\n{scores.texts:,} texts: precision {scores.precision:.4f}, recall {scores.recall:.4f}, "
        f"F1 {scores.f1:.4f}, mean F1 of the labels {scores.macro_f1:.4f}"
    )

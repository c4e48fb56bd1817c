"""fastlm evaluate."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import click

import fastlm
from fastlm.cli.classifier_files import LABELLING, RANKING, is_classifier, read_classifier
from fastlm.cli.corpora import WORKERS, as_source
from fastlm.cli.options import JSON, OUTPUT, Arguments, Option, argument, refuse, take
from fastlm.cli.output import print_json, print_result, print_table, spelling
from fastlm.cli.vector_files import read_vectors, vector_command
from fastlm.evaluate import SimilarityScore, evaluate_analogies, evaluate_similarities
from fastlm.evaluate.sets import is_similarity_set
from fastlm.models.classifier.scores import ClassifierScores
from fastlm.text.sources.listing import list_all_files
from fastlm.vectors.queries import ANALOGY_METHODS

_SHOWN_CONFUSIONS = 5
_DEFAULTS = evaluate_analogies  # similarity sets have the same
_OF_VECTORS = [
    Option("--restrict-vocab", "Use only this many words, the first in the file.", int, _DEFAULTS),
    Option("--case-insensitive/--no-case-insensitive", "Match words in any case.", bool, _DEFAULTS),
    Option("--count-unknown/--no-count-unknown", "Count items with unknown words as wrong.", bool),
    Option("--method", "How the answers to analogies are scored.", ANALOGY_METHODS, _DEFAULTS),
    Option("--columns A,B,...", "The columns of the words, and of any score.", str, "by heading"),
]
_PLOT = Option(
    "--plot FILE", "Draw a classifier's confusion matrix in this .png, .svg or .pdf file.", OUTPUT
)


@vector_command(
    argument("sets", "SET..."),
    Option("--set-encoding", "The encoding of the sets.", str, "utf-8"),
    JSON,
    of_vectors=_OF_VECTORS,
    of_classifier=[*RANKING, *LABELLING, _PLOT, WORKERS],
)
def evaluate(args: Arguments) -> None:
    """Score vectors on analogy and word similarity sets, or a classifier on labelled texts.

    Each SET is a file of test data. To score a classifier, give its file in place of VECTORS.

    \b
    fastlm evaluate vectors.txt questions-words.txt wordsim353.tsv
    fastlm evaluate vectors.txt ratings.csv --columns left,right,mean
    fastlm evaluate model.fastlm test.txt --plot confusions.png
    """
    if is_classifier(args.path):
        others = [*args.of_vectors, *args.loading.keys() - {"encoding"}]
        refuse(others, f"it is for word vectors, and {args.path} is a classifier")
        _score_classifier(args)
    elif is_classifier(args.sets[0]):
        raise click.UsageError(f"{args.sets[0]} is a classifier: name it first")
    else:
        refuse(args.of_classifier, f"it is for a classifier, and {args.path} is not one")
        _score_vectors(args)


def _score_vectors(args: Arguments) -> None:
    encoding = args.set_encoding or "utf-8"
    keywords = args.of_vectors | {"encoding": encoding}
    files = list_all_files(args.sets)
    method = take(keywords, "method")
    with spelling(encoding="--set-encoding"):  # a bad set is found before the vectors are read
        has_pairs = [is_similarity_set(f, encoding, args.columns) for f in files]
    vectors = read_vectors(args.path, args.loading)
    scores: list[tuple[str, Any]] = []
    for file, is_similarity in zip(files, has_pairs, strict=True):
        if is_similarity:
            scores.append((file, evaluate_similarities(vectors, file, **keywords)))
        else:
            scores.append((file, evaluate_analogies(vectors, file, **keywords, **method)))
    records = [{"set": file, **asdict(s), "coverage": s.coverage} for file, s in scores]
    rows = (row for file, score in scores for row in _vector_rows(file, score))
    header = ["set", "measure", "score", "covered", "total", "coverage"]
    print_result(args.json, records, rows, header)


def _vector_rows(file: str, score: Any) -> Iterator[list[str]]:
    """Yield a row for the set, and one for each section if it has several."""
    is_similarity = isinstance(score, SimilarityScore)
    measure, style = ("spearman", ".3f") if is_similarity else ("accuracy", ".1%")
    sections = [] if is_similarity or len(score.sections) < 2 else score.sections
    for name, part in [(file, score), *((f"  {section.name}", section) for section in sections)]:
        value = getattr(part, measure)
        shown = "-" if value is None else format(value, style)
        yield [name, measure, shown, f"{part.covered:,}", f"{part.total:,}", f"{part.coverage:.1%}"]


def _score_classifier(args: Arguments) -> None:
    """Print a classifier's scores on all the sets together."""
    keywords = args.of_classifier | {"encoding": args.set_encoding or args.encoding or "utf-8"}
    if keywords.pop("plot", None) is not None:
        fastlm.plots.style.chart_format(args.plot)
    model = read_classifier(args.path).set_params(**take(keywords, "workers"))
    scores = model.evaluate(as_source(args.sets), **keywords)
    (_print_classifier_json if args.json else _print_classifier_tables)(scores)
    if args.plot is not None:
        fastlm.plots.plot_confusions(args.plot, scores)


def _measures(scores: Any) -> dict[str, float]:
    return {"precision": scores.precision, "recall": scores.recall, "f1": scores.f1}


def _print_classifier_json(scores: ClassifierScores) -> None:
    totals = {"texts": scores.texts, "skipped": scores.skipped, **_measures(scores)}
    labels = [{"label": name, **_measures(s), **s._asdict()} for name, s in scores.labels.items()]
    pairs = [{"true": a, "predicted": b, "count": n} for (a, b), n in scores.confusions.items()]
    print_json({**totals, "macro_f1": scores.macro_f1, "labels": labels, "confusions": pairs})


def _print_classifier_tables(scores: ClassifierScores) -> None:
    def row(name: object, part: object, support: int) -> list[object]:
        return [name, *(f"{value:.3f}" for value in _measures(part).values()), f"{support:,}"]

    seen = Counter({k: s.support for k, s in scores.labels.items() if s.support or s.predicted})
    rows = [row(name, scores.labels[name], support) for name, support in seen.most_common()]
    rows.append(row("(all)", scores, seen.total()))
    print_table(rows, ["label", "precision", "recall", "F1", "support"])
    mistakes = [(a, b, f"{n:,}") for (a, b), n in scores.confusions.items() if b not in (a, None)]
    if mistakes:
        click.echo()
        print_table(mistakes[:_SHOWN_CONFUSIONS], ["true", "predicted", "count"])
    click.echo(
        f"\n{scores.texts:,} texts: precision {scores.precision:.4f}, recall {scores.recall:.4f}, "
        f"F1 {scores.f1:.4f}, macro F1 {scores.macro_f1:.4f}"
    )

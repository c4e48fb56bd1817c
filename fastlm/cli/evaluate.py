"""fastlm evaluate."""

from dataclasses import asdict
from typing import Any

import click

import fastlm
from fastlm.cli import opening, options, scores
from fastlm.cli.options import choice, given, switch, take
from fastlm.cli.printing import figure, print_json, print_table

_FOR_CLASSIFIERS = ("topn", "threshold", "plot", "workers", *options.LABELLING)


@click.command()
@options.vector_file
@click.argument("sets", metavar="SET...", nargs=-1, required=True)
@click.option("--restrict-vocab", type=int, help="Use only so many first words.  [default: 300000]")
@switch("case-insensitive", "Match words in any case.  [default: on]")
@switch("count-unknown", "Count items with an unknown word as failed, not as left out.")
@click.option("--method", type=choice("3cosadd", "3cosmul"), help="For analogies.")
@click.option("--set-encoding", help="Of the sets.  [default: utf-8]")
@click.option(
    "--columns",
    metavar="A,B,...",
    help="Headings or numbers: two words and a score, or four words.",
)
@options.ranking
@options.labelling
@click.option("--plot", metavar="FILE", help="Draw a classifier's confusions: .png, .svg or .pdf.")
@options.workers
@options.as_json
def evaluate(sets: tuple[str, ...], as_json: bool, **rest: Any) -> None:
    """Score vectors on analogy and word similarity sets, or a classifier on labelled texts.

    \b
    fastlm evaluate vectors.txt questions-words.txt wordsim353.tsv
    fastlm evaluate vectors.txt ratings.csv --columns left,right,mean
    fastlm evaluate model.fastlm test.txt --plot confusions.png
    """
    path, labelled = rest["vector_file"], take(rest, *_FOR_CLASSIFIERS)
    if not opening.holds_classifier(path):
        if opening.holds_classifier(sets[0]):
            raise click.UsageError(f"{sets[0]} is a classifier: name it first")
        if labelled:
            raise click.UsageError(f"`{min(labelled)}` is for a classifier, and {path} is none")
        _score_vectors(sets, rest.pop("set_encoding") or "utf-8", as_json, rest)
        return
    encodings = take(rest, "encoding", "set_encoding").values()
    if others := sorted(given(rest).keys() - {"vector_file"}):
        raise click.UsageError(f"`{others[0]}` is about word vectors, and {path} is a classifier")
    labelled["encoding"] = [None, *encodings][-1]
    scores.score(path, sets, as_json, given(labelled))


def _score_vectors(sets: tuple[str, ...], set_encoding: str, as_json: bool, rest: Any) -> None:
    from fastlm._base.errors import InputError
    from fastlm.evaluate.sets import holds_similarities, read_rows
    from fastlm.text.sources.reader import list_files

    sets = tuple(file for name in sets for file in list_files(name))
    scoring = take(rest, "restrict_vocab", "case_insensitive", "count_unknown", "columns")
    columns = scoring.get("columns")
    method = take(rest, "method")
    try:
        is_similarity = [
            holds_similarities(read_rows(path, set_encoding, columns), columns) for path in sets
        ]
    except InputError as error:
        raise InputError(str(error).replace("`encoding`", "`set_encoding`")) from error
    vectors = opening.read_vectors(rest)
    judge = fastlm.evaluate
    found = [
        judge.evaluate_similarities(vectors, path, encoding=set_encoding, **scoring)
        if pairs
        else judge.evaluate_analogies(vectors, path, encoding=set_encoding, **scoring, **method)
        for path, pairs in zip(sets, is_similarity, strict=True)
    ]
    if as_json:
        results = zip(sets, found, strict=True)
        print_json([{"set": path, **asdict(s), "coverage": s.coverage} for path, s in results])
    else:
        rows = (row for result in zip(sets, found, strict=True) for row in _rows(*result))
        print_table(rows, ["set", "measure", "score", "covered", "total", "coverage"])


def _rows(path: str, score: Any) -> list[tuple[str, ...]]:
    def row(name: str, measure: str, value: str, part: Any) -> tuple[str, ...]:
        return name, measure, value, f"{part.covered:,}", f"{part.total:,}", f"{part.coverage:.1%}"

    if isinstance(score, fastlm.evaluate.SimilarityScore):
        return [row(path, "spearman", figure(score.spearman, ".3f"), score)]
    sections = [(f"  {s.name}", s) for s in score.sections if len(score.sections) > 1]
    return [row(n, "accuracy", figure(s.accuracy, ".1%"), s) for n, s in [(path, score), *sections]]


COMMANDS = [evaluate]

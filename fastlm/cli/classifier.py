"""fastlm train classifier."""

import time
from dataclasses import asdict
from typing import Any

import click

import fastlm
from fastlm.cli import opening, options, outputs, results, runs
from fastlm.cli.options import Options, choice, given, switch, take
from fastlm.cli.printing import print_json, report


@click.command()
@click.argument("sources", metavar="DATA...", nargs=-1, required=True)
@click.option(
    "-o", "--output", metavar="FILE", required=True, help=".fastlm, or fastText's .bin or .ftz."
)
@click.option("--compress", metavar="SIZE", help="Prune and quantise to a size, such as 2MB.")
@click.option("--save-model", metavar="FILE", help="Save the uncompressed model too.")
@click.option("--classic", is_flag=True, help="Start from fastText's settings.")
@click.option("--objective", type=choice("softmax", "ova", "hierarchical", "negative"))
@click.option("--weighting", type=choice("tfidf", "mean"), help="How a text's features add up.")
@switch("fold", "Ignore case, and split off punctuation.")
@click.option("--vector-size", type=int, help="Dimensions of the hidden layer.")
@click.option("--epochs", type=int, help="Passes over the data.")
@click.option("--learning-rate", type=float, help="The size of a step.")
@options.ngrams
@click.option("--buckets", type=int, help="That n-grams are hashed into.")
@click.option("--negative", type=int, help="Negative samples.  [default: 5]")
@options.seed
@options.vocabulary
@options.tokenizer
@options.labelling
@options.encoding
@options.workers
@options.progress
@click.option("--checkpoint", metavar="FILE", help="Save the model after each epoch.")
@click.option("--resume", is_flag=True, help="Finish the run that --checkpoint holds.")
@click.option("--pretrained", metavar="VECTORS", help="Start from these word vectors.")
@options.as_json
def classifier(sources: tuple[str, ...], output: str, as_json: bool, **settings: Any) -> None:
    """A text classifier, from __label__ lines, CSV, TSV, JSON lines or Parquet.

    \b
    fastlm train classifier train.txt -o model.fastlm
    fastlm train classifier reviews.csv --label-field stars --compress 2MB -o model.fastlm
    fastlm train classifier train.txt --classic --epochs 25 --word-ngrams 2 -o model.bin
    """
    started = time.perf_counter()
    run = take(settings, "classic", "resume", "pretrained", "checkpoint", "compress", "save_model")
    arguments = take(settings, *options.LABELLING, "encoding", "progress")
    model = _choose_model(given(settings), run)
    _check_outputs(model, output, run, sources)
    if "pretrained" in run:
        arguments["pretrained"] = fastlm.WordVectors.load(run["pretrained"])
        if settings["vector_size"] is None:
            model.set_params(vector_size=arguments["pretrained"].vector_size)
    train = model.resume if run["resume"] else model.fit
    train(opening.as_source(sources), checkpoint=run.get("checkpoint"), **arguments)

    def write(path: str) -> None:
        try:
            write_classifier(model.compress(run["compress"]) if "compress" in run else model, path)
        except fastlm.SettingError as error:  # such as too small a size: the model is still good
            raise fastlm.InputError(str(error).replace("`size`", "`compress`")) from error

    results.write_results(model, run.get("save_model"), {output: write}, run.get("checkpoint"))
    _summarize(model, output, time.perf_counter() - started, as_json)


def write_classifier(model: Any, path: str) -> None:
    """Write the format that the suffix names."""
    from fastlm.io.files import format_suffix

    if (suffix := format_suffix(path)) in (".bin", ".ftz"):
        is_due = suffix == ".ftz" and not model.is_quantised
        (model.quantise() if is_due else model).save_fasttext(path)
    else:
        model.save(path)


def _choose_model(settings: Options, run: Options) -> Any:
    new = (fastlm.Classifier.classic if run["classic"] else fastlm.Classifier)(**settings)
    if not run["resume"]:
        return new
    if "checkpoint" not in run or "pretrained" in run:
        raise click.UsageError(
            "--resume needs the --checkpoint to resume from, and no --pretrained"
        )
    return runs.reopen(run["checkpoint"], new, settings, ("epochs", "workers"))


def _check_outputs(model: Any, output: str, run: Options, sources: tuple[str, ...]) -> None:
    from fastlm.io.files import format_suffix
    from fastlm.models.classifier.compression import parse_size

    models = dict.fromkeys([run.get("save_model"), run.get("checkpoint")])
    outputs.check_outputs([output, *models], [*sources, run.get("pretrained", "-")])
    if "compress" in run:
        try:
            parse_size(run["compress"])
        except fastlm.SettingError as error:
            raise click.UsageError(str(error).replace("`size`", "`compress`")) from error
    if format_suffix(output) in (".bin", ".ftz"):
        results.check_text_output(output)
        model._check_fasttext()


def _summarize(model: Any, output: str, seconds: float, as_json: bool) -> None:
    labels, words = len(model.classes_), len(model.vocabulary)
    if as_json:
        history = list(map(asdict, model.history))
        print_json({"labels": labels, "words": words, "seconds": seconds, "history": history})
    else:
        report(
            f"Wrote a classifier of {labels:,} labels to {output} after {seconds:.1f} s. "
            f"The last epoch's loss was {model.history[-1].loss:.4f}."
        )


TRAINERS = [classifier]

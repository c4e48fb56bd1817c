"""fastlm train skipgram, cbow and glove."""

import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import fastlm
from fastlm.cli import opening, options, results, runs
from fastlm.cli.options import Options, choice, given, switch, take, together

embedding_options = together(
    options.sources,
    options.trained_output,
    click.option("--vector-size", type=int, help="Dimensions.  [default: 100]"),
    click.option("--window", type=int, help="Context words on each side."),
    click.option("--epochs", type=int, help="Passes over the data."),
    click.option("--learning-rate", type=float, help="The size of a step."),
    click.option(
        "--combine", type=choice("input", "sum"), help="Input rows, or with outputs added."
    ),
    switch("center", "Subtract the mean vector."),
    options.seed,
    options.vocabulary,
    options.reading,
    click.option("--checkpoint", metavar="FILE", help="Save the model after each epoch."),
    click.option("--resume", is_flag=True, help="Finish the run that --checkpoint holds."),
    click.option("--update", metavar="MODEL", help="Go on training a saved model on new text."),
    click.option("--pretrained", metavar="VECTORS", help="Start from these vectors."),
    click.option("--freeze", metavar="FILE", help="Words, one a line, that must not change."),
    click.option("--scheduler", metavar="ADDRESS", help="Train on this Dask cluster."),
    options.as_json,
)


def prediction_options(negative: int) -> options.Decorator:
    return together(
        click.option("--objective", type=choice("negative", "hierarchical", "both", "softmax")),
        click.option("--negative", type=int, help=f"Negative samples.  [default: {negative}]"),
        click.option(
            "--ns-exponent", type=float, help="Of the negatives' counts.  [default: 0.75]"
        ),
        switch("fresh-negatives", "Draw negatives for each pair, as the paper does."),
        click.option("--sample", type=float, help="Thin out words above this share; 0 keeps all."),
        click.option(
            "--subsampling", type=choice("word2vec", "paper"), help="The formula for that."
        ),
        switch("fixed-window", "Always use the whole window."),
        click.option("--min-learning-rate", type=float, help="The rate at the end."),
    )


_word2vec = together(
    embedding_options,
    click.option("--classic", is_flag=True, help="Start from gensim's or fastText's settings."),
    click.option("--subwords", is_flag=True, help="Train FastText. A .bin is then in its format."),
    click.option("--min-n", type=int, help="Characters in the shortest n-gram.  [default: 3]"),
    click.option("--max-n", type=int, help="And in the longest.  [default: 6]"),
    click.option("--buckets", type=int, help="That n-grams are hashed into.  [default: 2000000]"),
    prediction_options(negative=13),
)


@click.command()
@_word2vec
def skipgram(classic: bool, **settings: Any) -> None:
    """Word2Vec: each context word predicts the centre.

    \b
    fastlm train skipgram corpus.txt.gz -o vectors.txt
    fastlm train skipgram corpus.txt.gz --subwords -o model.bin
    """
    _train_word2vec("skipgram", classic, settings)


@click.command()
@_word2vec
def cbow(classic: bool, **settings: Any) -> None:
    """Word2Vec: the mean of the context predicts the centre.

    \b
    fastlm train cbow corpus.txt.gz -o vectors.txt --vector-size 300
    """
    _train_word2vec("cbow", classic, settings)


def _train_word2vec(architecture: str, classic: bool, settings: Options) -> None:
    model = fastlm.FastText if settings.pop("subwords") else fastlm.Word2Vec
    for name in ("min_n", "max_n", "buckets"):
        if model is fastlm.Word2Vec and settings[name] is not None:
            raise click.UsageError(f"`{name}` is about subwords: add --subwords")
    _train(runs.maker(model, classic, settings), {**settings, "architecture": architecture})


@click.command()
@embedding_options
@click.option("--x-max", type=float, help="Counts from here up weigh fully.  [default: 10]")
@click.option("--alpha", type=float, help="The exponent of the weight below it.  [default: 0.75]")
@click.option("--weighting", type=choice("harmonic", "plain"), help="A pair adds 1/distance or 1.")
@switch("symmetric", "Count words on both sides, or only those that follow.")
def glove(**settings: Any) -> None:
    """GloVe: vectors that fit the co-occurrence counts.

    On one machine, CORPUS may also be counts that Cooccurrence.save wrote.

    \b
    fastlm train glove corpus.txt.gz -o vectors.txt --memory 1GB
    """
    _train(fastlm.GloVe, settings, also=("memory", "temp_dir"))


def _train(make: Callable[..., Any], settings: Options, also: tuple[str, ...] = ()) -> None:
    """Run a command. `also` names the options for reading that the model takes too."""
    started = time.perf_counter()
    sources, as_json = settings.pop("sources"), settings.pop("as_json")
    output, model_file = settings.pop("output"), settings.pop("save_model")
    form = take(settings, "binary", "replace_spaces")
    run = take(settings, "checkpoint", "resume", "update", "pretrained", "freeze", "scheduler")
    reading = options.take_reading(settings)
    settings = given({**settings, **{name: reading.get(name) for name in also}})

    model, method, arguments = runs.choose_run(make(**settings), settings, run)
    if output is None and model_file is None:
        raise click.UsageError("Give -o for the vectors, or --save-model")
    runs.check_outputs(output, model_file, run, sources)
    is_exported = results.check_vector_output(output, form)
    runs.keep_tokenizer(model, reading)

    def check(words: Any) -> None:
        values = len(words) * model.vector_size
        results.check_room(output, values)  # a byte each, even if compressed
        for path in (model_file, run.get("checkpoint")):
            results.check_room(path, 8 * values)
        if results.is_fasttext_output(model, output, form):
            results.check_fasttext_output(model, words, output)
        elif is_exported:
            results.vector_words_check(form)(words)

    def check_once(*_: object) -> None:
        if len(model._state.run) == 1:
            results.write_results(
                model, None, {output or model_file: lambda _: check(model.vocabulary)}
            )

    if "scheduler" in run:  # only the workers read, so new words are known after an epoch
        if method == "resume":
            check(model.vocabulary)
        arguments["callbacks"] = [check_once]
        _train_on_cluster(run["scheduler"], model, method, sources, reading, arguments)
    else:
        data = _read(sources, reading, model)
        check(_words_to_come(data, model, method))
        getattr(model, method)(data, progress=reading["progress"], **arguments)
    results.write_trained(model, model_file, output, form, run.get("checkpoint"))
    runs.summarize(model, output or model_file, time.perf_counter() - started, as_json)


def _train_on_cluster(
    address: str,
    model: Any,
    method: str,
    sources: tuple[str, ...],
    reading: Options,
    arguments: Options,
) -> None:
    model.set_params(**take(reading, "tokenizer", "workers"))
    arguments = {**arguments, **take(reading, "progress"), "reading": reading}
    getattr(fastlm.distributed, method)(model, opening.as_source(sources), address, **arguments)


def _words_to_come(data: Any, model: Any, method: str) -> Any:
    from fastlm.text.tokenization.stopwords import list_stop_words

    if method == "update":
        return model._state.words_after(model._continued()._settings, data.vocabulary)
    if method == "resume":
        return model.vocabulary
    if data.kind == "cooccurrence":
        return data.vocabulary
    if isinstance(model.stop_words, Path):  # it may be a pipe, which can be read only once
        model.stop_words = list_stop_words(model.stop_words)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the fit gives them
        from fastlm.text.vocab.lexicon import choose_words

        return choose_words(model, data.vocabulary, data.tokenizer).vocabulary


def _read(sources: tuple[str, ...], reading: Options, model: Any) -> Any:
    from fastlm.io.container import container_kind

    if model.kind != "glove" or len(sources) > 1 or container_kind(sources[0]) != "cooccurrence":
        return opening.read_corpus(sources, reading)
    for name in sorted(reading.keys() - {"memory", "temp_dir", "workers", "progress", "tokenizer"}):
        if reading[name]:
            raise click.UsageError(f"{sources[0]} is counted already, so `{name}` cannot apply")
    return fastlm.load(sources[0], tokenizer=reading.get("tokenizer"))


TRAINERS = [skipgram, cbow, glove]

"""fastlm train doc2vec."""

import time
from typing import Any

import click

import fastlm
from fastlm.cli import embeddings, opening, options, outputs, results, runs
from fastlm.cli.options import choice, given, switch, take


@click.command()
@embeddings.embedding_options
@click.option("--tags", metavar="FILE", help="A line for each document, with tabs between tags.")
@click.option("--classic", is_flag=True, help="Start from gensim's settings.")
@click.option("--architecture", type=choice("dbow", "dm"), help="[default: dbow]")
@switch("train-words", "Let dbow train word vectors too.")
@click.option("--weight-decay", type=float, help="What output rows lose in an early epoch.")
@embeddings.prediction_options(negative=15)
def doc2vec(sources: tuple[str, ...], classic: bool, as_json: bool, **settings: Any) -> None:
    """Doc2Vec: a vector for each line, numbered from 0, or for each of the --tags.

    \b
    fastlm train doc2vec corpus.txt -o documents.txt --save-model model.fastlm
    fastlm train doc2vec reviews.csv --field review --tags products.txt -o products.txt.gz
    """
    started, make = time.perf_counter(), runs.maker(fastlm.Doc2Vec, classic, settings)
    output, model_file, tag_file = map(settings.pop, ("output", "save_model", "tags"))
    if settings.pop("scheduler") is not None:
        raise click.UsageError("Doc2Vec trains on one machine: leave out --scheduler")
    if output is None and model_file is None:
        raise click.UsageError("Give -o for the vectors, or --save-model")
    form = take(settings, "binary", "replace_spaces")
    run = take(settings, "checkpoint", "resume", "update", "pretrained", "freeze")
    reading = options.take_reading(settings)
    settings = given(settings)
    model, method, arguments = runs.choose_run(make(**settings), settings, run)
    runs.check_outputs(output, model_file, run, (*sources, *filter(None, [tag_file])))
    is_exported = results.check_vector_output(output, form)
    runs.keep_tokenizer(model, reading)

    tags = None if tag_file is None else _read_tags(tag_file, reading.get("encoding", "utf-8"))
    if tags and is_exported:
        names = list({tag: None for own in tags for tag in own})
        results.vector_words_check(form)(fastlm.Vocabulary.of(names))
    corpus = opening.read_corpus(sources, reading)
    while tags and len(tags) > len(corpus) and not tags[-1]:  # empty lines at the file's end
        tags.pop()
    getattr(model, method)(corpus, tags=tags, progress=reading["progress"], **arguments)

    def write(path: str) -> None:
        outputs.write_vectors(model.document_vectors, path, **form)

    results.write_results(model, model_file, {output: write}, run.get("checkpoint"))
    seconds, count = time.perf_counter() - started, len(model.document_vectors)
    runs.summarize(model, output or model_file, seconds, as_json, documents=count)


def _read_tags(path: str, encoding: str) -> list[list[str]]:
    from fastlm.io.decoding import read_lines

    lines = read_lines(path, encoding)
    return [list(filter(None, map(str.strip, line.split("\t")))) for line in lines]


TRAINERS = [doc2vec]

"""fastlm train lsa."""

import time
from typing import Any

import click

import fastlm
from fastlm.cli import opening, options, outputs, results
from fastlm.cli.options import given, take
from fastlm.cli.printing import print_json, print_table, report

_CHOOSING = ("min_count", "max_vocab", "stop_words", "workers", *options.TERMS)


@click.command()
@options.sources
@options.trained_output
@click.option("--topics", type=click.IntRange(1), help="Print the terms of so many first topics.")
@click.option("--vector-size", type=int, help="Dimensions, which are the rank.  [default: 100]")
@options.lsa
@options.seed
@options.terms
@options.reading
@options.as_json
def lsa(sources: tuple[str, ...], output: str | None, as_json: bool, **settings: Any) -> None:
    """LSA: term vectors from the SVD of the TF-IDF matrix. Each line is a document.

    \b
    fastlm train lsa corpus.txt -o vectors.txt --tokenizer words --topics 5
    """
    started = time.perf_counter()
    model_file, shown = settings.pop("save_model"), settings.pop("topics")
    form = take(settings, "binary", "replace_spaces")
    reading = options.take_reading(settings)
    model = fastlm.LSA(**given(settings))
    if output is None and model_file is None and shown is None:
        raise click.UsageError("Give -o for the vectors, --save-model or --topics")
    outputs.check_outputs([output, model_file], sources)
    is_exported = results.check_vector_output(output, form)
    if is_exported and "replace_spaces" not in form and (model.word_ngrams > 1 or model.max_n):
        raise click.UsageError("N-grams hold spaces: add --replace-spaces, or write a .fastlm file")
    corpus = opening.read_corpus(sources, reading)
    if is_exported:
        chosen = {name: getattr(model, name) for name in _CHOOSING}
        results.check_words(
            results.vector_words_check(form),
            corpus.vocabulary,
            lambda: fastlm.BagOfWords(**chosen).fit(corpus).vocabulary,
        )
    model.fit(corpus, progress=reading["progress"])
    results.write_trained(model, model_file, output, form)

    words, seconds = len(model.vocabulary), time.perf_counter() - started
    values, topics = model.singular_values.tolist(), model.topics()[:shown] if shown else []
    if as_json:
        print_json(
            {"words": words, "seconds": seconds, "singular_values": values, "topics": topics}
        )
        return
    print_table(
        (number, f"{values[number]:.3f}", " ".join(f"{w:+.2f} {term}" for term, w in topic))
        for number, topic in enumerate(topics)
    )
    if target := output or model_file:
        report(f"Wrote {words:,} words x {model.vector_size} to {target} after {seconds:.1f} s.")


TRAINERS = [lsa]

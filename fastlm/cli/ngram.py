"""fastlm train ngram, and fastlm perplexity."""

import math
import time
from dataclasses import asdict
from functools import partial
from typing import Any

import click

import fastlm
from fastlm.cli import opening, options, outputs, results
from fastlm.cli.options import choice, given, take
from fastlm.cli.printing import print_json, print_table, report


@click.command()
@options.sources
@click.option("-o", "--output", metavar="FILE", required=True, help="ARPA, or else .fastlm.")
@click.option("--order", type=int, help="The longest n-gram, up to 6.  [default: 3]")
@click.option(
    "--smoothing", type=choice("kneser-ney", "add-k", "mle"), help="[default: kneser-ney]"
)
@click.option("--k", type=float, help="What add-k adds to each count.  [default: 1]")
@options.vocabulary
@options.reading
@options.as_json
def ngram(sources: tuple[str, ...], output: str, as_json: bool, **settings: Any) -> None:
    """An n-gram language model, from a sentence on each line.

    \b
    fastlm train ngram corpus.txt -o model.arpa --order 5 --memory 1GB
    fastlm train ngram corpus.txt -o model.fastlm --smoothing add-k --k 0.1
    """
    from fastlm.models.ngram.writing import refuse_spaces

    started = time.perf_counter()
    reading = options.take_reading(settings)
    model = fastlm.NGram(**given(settings), **take(dict(reading), "memory", "temp_dir"))
    as_arpa = not outputs.names_container(output)
    if as_arpa and model.smoothing != "kneser-ney":
        raise click.UsageError("ARPA holds only kneser-ney models: end the output with .fastlm")
    outputs.check_outputs([output], sources)
    results.check_text_output(output)
    corpus = opening.read_corpus(sources, reading)
    if as_arpa:
        from fastlm.text.vocab.lexicon import choose_words

        choose = partial(choose_words, model, corpus.vocabulary, corpus.tokenizer)
        results.check_words(refuse_spaces, corpus.vocabulary, lambda: choose().vocabulary)
    model.fit(corpus, progress=reading["progress"])
    results.write_results(model, None, {output: model.save_arpa if as_arpa else model.save})
    words, seconds = len(model.vocabulary), time.perf_counter() - started
    if as_json:
        sizes = {"words": words, "ngrams": model.ngram_counts}
        print_json({**sizes, "discounts": model.discounts, "seconds": seconds})
    else:
        report(
            f"Wrote {sum(model.ngram_counts):,} n-grams over {words:,} words to {output} "
            f"after {seconds:.1f} s."
        )


@click.command()
@click.argument("model_file", metavar="MODEL")
@click.argument("texts", metavar="TEXT...", nargs=-1, required=True)
@click.option(
    "--tokenizer", help="whitespace, words, characters or chinese.  [default: the model's]"
)
@options.field
@click.option("--whole-files", is_flag=True, default=None, help="Each file is one sentence.")
@click.option("--encoding", help="Of the text, and of an ARPA file that is not UTF-8.")
@options.workers
@options.as_json
def perplexity(model_file: str, texts: tuple[str, ...], as_json: bool, **rest: Any) -> None:
    """Measure how well an n-gram model, ARPA or .fastlm, predicts a text.

    \b
    fastlm perplexity model.arpa test.txt
    """
    from fastlm.io.decoding import check_encoding
    from fastlm.text.sources.reader import list_files

    check_encoding(rest["encoding"] or "utf-8")
    for text in texts:  # a large model takes a while to read
        list_files(text)
    reading = take(rest, "field", "whole_files", "encoding", "workers")
    workers = reading.get("workers", -1)
    model = _open_model(model_file, rest["tokenizer"], reading.get("encoding"), workers)
    reading["tokenizer"] = model._lexicon.tokenizer
    score = model.evaluate(opening.read_corpus(texts, reading))
    if as_json:  # JSON has no infinity
        print_json({k: v if math.isfinite(v) else None for k, v in asdict(score).items()})
        return
    print_table(
        [
            ("perplexity", f"{score.perplexity:,.2f}"),
            ("perplexity of known words", f"{score.known_perplexity:,.2f}"),
            ("cross-entropy in bits", f"{score.cross_entropy:.4f}"),
            ("unknown words", f"{score.unknown_rate:.2%}"),
            ("words", f"{score.words:,}"),
            ("sentences", f"{score.sentences:,}"),
        ]
    )


def _open_model(path: str, tokenizer: str | None, encoding: str | None, workers: int) -> Any:
    from fastlm.io.container import container_kind

    if (kind := container_kind(path)) == "ngram":
        return fastlm.NGram.load(path, tokenizer=tokenizer, mmap=True, verify=True).set_params(
            workers=workers
        )
    if kind is not None:
        raise fastlm.InputError(f"{path} holds a saved {kind}, not an n-gram model")
    # We write UTF-8 whatever the text was in, while other toolkits keep the text's encoding.
    try:
        return fastlm.NGram.load_arpa(path, workers=workers, tokenizer=tokenizer)
    except fastlm.InputError as error:
        if encoding is None or not isinstance(error.__cause__, UnicodeError):
            raise
    return fastlm.NGram.load_arpa(path, workers=workers, tokenizer=tokenizer, encoding=encoding)


COMMANDS = [perplexity]
TRAINERS = [ngram]

"""fastlm encode and phrases."""

from pathlib import Path
from typing import Any

import click

import fastlm
from fastlm.cli import opening, options, outputs, results
from fastlm.cli.options import choice, given, take
from fastlm.cli.printing import print_json, print_table, report


@click.command()
@options.sources
@click.option("-o", "--output", metavar="FILE", required=True, help="For the encoded corpus.")
@options.reading
@options.as_json
def encode(sources: tuple[str, ...], output: str, as_json: bool, **rest: Any) -> None:
    """Tokenise once, into a file that every command takes as its CORPUS.

    \b
    fastlm encode corpus.txt.gz -o corpus.fastlm --tokenizer words
    """
    outputs.check_outputs([output], sources)
    corpus = opening.read_corpus(sources, options.take_reading(rest))
    corpus.require_tokens()
    results.write_results(corpus, output)
    tokens, types = corpus.token_count, len(corpus.vocabulary)
    if as_json:
        print_json({"lines": len(corpus), "tokens": tokens, "types": types})
    else:
        report(f"Wrote {tokens:,} tokens of {types:,} types to {output}.")


def _as_connector_words(context: click.Context, option: click.Parameter, value: str | None) -> Any:
    return value if value in (None, "english") else Path(str(value))


@click.command()
@options.sources
@click.option("-o", "--output", metavar="FILE", help="For the joined text; .fastlm: the phrases.")
@click.option("--save-model", metavar="FILE", help="Save the phrases too, for --phrases-from.")
@click.option("--scoring", type=choice("word2phrase", "npmi"), help="[default: word2phrase]")
@click.option("--threshold", type=float, help="The score to beat.  [default: 10; 0.5 for npmi]")
@click.option("--min-count", type=int, help="A pair must be seen this often.  [default: 5]")
@click.option("--max-vocab", type=int, help="Only so many frequent words begin or end one.")
@click.option("--passes", type=int, help="Two find phrases of up to four words.  [default: 1]")
@click.option("--delimiter", help="Between the words of a phrase.  [default: _]")
@click.option(
    "--connector-words",
    callback=_as_connector_words,
    help="english, or a file of words that may stand inside.",
)
@click.option(
    "--stop-words", callback=options.as_stop_words, help="Words that begin or end no phrase."
)
@click.option(
    "--top", "--topn", type=click.IntRange(0), default=20, help="Phrases to list.  [default: 20]"
)
@options.plain_reading
@click.option("--scheduler", metavar="ADDRESS", help="Count on this Dask cluster.")
@options.as_json
def phrases(sources: tuple[str, ...], top: int, as_json: bool, **settings: Any) -> None:
    """Find phrases such as new_york, list the best, and write the text with them joined.

    \b
    fastlm phrases corpus.txt -o joined.txt --passes 2
    fastlm phrases corpus.txt -o phrases.fastlm --scoring npmi
    """
    from fastlm.io.files import STDOUT_NAMES

    output, model_file = settings.pop("output"), settings.pop("save_model")
    scheduler, reading = settings.pop("scheduler"), options.take_reading(settings)
    model = fastlm.Phrases(**given(settings), **take(dict(reading), "memory", "temp_dir"))
    outputs.check_outputs([output, model_file], sources)
    as_text = results.check_text_output(output)

    if scheduler and as_text:
        raise click.UsageError("A cluster only learns phrases: give -o a name that ends in .fastlm")
    corpus = None if scheduler else opening.read_corpus(sources, reading)
    if corpus is None:
        model.set_params(**take(reading, "tokenizer", "workers"))
        arguments = {**take(reading, "progress"), "reading": reading}
        fastlm.distributed.fit(model, opening.as_source(sources), scheduler, **arguments)
        results.write_results(model, model_file, {output: model.save})
    elif as_text:  # the joined corpus holds the phrases too, so it is what to keep
        joined = model.fit_transform(corpus, progress=reading["progress"])
        results.write_results(joined, None, {model_file: model.save, output: joined.save_text})
    else:
        model.fit(corpus, progress=reading["progress"])
        results.write_results(model, model_file, {output: model.save})

    scores = model.scores
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:top]
    if output not in STDOUT_NAMES:
        if as_json:
            print_json([{"phrase": phrase, "score": scores[phrase]} for phrase in best])
        else:
            print_table((phrase, f"{scores[phrase]:.3f}") for phrase in best)
    advice = "" if scores else " Lower --threshold or --min-count to find some."
    where = "" if corpus is None else f" in {corpus.token_count:,} tokens"
    report(f"Found {len(scores):,} phrases{where}.{advice}")


COMMANDS = [encode, phrases]

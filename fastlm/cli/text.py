"""fastlm encode."""

from typing import Any

import click

from fastlm.cli import options
from fastlm.cli.printing import report


@click.command()
@options.sources
@click.option("-o", "--output", metavar="FILE", required=True, help="For the encoded corpus.")
@options.reading
def encode(sources: tuple[str, ...], output: str, **rest: Any) -> None:
    """Tokenise once, into a file that every command takes as its CORPUS.

    \b
    fastlm encode corpus.txt.gz -o corpus.fastlm --tokenizer words
    """
    options.check_outputs([output], sources)
    corpus = options.read_corpus(sources, options.take_reading(rest))
    corpus.require_tokens()
    corpus.save(output)
    report(f"Wrote {corpus.token_count:,} tokens of {len(corpus.vocabulary):,} types to {output}.")


COMMANDS = [encode]

"""fastlm plot."""

from typing import Any

import click

from fastlm.cli import opening, options, outputs
from fastlm.cli.options import choice, given
from fastlm.cli.printing import report


@click.command()
@options.vector_file
@click.argument("words", metavar="[WORD]...", nargs=-1)
@click.option("-o", "--output", metavar="FILE", required=True, help=".png, .svg, .pdf or .html")
@click.option(
    "--topn",
    "--top",
    type=int,
    help="Neighbours of each WORD or, without any, frequent words.  [default: 10; 300]",
)
@click.option("--clusters", type=int, help="Colours for the frequent words.  [default: 8]")
@click.option("--method", type=choice("pca", "tsne"), help="[default: pca]")
@options.seed
def plot(words: tuple[str, ...], output: str, **rest: Any) -> None:
    """Draw words with their neighbours, or the most frequent words by cluster.

    \b
    fastlm plot vectors.txt king paris seven -o map.png
    fastlm plot vectors.txt --topn 1000 --method tsne -o map.html
    """
    from fastlm.plots import maps

    if words and rest["clusters"] is not None:
        raise click.UsageError("--clusters colours the frequent words: give no WORD with it")
    maps.format_of(output)
    outputs.check_outputs([output], [rest["vector_file"]])
    vectors = opening.read_vectors(rest)
    if words:
        word_map = maps.map_neighbours(vectors, words, **given(rest))
    else:
        word_map = maps.map_frequent_words(vectors, **given(rest))
    word_map.save(output)
    report(f"Drew {len(word_map.words):,} words in {output}.")


COMMANDS = [plot]

"""fastlm similar, analogy, cluster and convert."""

import json
import warnings
from typing import Any

import click

import fastlm
from fastlm.cli import options
from fastlm.cli.options import choice, given, take, together
from fastlm.cli.printing import print_json, print_table, printable, report

_ranking = together(
    click.option("--topn", "--top", type=int, help="How many words to list.  [default: 10]"),
    click.option("--restrict-vocab", type=int, help="Search only so many first words."),
    options.as_json,
)
_method = click.option("--method", type=choice("3cosadd", "3cosmul"), help="[default: 3cosadd]")


def _print_hits(hits: list[tuple[Any, float]], as_json: bool) -> None:
    if as_json:
        print_json([{"word": word, "score": score} for word, score in hits])
    else:
        print_table((word, f"{score:.4f}") for word, score in hits)


@click.command()
@options.vector_file
@click.argument("words", metavar="WORD...", nargs=-1, required=True)
@click.option("--negative", metavar="WORD", multiple=True, help="A word to move away from.")
@click.option("--each", is_flag=True, help="List neighbours for each word, not for them together.")
@_ranking
def similar(
    words: tuple[str, ...], negative: tuple[str, ...], each: bool, as_json: bool, **rest: Any
) -> None:
    """List the nearest words to a word, or to several together.

    \b
    fastlm similar vectors.txt king
    fastlm similar vectors.txt king woman --negative man
    """
    vectors = options.read_vectors(rest)
    if not each:
        _print_hits(vectors.most_similar(words, negative, **given(rest)), as_json)
        return
    found = [
        {"query": query, "word": word, "score": score}
        for query in words
        for word, score in vectors.most_similar(query, negative, **given(rest))
    ]
    if as_json:
        print_json(found)
    else:
        print_table((hit["query"], hit["word"], f"{hit['score']:.4f}") for hit in found)


@click.command()
@options.vector_file
@click.argument("words", metavar="A B C", nargs=3)
@_method
@_ranking
def analogy(words: tuple[str, str, str], as_json: bool, **rest: Any) -> None:
    """Complete "A is to B as C is to ?".

    \b
    fastlm analogy vectors.txt man king woman
    """
    _print_hits(options.read_vectors(rest).analogy(*words, **given(rest)), as_json)


@click.command()
@options.vector_file
@click.option("--clusters", type=int, required=True, help="How many classes.")
@options.seed
@click.option("-o", "--output", metavar="FILE", help="Write the lines here, not to stdout.")
@options.as_json
def cluster(clusters: int, output: str | None, as_json: bool, **rest: Any) -> None:
    """Group words by k-means, and print a word and its class on each line.

    \b
    fastlm cluster vectors.txt --clusters 100
    """
    from fastlm._base.files import write_bytes

    options.check_outputs([output], [rest["vector_file"]])
    vectors = options.read_vectors(rest)
    classes = dict(
        zip(vectors.words, vectors.cluster(clusters, **given(rest)).tolist(), strict=True)
    )
    if output is not None:
        lines = [json.dumps(classes)] if as_json else (f"{w} {k}" for w, k in classes.items())
        with write_bytes(output) as file:
            file.write("".join(f"{line}\n" for line in lines).encode())
    elif as_json:
        print_json(classes)
    else:
        click.echo("\n".join(f"{printable(word)} {k}" for word, k in classes.items()))


@click.command()
@options.vector_file
@click.argument("output", metavar="OUT")
@options.vector_output
@click.option("--glove", is_flag=True, help="Write GloVe's text, which has no header.")
def convert(output: str, glove: bool, **rest: Any) -> None:
    """Write vectors in another format: .fastlm, .bin, or else text. Add .gz to compress.

    A .bin is fastText's if a saved FastText model is read, unless --binary is given.

    \b
    fastlm convert glove.6B.100d.txt vectors.fastlm
    """
    from fastlm._base.container import container_kind

    if mistake := options.misleading_suffix(output):
        raise click.UsageError(f"{mistake}: choose one of those suffixes")
    options.check_outputs([output], [rest["vector_file"]])
    form = take(rest, "binary", "replace_spaces")
    source, written = rest["vector_file"], options.vector_format(output, form["binary"])
    is_plain = glove or form["binary"] or rest["limit"] is not None
    vectors = options.read_vectors(rest)
    if written == "binary" and not is_plain and container_kind(source) == "fasttext":
        fastlm.load(source).save_fasttext(output)
        written = "fastText's"
    else:
        options.write_vectors(vectors, output, header=not glove, **form)
        if vectors.table.subwords and written != "fastlm":
            loss = f"{output} has no vectors for unseen words: a .fastlm file keeps the n-grams"
            warnings.warn(loss, fastlm.FastlmWarning, stacklevel=1)
    report(
        f"Wrote {len(vectors):,} words x {vectors.vector_size} to {output}, in {written} format."
    )


COMMANDS = [similar, analogy, cluster, convert]

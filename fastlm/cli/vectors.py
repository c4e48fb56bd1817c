"""The commands that query, convert, index and align vectors."""

import json
import os
from typing import Any

import click

import fastlm
from fastlm._base.escaping import printable
from fastlm._base.warning import warn
from fastlm.cli import opening, options, outputs
from fastlm.cli.options import choice, given, take, together
from fastlm.cli.printing import print_json, print_table, report


def _listed_words(context: click.Context, option: click.Parameter, path: str | None) -> Any:
    from fastlm.io.decoding import read_lines

    if path is None:
        return None
    if not (words := [word for line in read_lines(path, prose=False) if (word := line.strip())]):
        raise click.BadParameter(f"{path} holds no words")
    return words


def _word_list(name: str, help: str) -> options.Decorator:
    return click.option(name, metavar="FILE", callback=_listed_words, help=help)


_ranking = together(
    click.option("--topn", "--top", type=int, help="How many words to list.  [default: 10]"),
    click.option("--restrict-vocab", type=int, help="Search only so many first words."),
    _word_list("--among", "Search only these words, one on each line."),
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
    vectors = opening.read_vectors(rest)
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
    _print_hits(opening.read_vectors(rest).analogy(*words, **given(rest)), as_json)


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
    from fastlm.io.files import write_bytes

    outputs.check_outputs([output], [rest["vector_file"]])
    vectors = opening.read_vectors(rest)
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
@click.option("--projector", is_flag=True, help="Write TensorBoard's files into the folder OUT.")
def convert(output: str, glove: bool, projector: bool, **rest: Any) -> None:
    """Write vectors in another format: .fastlm, .bin, .npy, or else text. Add .gz to compress.

    A .bin is fastText's if a saved FastText model is read, unless --binary is given.

    \b
    fastlm convert glove.6B.100d.txt vectors.fastlm
    """
    from fastlm.io.container import container_kind

    if projector or output.lower().endswith(".npy"):
        if glove or rest["binary"] or rest["replace_spaces"] is not None:
            raise click.UsageError("--glove, --binary and --replace-spaces are for word2vec files")
        _export(output, projector, rest)
        return
    _check_output(output, rest["vector_file"])
    form = take(rest, "binary", "replace_spaces")
    source, written = rest["vector_file"], outputs.vector_format(output, form["binary"])
    is_plain = glove or form["binary"] or rest["limit"] is not None
    vectors = opening.read_vectors(rest)
    if written == "binary" and not is_plain and container_kind(source) == "fasttext":
        fastlm.load(source).save_fasttext(output)
        written = "fastText's"
    else:
        _write(vectors, output, header=not glove, **form)
    report(
        f"Wrote {len(vectors):,} words x {vectors.vector_size} to {output}, in {written} format."
    )


def _check_output(output: str | None, *inputs: str) -> None:
    if output is not None and (mistake := outputs.misleading_suffix(output)):
        raise click.UsageError(f"{mistake}: choose one of those suffixes")
    outputs.check_outputs([output], inputs)


def _write(vectors: "fastlm.WordVectors", output: str, **form: Any) -> None:
    outputs.write_vectors(vectors, output, **form)
    if vectors.table.subwords and outputs.vector_format(output, form["binary"]) != "fastlm":
        loss = f"{output} has no vectors for unseen words: a .fastlm file keeps the n-grams"
        warn(loss)


def _export(output: str, projector: bool, rest: options.Options) -> None:
    from fastlm.vectors.export import PROJECTOR_FILES, words_path

    if projector:
        files = [os.path.join(output, name) for name in PROJECTOR_FILES]
    else:
        files = [output, str(words_path(output))]
    if os.path.exists(output) or not projector:  # a new folder holds nothing to write over
        outputs.check_outputs(files, [rest["vector_file"]])
    vectors = opening.read_vectors(rest)
    (vectors.save_projector if projector else vectors.save_numpy)(output)
    report(f"Wrote {len(vectors):,} words x {vectors.vector_size} to {', '.join(files)}.")


@click.command("build-index")
@options.vector_file
@click.option("-o", "--output", metavar="FILE", required=True, help="A .fastlm file.")
@click.option("--recall", type=float, help="The share of neighbours to find.  [default: 0.97]")
@options.seed
@options.workers
@options.progress
def build_index(output: str, **rest: Any) -> None:
    """Save vectors with an index for approximate neighbours, which fastlm.load opens.

    \b
    fastlm build-index vectors.txt -o index.fastlm
    """
    from fastlm.vectors.search.inverted_lists import import_faiss

    outputs.require_container(output)
    import_faiss()
    outputs.check_outputs([output], [rest["vector_file"]])
    index = opening.read_vectors(rest).build_index(**given(rest))
    index.save(output)
    report(f"Wrote an index of {len(index):,} words to {output}. Its recall is {index.recall:.3f}.")


@click.command()
@options.vector_file
@click.argument("target", metavar="TARGET")
@click.option("-o", "--output", metavar="FILE", help="For the rotated VECTORS.")
@options.vector_output
@_word_list("--anchors", "Align by these words, one on each line.  [default: all in both]")
@_ranking
def align(target: str, output: str | None, as_json: bool, **rest: Any) -> None:
    """Rotate vectors onto others, and list the words that moved most, with 1 - their cosine.

    \b
    fastlm align 1990.txt 2020.txt --restrict-vocab 10000 -o aligned.txt
    """
    _check_output(output, rest["vector_file"], target)
    form, anchors = take(rest, "binary", "replace_spaces"), take(rest, "anchors")
    # The two files may differ in form, so those options are for the first alone.
    unsettled = dict.fromkeys(["binary_input", "header", "vector_size"])
    other = opening.read_vectors({**rest, **unsettled, "vector_file": target})
    vectors = opening.read_vectors(rest)
    moved = vectors.most_moved(other, **anchors, **given(rest))
    if output is not None:
        _write(vectors.align_to(other, **anchors), output, **form)
    _print_hits(moved, as_json)


COMMANDS = [similar, analogy, cluster, convert, build_index, align]

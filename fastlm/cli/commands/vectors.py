"""The commands that query, convert, index and align word vectors."""

import json
import os

import click

import fastlm
from fastlm._base.escaping import printable
from fastlm._base.warning import warn
from fastlm.cli import options, vector_files
from fastlm.cli.corpora import WORKERS
from fastlm.cli.options import JSON, Arguments, Option, Values, argument, output_option
from fastlm.cli.output import print_json, print_result, report
from fastlm.cli.saving import check_outputs, is_foreign_output, require_fastlm_name
from fastlm.cli.vector_files import WRITING, describe_shape, read_vectors, vector_command
from fastlm.io import output_formats
from fastlm.io.container import container_kind
from fastlm.io.files import write_bytes
from fastlm.io.output_formats import FASTTEXT, NUMPY, TEXT, choose_format
from fastlm.vectors.export import PROJECTOR_FILES, words_path
from fastlm.vectors.queries import ANALOGY_METHODS
from fastlm.vectors.search.inverted_lists import import_faiss
from fastlm.vectors.word_vectors import WordVectors


def _word_list(path: str) -> list[str]:
    words = options.read_word_list(path)
    if not words:
        raise click.BadParameter(f"{path} holds no words")
    return words


_METHOD = Option(
    "--method", "The formula that scores the answers.", ANALOGY_METHODS, WordVectors.analogy
)
_QUERY = [
    Option("--topn --top", "How many words to list.", int, WordVectors.most_similar),
    Option("--restrict-vocab", "Search only this many words, the first in the file.", int, "all"),
    Option("--among FILE", "Search only these words, one on each line.", _word_list, "all"),
]


def _print_hits(hits: list[tuple[object, float]], as_json: bool) -> None:
    records = [{"word": word, "score": score} for word, score in hits]
    print_result(as_json, records, ((word, f"{score:.4f}") for word, score in hits))


@vector_command(
    argument("words", "WORD...", str),
    Option("--negative WORD", "A word to move away from. May be repeated.", multiple=True),
    Option("--each", "List neighbours for each word, not for all of them together.", bool),
    JSON,
    query=_QUERY,
)
def similar(args: Arguments) -> None:
    """List the nearest words to a word, or to several together.

    \b
    fastlm similar vectors.txt king
    fastlm similar vectors.txt king woman --negative man
    """
    vectors = read_vectors(args.path, args.loading, for_query=True)
    if not args.each:
        _print_hits(vectors.most_similar(args.words, args.negative, **args.query), args.json)
        return
    found = ((word, vectors.most_similar(word, args.negative, **args.query)) for word in args.words)
    hits = [(word, *hit) for word, neighbours in found for hit in neighbours]
    records = [{"query": word, "word": near, "score": score} for word, near, score in hits]
    print_result(args.json, records, ((word, near, f"{score:.4f}") for word, near, score in hits))


@vector_command(
    *(argument(name.lower(), name, str) for name in "ABC"), JSON, query=[_METHOD, *_QUERY]
)
def analogy(args: Arguments) -> None:
    """Complete "A is to B as C is to ?".

    \b
    fastlm analogy vectors.txt man king woman
    """
    vectors = read_vectors(args.path, args.loading, for_query=True)
    _print_hits(vectors.analogy(args.a, args.b, args.c, **args.query), args.json)


@vector_command(
    output_option("Write the result to this .txt or .json file.", shown="standard output"),
    JSON,
    settings=[
        Option("--clusters", "The number of clusters.", int, required=True),
        Option("--seed", "The random seed of k-means.", int, WordVectors.cluster),
    ],
)
def cluster(args: Arguments) -> None:
    """Group words by k-means, and print a word and its cluster on each line.

    \b
    fastlm cluster vectors.txt --clusters 100
    """
    formats = [output_formats.JSON] if args.json else [TEXT, output_formats.JSON]
    as_json = choose_format(args.output or "-", *formats) is output_formats.JSON
    vectors = read_vectors(args.path, args.loading)
    clusters = dict(zip(vectors.words, vectors.cluster(**args.settings).tolist(), strict=True))
    lines = (f"{word} {number}" for word, number in clusters.items())
    if args.output is not None:
        with write_bytes(args.output) as file:
            file.write((json.dumps(clusters) if as_json else "\n".join(lines)).encode() + b"\n")
    elif args.json:
        print_json(clusters)
    else:
        click.echo("\n".join(map(printable, lines)))


@vector_command(
    argument("output", "OUT", str),
    Option("--projector", "Write the files of TensorBoard's projector into the folder OUT.", bool),
    writing=[*WRITING, Option("--glove", "Write GloVe's text format, which has no header.", bool)],
)
def convert(args: Arguments) -> None:
    """Write vectors to OUT in the format of its suffix: .fastlm, .bin, .npy or .txt.

    Add .gz to compress a .txt or .bin. A .bin has word2vec's format, but that of a saved FastText
    model has fastText's unless --binary is given.

    \b
    fastlm convert glove.6B.100d.txt vectors.fastlm
    """
    if args.projector:
        options.refuse(args.writing, "it is for word2vec files")
        _write_projector(args)
        return
    check_outputs([args.output], [args.path])
    vector_files.check_suffix(args.output, args.writing, [args.path])
    vectors = read_vectors(args.path, args.loading)
    written = vector_files.vector_format(args.output, args.writing)
    is_whole = not args.glove and args.limit is None
    if is_whole and vector_files.is_fasttext_output(container_kind(args.path), args):
        fastlm.load(args.path).save_fasttext(args.output)
        written = FASTTEXT
    else:
        _write(vectors, args.output, args.writing)
    files = f"{args.output} and {words_path(args.output)}" if written is NUMPY else args.output
    report(f"Wrote {describe_shape(vectors)} to {files}, in {written.name} format.")


def _write(vectors: WordVectors, output: str, writing: Values) -> None:
    vector_files.write_vectors(vectors, output, writing)
    if vectors.table.subwords and is_foreign_output(output):
        warn(f"{output} has no vectors for unseen words: a .fastlm file keeps the n-grams")


def _write_projector(args: Arguments) -> None:
    files = [os.path.join(args.output, name) for name in PROJECTOR_FILES]
    if os.path.exists(args.output):  # a new folder holds nothing yet
        check_outputs(files, [args.path])
    vectors = read_vectors(args.path, args.loading)
    vectors.save_projector(args.output)
    report(f"Wrote {describe_shape(vectors)} to {', '.join(files)}.")


@vector_command(
    output_option("Write the vectors and their index to this .fastlm file.", required=True),
    settings=[
        Option(
            "--recall",
            "The fraction of the true nearest neighbours that a query must find.",
            float,
            WordVectors.build_index,
        ),
        Option("--seed", "The random seed of the clustering.", int, WordVectors.build_index),
        WORKERS,
        options.PROGRESS,
    ],
)
def build_index(args: Arguments) -> None:
    """Save vectors with an index for approximate nearest neighbours, which fastlm.load opens.

    \b
    fastlm build-index vectors.txt -o index.fastlm
    """
    require_fastlm_name(args.output)
    import_faiss()  # a missing extra is reported before the vectors are read
    index = read_vectors(args.path, args.loading).build_index(**args.settings)
    index.save(args.output)
    report(f"Wrote {len(index):,} words to {args.output}. Search recall is {index.recall:.3f}.")


@vector_command(
    argument("target", "TARGET"),
    output_option("Write the rotated VECTORS to this file."),
    Option(
        "--anchors FILE",
        "Align by these words, one on each line.",
        _word_list,
        "all that both files have",
    ),
    JSON,
    query=_QUERY,
    writing=WRITING,
)
def align(args: Arguments) -> None:
    """Rotate VECTORS onto those of TARGET, and list the words that moved most, by cosine distance.

    \b
    fastlm align 1990.txt 2020.txt --restrict-vocab 10000 -o aligned.txt
    """
    vector_files.check_suffix(args.output, args.writing, [args.path, args.target])
    # The two files may differ in layout, so those options are for the first alone.
    layout = options.take(args.loading, "binary_input", "header", "vector_size")
    other = read_vectors(args.target, args.loading)
    vectors = read_vectors(args.path, args.loading | layout)
    moved = vectors.most_moved(other, anchors=args.anchors, **args.query)
    if args.output is not None:
        _write(vectors.align_to(other, anchors=args.anchors), args.output, args.writing)
    _print_hits(moved, args.json)

"""The options for reading and writing word vectors, and the format that a file's name asks for."""

import os
from collections.abc import Sequence
from typing import Any

import click

import fastlm
from fastlm._base.pages import MIN_MAPPED_FILE_BYTES
from fastlm._base.warning import warn
from fastlm.cli import options
from fastlm.cli.options import Arguments, Decorator, Option, Values
from fastlm.cli.output import spelling
from fastlm.cli.saving import check_disk_space, check_outputs, is_foreign_output, save_or_rescue
from fastlm.formats.fasttext import check_entries, is_fasttext_file
from fastlm.formats.word2vec import word2vec_formats, writable_words
from fastlm.io.container import container_kind
from fastlm.io.files import format_suffix, is_compressed, local_name
from fastlm.io.output_formats import FASTLM, NUMPY, OutputFormat, choose_format
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.export import words_path
from fastlm.vectors.word_vectors import WordVectors

_FLOAT_BYTES = 4
_DETECTED = "detected"

_LOADING = [
    Option("--limit", "Read only this many words, from the start of the file.", int, "all"),
    Option("--documents", "Use the document vectors of a saved Doc2Vec model.", bool),
    Option("--encoding", "The encoding of the words in the vector file.", str, WordVectors.load),
    Option(
        "--errors", "Set it to replace, to read words with invalid bytes.", str, WordVectors.load
    ),
    Option(
        "--binary-input/--no-binary-input", "Whether the vector file is binary.", bool, _DETECTED
    ),
    Option("--header/--no-header", "Whether the file starts with a header line.", bool, _DETECTED),
    Option("--vector-size", "The number of values in each row of the file.", int, _DETECTED),
]
WRITING = [
    Option("--binary", "Write word2vec's binary format, as a .bin suffix does.", bool),
    Option("--replace-spaces TEXT", "Replace each space inside a word with this text."),
]
TRAINED_OUTPUT = options.output_option(
    "Write the vectors to this .txt, .bin, .npy or .fastlm file."
)


def vector_command(*parameters: click.Parameter, **groups: Sequence[click.Parameter]) -> Decorator:
    """Declare a command that reads vectors: `args.path`, with the options `args.loading`."""
    path = options.argument("path", "VECTORS")
    return options.command(path, *parameters, **groups, loading=_LOADING)


def read_vectors(path: str, loading: Values, *, for_query: bool = False) -> WordVectors:
    """For a query, a large saved file is mapped, and its checksums are not verified."""
    keywords = dict(loading)
    kind = container_kind(path)
    if keywords.pop("documents", False):
        if kind != "doc2vec" or "limit" in keywords:
            raise click.UsageError("--documents needs a saved Doc2Vec model, and no --limit")
        return fastlm.load(path).document_vectors
    if kind == "doc2vec":
        warn(f"these are the words of {path}: for its documents, add --documents")
    binary = keywords.pop("binary_input", None)
    is_large = kind is not None and os.path.getsize(local_name(path)) >= MIN_MAPPED_FILE_BYTES
    mmap = (for_query and is_large) or is_fasttext_file(path)
    with spelling(binary="--binary-input"):
        return WordVectors.load(path, binary=binary, mmap=mmap, **keywords)


def vector_format(path: str, writing: Values) -> OutputFormat:
    """Choose by the suffix among the formats that the options leave."""
    formats = word2vec_formats(writing.get("binary"))
    if "binary" in writing or "glove" in writing:
        return choose_format(path, *formats)
    return choose_format(path, *formats, NUMPY, FASTLM)


def is_fasttext_output(kind: str | None, args: Arguments) -> bool:
    """A .bin is fastText's if the model's `kind` is, unless --binary asks for word2vec's."""
    return kind == "fasttext" and not args.binary and format_suffix(args.output or "") == ".bin"


def check_suffix(path: str | None, writing: Values, inputs: Sequence[str] = ()) -> None:
    """Refuse now a name under which vectors could not be written."""
    if path is None:
        return
    if vector_format(path, {}) is NUMPY:
        options.refuse(writing, "it is for word2vec files")
        check_outputs([str(words_path(path))], inputs)
    vector_format(path, writing)


def check_vocabulary(model: Any, words: Vocabulary, args: Arguments) -> None:
    """Refuse words that the output cannot hold, and a disk that is clearly too small."""
    values = len(words) * model.vector_size
    check_disk_space(args.output, values)  # a byte each, even if compressed
    for path in (args.save_model, args.checkpoint):
        check_disk_space(path, 2 * _FLOAT_BYTES * values)  # input and output rows
    if is_fasttext_output(model.kind, args):
        check_entries(words)
        rows = 2 * len(words) + (model.buckets if model.max_n else 0)
        if not is_compressed(args.output):
            check_disk_space(args.output, _FLOAT_BYTES * rows * model.vector_size)
    elif is_foreign_output(args.output):
        writable_words(words, args.replace_spaces)


def write_vectors(vectors: WordVectors, path: str, writing: Values) -> None:
    chosen = vector_format(path, writing)
    if chosen is FASTLM:
        vectors.save(path)
    elif chosen is NUMPY:
        vectors.save_numpy(path)
    else:
        keywords = dict(writing)
        keywords["header"] = not keywords.pop("glove", False)
        vectors.save_word2vec(path, **keywords)


def save_trained(model: Any, args: Arguments, attribute: str = "vectors") -> None:
    """Write a model to --save-model, and the vectors in its `attribute` to -o."""

    def write(path: str) -> None:
        write_vectors(getattr(model, attribute), path, args.writing)

    exports = {args.output: model.save_fasttext if is_fasttext_output(model.kind, args) else write}
    save_or_rescue(model, args.save_model, exports, getattr(args, "checkpoint", None))


def describe_shape(vectors: WordVectors) -> str:
    return f"{len(vectors):,} words x {vectors.vector_size}"

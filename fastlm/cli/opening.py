"""Opens the corpora, vectors and models that a command names."""

import os
import warnings
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

import click

import fastlm
from fastlm._base.warning import warn

if TYPE_CHECKING:
    from fastlm import Corpus, WordVectors

_FORM = ("limit", "encoding", "errors", "header", "vector_size")


def read_corpus(names: Iterable[str], reading: dict[str, Any]) -> "Corpus":
    return fastlm.Corpus.of(as_source(names), **reading)


def as_source(names: Iterable[str]) -> Any:
    # Path would mangle a URL, and so would taking several strings for texts.
    paths = [_Name(name) for name in names]
    return paths[0] if len(paths) == 1 else paths


class _Name(os.PathLike[str]):
    def __init__(self, name: str) -> None:
        self._name = name

    def __fspath__(self) -> str:
        return self._name


def read_again(names: Iterable[str], reading: dict[str, Any]) -> "Corpus | None":
    """Cut the same text in another way, unless it came from a pipe or a saved corpus."""
    from fastlm.io.container import is_container
    from fastlm.text.sources.reader import list_files

    files = [file for name in names for file in list_files(name)]
    if not all(os.path.isfile(file) and not is_container(file) for file in files):
        return None
    with warnings.catch_warnings():  # they were given, or are about a tokeniser that we chose
        warnings.simplefilter("ignore", fastlm.FastlmWarning)
        return read_corpus(names, reading)


def read_vectors(options: dict[str, Any]) -> "WordVectors":
    """Open the file that the `vector_file` options name, and take them out of `options`."""
    from fastlm.io.container import container_kind
    from fastlm.vectors.reading import is_fasttext_file

    form = {name: value for name in _FORM if (value := options.pop(name)) is not None}
    path, binary = options.pop("vector_file"), options.pop("binary_input")
    if (kind := container_kind(path)) == "classifier":
        raise fastlm.InputError(f"{path} holds a saved classifier, not vectors")
    has_tags = kind == "doc2vec"
    if options.pop("documents"):
        if not has_tags or "limit" in form:
            raise click.UsageError("--documents needs a saved Doc2Vec model, and no --limit")
        return fastlm.load(path).document_vectors
    if has_tags:
        advice = f"these are the words of {path}: for its documents, add --documents"
        warn(advice)
    try:
        return fastlm.WordVectors.load(path, binary=binary, mmap=is_fasttext_file(path), **form)
    except fastlm.InputError as error:  # --binary is about the output
        raise fastlm.InputError(str(error).replace("`binary`", "`binary_input`")) from error


def read_model(path: str, kinds: Collection[str], wanted: str) -> Any:
    """Refuse another kind of saved file before loading it, in the same words in every command."""
    from fastlm.io.container import container_kind
    from fastlm.text.sources.spans import can_reread

    kind = container_kind(path)
    if kind is None and can_reread(path):
        _refuse_text(path, wanted)
    model: Any = fastlm.load(path) if kind is None or kind in kinds else None
    if (kind := kind or model.kind) not in kinds:
        raise fastlm.InputError(f"{path} holds a saved {kind}, not {wanted}")
    return model


def _refuse_text(path: str, wanted: str) -> None:
    """It is most often the data, given before the model."""
    from fastlm.formats.word2vec.layout import refuse_other_formats
    from fastlm.io.files import open_bytes
    from fastlm.io.signatures import naming_other_kinds

    with open_bytes(path) as file, naming_other_kinds(file):
        refuse_other_formats(file.peek(), file.name)
        if b"\0" not in file.peek():
            raise fastlm.InputError(f"the model comes first, and {path} is text, not {wanted}")


def read_classifier(path: str) -> Any:
    return read_model(path, ["classifier"], "a classifier: see 'fastlm train classifier'")


def holds_classifier(path: str) -> bool:
    """Look at the start of a file. A pipe cannot be looked at, and is taken for vectors."""
    from fastlm.formats.fasttext import read_start, starts_as_fasttext
    from fastlm.io.container import container_kind
    from fastlm.io.files import format_suffix, open_bytes
    from fastlm.text.sources.spans import can_reread

    if not can_reread(path):
        return format_suffix(path) == ".ftz"
    if kind := container_kind(path):
        return kind == "classifier"
    with open_bytes(path) as file:
        start = file.peek()
    return starts_as_fasttext(start) and read_start(start, path)[0].model == "supervised"

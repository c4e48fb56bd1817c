"""Options that several commands share. One that is not given is left to the library's default."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import fastlm

if TYPE_CHECKING:
    from fastlm import Corpus, WordVectors

Decorator = Callable[[Any], Any]
Options = dict[str, Any]


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def choice(*names: str) -> click.Choice:
    return click.Choice(names)


def switch(name: str, help: str) -> Decorator:
    """A pair of flags, --name and --no-name."""
    return click.option(f"--{name}/--no-{name}", default=None, help=help)


def given(options: Options) -> Options:
    return {name: value for name, value in options.items() if value is not None}


def take(options: Options, *names: str) -> Options:
    """Remove these from `options`, and return those of them that were given."""
    return given({name: options.pop(name, None) for name in names})


def as_stop_words(context: click.Context, option: click.Parameter, value: str | None) -> Any:
    return value if value in (None, "english", "chinese") else Path(str(value))


def _progress(context: click.Context, option: click.Parameter, value: bool | None) -> bool:
    return sys.stderr.isatty() if value is None else value


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
encoding = click.option("--encoding", help="Of the text, such as gbk or utf-16.  [default: utf-8]")
seed = click.option("--seed", type=int, help="For all that is random.  [default: 1]")
field = click.option("--field", metavar="NAME", help="The key of JSON, or the column of a table.")
workers = click.option("--workers", type=int, help="Threads.  [default: all cores]")
sources = click.argument("sources", metavar="CORPUS...", nargs=-1, required=True)

tokenizer = click.option(
    "--tokenizer", help="whitespace (the default), words, characters or chinese."
)
progress = click.option(
    "--progress/--no-progress",
    default=None,
    callback=_progress,
    help="Show progress bars.  [default: on a terminal]",
)

plain_reading = together(
    tokenizer,
    field,
    click.option("--whole-files", is_flag=True, default=None, help="Each file is one document."),
    encoding,
    click.option("--memory", help="A budget for counting, such as 4GB."),
    click.option("--temp-dir", metavar="FOLDER", help="For data that does not fit the budget."),
    workers,
    progress,
)
phrases = together(
    click.option("--phrases", is_flag=True, default=None, help="Learn phrases, and join them."),
    click.option("--phrases-from", metavar="FILE", help="Join those that `fastlm phrases` saved."),
)
reading = together(plain_reading, phrases)
_READING = (
    *("tokenizer", "field", "whole_files", "encoding", "phrases"),
    *("memory", "temp_dir", "workers", "progress"),
)

vocabulary = together(
    click.option("--min-count", type=int, help="Leave out words that are seen less often."),
    click.option("--max-vocab", type=int, help="Keep only this many words, the most frequent."),
    click.option(
        "--stop-words", callback=as_stop_words, help="english, chinese, or a file of them."
    ),
)


def _count_or_share(context: click.Context, option: click.Parameter, value: str | None) -> Any:
    try:
        return None if value is None else int(value) if value.isdecimal() else float(value)
    except ValueError:
        raise click.BadParameter("give a number of documents, or a share such as 0.5") from None


document_limits = together(
    click.option("--min-df", callback=_count_or_share, help="Keep terms in so many documents."),
    click.option("--max-df", callback=_count_or_share, help="And in no more; 0.5 is half."),
)


def take_reading(options: Options) -> Options:
    """Move the `reading` options out of `options`, except `workers`, which models take too."""
    taken = take(options, *_READING)
    if (saved := options.pop("phrases_from", None)) is not None:
        taken["phrases"] = saved
    options["workers"] = taken.get("workers")
    return taken


def read_corpus(names: Iterable[str], reading: Options) -> "Corpus":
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


def names_container(output: str) -> bool:
    return output.lower().endswith(".fastlm")


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str]) -> None:
    """Refuse now a file that could not be written later, or that would replace another."""
    from fastlm._base.files import STDIN, check_writable, local_name, same_file

    taken = [name for name in chain(inputs, _option_inputs()) if name != STDIN]
    for output in outputs:
        if output is not None:
            exists = os.path.exists(local_name(output))  # else no folder need be listed
            files = chain.from_iterable(map(_files_of, taken)) if exists else taken
            if any(same_file(output, file) for file in files):
                raise click.UsageError(f"{output} is named twice, and would be written over")
            taken.append(output)
            check_writable(output)


def _option_inputs() -> Iterator[str]:
    """The files that the running command reads through its shared options."""
    values = click.get_current_context().params
    for name in ("stop_words", "connector_words"):
        if isinstance(values.get(name), Path):  # and not the name of a built-in list
            yield str(values[name])
    if values.get("phrases_from") is not None:
        yield values["phrases_from"]


def _files_of(name: str) -> list[str]:
    """Look into a folder or a pattern. What is wrong with it is reported when it is read."""
    from fastlm.text.sources import list_files

    try:
        return list_files(name)
    except (OSError, fastlm.FastlmError):
        return [name]


vector_file = together(
    click.argument("vector_file", metavar="VECTORS"),
    click.option("--limit", type=int, help="Read only so many first words."),
    click.option(
        "--documents",
        is_flag=True,
        default=None,
        help="Of a saved Doc2Vec, take the tags' vectors.",
    ),
    encoding,
    click.option("--errors", help="replace: read words that are cut inside a character."),
    switch("binary-input", "Whether the file is binary, if that is ambiguous."),
    switch("header", "Whether the file starts with one, if that is ambiguous."),
    click.option("--vector-size", type=int, help="Values in a row, if that is ambiguous."),
)


def read_vectors(options: Options) -> "WordVectors":
    """Open the file that the `vector_file` options name, and take them out of `options`."""
    from fastlm._base.container import container_kind
    from fastlm.vectors.reading import is_fasttext_file

    form = take(options, "limit", "encoding", "errors", "header", "vector_size")
    path, binary = options.pop("vector_file"), options.pop("binary_input")
    has_tags = container_kind(path) == "doc2vec"
    if options.pop("documents"):
        if not has_tags or "limit" in form:
            raise click.UsageError("--documents needs a saved Doc2Vec model, and no --limit")
        return fastlm.load(path).document_vectors
    if has_tags:
        advice = f"these are the words of {path}: for its documents, add --documents"
        warnings.warn(advice, fastlm.FastlmWarning, stacklevel=1)
    try:
        return fastlm.WordVectors.load(path, binary=binary, mmap=is_fasttext_file(path), **form)
    except fastlm.InputError as error:  # --binary is about the output
        raise fastlm.InputError(str(error).replace("`binary`", "`binary_input`")) from error


labelling = together(
    click.option("--text-field", metavar="NAME", help="Of a table or JSON.  [default: text]"),
    click.option("--label-field", metavar="NAME", help="Of a table or JSON.  [default: label]"),
    click.option("--label-prefix", metavar="TEXT", help="Of other lines.  [default: __label__]"),
)
LABELLING = ("text_field", "label_field", "label_prefix")

ranking = together(
    click.option(
        "--topn", "--top", type=int, help="Labels for each text; -1 for all.  [default: 1]"
    ),
    click.option("--threshold", type=float, help="The least probability of a label.  [default: 0]"),
)


def read_classifier(path: str) -> Any:
    model = fastlm.load(path)
    if (kind := getattr(model, "kind", "vectors")) != "classifier":
        raise fastlm.InputError(
            f"{path} holds a saved {kind}, not a classifier: see 'fastlm train classifier'"
        )
    return model


vector_output = together(
    click.option("--binary", is_flag=True, help="Write binary word2vec, as a .bin suffix does."),
    click.option("--replace-spaces", metavar="TEXT", help="A stand-in for spaces inside words."),
)

trained_output = together(
    click.option("-o", "--output", metavar="FILE", help="For the vectors: text, .bin or .fastlm."),
    vector_output,
    click.option("--save-model", metavar="FILE", help="Save the whole model too."),
)


_FOREIGN_SUFFIXES = """
    .npy .npz .pt .pth .safetensors .onnx .gguf .h5 .hdf5 .mat .pkl .pickle .joblib .kv .magnitude
    .json .jsonl .ndjson .csv .tsv .xls .xlsx .parquet .arrow .feather .db .sqlite .ftz .fifu
    .zip .tar .tgz .7z .rar .fastlm
"""


def vector_format(output: str, binary: bool = False) -> str:
    """Name the format that is written: by the suffix .fastlm or .bin, or else text."""
    from fastlm._base.files import format_suffix

    if names_container(output):
        return "fastlm"
    return "binary" if binary or format_suffix(output) == ".bin" else "text"


def misleading_suffix(output: str) -> str | None:
    """Explain it if the name promises a format that would not be written."""
    from fastlm._base.files import format_suffix

    if names_container(output) or format_suffix(output) not in _FOREIGN_SUFFIXES.split():
        return None
    return (
        f"fastlm does not write the format that the name {output} stands for, only word2vec text "
        "(.txt, .vec), word2vec binary (.bin) and its own uncompressed .fastlm"
    )


def write_vectors(vectors: "WordVectors", output: str, binary: bool = False, **form: Any) -> None:
    written = vector_format(output, binary)
    if written == "fastlm":
        vectors.save(output)
    else:
        vectors.save_word2vec(output, binary=written == "binary", **form)

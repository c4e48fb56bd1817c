"""The names of a command's outputs: which may be written, and which format each asks for."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import fastlm

if TYPE_CHECKING:
    from fastlm import WordVectors

_FOREIGN_SUFFIXES = """
    .npy .npz .pt .pth .safetensors .onnx .gguf .h5 .hdf5 .mat .pkl .pickle .joblib .kv .magnitude
    .json .jsonl .ndjson .csv .tsv .xls .xlsx .parquet .arrow .feather .db .sqlite .ftz .fifu
    .zip .tar .tgz .7z .rar .fastlm
"""


def names_container(output: str) -> bool:
    return output.lower().endswith(".fastlm")


def require_container(output: str) -> None:
    if not names_container(output):
        raise click.UsageError("only fastlm's own format can hold this: end the name in .fastlm")


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str]) -> None:
    """Refuse now a file that could not be written later, or that would replace another."""
    from fastlm.io.files import STDIN, check_writable, local_name, same_file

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
    from fastlm.text.sources.reader import list_files

    try:
        return list_files(name)
    except (OSError, fastlm.FastlmError):
        return [name]


def vector_format(output: str, binary: bool = False) -> str:
    """Name the format that is written: by the suffix .fastlm or .bin, or else text."""
    from fastlm.io.files import format_suffix

    if names_container(output):
        return "fastlm"
    return "binary" if binary or format_suffix(output) == ".bin" else "text"


def misleading_suffix(output: str) -> str | None:
    """Explain it if the name promises a format that would not be written."""
    from fastlm.io.files import format_suffix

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

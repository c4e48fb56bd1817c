"""Writes vectors for other tools: NumPy's .npy, and the files of TensorBoard's projector."""

import re
from pathlib import Path

import numpy as np

from fastlm._base.errors import InputError, SettingError
from fastlm.formats.text_vectors import format_values, write_npy_header
from fastlm.io.files import PathLike, check_path, local_name, write_bytes
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.compression.matrices import Rows, row_blocks

PROJECTOR_FILES = ("vectors.tsv", "metadata.tsv", "projector_config.pbtxt")

_CONFIG = 'embeddings {{\n  tensor_name: "words"\n  tensor_path: "{}"\n  metadata_path: "{}"\n}}\n'
# What would end a cell or a line, and a word that would be skipped as a blank line.
_BREAKS_A_CELL = re.compile(r"[\t\n\r]|\A[\s\ufeff]+\Z")


def words_path(path: PathLike) -> Path:
    """Name the file of words that goes with a .npy file."""
    check_path(path)
    name = Path(local_name(path))
    if name.suffix.lower() != ".npy":
        raise SettingError(f"the name of a NumPy file must end in .npy, and {name} does not")
    return name.with_suffix(".words.txt")


def write_numpy(path: PathLike, vocabulary: Vocabulary, rows: Rows) -> None:
    words = list(map(str, vocabulary))
    if broken := next((word for word in words if word.splitlines() != [word]), None):
        raise InputError(
            f"the word {broken!r:.100} holds a line break, so it cannot have a line of its own: "
            "leave it out with `subset`"
        )
    with write_bytes(words_path(path)) as lines, write_bytes(path) as file:
        lines.write("".join(f"{word}\n" for word in words).encode())
        write_npy_header(file, rows.shape)
        file.writelines(rows[block].tobytes() for block in row_blocks(rows.shape))


def write_projector(folder: PathLike, vocabulary: Vocabulary, rows: Rows) -> None:
    check_path(folder)
    directory = Path(local_name(folder))
    directory.mkdir(parents=True, exist_ok=True)
    labels = [_BREAKS_A_CELL.sub(lambda m: ascii(m[0]), str(word)) for word in vocabulary]
    if vocabulary.counts.any():  # the projector takes a header only above several columns
        labels = ["word\tcount", *map("{}\t{}".format, labels, vocabulary.counts.tolist())]
    values, metadata, config = (write_bytes(directory / name) for name in PROJECTOR_FILES)
    with config as config_file, metadata as metadata_file, values as values_file:
        for block in row_blocks(rows.shape):
            values_file.write(format_values(np.ascontiguousarray(rows[block]), b"\t"))
        metadata_file.write("".join(f"{label}\n" for label in labels).encode())
        config_file.write(_CONFIG.format(*PROJECTOR_FILES).encode())

"""Says what a file holds, from its header or its first block. Nothing here reads all of it."""

import os
from typing import Any

import numpy as np

from fastlm._base.errors import InputError
from fastlm.cli.describing_text import Facts, describe_text
from fastlm.formats.fasttext import read_fasttext, read_start, starts_as_fasttext
from fastlm.formats.word2vec.layout import binary_layout, refuse_other_formats
from fastlm.formats.word2vec.sniffing import text_or_binary
from fastlm.io.container import Contents, is_container, open_container
from fastlm.io.files import Reader, format_suffix, is_compressed, local_name, open_bytes
from fastlm.io.signatures import naming_other_kinds
from fastlm.io.tables import arrow
from fastlm.models.counts.cells import CELL
from fastlm.text.sources.reader import list_files

_LISTED = 10
_MOST_WORDS = 1 << 27  # four bytes of text make a larger number


def describe(name: str, encoding: str) -> Facts:
    files = list_files(name)
    if len(files) > 1 or os.path.isdir(local_name(name)):
        total = sum(map(os.path.getsize, files))
        return {"kind": "folder", "files": len(files), "bytes": total, "first": files[:_LISTED]}
    path = files[0]
    facts: Facts = {"bytes": os.path.getsize(path)} if os.path.isfile(path) else {}
    if is_container(path):
        with open_container(path, mapped=True, verify=False) as contents:
            return {"kind": contents.kind, "format": "fastlm", **facts, **_saved(contents)}
    if format_suffix(path) in arrow.SUFFIXES:
        columns = next(arrow.read_arrow(path, ()))
        return {"kind": "table", "format": "Parquet or Arrow", **facts, "columns": columns}
    size = None if is_compressed(path) else facts.get("bytes")
    with open_bytes(path) as file, naming_other_kinds(file):
        found = _binary(file, path, size) or describe_text(file, path, size, encoding)
    compression = {"compression": path.rpartition(".")[2].lower()} if is_compressed(path) else {}
    return {"kind": found["kind"], "format": found["format"], **facts, **compression, **found}


def _saved(contents: Contents) -> Facts:
    """Go by the names that kinds share, so that a new kind is described too."""
    facts, shapes = dict(contents.facts), {k: v.shape for k, v in sorted(contents.arrays.items())}
    settings = facts.pop("settings", {}) | facts.pop("worked_out", {})
    found: Facts = {}
    matrix = shapes.get("vectors") or facts.get("vectors_parts", {}).get("shape")
    if words := shapes.get("word_counts") or matrix:
        found["words"] = words[0]
    if size := matrix[1] if matrix else settings.get("vector_size"):
        found["vector_size"] = size
    if "ids" in shapes and "offsets" in shapes:
        found.update(lines=shapes["offsets"][0] - 1, tokens=shapes["ids"][0])
    if "labels" in facts:
        found["labels"] = len(facts.pop("labels"))
    found.update({name: facts.pop(name) for name in ("documents", "tokenizer") if name in facts})
    history, run = facts.pop("history", None), facts.pop("run", {})
    if history and settings.get("epochs"):
        left = settings["epochs"] - len(history) + run.get("first_epoch", 0)
        found.update(epochs_done=len(history), epochs_left=max(0, left), loss=history[-1]["loss"])
    arrays = {name: list(shape) for name, shape in shapes.items()}
    parts = {"settings": _brief(settings), "details": _brief(facts), "arrays": arrays}
    return found | {name: part for name, part in parts.items() if part}


def _brief(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _brief(own) for name, own in value.items()}
    return f"{len(value):,} items" if isinstance(value, list) and len(value) > _LISTED else value


def _binary(file: Reader, path: str, size: int | None) -> Facts | None:
    start = file.peek()
    if starts_as_fasttext(start):
        return _fasttext(file, path, size)
    refuse_other_formats(start, file.name)
    if start.startswith(b"mmap lm "):
        raise InputError(f"{file.name} is a kenlm binary: give the ARPA file it was built from")
    layout = binary_layout(start)
    if layout and text_or_binary(start, file.name, format_suffix(path), None).binary:
        if size is not None and size < 4 * layout.size * (layout.rows or 0):
            raise InputError(f"{file.name} is too short for the words that it names: copy it again")
        shape = {"words": layout.rows, "vector_size": layout.size}
        return {"kind": "vectors", "format": "word2vec binary", **shape}
    if _holds_cells(start):
        cells = {} if size is None else {"cells": size // CELL.itemsize}
        return {"kind": "cooccurrence", "format": "Stanford GloVe", **cells}
    return None


def _fasttext(file: Reader, path: str, size: int | None) -> Facts:
    header, words, labels, tokens = read_start(file.peek(), file.name)
    inputs = size and read_fasttext(file, path).inputs  # only a plain file is mapped, and so quick
    return {
        "kind": "classifier" if header.model == "supervised" else "fasttext",
        "format": "fastText",
        "words": words,
        "vector_size": header.vector_size,
        "labels": labels,
        "tokens": tokens,
        **({"quantised": not isinstance(inputs, np.ndarray)} if size else {}),
        "settings": header._asdict(),
    }


def _holds_cells(start: bytes) -> bool:
    cells = np.frombuffer(start, CELL, len(start) // CELL.itemsize)
    words = np.concatenate([cells["row"], cells["column"]])
    are_words = len(words) > 0 and words.min() > 0 and words.max() < _MOST_WORDS
    return bool(are_words and ((cells["count"] > 1e-9) & (cells["count"] < 1e18)).all())

"""Reads documents or queries, with their ids, from a file or a folder."""

import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fastlm._base.decoding import read_lines, read_whole
from fastlm._base.errors import FastlmWarning, InputError
from fastlm._base.files import PathLike, display_name, local_name
from fastlm.text.records import read_records, refuse_records
from fastlm.text.sources import list_files

# What a header calls a column of ids, and one of texts.
ID_COLUMN = re.compile(
    r"#? *(_?id|[qdp]id|(doc|document|query|topic|corpus|q)([ _-]?(id|no|number))?|number|name|)",
    re.IGNORECASE,
)
_TEXT_COLUMN = re.compile(r"text|title|body|contents?|abstract|doc(ument)?|query|question", re.I)
_STARTS_WITH_ID = re.compile(r"\S+\t")


class Collection(NamedTuple):
    ids: list[str]
    texts: list[str]


def read_collection(path: PathLike, with_ids: bool, encoding: str = "utf-8") -> Collection:
    """Read lines of `id<TAB>text`, or else number a file's lines or name a folder's files."""
    files = list_files(path)
    for file in files:
        refuse_records(file)
    if with_ids:
        found: dict[str, str] = {}
        for file in files:
            for number, name, text in _named_lines(file, encoding):
                if name in found:
                    raise InputError(
                        f"{display_name(file)}, line {number:,}: the id {name!r} is there twice"
                    )
                found[name] = text
        ids, texts = list(found), list(found.values())
    elif files == [local_name(path)]:
        texts = list(read_lines(path, encoding))
        ids = list(map(str, range(1, len(texts) + 1)))
        if len(texts) > 1 and all(map(_STARTS_WITH_ID.match, texts)):
            advice = "if those are their ids, give `ids`"
            message = f"the lines of {display_name(path)} start with a word and a tab: {advice}"
            warnings.warn(message, FastlmWarning, stacklevel=2)
    else:
        # A pattern's files are named as it finds them: on another drive they have no relative path.
        root = local_name(path)
        found_in = (os.path.relpath(file, root) for file in files) if os.path.isdir(root) else files
        names = (Path(file).as_posix() for file in found_in)
        ids = [os.fsencode(name).decode(errors="backslashreplace") for name in names]
        texts = [read_whole(file, encoding).strip() for file in files]
    return _with_text(path, ids, texts)


def read_record_collection(
    path: PathLike, field: str, id_field: str | None, encoding: str = "utf-8"
) -> Collection:
    """Read a field of JSON Lines or a column of a table. Without ids, records count from 1."""
    found: dict[str, str] = {}
    for file in list_files(path):
        for number, (text, name) in enumerate(read_records(file, field, id_field, encoding), 1):
            name = str(len(found) + 1) if id_field is None else name
            if not name or name in found:
                fault = f"{name!r} is there twice" if name else "is empty"
                raise InputError(f"{display_name(file)}, record {number:,}: the id {fault}")
            # Tokens are cut again, or a query that is cut differently would miss them.
            found[name] = text if isinstance(text, str) else " ".join(map(str, text))
    return _with_text(path, list(found), list(found.values()))


def _with_text(path: PathLike, ids: list[str], texts: list[str]) -> Collection:
    if not any(map(str.strip, texts)):
        raise InputError(f"{display_name(path)} is empty: it holds no text")
    return Collection(ids, texts)


def _named_lines(file: str, encoding: str) -> Iterator[tuple[int, str, str]]:
    is_first = True
    for number, line in enumerate(read_lines(file, encoding), 1):
        if not line.strip():
            continue
        name, tab, text = line.partition("\t")
        name, text = _unquoted(name), _unquoted(text)
        is_header = is_first and _is_header(name, text)
        is_first = False
        if is_header:
            continue
        # An editor may have trimmed the tab after the number of an empty document.
        if not name or not (tab or name.isdecimal()):
            raise InputError(
                f"{display_name(file)}, line {number:,}: with `ids`, a line is an id, a tab and "
                f"the text; found {line[:60]!r}"
            )
        yield number, name, text


def _is_header(name: str, text: str) -> bool:
    return bool(ID_COLUMN.fullmatch(name) and _TEXT_COLUMN.fullmatch(text.partition("\t")[0]))


def _unquoted(field: str) -> str:
    """Undo the quoting of a spreadsheet, but leave a text that merely starts with a quotation."""
    field = field.strip()
    if len(field) > 1 and field[0] == field[-1] == '"' and '"' not in field[1:-1].replace('""', ""):
        return field[1:-1].replace('""', '"').strip()
    return field

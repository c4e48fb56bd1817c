"""Named fields of records: in JSON, Parquet or Arrow, or in a table as a spreadsheet saves it."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from typing import Any

from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm.io.decoding import read_lines
from fastlm.io.files import display_name, format_suffix
from fastlm.io.json_records import Record
from fastlm.io.tables.delimited import ONE_COLUMN, Dialect, tidy
from fastlm.io.tables.table import SUFFIXES, has_headings, list_names, open_table
from fastlm.text.sources.spans import can_reread

_DELIMITERS = (ONE_COLUMN, "\t", ",", ";", "|")
_TEXT_HEADING = re.compile("text|body|content|sentence|review|abstract|document|message", re.I)


def has_record_suffix(file: str) -> bool:
    """Go by the suffix. A .tsv file may be a table or plain text, and does not count."""
    return format_suffix(file) in SUFFIXES


def warn_of_columns(file: str, encoding: str) -> None:
    if format_suffix(file) == ".tsv" and can_reread(file):
        cells = next(filter(str.strip, read_lines(file, encoding)), "").split("\t")
        if len(cells) > 1 and (heading := next(filter(_TEXT_HEADING.fullmatch, cells), None)):
            warn(
                f"{display_name(file)} seems to have a header, and all its columns are read as "
                f"text: for just one, set `field` to {heading!r}"
            )


def refuse_records(file: str) -> None:
    """Keys, quotes and the other columns would be taken for words."""
    if has_record_suffix(file):
        raise InputError(
            f"{file} holds records: name the `field` that has the text "
            "(or, to read it as plain text, give it another suffix)"
        )


def read_texts(file: str, field: str | None, encoding: str) -> Iterator[Any]:
    """Yield the texts to label: a field of each record, by default "text", or else each line."""
    if field is not None or has_record_suffix(file):
        return read_field(file, field or "text", encoding)
    return read_lines(file, encoding)


def text_of_record(record: Record, field: str, name: str, line: int) -> Any:
    """Return the text or the list of tokens in a field of a JSON line."""
    text = record.get(field)
    if type(text) is str or _is_tokens(text):
        return text
    where = f"{name}, line {line:,}"
    if field not in record:
        raise InputError(f"{where}: no `field` is {field!r}; it has {list_names(record)}")
    raise _not_text(text, field, where)


def _is_tokens(value: object) -> bool:
    return type(value) is list and {*map(type, value)} <= {str, int}


def _not_text(value: object, field: str, where: str) -> InputError:
    shown = json.dumps(value, default=repr)[:40]
    return InputError(f"{where}: {field!r} is {shown}, not a text or a list of tokens")


def read_field(
    file: str, field: str, encoding: str, option: str = "field", **others: str
) -> Iterator[Any]:
    """Yield the text or tokens of each record or, with `others`, a tuple of that and them.

    `option` named the field, and each other field's keyword named that one, such as `id_field`.
    """
    names = {option: field, **others}
    dialect = Dialect(has_headings([field]), 1, _DELIMITERS, prose=True, strict=True)
    table = open_table(file, encoding, dialect, list(dict.fromkeys(names.values())))
    if not table.header:
        table.rows = list(islice(tidy(table.rows), 1))  # for the error to show
        if not table.rows:
            return
    indices = [table.index(name, named_by) for named_by, name in names.items()]
    pick = itemgetter(*indices)
    width = len(table.header)
    repeated_header = table.header if table.delimiter and width > 1 else None  # of joined files
    for number, cells in table.rows:
        if len(cells) != width:
            if len(cells) == 1 and not cells[0].strip():  # with one column, that is an empty text
                continue
            if any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{table.where(number)}: {len(cells):,} cells under {width:,} headings; "
                    f"put quotes around a text that contains {table.delimiter!r}"
                )
            if len(cells) <= max(indices):
                column = table.header[max(indices)]
                raise InputError(f"{table.where(number)}: the row ends before column {column!r}")
        text = cells[indices[0]]
        if type(text) is not str and not _is_tokens(text):
            raise _not_text(text, field, table.where(number))
        if cells != repeated_header:
            yield pick(cells) if others else text

"""Named fields of records: in JSON, Parquet or Arrow, or in a table as a spreadsheet saves it."""

import json
import re
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm.io.decoding import read_lines
from fastlm.io.files import display_name, format_suffix
from fastlm.io.json_records import Record
from fastlm.io.tables.delimited import ONE_COLUMN, Form, tidy
from fastlm.io.tables.table import SUFFIXES, has_headings, open_table, some
from fastlm.text.sources.spans import can_reread

_DELIMITERS = (ONE_COLUMN, "\t", ",", ";", "|")
_TEXT_HEADING = re.compile("text|body|content|sentence|review|abstract|document|message", re.I)


def holds_records(file: str) -> bool:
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
    if holds_records(file):
        raise InputError(
            f"{file} holds records: name the `field` that has the text "
            "(or, to read it as plain text, give it another suffix)"
        )


def read_texts(file: str, field: str | None, encoding: str) -> Iterator[Any]:
    """Yield the texts to label: a field of each record, by default "text", or else each line."""
    if field is not None or holds_records(file):
        return read_field(file, field or "text", encoding)
    return read_lines(file, encoding)


def text_of_record(record: Record, field: str, name: str, line: int) -> Any:
    """Return the text or the list of tokens in a field of a JSON line."""
    text = record.get(field)
    if type(text) is str:
        return text
    place = f"{name}, line {line:,}"
    if field not in record:
        raise InputError(f"{place}: no `field` is {field!r}; it has {some(record)}")
    _check_tokens(text, field, place)
    return text


def _check_tokens(value: object, field: str, place: str) -> None:
    if type(value) is not list or not {*map(type, value)} <= {str, int}:
        shown = json.dumps(value, default=repr)[:40]
        raise InputError(f"{place}: {field!r} is {shown}, not a text or a list of tokens")


def read_field(
    file: str, field: str, encoding: str, option: str = "field", **others: str
) -> Iterator[Any]:
    """Yield the text or tokens of each record or, with `others`, a tuple of that and them.

    `option` named the field, and each other field's keyword named that one, such as `id_field`.
    """
    names = {option: field, **others}
    form = Form(has_headings([field]), 1, _DELIMITERS, has_documents=True, is_exact=True)
    table = open_table(file, encoding, form, list(dict.fromkeys(names.values())))
    if not table.header:
        if (first := next(tidy(table.rows), None)) is None:
            return
        table.rows = [first]  # for the error to show
    places = [table.place(name, named_by) for named_by, name in names.items()]
    pick, place, last, width = itemgetter(*places), places[0], max(places), len(table.header)
    heading = table.header[place] if table.delimiter and width > 1 else object()
    for number, cells in table.rows:
        if len(cells) != width:
            if len(cells) == 1 and not cells[0].strip():  # with one column, that is an empty text
                continue
            if any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{table.where(number)}: {len(cells):,} cells under {width:,} headings; "
                    f"put quotes around a text that contains {table.delimiter!r}"
                )
            if len(cells) <= last:
                column = table.header[last]
                raise InputError(f"{table.where(number)}: the row ends before column {column!r}")
        text = cells[place]
        if text == heading and cells == table.header:  # of a file that was joined on
            continue
        if type(text) is not str and not (type(text) is list and {*map(type, text)} <= {str, int}):
            fault = f"is {json.dumps(text, default=repr)[:40]}, not a text or a list of tokens"
            raise InputError(f"{table.where(number)}: {field!r} {fault}")
        yield pick(cells) if others else text

"""Named fields of records: in JSON, Parquet or Arrow, or in a table as a spreadsheet saves it."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from fastlm._base.errors import FastlmWarning, InputError
from fastlm._base.files import format_suffix
from fastlm.tables.delimited import ONE_COLUMN, Form
from fastlm.tables.table import SUFFIXES, has_headings, open_table

_STRING = r"""u?'[^'\\]*(?:\\.[^'\\]*)*'|u?"[^"\\]*(?:\\.[^"\\]*)*\""""
# NumPy prints strings without commas between them, and other objects may print without quotes.
_PRINTED_TOKEN = re.compile(rf"""\s*(?:({_STRING})(?:,|\s|$)|([^\s,'"\[\]]+)(?:,|$))""")


def holds_records(file: str) -> bool:
    """Go by the suffix. A .tsv file may be a table or plain text, and does not count."""
    return format_suffix(file) in SUFFIXES


def refuse_records(file: str) -> None:
    """Keys, quotes and the other columns would be taken for words."""
    if holds_records(file):
        raise InputError(
            f"{file} holds records: name the `field` that has the text "
            "(or, to read it as plain text, give it another suffix)"
        )


def read_field(file: str, field: str, encoding: str) -> Iterator[Any]:
    """Yield a text or a list of tokens for each record."""
    return (values[0] for _, values in read_records(file, encoding, field))


def read_records(
    file: str, encoding: str, field: str, **others: str
) -> Iterator[tuple[str, list[Any]]]:
    """Yield where each record is, and its text or tokens followed by its `others`, as stored.

    The keyword of each other field is the option that named it, such as `id_field`.
    """
    names = {"field": field, **others}
    form = Form(has_headings([field]), 1, (ONE_COLUMN, "\t", ",", ";", "|"), is_prose=True)
    table = open_table(file, encoding, form, list(dict.fromkeys(names.values())))
    if not table.header and not table.has_rows():
        return
    places = [table.place(name, option) for option, name in names.items()]
    has_warned = False
    for row in table.rows:
        values = table.pick(row, places)
        text, where = values[0], table.where(row)
        if not isinstance(text, str):
            if not (isinstance(text, list) and set(map(type, text)) <= {str, int}):
                shown = json.dumps(text, default=repr)[:40]
                raise InputError(f"{where}: {field!r} is {shown}, not a text or a list of tokens")
        elif text.startswith("[") and (tokens := _printed_tokens(text)) is not None:
            # The items may as well be sentences, so they are left for the tokeniser to cut.
            values[0] = " ".join(tokens)
            if not has_warned and (has_warned := any(len(t.split()) > 1 for t in tokens)):
                message = f"{where}: the items of a printed list are cut at their spaces too"
                advice = "to keep them whole, store the lists in JSON Lines or Parquet"
                warnings.warn(f"{message}; {advice}", FastlmWarning, stacklevel=2)
        yield where, values


def _printed_tokens(text: str) -> list[str] | None:
    """Read what a data frame writes for a list, such as ['red', 'fox']."""
    tokens, at, end = [], 1, len(text) - 1
    while at < end and (match := _PRINTED_TOKEN.match(text, at, end)):
        tokens.append(_unquoted(match[1]) if match[1] else match[2])
        at = match.end()
    is_remark = len(tokens) == 1 and text[1:end] == tokens[0]  # such as [deleted]
    return tokens if at == end and text[end] == "]" and not is_remark else None


def _unquoted(string: str) -> str:
    if "\\" in string:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError):
                return parse(string)
    return string.removeprefix("u")[1:-1]

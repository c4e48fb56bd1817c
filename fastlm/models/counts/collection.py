"""Reads the documents or the queries of a search, with their ids, from a file or a folder."""

import os
import re
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm.io.dataframes import as_text
from fastlm.io.decoding import read_lines, read_whole
from fastlm.io.files import PathLike, display_name, local_name
from fastlm.io.tables.columns import NUMBER, Sheet, find_roles, open_as_text
from fastlm.io.tables.delimited import Dialect, Row
from fastlm.text.sources.fields import read_field, refuse_records
from fastlm.text.sources.reader import list_files

_HEADINGS = {
    "id": [
        "id|(doc|document|query|topic|corpus|passage|article|paper|pmc?|[qdpu])(id|no|number)",
        "doc|document|query|topic|corpus|q|number|no|key|name|",
    ],
    "text": [
        "(full|doc|document|passage|query)?(text|title|body|contents?)",
        "abstract|doc|document|passage|query|question|sentence|description",
    ],
}
_STARTS_WITH_ID = re.compile(r"\S+\t")


class Collection(NamedTuple):
    ids: list[str]
    texts: list[str]


def read_collection(path: PathLike, with_ids: bool, encoding: str = "utf-8") -> Collection:
    """Read lines of `id<TAB>text`, or else number a file's lines or name a folder's files."""
    files = list_files(path)
    root = local_name(path)
    texts: dict[str, str] = {}
    for file in files:
        refuse_records(file)
        if with_ids:
            _add_lines_with_ids(texts, file, encoding)
        elif files == [root]:
            texts = {str(n): line for n, line in enumerate(read_lines(file, encoding), 1)}
            if len(texts) > 1 and all(map(_STARTS_WITH_ID.match, texts.values())):
                advice = "if those are their ids, give `ids`"
                warn(f"the lines of {display_name(path)} start with a word and a tab: {advice}")
        else:
            # A pattern's files keep their names: on another drive they have no relative path.
            name = Path(os.path.relpath(file, root) if os.path.isdir(root) else file).as_posix()
            name = os.fsencode(name).decode(errors="backslashreplace")
            texts[name] = read_whole(file, encoding).strip()
    return _collection(path, texts)


def read_record_collection(
    path: PathLike, field: str, id_field: str | None, encoding: str = "utf-8"
) -> Collection:
    """Read a field of each record. Without ids, records count from 1."""
    texts: dict[str, str] = {}
    named = {} if id_field is None else {"id_field": id_field}
    for file in list_files(path):
        for number, record in enumerate(read_field(file, field, encoding, **named), 1):
            text, value = record if named else (record, len(texts) + 1)
            name = as_text(value).strip() if type(value) in (str, int, float) else ""
            if name in texts or (text and not name):
                raise InputError(
                    f"{display_name(file)}, record {number:,}: its `id_field` must be a text or a "
                    f"number that no other record has, not {value!r:.60}"
                )
            if name:  # tokens are split again, or a query that is split otherwise misses them
                texts[name] = text if isinstance(text, str) else " ".join(map(str, text))
    return _collection(path, texts)


def _collection(path: PathLike, texts: dict[str, str]) -> Collection:
    if not any(map(str.strip, texts.values())):
        raise InputError(f"{display_name(path)} is empty: it has no text")
    return Collection(list(texts), list(texts.values()))


def _add_lines_with_ids(texts: dict[str, str], file: str, encoding: str) -> None:
    """Add each line's id, with its other cells as one text."""
    table = open_as_text(file, encoding, Dialect(_is_header, 2, ("\t",), prose=True))
    sheet = Sheet(table, _HEADINGS, "an id and a text")
    sheet.skip_titles(lambda row: _is_document(row, sheet))
    header = table.header
    if not header and sheet.sample and _may_be_header(sheet.sample[0], sheet):
        number, cells = sheet.sample[0]
        warn(
            f"{table.where(number)}: took {cells[0][:80]!r} for an id. If the line is "
            "a title, delete it; if it is a header, give `field` and `id_field`"
        )
    id_index = find_roles(header, _HEADINGS).get("id", 0)
    has_row_numbers = id_index > 0 and not header[0]  # as a data frame writes them
    for number, cells in chain(sheet.sample, sheet.rest):  # tidying each cell would be slow
        if cells == header:
            continue
        name = cells.pop(id_index).strip() if id_index < len(cells) else ""
        text = "\t".join(cells[1:] if has_row_numbers else cells).strip()
        if name in texts:
            raise InputError(f"{table.where(number)}: the id {name!r} is there twice")
        # An editor may have trimmed the tab after the number of an empty document.
        if name and (cells or name.isdecimal()):
            texts[name] = text
        elif name or text:
            raise InputError(
                f"{table.where(number)}: with `ids`, a line is an id, a tab and the text; "
                f"found {(name or text)[:60]!r}. For another table, give `field`"
            )


def _is_header(cells: list[str]) -> bool:
    return len(find_roles(cells, _HEADINGS)) == 2 and not any(map(NUMBER.fullmatch, cells))


def _is_document(row: Row, sheet: Sheet) -> bool:
    _, cells = row
    if len(cells) == 1:
        return cells[0].isdecimal()
    return not (_has_heading(cells) and sheet.stands_out(row, 1))


def _has_heading(cells: list[str]) -> bool:
    named = find_roles([cell for cell in cells[:2] if cell], _HEADINGS)
    return bool(named) and not any(map(str.isdecimal, cells[0]))


def _may_be_header(row: Row, sheet: Sheet) -> bool:
    _, cells = row
    is_title = " " in cells[0] and not any(cells[1:])
    return len(cells) > 1 and (is_title or _has_heading(cells) or sheet.stands_out(row, 1))

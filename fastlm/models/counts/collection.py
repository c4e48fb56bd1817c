"""Reads documents or queries, with their ids, from a file or a folder."""

import os
import re
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm.io.decoding import read_lines, read_whole
from fastlm.io.files import PathLike, display_name, local_name
from fastlm.io.tables.columns import NUMBER, Sheet, as_text, find_roles, open_texts
from fastlm.io.tables.delimited import Form, Row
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
    for file in files:
        refuse_records(file)
    if with_ids:
        found: dict[str, str] = {}
        for file in files:
            _add_named_lines(found, file, encoding)
        ids, texts = list(found), list(found.values())
    elif files == [local_name(path)]:
        texts = list(read_lines(path, encoding))
        ids = list(map(str, range(1, len(texts) + 1)))
        if len(texts) > 1 and all(map(_STARTS_WITH_ID.match, texts)):
            advice = "if those are their ids, give `ids`"
            message = f"the lines of {display_name(path)} start with a word and a tab: {advice}"
            warn(message)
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
    """Read a field of each record. Without ids, records count from 1."""
    found: dict[str, str] = {}
    named = {} if id_field is None else {"id_field": id_field}
    for file in list_files(path):
        for number, record in enumerate(read_field(file, field, encoding, **named), 1):
            text, name = record if named else (record, str(len(found) + 1))
            if type(name) is str:
                name = name.strip()
            elif type(name) in (int, float):
                name = as_text(name)
            else:
                where = f"{display_name(file)}, record {number:,}"
                raise InputError(f"{where}: the `id_field` {id_field!r} is no text or number")
            if not name and not text:
                continue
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


def _add_named_lines(found: dict[str, str], file: str, encoding: str) -> None:
    """Add each line's id, with its other cells as one text."""
    form = Form(_is_header, 2, ("\t",), has_documents=True)
    sheet = Sheet(open_texts(file, encoding, form, None))
    sheet.skip_titles(lambda row: _is_document(row, sheet), _HEADINGS)
    header, where = sheet.table.header, sheet.table.where
    if not header and sheet.sample and _may_be_header(first := sheet.sample[0], sheet):
        warn(
            f"{where(first[0])}: took {first[1][0][:80]!r} for an id. If the line is "
            "a title, delete it; if it is a header, give `field` and `id_field`"
        )
    place = find_roles(header, _HEADINGS).get("id", 0)
    start = int(place > 0 and not header[0])  # past the row numbers of a data frame
    for number, cells in chain(sheet.sample, sheet.rest):  # tidying each cell would be slow
        if cells == header:
            continue
        name = cells.pop(place).strip() if place < len(cells) else ""
        text = "\t".join(cells[1:] if start else cells).strip()
        if name in found:
            raise InputError(f"{where(number)}: the id {name!r} is there twice")
        # An editor may have trimmed the tab after the number of an empty document.
        if name and (cells or name.isdecimal()):
            found[name] = text
        elif name or text:
            raise InputError(
                f"{where(number)}: with `ids`, a line is an id, a tab and the text; "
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

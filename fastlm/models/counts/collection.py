"""Reads the documents or the queries of a search, with their ids, from a file or a folder."""

import os
import re
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from fastlm._base.errors import InputError
from fastlm.formats import beir
from fastlm.io.container import is_container
from fastlm.io.dataframes import as_text
from fastlm.io.decoding import read_lines
from fastlm.io.files import PathLike, display_name, local_name
from fastlm.io.tables.columns import NUMBER, Sheet, find_roles, open_as_text
from fastlm.io.tables.delimited import Dialect, Row
from fastlm.io.tables.headers import TEXT
from fastlm.io.tables.table import TableFile, list_names
from fastlm.text.sources.fields import Field, as_string, read_document, read_field
from fastlm.text.sources.file_forms import has_record_suffix, head_lines, is_table
from fastlm.text.sources.listing import list_files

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
    """Documents or queries, as `read_beir` returns them.

    Attributes:
        ids: a distinct string for each.
        texts: the text of each.
        is_numbered: whether the ids only count a file's lines or records, from 1.

    Example:
        >>> import fastlm
        >>> documents = fastlm.evaluate.Collection(["a", "b"], ["fat cat", "fat rat"])
        >>> fastlm.InvertedIndex().fit(documents.texts, ids=documents.ids).search("rat")[0].id
        'b'
    """

    ids: list[str]
    texts: list[str]
    is_numbered: bool = False


def with_beir_ids(source: Any, ids: Any, texts: Any) -> tuple[Any, Any, Any]:
    """Let a folder in BEIR's layout give the documents of a fit, with their ids and texts."""
    if not beir.is_beir(source):
        return source, ids, texts
    corpus = read_collection(source, False)
    return (
        corpus.texts,
        corpus.ids if ids is None else ids,
        corpus.texts if texts is None else texts,
    )


def read_collection(
    path: PathLike,
    with_ids: bool,
    encoding: str = "utf-8",
    field: Field | None = None,
    id_field: str | None = None,
) -> Collection:
    """Read the rows of tables, lines of `id<TAB>text`, a file's lines, or a folder's files."""
    if beir.is_beir(path):
        path = beir.records_file(path, "corpus")
    root = local_name(path)
    files = [file for file in list_files(path) if file == root or not is_container(file)]
    if id_field is None and files == [root] and (fields := beir.text_fields(root, encoding)):
        field = field or fields
        id_field = beir.ID
    if with_ids and all(map(has_record_suffix, files)):
        id_field = id_field or "id"
    if files == [root] and not (with_ids or field or id_field or has_record_suffix(root)):
        _refuse_ids(root, encoding)
    if field or id_field or (not with_ids and all(is_table(file, encoding) for file in files)):
        return _collection(path, _read_records(files, field, id_field, encoding), id_field is None)
    texts: dict[str, str] = {}
    for file in files:
        if with_ids:
            _add_lines_with_ids(texts, file, encoding)
        elif files == [root]:
            texts = {str(n): line for n, line in enumerate(read_lines(file, encoding), 1)}
        else:
            # A pattern's files keep their names: on another drive they have no relative path.
            name = Path(os.path.relpath(file, root) if os.path.isdir(root) else file).as_posix()
            name = os.fsencode(name).decode(errors="backslashreplace")
            texts[name] = read_document(file, encoding).strip()
    return _collection(path, texts, files == [root] and not with_ids)


def _refuse_ids(file: str, encoding: str) -> None:
    lines = list(filter(str.strip, head_lines(file, encoding)))
    if len(lines) > 1 and all(map(_STARTS_WITH_ID.match, lines)):
        starts = {line.partition("\t")[0] for line in lines}
        has_text_column = TEXT in lines[0].lower().replace('"', "").split("\t")
        if len(starts) == len(lines) and " " in "".join(lines) and not has_text_column:
            raise InputError(
                f"the lines of {display_name(file)} start with a word and a tab, as in "
                f"{lines[0][:40]!r}: if those are their ids, give `ids`; or else give `field` "
                "the columns with text, by heading or by number from 1"
            )


def _read_records(
    files: list[str], field: Field | None, id_field: str | None, encoding: str
) -> dict[str, str]:
    """Read a field of each record. Without ids, records count from 1."""
    texts: dict[str, str] = {}
    named = {} if id_field is None else {"id_field": id_field}
    for file in files:
        for number, record in enumerate(read_field(file, field, encoding, "field", **named), 1):
            text, value = record if named else (record, len(texts) + 1)
            name = as_text(value).strip() if type(value) in (str, int, float) else ""
            if name in texts or (text and not name):
                raise InputError(
                    f"{display_name(file)}, record {number:,}: its `id_field` must be a text or a "
                    f"number that no other record has, not {value!r:.60}"
                )
            if name:  # tokens are split again, or a query that is split otherwise misses them
                texts[name] = as_string(text)
    return texts


def _collection(path: PathLike, texts: dict[str, str], is_numbered: bool) -> Collection:
    if not any(map(str.strip, texts.values())):
        raise InputError(f"{display_name(path)} is empty: it has no text")
    return Collection(list(texts), list(texts.values()), is_numbered)


def _add_lines_with_ids(texts: dict[str, str], file: str, encoding: str) -> None:
    """Add each line's id and text."""
    table = open_as_text(file, encoding, Dialect(_is_header, 2, ("\t",), prose=True))
    sheet = Sheet(table, _HEADINGS, "an id and a text", "id_field")
    sheet.skip_titles(lambda row: _is_document(row, sheet))
    header = table.header
    if not header and sheet.sample and _may_be_header(sheet.sample[0], sheet):
        number, cells = sheet.sample[0]
        raise InputError(
            f"{table.where(number)}: {cells[0][:80]!r} could be an id, a title or a heading. If "
            "the line is a title, delete it; or else give `field` and `id_field`"
        )
    wide = [row for row in sheet.sample if any(row[1][2:])]
    if not header and 2 * len(wide) > len(sheet.sample):
        raise InputError(
            f"{table.where(wide[0][0])}: expected an id and a text, and found "
            f"{list_names(wide[0][1])}. Give `field` and `id_field` their columns' numbers from 1"
        )
    id_index = find_roles(header, _HEADINGS).get("id", 0)
    text_index = _text_index(table, id_index)
    for number, cells in chain(sheet.sample, sheet.rest):  # tidying each cell would be slow
        if cells == header:
            continue
        name = "".join(cells[id_index : id_index + 1]).strip()
        stop = text_index + 1 if text_index < len(header) - 1 else None  # a last text may have tabs
        text = "\t".join(cells[text_index:stop]).strip()
        if name in texts:
            raise InputError(f"{table.where(number)}: the id {name!r} is there twice")
        # An editor may have trimmed the tab after the number of an empty document.
        if name and (cells[1:] or name.isdecimal()):
            texts[name] = text
        elif name or text:
            raise InputError(
                f"{table.where(number)}: with `ids`, a line is an id, a tab and the text; "
                f"found {(name or text)[:60]!r}. For another table, give `field`"
            )


def _text_index(table: TableFile, id_index: int) -> int:
    """Find the column headed "text", or the only one beside the ids and any row numbers."""
    others = [index for index, heading in enumerate(table.header) if heading and index != id_index]
    if len(others) > 1:
        return table.index(TEXT, "field")
    return others[0] if others else 1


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

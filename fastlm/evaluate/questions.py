"""The questions of an analogy set."""

import re
from dataclasses import replace

from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm.evaluate.sets import QUESTION_HEADINGS, filled, is_section
from fastlm.io.files import PathLike, display_name
from fastlm.io.tables.columns import Columns, Sheet, find_roles
from fastlm.io.tables.delimited import Row
from fastlm.io.tables.table import TableFile

Questions = dict[str, list[list[str]]]

_WORDS = list(QUESTION_HEADINGS)[:4]


def parse_questions(table: TableFile, path: PathLike, columns: Columns | None = None) -> Questions:
    """Group questions by the ": section" lines above them, or by a column of sections."""
    starts = [row for row in table.rows if is_section(row[1])]
    sheet = Sheet(replace(table, rows=[row for row in table.rows if not is_section(row[1])]))
    above = [row for row in sheet.sample if not starts or row < starts[0]]
    if above != sheet.sample and not any(_is_question(row, sheet) for row in above):
        del sheet.sample[: len(above)]  # a title or a header
    elif above:
        sheet.skip_titles(lambda row: _is_question(row, sheet), QUESTION_HEADINGS)
    if starts and len(above) == 1 and above[0] in sheet.sample:
        where = table.where(above[0][0])
        warn(f"{where}: took this for a question. Start a title with '# '")
    places = _question_places(sheet, columns) if sheet.sample else {}
    sections: Questions = {}
    name, width = "all", max(sheet.width, len(sheet.table.header))
    for number, cells in sorted([*starts, *sheet]):
        if is_section(cells):
            name = " ".join(filled(cells))[1:].strip()
            continue
        named = {role: cells[at] for role, at in places.items() if at < len(cells)}
        question = filled([named.get(role, "") for role in _WORDS])
        if len(question) == 4 and not any(cells[width:]):
            sections.setdefault(named.get("section") or name, []).append(question)
        elif question or len(cells) < sheet.width:
            raise sheet.unclear("four words or ': section'", (number, cells))
    if not sections:
        raise InputError(f"{display_name(path)} holds no analogy questions of four words")
    return sections


def _is_question(row: Row, sheet: Sheet) -> bool:
    _, cells = row
    is_header = len(find_roles(cells, QUESTION_HEADINGS)) > 3
    is_header |= sum(bool(re.fullmatch(r"\D+[1-4]", cell)) for cell in cells) > 1 and not any(
        re.search(r"\D[1-4]$", other[1][-1]) for other in sheet.sample[1:] if other != row
    )
    is_full = len(filled(cells)) >= 4 and not any(cells[sheet.width :])
    return is_full and not is_header and not (sheet.width > 4 and sheet.stands_out(row))


def _question_places(sheet: Sheet, columns: Columns | None) -> dict[str, int]:
    if columns is not None:
        return sheet.given(columns, list(QUESTION_HEADINGS), 4)
    places = sheet.named(QUESTION_HEADINGS)
    missing, spare = [role for role in _WORDS if role not in places], sheet.spare(places)
    if len(spare) > len(missing):
        spare = [place for place in spare if not sheet.is_numeric(place)]
    if missing and len(spare) != len(missing):
        raise sheet.unclear("four words or ': section'")
    return places | dict(zip(missing, spare, strict=False))

"""Reads the rows of analogy and similarity sets as they are published, and tells them apart."""

import re
from dataclasses import replace

from fastlm._base.warning import warn
from fastlm.io.files import PathLike
from fastlm.io.tables.columns import NUMBER, Columns, Sheet, open_texts, plain, split_columns
from fastlm.io.tables.delimited import Form, tidy
from fastlm.io.tables.table import TableFile

_WORD = "(word|term|concept|w)"
PAIR_HEADINGS = {
    "word1": [f"{_WORD}[1a]", "a"],
    "word2": [f"{_WORD}[2b]", "b"],
    "score": [
        *("simlex999", r"human\(mean\)", "score", "similarity", "sim", "mean"),
        "(avg|average|mean|human|gold|sim|similarity)(score|rating)|rating|relatedness|gold",
    ],
}
QUESTION_HEADINGS = {
    "word1": [f"{_WORD}[1a]", "a"],
    "word2": [f"{_WORD}[2b]", r"a\*", "b"],
    "word3": [f"{_WORD}[3c]", "c", "b"],
    "word4": [f"{_WORD}[4d]", r"d|b\*", "answer|expected", "target"],
    "section": ["section", "category|type|relation"],
}
_FORM = Form(
    is_header=lambda cells: (
        {"word1", "word2"} <= {re.sub("^term", "word", plain(c)) for c in cells}
    ),
    width=3,
    comments=("#",),
    spaced=r"[^\s,;]+ +[^\s,;]+( +\d+(,\d+)?)+",  # decimal commas
)


def read_rows(path: PathLike, encoding: str, columns: Columns | None = None) -> TableFile:
    """Read a set whole. One that was typed may mix tabs with spaces, or align words by tabs."""
    table = open_texts(path, encoding, _FORM, columns)
    tidied = tidy(table.rows, table.header)
    rows = [(n, cells[0].split() if len(cells) == 1 else cells) for n, cells in tidied]
    if table.delimiter == "\t" and columns is None:
        lines = [c for c in (table.header, *(r[1] for r in rows)) if c and not is_section(c)]
        shapes = {tuple(place for place, cell in enumerate(cells) if cell) for cells in lines}
        if len(shapes) > 1 and len(set(map(len, shapes))) == 1 and len(set(map(len, lines))) > 1:
            advice = "If they hold empty cells, give `columns`"
            message = f"{table.name}: took tabs in a row for one, as if they align the words"
            warn(f"{message}. {advice}")
            table.header = filled(table.header)
            rows = [(number, filled(cells)) for number, cells in rows]
    return replace(table, rows=rows)


def filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell]


def is_section(cells: list[str]) -> bool:
    cells = filled(cells)
    return bool(cells) and cells[0].startswith(":") and (cells[0] == ":" or len(cells) < 4)


def holds_similarities(table: TableFile, columns: Columns | None = None) -> bool:
    """Tell a similarity set from an analogy set."""
    if columns is not None:
        return len(split_columns(columns)) <= len(PAIR_HEADINGS)
    sheet = Sheet(table)
    if "word3" in sheet.named(QUESTION_HEADINGS) or any(
        is_section(cells) and not NUMBER.fullmatch(cells[-1]) for _, cells in sheet.sample
    ):
        return False
    spare = sheet.spare({})
    words = [place for place in spare if not sheet.is_numeric(place)]
    return len(words) < 4 or any(place > words[0] for place in spare if place not in words)

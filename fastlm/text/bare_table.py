"""Texts and their labels in two columns without a header, as many data sets are published."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from fastlm._base.errors import InputError
from fastlm._base.files import format_suffix
from fastlm.tables.delimited import Form, tidy
from fastlm.tables.table import open_table

_SAMPLE_ROWS = 10_000


def read_bare_table(file: str, encoding: str) -> Iterator[tuple[str, str]]:
    """Yield each text with its label; or nothing, unless the table surely has this form."""
    delimiters = ("\t", ",", ";") if format_suffix(file) == ".csv" else ("\t",)
    table = open_table(file, encoding, Form(lambda _: 0, 2, delimiters, has_documents=True))
    rows = tidy(table.rows if table.delimiter else ())
    sample = list(islice(rows, _SAMPLE_ROWS))
    if (place := _label_place([cells for _, cells in sample])) is None:
        return
    for number, cells in chain(sample, rows):
        if len(cells) != 2:
            raise InputError(
                f"{table.where(number)}: expected a text and a label, and found {len(cells):,} "
                f"cells; put quotes around a text that contains {table.delimiter!r}"
            )
        yield cells[1 - place], cells[place]


def _label_place(rows: list[list[str]]) -> int | None:
    """Labels repeat, and texts mostly do not. Nor does a heading, but for joined files."""
    if not rows or len(rows[0]) != 2:
        return None
    pairs = [row for row in rows if len(row) == 2]
    columns = [Counter(column) for column in zip(*pairs, strict=True)]
    repeating = [place for place in (0, 1) if 2 * len(columns[place]) <= len(pairs)]
    if len(repeating) != 1 or 2 * len(pairs) < len(rows):
        return None
    place = repeating[0]
    return place if columns[place][rows[0][place]] > pairs.count(rows[0]) else None

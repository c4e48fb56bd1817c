"""Texts and their labels in two columns without a header, as many data sets are published."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from fastlm._base.errors import InputError
from fastlm.io.files import format_suffix
from fastlm.io.tables.delimited import Dialect, Row, tidy
from fastlm.io.tables.table import open_table

_SAMPLE_ROWS = 10_000


def read_headerless_table(file: str, encoding: str) -> Iterator[tuple[str, str]] | None:
    """Return each text with its label; or None, unless the table surely has this form."""
    delimiters = "\t,;" if format_suffix(file) == ".csv" else "\t"
    found = {d: labels for d in delimiters if (labels := _find_labels(_rows(file, encoding, d)))}
    if found.keys() == {",", ";"}:  # either could be part of the texts
        return None
    return next((_pairs(file, encoding, d, *labels) for d, labels in found.items()), None)


def _pairs(
    file: str, encoding: str, delimiter: str, label_index: int, labels: Counter[str]
) -> Iterator[tuple[str, str]]:
    for number, cells in _rows(file, encoding, delimiter):
        if len(cells) > 2:
            raise InputError(
                f"{file}, line {number:,}: expected a text and a label, and found "
                f"{len(cells):,} cells; put quotes around a text that contains {delimiter!r}"
            )
        if len(cells) == 2:
            yield cells[1 - label_index], cells[label_index]
        else:  # a title is a text without a label
            yield ("", cells[0]) if cells[0] in labels else (cells[0], "")


def _rows(file: str, encoding: str, delimiter: str) -> Iterator[Row]:
    table = open_table(file, encoding, Dialect(lambda _: 0, 2, (delimiter,), prose=True))
    for number, cells in tidy(table.rows if table.delimiter else ()):
        yield number, [cell for cell in cells if cell]


def _find_labels(rows: Iterator[Row]) -> tuple[int, Counter[str]] | None:
    """Return the index of the column whose cells repeat, and their counts."""
    sample = [cells for _, cells in islice(rows, _SAMPLE_ROWS)]
    pairs = [cells for cells in sample if len(cells) == 2]
    columns = enumerate(map(Counter, zip(*pairs, strict=True)))
    repeating = [(index, counts) for index, counts in columns if 2 * len(counts) <= len(pairs)]
    if 2 * len(pairs) <= len(sample) or len(repeating) != 1:
        return None
    index, counts = repeating[0]
    # A heading repeats only with its whole row, in files that were joined.
    return repeating[0] if counts[pairs[0][index]] > pairs.count(pairs[0]) else None

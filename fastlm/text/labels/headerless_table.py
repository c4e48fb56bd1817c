"""Texts and their labels in two columns without a header, as many data sets are published."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from fastlm._base.errors import InputError
from fastlm.io.files import display_name, format_suffix
from fastlm.io.tables.delimited import Form, Row, tidy
from fastlm.io.tables.table import open_table

_SAMPLE_ROWS = 10_000


def read_bare_table(file: str, encoding: str) -> Iterator[tuple[str, str]]:
    """Yield each text with its label; or nothing, unless the table surely has this form."""
    fitting = {
        delimiter: found
        for delimiter in ("\t,;" if format_suffix(file) == ".csv" else "\t")
        if (found := _find_labels(_rows(file, encoding, delimiter)))
    }
    if not fitting:
        return
    if len(fitting) > 1 and "\t" not in fitting:
        raise InputError(
            f"{display_name(file)} has no header, and both ',' and ';' would cut it into texts and "
            "labels: start it with a line that names the columns text and label"
        )
    delimiter, (place, labels) = next(iter(fitting.items()))
    for number, cells in _rows(file, encoding, delimiter):
        if len(cells) > 2:
            raise InputError(
                f"{display_name(file)}, line {number:,}: expected a text and a label, and found "
                f"{len(cells):,} cells; put quotes around a text that contains {delimiter!r}"
            )
        if len(cells) == 2:
            yield cells[1 - place], cells[place]
        else:  # a title is a text without a label
            yield ("", cells[0]) if cells[0] in labels else (cells[0], "")


def _rows(file: str, encoding: str, delimiter: str) -> Iterator[Row]:
    table = open_table(file, encoding, Form(lambda _: 0, 2, (delimiter,), has_documents=True))
    for number, cells in tidy(table.rows if table.delimiter else ()):
        yield number, [cell for cell in cells if cell]


def _find_labels(rows: Iterator[Row]) -> tuple[int, Counter[str]] | None:
    """Labels repeat, and texts mostly do not. Nor does a heading, but for joined files."""
    sample = [cells for _, cells in islice(rows, _SAMPLE_ROWS)]
    pairs = [cells for cells in sample if len(cells) == 2]
    if 2 * len(pairs) <= len(sample):
        return None
    columns = [Counter(column) for column in zip(*pairs, strict=True)]
    repeating = [place for place in (0, 1) if 2 * len(columns[place]) <= len(pairs)]
    if len(repeating) != 1:
        return None
    labels = columns[place := repeating[0]]
    return (place, labels) if labels[pairs[0][place]] > pairs.count(pairs[0]) else None

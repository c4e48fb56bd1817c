"""Tells the header of a table of texts from a row of data, where no heading was named."""

import re
from collections.abc import Iterable, Sequence

TEXT = "text"
"""The heading of the column that is read if none is named."""

_USUAL_HEADINGS = frozenset(
    [
        "text",
        "body",
        "content",
        "sentence",
        "review",
        "abstract",
        "document",
        "message",
        "tweet",
        "comment",
        "title",
        "headline",
        "description",
        "question",
        "answer",
        "query",
        "passage",
        "summary",
        "id",
        "docid",
        "doc_id",
        "index",
        "idx",
        "label",
        "labels",
        "class",
        "category",
        "tag",
        "tags",
        "target",
        "sentiment",
        "rating",
        "score",
        "author",
        "user",
        "date",
        "url",
        "source",
        "language",
    ]
)
_HEADING = re.compile(r"[^\W\d][\w.:#()/-]{0,39}( [\w#()/-]{1,20}){0,2}")
_DIGIT = re.compile(r"\d")


def count_usual_headings(cells: Iterable[str]) -> int:
    return len(_USUAL_HEADINGS.intersection(cell.strip(' "').lower() for cell in cells))


def is_header(cells: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Say if a row has only names, and either a usual one or one that is unlike its column."""
    names = list(filter(None, cells))  # a data frame's row numbers have no heading
    if len(names) > 1 and names == list(map(str, range(len(names)))):  # as a data frame writes
        return True
    rows = [row for row in below if len(row) == len(cells) and row != cells]
    columns = list(zip(cells, zip(*rows, strict=True), strict=False))
    if any(top in column for top, column in columns if top):
        return False
    usual = count_usual_headings(names)
    if usual > 1 or TEXT in map(str.lower, names):
        return True
    if not all(map(_HEADING.fullmatch, names)):
        return False
    return bool(usual) or (len(rows) > 1 and any(_stands_out(*column) for column in columns))


def _stands_out(top: str, column: Sequence[str]) -> bool:
    """Say if it lacks the digits, or the spaces, that all the cells below it have."""
    if not _DIGIT.search(top) and all(map(_DIGIT.search, column)):
        return True
    return " " not in top and all(" " in cell for cell in column)

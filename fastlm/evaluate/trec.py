"""Reads runs and relevance judgements, in TREC's forms and as plain tables."""

import csv
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from fastlm._base.decoding import read_lines
from fastlm._base.errors import InputError
from fastlm._base.files import PathLike, display_name

_QUERY_COLUMN = re.compile(r"#?((query|topic|question)([ _-]?(id|no|number))?|q[ _-]?id)", re.I)
_DOCUMENT_COLUMN = re.compile(r"(doc|document|corpus|passage)([ _-]?(id|no|number))?|[dp]id", re.I)
_GRADE_COLUMN = re.compile(r"rel(evance|evant|evancy)?|grade|score|label|judge?ment", re.I)


class _Row(NamedTuple):
    where: str
    fields: list[str]
    has_separator: bool


def _rows(path: PathLike, encoding: str) -> Iterator[_Row]:
    """Cut each line that is not blank or a comment."""
    name = display_name(path)
    for number, line in enumerate(read_lines(path, encoding), 1):
        text = line.strip()
        separator = next((s for s in "\t;," if s in text), None)
        fields = text.split()
        # A TREC line is cut at any white space, and its ids may hold commas.
        is_trec = len(fields) in (4, 6) and fields[1] in ("0", "Q0")
        if separator and not is_trec and len(text) <= csv.field_size_limit():
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
            fields = [cell.strip() for cell in cells if cell.strip()]
        if fields and not text.startswith("# "):
            yield _Row(f"{name}, line {number:,}", fields, bool(separator) and not is_trec)


def _number(field: str, what: str, where: str) -> float:
    try:
        if not math.isnan(value := float(field)):
            return value
    except ValueError:
        pass
    raise InputError(f"{where}: the {what} must be a number, not {field[:40]!r}")


def _named_columns(header: list[str]) -> list[int]:
    """Find the query, the document and any grade in a header. Other lines give nothing."""
    patterns = _QUERY_COLUMN, _DOCUMENT_COLUMN, _GRADE_COLUMN
    found = [[i for i, name in enumerate(header) if p.fullmatch(name)] for p in patterns]
    return [places[0] for places in found if places] if found[0] and found[1] else []


def read_judgements(path: PathLike, *, encoding: str = "utf-8") -> dict[str, set[str]]:
    """Return each query's relevant documents: those with a grade above 0, or with none.

    A line is `query document`, `query document grade` or TREC's `query 0 document grade`,
    unless a header names the columns.
    """
    rows = list(_rows(path, encoding))
    header = next((i for i, row in enumerate(rows[:10]) if _named_columns(row.fields)), -1)
    if len(rows) == header + 1:
        raise InputError(f"{display_name(path)} holds no judgements")
    width = len(rows[header + 1].fields)
    columns = {2: [0, 1], 3: [0, 1, 2], 4: [0, 2, 3]}.get(width, [])
    if header >= 0:
        names = rows[header].fields
        # The row numbers that pandas and R write have no name.
        width = len(names) + (unnamed := int(width == len(names) + 1))
        columns = [column + unnamed for column in _named_columns(names)]
        if len(columns) == 2 and len(names) > 2 and columns[1] < width - 1:
            columns.append(width - 1)
    relevant: dict[str, set[str]] = {}
    for where, fields, has_separator in rows[header + 1 :]:
        # Without this, a title of two words above a table would pass for a judgement.
        is_loose = rows[-1].has_separator and not has_separator
        if not columns or len(fields) != width or is_loose:
            raise InputError(
                f"{where}: expected a query, a document and perhaps a grade, in the same columns "
                f"on every line; found {' | '.join(fields)[:80]!r}"
            )
        query, document, *grade = (fields[column] for column in columns)
        documents = relevant.setdefault(query, set())
        if not grade or _number(grade[0], "grade", where) > 0:
            documents.add(document)
    return relevant


def read_run(path: PathLike, *, encoding: str = "utf-8") -> dict[str, list[str]]:
    """Return each query's documents, by score and then by rank.

    A line is TREC's `query Q0 document rank score tag`.
    """
    run: dict[str, dict[str, tuple[float, float]]] = {}
    for where, fields, _ in _rows(path, encoding):
        if not run and _named_columns(fields):
            continue
        if len(fields) != 6:
            raise InputError(
                f"{where}: expected 'query Q0 document rank score tag', and found "
                f"{' | '.join(fields)[:80]!r}"
            )
        query, _q0, document, rank, score, _tag = fields
        hits = run.setdefault(query, {})
        if document in hits:
            raise InputError(f"{where}: query {query!r} has the document {document!r} twice")
        hits[document] = -_number(score, "score", where), _number(rank, "rank", where)
    return {query: sorted(hits, key=hits.__getitem__) for query, hits in run.items()}

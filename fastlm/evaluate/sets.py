"""Reads analogy and similarity sets in the forms that they are published in."""

import csv
import math
import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from fastlm._base.decoding import read_lines
from fastlm._base.errors import FastlmWarning, InputError
from fastlm._base.files import PathLike, display_name

_SCORE = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.I | re.ASCII)
# What headers call the column of scores, in sets that have other numbers too.
_SCORE_COLUMNS = ("simlex999", "human (mean)", "score", "similarity", "sim", "mean")
_NO_SCORES = ("nan", "na", "n/a", "#n/a", "null", "inf", "-inf")
_COLUMN_NAME = re.compile(r"[a-d]\*?|(word|term|w)[ _]?[1-4a-d]|answer|expected|target", re.I)


class Row(NamedTuple):
    line: int
    fields: list[str]


class Pair(NamedTuple):
    first: str
    second: str
    score: float


Questions = dict[str, list[list[str]]]


def read_rows(path: PathLike, encoding: str) -> list[Row]:
    """Cut the lines that are not blank or comments at the separator that most of them hold."""
    lines = [
        (number, text)
        for number, line in enumerate(read_lines(path, encoding), 1)
        if (text := line.strip()) and not text.startswith("#")
    ]
    separator = next(
        (s for s in "\t;," if 2 * sum(text.count(s) > 1 for _, text in lines) > len(lines)), None
    )
    rows = [Row(number, _split(text, separator)) for number, text in lines]
    return [row for row in rows if row.fields]


def _split(text: str, separator: str | None) -> list[str]:
    if separator is None or separator not in text or len(text) > csv.field_size_limit():
        return text.split()
    quoting: Any = csv.QUOTE_NONE if text.count('"') % 2 else csv.QUOTE_MINIMAL
    reader = csv.reader([text], delimiter=separator, skipinitialspace=True, quoting=quoting)
    return [field.strip() for field in next(reader) if field.strip()]


def holds_similarities(rows: list[Row]) -> bool:
    """Tell a similarity set from an analogy set."""
    if any(row.fields[0].startswith(":") and len(row.fields) < 3 for row in rows):
        return False
    if not any(len(row.fields) == 4 for row in rows):
        return True
    return 2 * sum(any(map(_SCORE.fullmatch, row.fields[2:])) for row in rows) >= len(rows)


def parse_questions(rows: list[Row], path: PathLike) -> Questions:
    """Group questions of four words by the ": section" lines above them."""
    sections: Questions = {}
    name, started = "all", False
    first_section = next((row.line for row in rows if row.fields[0].startswith(":")), 0)
    for line, fields in rows:
        if fields[0].startswith(":") and (fields[0] == ":" or len(fields) != 4):
            name, started = " ".join(fields)[1:].strip(), True
        elif len(fields) == 4 and (started or not _is_question_header(fields)):
            sections.setdefault(name, []).append(fields)
            started = True
        elif started or (line > first_section and line > rows[:3][-1].line):
            raise InputError(
                f"{display_name(path)}, line {line:,}: expected four words or ': section', "
                f"and found {len(fields)} fields"
            )
    if not sections:
        raise InputError(f"{display_name(path)} holds no analogy questions of four words")
    return sections


def _is_question_header(fields: list[str]) -> bool:
    return all(map(_COLUMN_NAME.fullmatch, fields))


def parse_pairs(rows: list[Row], path: PathLike) -> list[Pair]:
    """Read two words and a score from each row, below any title and header."""
    pairs = list(_pairs(rows, display_name(path)))
    if not pairs:
        raise InputError(f"{display_name(path)} holds no pairs of words with a score")
    return pairs


def _pairs(rows: list[Row], name: str) -> Iterator[Pair]:
    start = _first_pair(rows, name)
    header = [field.lower() for field in rows[start - 1].fields] if start else []
    width = len(rows[start].fields) if rows else 0
    # A first column that numbers the rows, as pandas and R write.
    skip = int(width > 3 and all(row.fields[0].isdecimal() for row in rows[start:]))
    named = [header.index(c) + width - len(header) for c in _SCORE_COLUMNS if c in header]
    for line, fields in rows[start:]:
        numbers = [i for i in range(skip + 2, len(fields)) if _SCORE.fullmatch(fields[i])]
        column = named[0] if named else min(numbers, default=-1)
        if column not in numbers or (len(fields) != width and column != skip + 2):
            raise InputError(
                f"{name}, line {line:,}: expected two words and a score, and found "
                f"{' | '.join(fields)[:80]!r}"
            )
        score = float(fields[column].replace(",", "."))
        if not math.isfinite(score):
            raise InputError(f"{name}, line {line:,}: the score is too large")
        yield Pair(fields[skip], fields[skip + 1], score)


def _first_pair(rows: list[Row], name: str) -> int:
    """Find where the pairs start. A first pair with a bad score must not pass for a title."""
    start = next((i for i, row in enumerate(rows[:10]) if _is_scored(row, rows[-1])), 0)
    for i in reversed(range(start)):
        fields = [field.lower() for field in rows[i].fields]
        if sum(bool(_COLUMN_NAME.fullmatch(f)) or f in _SCORE_COLUMNS for f in fields) > 1:
            return i + 1
    if start and rows[start - 1].fields[-1].lower() in _NO_SCORES:
        return start - 1
    if start:
        line, fields = rows[start - 1]
        warnings.warn(
            f"{name}, line {line:,}: took {' '.join(fields)[:80]!r} for a title or header, as it "
            "has no score. If it is one, start it with #",
            FastlmWarning,
            stacklevel=5,
        )
    return start


def _is_scored(row: Row, last: Row) -> bool:
    """Say if a row has a number where the last one first has. A title may hold a year."""
    scored = [[bool(_SCORE.fullmatch(field)) for field in r.fields[2:]] for r in (row, last)]
    if not any(scored[0]) or not any(scored[1]):
        return any(scored[0])
    column = scored[1].index(True)
    if scored[0].index(True) != column:
        return False
    value, usual = (float(r.fields[2 + column].replace(",", ".")) for r in (row, last))
    return not (1900 <= value <= 2100 and value.is_integer() and usual <= 100)

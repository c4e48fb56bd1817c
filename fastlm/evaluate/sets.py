"""Reads word similarity and analogy sets, such as WordSim-353, SimLex-999 and questions-words."""

import math
import re
from bisect import bisect

from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm.io.files import PathLike
from fastlm.io.tables.columns import NUMBER, Columns, Sheet, find_roles, open_as_text, parse_columns
from fastlm.io.tables.delimited import Dialect, Row, tidy
from fastlm.io.tables.table import TableFile

Questions = dict[str, list[list[str]]]
"""The questions of each section, as four words."""
WordPair = tuple[str, str, float]
"""Two words, and their score."""

_WORD = "(word|term|concept|w)"
_PAIR_HEADINGS = {
    "word1": [f"{_WORD}[1a]", "a"],
    "word2": [f"{_WORD}[2b]", "b"],
    "score": [
        *("simlex999", r"human\(mean\)", "score", "similarity", "sim", "mean"),
        "(avg|average|mean|human|gold|sim|similarity)(score|rating)|rating|relatedness|gold",
    ],
}
_QUESTION_HEADINGS = {
    "word1": [f"{_WORD}[1a]", "a"],
    "word2": [f"{_WORD}[2b]", r"a\*", "b"],
    "word3": [f"{_WORD}[3c]", "c", "b"],
    "word4": [f"{_WORD}[4d]", r"d|b\*", "answer|expected", "target"],
    "section": ["section", "category|type|relation"],
}
_SURE_HEADINGS = {"word1": ["(word|term)1"], "word2": ["(word|term)2"]}  # others may be words
_DIALECT = Dialect(
    is_header=lambda cells: len(find_roles(cells, _SURE_HEADINGS)) == 2,
    min_cells=3,
    comments=("#",),
    spaced=r"\s*[^\s,;]+ +[^\s,;]+( +\d+(,\d+)?)+\s*",  # decimal commas
)
_TAG_OR_ID = re.compile(r".|\D*\d+")
_NUMBERED_HEADING = re.compile(r"\D*\d+")  # as in "term3", or a data frame without names


def is_similarity_set(path: PathLike, encoding: str, columns: Columns | None = None) -> bool:
    """Tell a similarity set from an analogy set."""
    table, sections = _read_set(path, encoding, columns)
    if columns is not None:
        return len(parse_columns(columns)) <= len(_PAIR_HEADINGS)
    sheet = Sheet(table, _QUESTION_HEADINGS, "")
    if sections or "word3" in sheet.named_roles():
        return False
    unnamed = sheet.unnamed_columns({})
    words = [index for index in unnamed if not sheet.is_numeric(index)]
    return len(words) < 4 or any(index > words[0] for index in unnamed if index not in words)


def read_pairs(
    path: PathLike, encoding: str = "utf-8", columns: Columns | None = None
) -> list[WordPair]:
    """Read two words and a score from each row, below any title and header."""
    table, sections = _read_set(path, encoding, columns)
    aligned = [(number, list(filter(None, cells))) for number, cells in table.rows]
    if not (table.header or columns) and all(len(cells) == 3 for _, cells in aligned):
        table.rows = aligned  # as by a varying number of tabs
    sheet = Sheet(table, _PAIR_HEADINGS, "two words and a score")
    if sections:
        raise sheet.error((min(sections), [":" + sections[min(sections)]]))
    sheet.skip_titles(lambda row: _is_data(row, sheet, 3), columns)
    pairs = []
    unscored = []
    if sheet.sample:
        roles = _pair_roles(sheet) if columns is None else sheet.given_roles(columns, 3)
        # Each pair may have its own number of ratings after the score, unless a number could slip
        # into the score's column: one from before it, or the 7 of 7,5 between commas.
        may_slip = any(map(sheet.is_numeric, range(1, roles["score"])))
        may_slip |= table.delimiter == "," and bool(table.header)
        for row in sheet.select([roles[role] for role in _PAIR_HEADINGS], ragged=not may_slip):
            number, (first, second, text) = row
            score = float(text.replace(",", ".")) if NUMBER.fullmatch(text) else math.nan
            if not text:
                unscored.append(number)
            elif first and second and math.isfinite(score):
                pairs.append((first, second, score))
            else:
                raise sheet.error(row)
    if not pairs:
        raise InputError(f"{table.name} holds no pairs of words with a score")
    if unscored:
        more = f", and {len(unscored) - 1:,} more like it" if unscored[1:] else ""
        warn(f"{table.where(unscored[0])}: left out a pair that has no score{more}")
    return pairs


def read_questions(
    path: PathLike, encoding: str = "utf-8", columns: Columns | None = None
) -> Questions:
    """Group questions by the ": section" lines above them, or by a column of sections."""
    table, sections = _read_set(path, encoding, columns)
    sheet = Sheet(table, _QUESTION_HEADINGS, "four words or ': section'")
    starts = list(sections)
    above = [row for row in sheet.sample if starts and row[0] < starts[0]]
    if above != sheet.sample and not any(_is_data(row, sheet, 4) for row in above):
        del sheet.sample[: len(above)]  # a title or a header
    elif len(above) == 1:
        number, cells = above[0]
        raise InputError(
            f"{table.where(number)}: {' '.join(cells)[:80]!r} could be a title or a question. "
            "Start a title with '# ', or put a question below a line such as ': section'"
        )
    first_section = min(starts, default=math.inf)
    sheet.skip_titles(lambda row: row[0] > first_section or _is_data(row, sheet, 4), columns)
    if not sheet.sample:
        raise InputError(f"{table.name} holds no analogy questions of four words")
    roles = _question_roles(sheet) if columns is None else sheet.given_roles(columns, 4)
    names = ["all", *sections.values()]
    questions: Questions = {}
    indices = [roles[role] for role in _QUESTION_HEADINGS if role in roles]
    for number, cells in sheet.select(indices):
        if not all(cells[:4]):
            raise sheet.error((number, cells))
        section = "".join(cells[4:]) or names[bisect(starts, number)]
        questions.setdefault(section, []).append(list(cells[:4]))
    return questions


def _read_set(
    path: PathLike, encoding: str, columns: Columns | None
) -> tuple[TableFile, dict[int, str]]:
    """Return a set's rows, and apart from them the name of each ": section" by its line."""
    table = open_as_text(path, encoding, _DIALECT, columns)
    rows: list[Row] = []
    sections = {}
    for number, cells in tidy(table.rows, table.header):
        filled = list(filter(None, cells))
        # A colon may also be a word, of a pair or a question.
        is_pair = any(map(NUMBER.fullmatch, filled[2:]))
        if filled[0].startswith(":") and (filled[0] == ":" or len(filled) < 4) and not is_pair:
            sections[number] = " ".join(filled)[1:].strip()
        else:  # below any title, a typed set may have a row with spaces for its tabs
            is_typed = len(cells) == 1 and (table.header or (rows and rows[-1][1][1:]))
            rows.append((number, cells[0].split() if is_typed else cells))
    table.rows = rows
    return table, sections


def _is_data(row: Row, sheet: Sheet, size: int) -> bool:
    """Tell a pair or a question, which has `size` cells at least, from a title or a header."""
    cells = list(filter(None, row[1]))
    is_header = len(find_roles(cells, _QUESTION_HEADINGS)) >= 4
    if all(map(_NUMBERED_HEADING.fullmatch, cells)):
        is_header |= not any(_NUMBERED_HEADING.fullmatch(x) for x in sheet.sample[-1][1][1:2])
    is_too_long = size == 4 and any(row[1][sheet.width :])
    return len(cells) >= size and not (is_header or is_too_long or sheet.stands_out(row))


def _pair_roles(sheet: Sheet) -> dict[str, int]:
    """Without headings, the words are the columns of text, and the score the number after them."""
    roles = sheet.named_roles()
    missing = [role for role in ("word1", "word2") if role not in roles]
    unnamed = sheet.unnamed_columns(roles)
    if len(unnamed) > 3 - len(roles) and all(map(str.isdecimal, sheet.column(0))):
        unnamed = [index for index in unnamed if index]  # row numbers
    words = [index for index in unnamed if not sheet.is_numeric(index)]
    if len(words) < len(missing):  # words may be numbers
        words = unnamed[: len(missing)]
    numbers = [index for index in unnamed if index not in words]
    if not sheet.table.header and numbers and numbers[0] > 1 and not sheet.counts_rows(numbers[0]):
        # The single ratings and any remarks follow the mean.
        words = [index for index in words if index < numbers[0]]
        numbers = numbers[:1]
    if len(words) > len(missing):
        words = [i for i in words if not all(map(_TAG_OR_ID.fullmatch, sheet.column(i)))]
    if (missing and len(words) != len(missing)) or ("score" not in roles and len(numbers) != 1):
        raise sheet.error()
    if "score" not in roles:
        roles["score"] = numbers[0]
    return roles | dict(zip(missing, words, strict=False))


def _question_roles(sheet: Sheet) -> dict[str, int]:
    roles = sheet.named_roles()
    missing = [role for role in list(_QUESTION_HEADINGS)[:4] if role not in roles]
    words = sheet.unnamed_columns(roles)
    if len(words) > len(missing):
        words = [index for index in words if not sheet.is_numeric(index)]
    if missing and len(words) != len(missing):
        raise sheet.error()
    return roles | dict(zip(missing, words, strict=False))

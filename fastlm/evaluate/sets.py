"""Reads analogy and similarity sets in the forms that they are published in."""

import math
import re
import warnings
from dataclasses import replace
from typing import NamedTuple

from fastlm._base.errors import FastlmWarning, InputError
from fastlm._base.files import PathLike, display_name
from fastlm.tables.delimited import Form, Row, tidy
from fastlm.tables.sheet import NUMBER, Columns, Sheet, find_roles, open_texts, plain, split_columns
from fastlm.tables.table import TableFile

_WORD = "(word|term|concept|w)"
_PAIR = {
    "word1": [f"{_WORD}[1a]", "a"],
    "word2": [f"{_WORD}[2b]", "b"],
    "score": [
        *("simlex999", r"human\(mean\)", "score", "similarity", "sim", "mean"),
        "(avg|average|mean|human|gold|sim|similarity)(score|rating)|rating|relatedness|gold",
    ],
}
_QUESTION = {
    "word1": [f"{_WORD}[1a]", "a"],
    "word2": [f"{_WORD}[2b]", r"a\*", "b"],
    "word3": [f"{_WORD}[3c]", "c", "b"],
    "word4": [f"{_WORD}[4d]", r"d|b\*", "answer|expected", "target"],
    "section": ["section", "category|type|relation"],
}
_WORDS = list(_QUESTION)[:4]
_TAG_OR_ID = re.compile(r".|\D*\d+")
_NO_SCORES = ("nan", "na", "n/a", "#n/a", "null", "inf", "-inf")
_FORM = Form(
    is_header=lambda cells: (
        {"word1", "word2"} <= {re.sub("^term", "word", plain(c)) for c in cells}
    ),
    width=3,
    comments=("#",),
    spaced=r"[^\s,;]+ +[^\s,;]+( +\d+(,\d+)?)+",  # decimal commas
)


class Pair(NamedTuple):
    first: str
    second: str
    score: float


Questions = dict[str, list[list[str]]]


def read_rows(path: PathLike, encoding: str, columns: Columns | None = None) -> TableFile:
    """Read a set whole. One that was typed may mix tabs with spaces, or align words by tabs."""
    table = open_texts(path, encoding, _FORM, columns)
    tidied = tidy(table.rows, table.header)
    rows = [(n, cells[0].split() if len(cells) == 1 else cells) for n, cells in tidied]
    if table.delimiter == "\t" and columns is None:
        lines = [c for c in (table.header, *(r[1] for r in rows)) if c and not _is_section(c)]
        shapes = {tuple(place for place, cell in enumerate(cells) if cell) for cells in lines}
        if len(shapes) > 1 and len(set(map(len, shapes))) == 1 and len(set(map(len, lines))) > 1:
            advice = "If they hold empty cells, give `columns`"
            message = f"{table.name}: took tabs in a row for one, as if they align the words"
            warnings.warn(f"{message}. {advice}", FastlmWarning, stacklevel=3)
            table.header = _filled(table.header)
            rows = [(number, _filled(cells)) for number, cells in rows]
    return replace(table, rows=rows)


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _is_section(cells: list[str]) -> bool:
    cells = _filled(cells)
    return bool(cells) and cells[0].startswith(":") and (cells[0] == ":" or len(cells) < 4)


def holds_similarities(table: TableFile, columns: Columns | None = None) -> bool:
    """Tell a similarity set from an analogy set."""
    if columns is not None:
        return len(split_columns(columns)) <= len(_PAIR)
    sheet = Sheet(table)
    if "word3" in sheet.named(_QUESTION) or any(
        _is_section(cells) and not NUMBER.fullmatch(cells[-1]) for _, cells in sheet.sample
    ):
        return False
    spare = sheet.spare({})
    words = [place for place in spare if not sheet.is_numeric(place)]
    return len(words) < 4 or any(place > words[0] for place in spare if place not in words)


def parse_questions(table: TableFile, path: PathLike, columns: Columns | None = None) -> Questions:
    """Group questions by the ": section" lines above them, or by a column of sections."""
    starts = [row for row in table.rows if _is_section(row[1])]
    sheet = Sheet(replace(table, rows=[row for row in table.rows if not _is_section(row[1])]))
    above = [row for row in sheet.sample if not starts or row < starts[0]]
    if above != sheet.sample and not any(_is_question(row, sheet) for row in above):
        del sheet.sample[: len(above)]  # a title or a header
    elif above:
        sheet.skip_titles(lambda row: _is_question(row, sheet), _QUESTION)
    if starts and len(above) == 1 and above[0] in sheet.sample:
        where = table.where(above[0][0])
        sheet.warn(f"{where}: took this for a question. Start a title with '# '")
    places = _question_places(sheet, columns) if sheet.sample else {}
    sections: Questions = {}
    name, width = "all", max(sheet.width, len(sheet.table.header))
    for number, cells in sorted([*starts, *sheet]):
        if _is_section(cells):
            name = " ".join(_filled(cells))[1:].strip()
            continue
        named = {role: cells[at] for role, at in places.items() if at < len(cells)}
        question = _filled([named.get(role, "") for role in _WORDS])
        if len(question) == 4 and not any(cells[width:]):
            sections.setdefault(named.get("section") or name, []).append(question)
        elif question or len(cells) < sheet.width:
            raise sheet.unclear("four words or ': section'", (number, cells))
    if not sections:
        raise InputError(f"{display_name(path)} holds no analogy questions of four words")
    return sections


def _is_question(row: Row, sheet: Sheet) -> bool:
    _, cells = row
    is_header = len(find_roles(cells, _QUESTION)) > 3
    is_header |= sum(bool(re.fullmatch(r"\D+[1-4]", cell)) for cell in cells) > 1 and not any(
        re.search(r"\D[1-4]$", other[1][-1]) for other in sheet.sample[1:] if other != row
    )
    is_full = len(_filled(cells)) >= 4 and not any(cells[sheet.width :])
    return is_full and not is_header and not (sheet.width > 4 and sheet.stands_out(row))


def _question_places(sheet: Sheet, columns: Columns | None) -> dict[str, int]:
    if columns is not None:
        return sheet.given(columns, list(_QUESTION), 4)
    places = sheet.named(_QUESTION)
    missing, spare = [role for role in _WORDS if role not in places], sheet.spare(places)
    if len(spare) > len(missing):
        spare = [place for place in spare if not sheet.is_numeric(place)]
    if missing and len(spare) != len(missing):
        raise sheet.unclear("four words or ': section'")
    return places | dict(zip(missing, spare, strict=False))


def parse_pairs(table: TableFile, path: PathLike, columns: Columns | None = None) -> list[Pair]:
    """Read two words and a score from each row, below any title and header."""
    sheet = Sheet(table)
    sheet.skip_titles(lambda row: _is_pair(row, sheet), _PAIR)
    pairs, unscored = [], []
    places = _pair_places(sheet, columns) if sheet.sample else []
    numeric = [place for place in range(max(places, default=0)) if sheet.is_numeric(place)]
    for number, own in sheet:
        cells = own + [""] * (max(places) + 1 - len(own))
        first, second, score = (cells[place] for place in places)
        # Each pair may have its own number of ratings after the score, but not before it.
        is_shifted = len(own) != sheet.width and not all(
            NUMBER.fullmatch(cells[place]) for place in numeric
        )
        # With commas between cells, 7,5 would pass for 7.
        is_shifted |= table.delimiter == "," and any(cells[len(sheet.table.header) or len(cells) :])
        if not score and len(own) >= sheet.width:
            unscored += [number] * bool(first or second)
        elif is_shifted or not (first and second and NUMBER.fullmatch(score)):
            raise sheet.unclear("two words and a score", (number, own))
        elif math.isfinite(value := float(score.replace(",", "."))):
            pairs.append(Pair(first, second, value))
        else:
            raise InputError(f"{table.where(number)}: the score is too large")
    if not pairs:
        raise InputError(f"{display_name(path)} holds no pairs of words with a score")
    if unscored:
        more = f", and {len(unscored) - 1:,} more like it" * (len(unscored) > 1)
        sheet.warn(f"{table.where(unscored[0])}: left out a pair that has no score{more}")
    return pairs


def _is_pair(row: Row, sheet: Sheet) -> bool:
    """Say if a row has numbers where the last one has. A bad score must not pass for a title."""
    cells, last = row[1], sheet.sample[-1][1]
    if len(cells) > 2 and cells[-1].lower() in _NO_SCORES:
        return True
    places = [place for place in range(sheet.width) if sheet.is_numeric(place)]
    place = next((place for place in places if place > 1), places[0] if places else 0)
    if len(cells) <= max(place, 2) or not NUMBER.fullmatch(cells[place]):
        return False
    year = re.compile(r"(19|20)\d\d")
    is_title = year.fullmatch(cells[place]) and not re.match(r"\d{3}", "".join(last[place:][:1]))
    # A data frame without names numbers its columns.
    return not is_title and (1 in places or _filled(cells) != ["0", "1", "2"])


def _pair_places(sheet: Sheet, columns: Columns | None) -> list[int]:
    if columns is not None:
        places = sheet.given(columns, list(_PAIR), 3)
        return [places[role] for role in _PAIR]
    places, has_header = sheet.named(_PAIR), bool(sheet.table.header)
    missing = [role for role in ("word1", "word2") if role not in places]
    spare = sheet.spare(places)
    if len(spare) > 3 - len(places) and all(map(str.isdecimal, sheet.column(spare[0]))):
        spare = spare[spare[0] == 0 :]  # row numbers
    words = [place for place in spare if not sheet.is_numeric(place)]
    if len(words) < len(missing):  # words may be numbers
        words = spare[: len(missing)]
    likely = [place for place in words if not all(map(_TAG_OR_ID.fullmatch, sheet.column(place)))]
    words = likely if len(likely) >= len(missing) else words
    places |= dict(zip(missing, words, strict=False))
    is_sure = True
    if "score" not in places and len(places) == 2:
        numbers = [place for place in spare if place not in places.values()]
        numbers = list(filter(sheet.is_numeric, numbers))
        others = numbers or list(filter(sheet.is_numeric, sheet.spare(places, asides=True)))
        if others:
            places["score"] = score = min(others, key=lambda place: place < places["word2"])
            # Without a header, it is usual for the single ratings to follow their mean.
            is_usual = not has_header and score == others[0] and not sheet.counts_rows(score)
            is_sure = len(numbers) == 1 or is_usual
    if len(places) < 3:
        raise sheet.unclear("two words and a score")
    rivals = [place for place in words[len(missing) :] if has_header or place < places["score"]]
    if not is_sure or (missing and rivals):
        sheet.guessed(places)
    return [places[role] for role in _PAIR]

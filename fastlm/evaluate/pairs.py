"""The scored pairs of a similarity set."""

import math
import re
from typing import NamedTuple

from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm.evaluate.sets import PAIR_HEADINGS, filled
from fastlm.io.files import PathLike, display_name
from fastlm.io.tables.columns import NUMBER, Columns, Sheet
from fastlm.io.tables.delimited import Row
from fastlm.io.tables.table import TableFile

_TAG_OR_ID = re.compile(r".|\D*\d+")
_NO_SCORES = ("nan", "na", "n/a", "#n/a", "null", "inf", "-inf")


class Pair(NamedTuple):
    first: str
    second: str
    score: float


def parse_pairs(table: TableFile, path: PathLike, columns: Columns | None = None) -> list[Pair]:
    """Read two words and a score from each row, below any title and header."""
    sheet = Sheet(table)
    sheet.skip_titles(lambda row: _is_pair(row, sheet), PAIR_HEADINGS)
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
        warn(f"{table.where(unscored[0])}: left out a pair that has no score{more}")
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
    return not is_title and (1 in places or filled(cells) != ["0", "1", "2"])


def _pair_places(sheet: Sheet, columns: Columns | None) -> list[int]:
    if columns is not None:
        places = sheet.given(columns, list(PAIR_HEADINGS), 3)
        return [places[role] for role in PAIR_HEADINGS]
    places, has_header = sheet.named(PAIR_HEADINGS), bool(sheet.table.header)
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
    return [places[role] for role in PAIR_HEADINGS]

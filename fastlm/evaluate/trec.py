"""Reads runs and relevance judgements, in TREC's forms and as plain tables."""

import math
import re
from collections.abc import Callable, Iterator, Mapping

from fastlm._base.errors import InputError
from fastlm.io.files import PathLike, display_name
from fastlm.io.tables.columns import NUMBER, Columns, Headings, Sheet, find_roles, open_texts
from fastlm.io.tables.delimited import SPACES, Form, Row

_IDS = {
    "query": ["(query|topic|question|q)(id|no|number)", "query|topic|question"],
    "document": [
        "(doc|document|corpus|passage|article|[dp])(id|no|number)",
        "doc|document|corpus|passage|article",
    ],
}
_JUDGEMENT = _IDS | {
    "grade": ["(is)?rel(evance|evant|evancy)?|grade|judge?ment", "label|rating", "score"]
}
_HIT = _IDS | {"score": ["score", "sim|similarity"], "rank": ["rank", "position"]}
_FORM = Form(
    is_header=lambda cells: len(find_roles(cells, _IDS)) == 2,
    width=2,
    comments=("# ", "#\t", "##"),
    # The ids of a TREC line may hold commas, and a SMART line mixes spaces with tabs.
    spaced=r"\S+\s+Q?0\s+\S+\s+\S+(\s+\S+\s+\S+)?|\d+\s+\d+\s+0\s+0\.0+",
)
_ZERO = re.compile(r"0(\.0+)?")
_NESTED = re.compile(r"\[('.*'|[\d, ]*|\{.*\})\]|\{'.*\}")  # as a list or a dict is printed
_TRUTHS = {"true": 1, "false": 0, "yes": 1, "no": 0}
_JUDGEMENT_LINE = "a query, a document and perhaps a grade, in the same columns on every line"
_RUN_LINE = "'query Q0 document rank score tag', or a header that names the columns"


def read_judgements(
    path: PathLike,
    *,
    encoding: str = "utf-8",
    columns: Columns | None = None,
    trec_eval: bool = False,
) -> dict[str, set[str]]:
    """Return each query's relevant documents: those with a grade above 0, or with none.

    A line is `query document`, `query document grade` or TREC's `query 0 document grade`,
    unless a header or `columns` names the query, the document and any grade. With `trec_eval`,
    a relevant document has a grade of 1 or more.
    """
    sheet = Sheet(open_texts(path, encoding, _FORM, columns))
    if not sheet.sample:
        raise InputError(f"{display_name(path)} holds no judgements")
    _skip_titles(sheet, _JUDGEMENT)
    places = _grade_places(sheet) if columns is None else sheet.given(columns, list(_JUDGEMENT), 2)
    relevant: dict[str, set[str]] = {}
    grade = _number_reader(sheet, places, "grade", 1)
    for row, query, document in _entries(sheet, places, _JUDGEMENT_LINE):
        documents = relevant.setdefault(query, set())
        if is_relevant(grade(row), trec_eval):
            documents.add(document)
    return relevant


def role_of(heading: object) -> str | None:
    """Say whether a heading names the query, the document, a grade, a score or a rank."""
    return next(iter(find_roles([str(heading)], _HIT | _JUDGEMENT)), None)


def is_relevant(grade: float, trec_eval: bool) -> bool:
    return grade >= 1 if trec_eval else grade > 0


def _grade_places(sheet: Sheet) -> dict[str, int]:
    places = sheet.named(_JUDGEMENT)
    missing, spare = [role for role in _IDS if role not in places], sheet.spare(places)
    if len(spare) < len(missing):  # one may be headed just "id"
        spare = sheet.spare(places, asides=True)
    if len(spare) < len(missing) or (not places and len(spare) > 4):
        raise sheet.unclear(_JUDGEMENT_LINE)
    is_sure = True
    if not places and len(spare) == 4:
        padding = (cell for place in spare[2:] for cell in sheet.column(place))
        if all(map(_ZERO.fullmatch, padding)) and set(sheet.column(spare[1])) - {"0", "Q0"}:
            return dict(zip(_IDS, spare, strict=False))  # SMART's form, as of CISI and CACM
        # TREC's second column is 0, or counts rounds or subtopics.
        rounds, documents = (len(set(sheet.column(place))) for place in spare[1:3])
        is_usual = not sheet.table.header and not sheet.counts_rows(spare[0])
        is_sure = rounds == 1 or (rounds <= documents and is_usual)
        del spare[1]
    places |= dict(zip(missing, spare, strict=False))
    rest = spare[len(missing) :]
    numbers = list(filter(sheet.is_numeric, rest))
    is_sure &= not (missing and len(rest) > ("grade" not in places))
    is_sure &= len(sheet.sample) < 3 or set(sheet.column(places["document"])) != {"0"}
    if "grade" not in places:
        later = [place for place in sheet.spare(places, asides=True) if place > places["document"]]
        # Rather than call every row relevant, try a column that is less like a grade.
        unlikely = [place for place in later if place in rest or sheet.is_numeric(place)]
        if grades := numbers or unlikely:
            places["grade"] = grades[-1]
            is_sure &= len(grades) == 1 and grades[0] in rest
    if not is_sure:
        sheet.guessed(places)
    return places


def read_run(
    path: PathLike,
    *,
    encoding: str = "utf-8",
    columns: Columns | None = None,
    trec_eval: bool = False,
) -> dict[str, list[str]]:
    """Return each query's documents, by score and then by rank.

    A line is TREC's `query Q0 document rank score tag`, unless a header or `columns` names the
    query, the document, and the score or the rank. With `trec_eval`, the greater id comes first
    among equal scores.
    """
    sheet = Sheet(open_texts(path, encoding, _FORM, columns), "give `columns` to read_run")
    if not sheet.sample:
        return {}
    _skip_titles(sheet, _HIT)
    places = _hit_places(sheet) if columns is None else sheet.given(columns, list(_HIT), 2)
    if trec_eval and "score" in places:
        places.pop("rank", None)
    run: dict[str, dict[str, tuple[float, float]]] = {}
    score, rank = (_number_reader(sheet, places, role, 0) for role in ("score", "rank"))
    for row, query, document in _entries(sheet, places, _RUN_LINE):
        hits = run.setdefault(query, {})
        if document in hits:
            where = sheet.table.where(row[0])
            raise InputError(f"{where}: query {query!r} has the document {document!r} twice")
        hits[document] = -score(row), rank(row)
    by_id = trec_eval and "score" in places
    return {
        query: sorted(sorted(hits, reverse=True) if by_id else hits, key=hits.__getitem__)
        for query, hits in run.items()
    }


def _hit_places(sheet: Sheet) -> dict[str, int]:
    places = sheet.named(_HIT)
    trec = {"query": 0, "document": 2, "score": 4, "rank": 3}
    width = len(sheet.table.header) or sheet.width
    has_more = any(any(cells[6:]) for _, cells in sheet.sample)  # a delimiter may end each line
    if width >= 6 and not has_more and places.items() <= trec.items():
        return trec
    if not _IDS.keys() < places.keys():
        raise sheet.unclear(_RUN_LINE)
    return places


def _skip_titles(sheet: Sheet, headings: Headings) -> None:
    def is_data(row: Row) -> bool:
        # A line that lacks only its delimiters is no title, and will be refused.
        cells = row[1] if any(row[1][1:]) else row[1][0].split()
        if len(row[1]) == 1 and len(cells) == sheet.width == 2:
            return True
        numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells)
        if numbers > 1 and NUMBER.fullmatch(cells[0]):
            return True
        is_header = find_roles(cells, headings) and not numbers
        is_full = len(cells) == sheet.width and any(row[1][1:])
        return is_full and not is_header and not sheet.stands_out(row)

    sheet.skip_titles(is_data, headings)


def _entries(
    sheet: Sheet, places: Mapping[str, int], expected: str
) -> Iterator[tuple[Row, str, str]]:
    """Yield each row with its query and its document."""
    query, document, last = places["query"], places["document"], max(places.values())
    width = len(sheet.table.header) or sheet.width
    for row in sheet:
        cells = row[1]
        # A spreadsheet may pad a row or trim it, but between spaces no cell can be empty.
        if len(cells) != width and (
            sheet.table.delimiter == SPACES or len(cells) <= last or any(cells[width:])
        ):
            raise sheet.unclear(expected, row)
        if cells[query] and cells[document]:
            if sheet.table.delimiter is None and _NESTED.fullmatch(cells[document]):
                raise InputError(
                    f"{sheet.table.where(row[0])}: a record names one document, not "
                    f"{cells[document][:40]}. Write one for each, or give evaluate_run a dict"
                )
            yield row, cells[query], cells[document]
        elif any(cells[place] for place in places.values()):
            raise sheet.unclear(expected, row)


def _number_reader(
    sheet: Sheet, places: Mapping[str, int], role: str, default: float
) -> Callable[[Row], float]:
    if role not in places:
        return lambda _: default
    place = places[role]
    # Under another heading, yes and no may answer any question.
    truths = _TRUTHS if find_roles(sheet.table.header, _JUDGEMENT).get(role) == place else {}
    # Beside 0.5, a comma as in 1,200 may mark thousands.
    point = "," if any("." in cell for cell in sheet.column(place)) else "."

    def read(row: Row) -> float:
        try:
            if not math.isnan(value := float(row[1][place].replace(",", point))):
                return value
        except ValueError:
            if (truth := truths.get(row[1][place].lower())) is not None:
                return truth
        raise InputError(
            f"{sheet.table.where(row[0])}: the {role} must be a number, not "
            f"{row[1][place][:40]!r}. If it is in another column, give `columns`"
        )

    return read

"""Reads runs and relevance judgements (qrels), in TREC's formats or as tables with a header."""

import math
import re
from collections.abc import Callable, Iterator

from fastlm._base.errors import InputError
from fastlm.formats.beir import is_beir, judgements_file
from fastlm.io.files import PathLike
from fastlm.io.tables.columns import NUMBER, Columns, Headings, Sheet, find_roles, open_as_text
from fastlm.io.tables.delimited import Dialect, Row

_ID_HEADINGS = {
    "query": ["(query|topic|question|q)(id|no|number)", "query|topic|question"],
    "document": [
        "(doc|document|corpus|passage|article|[dp])(id|no|number)",
        "doc|document|corpus|passage|article",
    ],
}
_JUDGEMENT_HEADINGS = _ID_HEADINGS | {
    "grade": ["(is)?rel(evance|evant|evancy)?|grade|judge?ment", "label|rating", "score"]
}
_RUN_HEADINGS = _ID_HEADINGS | {"score": ["score", "sim|similarity"], "rank": ["rank", "position"]}
_TREC_RUN = {"query": 0, "document": 2, "score": 4, "rank": 3}
_TREC_RUN_WIDTH = 6
_DIALECT = Dialect(
    is_header=lambda cells: len(find_roles(cells, _ID_HEADINGS)) == 2,
    min_cells=2,
    comments=("# ", "#\t", "##"),
    # The ids of a TREC line may hold commas, and a SMART line mixes spaces with tabs.
    spaced=r"\s*(\S+\s+Q?0\s+\S+\s+\S+(\s+\S+\s+\S+)?|\d+\s+\d+\s+0\s+0\.0+)\s*",
)
_ZERO = re.compile(r"Q?0(\.0+)?")
_NESTED = re.compile(r"\[('.*'|[\d, ]*|\{.*\})\]|\{'.*\}")  # as a list or a dict is printed
_TRUTH_VALUES = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


def read_judgements(
    path: PathLike,
    *,
    encoding: str = "utf-8",
    columns: Columns | None = None,
    trec_eval: bool = False,
) -> dict[str, set[str]]:
    """Read relevance judgements (qrels) from a file.

    A line is `query document`, `query document grade`, TREC's `query 0 document grade` or SMART's
    `query document 0 0`, unless a header or `columns` names the columns. A comment starts with
    "# ". Under a grade's heading, "true" and "yes" are relevant too.

    Args:
        path: delimited text, JSON, Parquet or Arrow; or a BEIR folder, for its test split.
        encoding: the encoding of the file.
        columns: the columns of the `query`, the `document` and any `grade`, as headings or
            numbers from 1: in a list, between commas, or in a dict by role.
        trec_eval: a relevant document needs a grade of 1 or more, not just one above 0.

    Returns:
        The ids of each query's relevant documents. Without grades, all are relevant.

    Raises:
        InputError: if the file is empty, a line does not fit, or the columns are ambiguous.
        SettingError: if `columns` does not name a query and a document.
    """
    judged = read_grades(path, encoding=encoding, columns=columns)
    return {
        query: {document for document, grade in grades.items() if gain_of(grade, trec_eval)}
        for query, grades in judged.items()
    }


def read_grades(
    path: PathLike, *, encoding: str = "utf-8", columns: Columns | None = None
) -> dict[str, dict[str, float]]:
    """Read graded relevance judgements (qrels), from any file that `read_judgements` takes.

    Args:
        path: delimited text, JSON, Parquet or Arrow; or a BEIR folder, for its test split.
        encoding: the encoding of the file.
        columns: the columns of the `query`, the `document` and any `grade`, as headings or
            numbers from 1: in a list, between commas, or in a dict by role.

    Returns:
        For each query, the grade of each judged document, or its highest if it has several.
        Without grades in the file, all are 1.

    Raises:
        InputError: if the file is empty, a line does not fit, or the columns are ambiguous.
        SettingError: if `columns` does not name a query and a document.
    """
    if is_beir(path):
        path = judgements_file(path)
    expected = "a query, a document and perhaps a grade, in the same columns on every line"
    sheet = _open(path, encoding, columns, _JUDGEMENT_HEADINGS, expected)
    if not sheet.sample:
        raise InputError(f"{sheet.table.name} holds no judgements")
    roles = _judgement_roles(sheet) if columns is None else sheet.given_roles(columns, 2)
    column = sheet.named_roles().get("grade") if len(roles) == 2 else None
    if column is not None and column not in roles.values():  # though `columns` left it out
        roles["grade"] = column
    parse_grade = _number_parser(sheet, roles, "grade")
    judged: dict[str, dict[str, float]] = {}
    for number, cells in _entries(sheet, roles, ["grade"]):
        query, document = cells[:2]
        grade = parse_grade(cells[2], number) if "grade" in roles else 1.0
        grades = judged.setdefault(query, {})
        grades[document] = max(grade, grades.get(document, grade))
    return judged


def read_run(
    path: PathLike,
    *,
    encoding: str = "utf-8",
    columns: Columns | None = None,
    trec_eval: bool = False,
) -> dict[str, list[str]]:
    """Read a run, the ranked results of many queries, from a file.

    A line is TREC's `query Q0 document rank score tag`, unless a header or `columns` names the
    query, the document, and the score or the rank. For a run with ranks and no scores, give
    `columns={"query": 1, "document": 2, "rank": 3}`.

    Args:
        path: delimited text, JSON, Parquet or Arrow.
        encoding: the encoding of the file.
        columns: the columns of the `query`, the `document`, the `score` and the `rank`, as
            headings or numbers from 1: in a list, between commas, or in a dict by role.
        trec_eval: among equal scores, put the greater id first, and not the better rank.

    Returns:
        The ids of each query's documents, by score and then by rank.

    Raises:
        InputError: if a line does not fit, the columns are ambiguous, or a hit is repeated.
        SettingError: if `columns` does not name a query and a document.
    """
    expected = "'query Q0 document rank score tag', or a header that names the columns"
    sheet = _open(path, encoding, columns, _RUN_HEADINGS, expected)
    if not sheet.sample:
        return {}
    roles = _run_roles(sheet) if columns is None else sheet.given_roles(columns, 2)
    has_score = "score" in roles
    ties_by_id = trec_eval and has_score
    has_rank = "rank" in roles and not ties_by_id
    parse_score = _number_parser(sheet, roles, "score")
    parse_rank = _number_parser(sheet, roles, "rank")
    run: dict[str, dict[str, tuple[float, float]]] = {}
    for number, cells in _entries(sheet, roles, ["score", "rank"]):
        query, document = cells[:2]
        hits = run.setdefault(query, {})
        if document in hits:
            where = sheet.table.where(number)
            raise InputError(f"{where}: query {query!r} has the document {document!r} twice")
        score = parse_score(cells[2], number) if has_score else 0
        hits[document] = -score, parse_rank(cells[-1], number) if has_rank else 0
    return {
        query: sorted(sorted(hits, reverse=True) if ties_by_id else hits, key=hits.__getitem__)
        for query, hits in run.items()
    }


def role_of(heading: object) -> str | None:
    """Say whether a heading names the query, the document, a grade, a score or a rank."""
    return next(iter(find_roles([str(heading)], _RUN_HEADINGS | _JUDGEMENT_HEADINGS)), None)


def gain_of(grade: float, trec_eval: bool) -> float:
    """Return a relevant document's grade, and 0 for any other. trec_eval drops the fraction."""
    gain = grade // 1 if trec_eval else grade
    return gain if gain > 0 else 0


def _open(
    path: PathLike, encoding: str, columns: Columns | None, headings: Headings, expected: str
) -> Sheet:
    sheet = Sheet(open_as_text(path, encoding, _DIALECT, columns), headings, expected)

    def is_data(row: Row) -> bool:
        _, cells = row
        is_header = find_roles(cells, headings) and not any(map(NUMBER.fullmatch, cells))
        is_full = len(cells) == sheet.width and any(cells[1:])
        return (is_full or cells[0].isdecimal()) and not (is_header or sheet.stands_out(row))

    sheet.skip_titles(is_data, columns)
    return sheet


def _judgement_roles(sheet: Sheet) -> dict[str, int]:
    roles = sheet.named_roles()
    if "query" in roles and not sheet.unnamed_columns(roles):  # an "id" can only be the document
        roles = find_roles(sheet.table.header, {"document": ["id"]}) | roles
    missing = [role for role in _JUDGEMENT_HEADINGS if role not in roles]
    missing_ids = len(_ID_HEADINGS.keys() - roles.keys())
    unnamed = sheet.unnamed_columns(roles)
    if not roles and len(unnamed) == 4:
        is_zero = [all(map(_ZERO.fullmatch, sheet.column(index))) for index in unnamed]
        second, third = (len(set(sheet.column(index))) for index in unnamed[1:3])
        if is_zero[1:] == [False, True, True]:  # SMART's format, as of CISI and CACM
            del unnamed[2:]
        elif second == 1 or (second <= third and not sheet.counts_rows(unnamed[0])):
            del unnamed[1]  # in TREC's format it is 0, or counts rounds or subtopics
    if missing and not missing_ids <= len(unnamed) <= len(missing):
        raise sheet.error()
    roles |= dict(zip(missing, unnamed, strict=False))
    if missing_ids and len(sheet.sample) > 2 and set(sheet.column(roles["document"])) == {"0"}:
        raise sheet.error()  # TREC's format without its grades
    return roles


def _run_roles(sheet: Sheet) -> dict[str, int]:
    roles = sheet.named_roles()
    is_wider = any(any(cells[_TREC_RUN_WIDTH:]) for _, cells in sheet.sample)
    if sheet.width >= _TREC_RUN_WIDTH and not is_wider and roles.items() <= _TREC_RUN.items():
        return _TREC_RUN
    if not _ID_HEADINGS.keys() < roles.keys():
        raise sheet.error()
    return roles


def _entries(sheet: Sheet, roles: dict[str, int], optional: list[str]) -> Iterator[Row]:
    """Yield each row as its query, its document, and those `optional` roles that the table has."""
    is_typed = sheet.table.delimiter is None
    for row in sheet.select([roles[role] for role in (*_ID_HEADINGS, *optional) if role in roles]):
        number, cells = row
        if not (cells[0] and cells[1]):
            raise sheet.error(row)
        if is_typed and _NESTED.fullmatch(cells[1]):
            raise InputError(
                f"{sheet.table.where(number)}: a record names one document, not {cells[1][:40]}. "
                "Write one for each, or give evaluate_run a dict"
            )
        yield row


def _number_parser(sheet: Sheet, roles: dict[str, int], role: str) -> Callable[[str, int], float]:
    """Make the function that parses a role's cell, given the number of its row."""
    index = roles.get(role, 0)
    # Under another heading than a grade's, yes and no may answer any question.
    is_grade = find_roles(sheet.table.header, _JUDGEMENT_HEADINGS).get(role) == index
    # Beside 0.5, a comma as in 1,200 may mark thousands.
    comma = "," if any("." in cell for cell in sheet.column(index)) else "."

    def parse(cell: str, number: int) -> float:
        try:
            value = float(cell.replace(",", comma))
        except ValueError:
            value = _TRUTH_VALUES.get(cell.lower(), math.nan) if is_grade else math.nan
        if math.isnan(value) or (role == "grade" and math.isinf(value)):
            raise InputError(
                f"{sheet.table.where(number)}: the {role} must be a number, not {cell[:40]!r}. "
                "If it is in another column, give `columns`"
            )
        return value

    return parse

"""Finds the header of an edge list, and its columns: the source, the target and any weight."""

import re
from collections.abc import Sequence

from fastlm._base.errors import InputError
from fastlm.io.tables.columns import NUMBER, Columns, Headings, Sheet, find_roles, parse_columns
from fastlm.io.tables.delimited import HEADER_ROWS, Dialect, Row
from fastlm.io.tables.table import SAMPLE_ROWS, TableFile, has_headings

EXPECTED = "two nodes and perhaps a weight, in the same columns on every line"

_SOURCES = "source|src|from|head|start|origin|subject|parent|user|follower|person|citing"
_TARGETS = "target|tgt|dst|dest|destination|to|tail|end|object|child|item|followee|friend|cited"
_HEADINGS: Headings = {
    "source": [f"({_SOURCES})(node|vertex)?(id|name)?", "u"],
    "target": [f"({_TARGETS})(node|vertex)?(id|name)?", "v"],
    "weight": [".*weights?", ".*score|strength|rating|value|count|frequency"],
}
_BIPARTITE: Headings = {
    "user": ["(user|customer|client|buyer|visitor|session|order|author)(id)?"],
    "item": ["(item|product|movie|book|song|track|artist|game|business|article|paper)(id)?"],
}
_NO_WEIGHT = re.compile(r".*(time|date|year|type|label|class|kind|id|dist|cost|length).*", re.I)
_FIRST_OF_PAIR = re.compile(r"([^\W\d]{2,}[ _.]?)[1aA]")  # as in node_1 and node_2
_ZERO = re.compile(r"0(\.0+(e\+00)?)?")
_PRINTED_TUPLE = re.compile(r"\([^()]*\),?|\[[^][]*\],?")
_MAX_WIDTH_WITHOUT_HEADER = 4  # KONECT's lists have a time after the weight
# Lines of numbers are split at any white space, though they may mix tabs with spaces.
_NUMBERS = r"\s*\d+(\s+[-+.\deE]+)+\s*"


def edge_dialect(columns: Columns | None) -> Dialect:
    names = [column for column in parse_columns(columns) if isinstance(column, str)]
    is_header = has_headings(names) if names else lambda _: 0
    return Dialect(is_header, min_cells=2, spaced=_NUMBERS)


def open_sheet(table: TableFile) -> Sheet:
    """Sample a table's edges, below any title and header."""
    sheet = Sheet(table, _HEADINGS, EXPECTED)
    if sheet.sample and not table.header:
        _skip_titles_and_header(sheet)
    if not sheet.sample:
        raise InputError(f"{table.name} holds no edges")
    return sheet


def _skip_titles_and_header(sheet: Sheet) -> None:
    top = sheet.sample[:HEADER_ROWS]
    first_full = next((i for i, (_, cells) in enumerate(top) if _fills(cells, sheet)), 0)
    if all(_is_title(cells, sheet) for _, cells in top[:first_full]):
        del sheet.sample[:first_full]
    if _fills(sheet.sample[0][1], sheet) and _is_header(sheet.sample[0], sheet):
        _, header = sheet.sample[0]
        sheet.sample = [row for row in sheet.sample if row[1] != header]
        sheet._set_header(header)


def _fills(cells: Sequence[str], sheet: Sheet) -> bool:
    """Say if it has the usual cells. R writes no heading above its row numbers."""
    is_r_header = len(cells) == sheet.width - 1 and len(find_roles(cells, _HEADINGS)) > 1
    return is_r_header or (len(cells) == sheet.width and any(cells[1:]))


def _recurs(cells: Sequence[str], sheet: Sheet) -> bool:
    """Say if one of a row's first two cells is in another row, as a node would be."""
    filled = set(filter(None, cells[:2]))
    return any(other != cells and not filled.isdisjoint(other) for _, other in sheet.sample)


def _is_title(cells: Sequence[str], sheet: Sheet) -> bool:
    is_prose = len(cells) > sheet.width and not any(map(NUMBER.fullmatch, cells[:2]))
    return (is_prose or not any(cells[1:])) and not _recurs(cells, sheet)


def _is_header(row: Row, sheet: Sheet) -> bool:
    number, cells = row
    if not cells[0] and all(cells[1:]) and len(cells) > 2:  # above a data frame's row numbers
        return True
    if cells == list(map(str, range(len(cells)))):  # a data frame's column numbers
        nodes = [cell for n, other in sheet.sample if n > number for cell in other[:2]]
        return len(set(nodes)) > 2 and not any(map(str.isdigit, "".join(nodes)))
    if any(map(NUMBER.fullmatch, cells)) or _recurs(cells, sheet):
        return False
    if {"source", "target"} <= find_roles(cells, _HEADINGS).keys():
        return True
    if len(sheet.sample) > 2 and sheet.stands_out(row):
        return True
    stem = _FIRST_OF_PAIR.fullmatch(cells[0])
    below = (other[0] for n, other in sheet.sample if n > number)
    if not stem or not cells[1:] or not re.fullmatch(re.escape(stem[1]) + "[2bB]", cells[1]):
        return False
    return {cell.startswith(stem[1]) for cell in below} == {False}


def find_edge_columns(sheet: Sheet, columns: Columns | None, weighted: bool | None) -> list[int]:
    """Return the indices of the source, the target and, if there is one to read, the weight."""
    roles = _usual_roles(sheet, weighted) if columns is None else sheet.given_roles(columns, 2)
    if max(roles.values()) >= sheet.width:
        raise sheet.error(expected=f"at least {max(roles.values()) + 1} columns")
    if weighted and "weight" not in roles:
        raise sheet.error(expected="a column of weights, as `weighted` is set")
    has_weight = "weight" in roles and weighted is not False
    return [roles["source"], roles["target"], *([roles["weight"]] if has_weight else [])]


def is_bipartite(headings: Sequence[str]) -> bool:
    """Say if the headings of the source and the target name two kinds, as users and items."""
    return len(find_roles(headings, _BIPARTITE)) == 2


def _is_adjacency_matrix(sheet: Sheet) -> bool:
    """Say if it is a square of numbers, but for any column of names. Edges may be a small one."""
    rows = [cells for _, cells in sheet.sample]
    first = 0 if sheet.table.header[:1] != [""] and sheet.is_numeric(0) else 1
    size = sheet.width - first
    if size <= 2 or len(rows) != min(size, SAMPLE_ROWS):
        return False
    diagonal = ["".join(cells[i : i + 1]) for i, cells in enumerate(rows, first)]
    if not all(map(NUMBER.fullmatch, diagonal)):
        return False
    return size > _MAX_WIDTH_WITHOUT_HEADER or all(map(_ZERO.fullmatch, diagonal))


def _usual_roles(sheet: Sheet, weighted: bool | None) -> dict[str, int]:
    header = sheet.table.header
    if not {"source", "target"} <= sheet.named_roles().keys() and _is_adjacency_matrix(sheet):
        raise InputError(
            f"{sheet.table.name} looks like an adjacency matrix: give a scipy.sparse.csr_array of "
            "it, or a list of its edges. If its rows are edges, name their `columns`"
        )
    if all(_PRINTED_TUPLE.fullmatch(",".join(cells)) for _, cells in sheet.sample):
        raise sheet.error(expected="two nodes with no brackets around them")
    if not header:
        is_triple = sheet.width > 2 and not sheet.is_numeric(2) and sheet.column(2)
        if not 2 <= sheet.width <= _MAX_WIDTH_WITHOUT_HEADER or (is_triple and weighted is None):
            raise sheet.error()
        return {"source": 0, "target": 1} | ({"weight": 2} if sheet.column(2) else {})
    roles = sheet.named_roles()
    if not {"source", "target"} <= roles.keys():
        roles = {role: index for role, index in roles.items() if role == "weight"}
        roles |= _first_two_columns(sheet, roles)
    others = sheet.unnamed_columns(roles)
    if len(others) == 1 and sheet.is_numeric(*others) and not _NO_WEIGHT.match(header[others[0]]):
        roles.setdefault("weight", others[0])
    return roles


def _first_two_columns(sheet: Sheet, roles: dict[str, int]) -> dict[str, int]:
    """Take them for the nodes, unless they share none and a third column of names follows."""
    indices = sheet.unnamed_columns(roles)
    if len(indices) < 2:
        indices = [
            i for i, name in enumerate(sheet.table.header) if name and i not in roles.values()
        ]
    if len(indices) >= 2:
        source, target, *rest = indices
        have_common = not set(sheet.column(source)).isdisjoint(sheet.column(target))
        if have_common or not rest or sheet.is_numeric(rest[0]):
            return {"source": source, "target": target}
    raise sheet.error(expected="columns called source and target")

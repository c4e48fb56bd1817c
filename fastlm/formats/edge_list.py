"""Reads edge lists: from delimited text, from other tables, and from rows of Python values."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, islice
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fastlm._base.arrays import Bytes, Float64s, Int32s, Int64s
from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm._native.graphs.cells import split_cells
from fastlm._native.text import strings
from fastlm._native.text.tokens import StringTable
from fastlm.formats.edge_columns import (
    EXPECTED,
    edge_dialect,
    find_edge_columns,
    is_bipartite,
    open_sheet,
)
from fastlm.io.dataframes import as_text, as_whole
from fastlm.io.decoding import BYTE_ORDER_MARK, read_text, split_lines, whole_lines
from fastlm.io.files import PathLike, display_name, format_suffix
from fastlm.io.json_records import parse_json_lines
from fastlm.io.tables import arrow, excel
from fastlm.io.tables.columns import Columns
from fastlm.io.tables.delimited import Row, read_delimited
from fastlm.io.tables.table import (
    JSON_OBJECT,
    JSON_SUFFIXES,
    SAMPLE_ROWS,
    TableFile,
    open_table,
    table_of_records,
)
from fastlm.text.matrix_market import parse_matrix_market
from fastlm.text.vocab.vocabulary import Vocabulary

BATCH_ROWS = 1 << 16

_RECORD_SUFFIXES = (*JSON_SUFFIXES, *arrow.SUFFIXES, *excel.SUFFIXES)
_HEAD_CHARACTERS = 1 << 16
_MIN_HASHTAG_FRACTION = 0.75  # of the lines
_MAX_ISOLATED = 0.05  # the fraction of isolated edges up to which a first one is taken for a header
_MATRIX_MARKET = re.compile("%%?MatrixMarket")  # Network Repository's files have one %
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,19}(\.0+|\.[0-9]+[eE]\+[01][0-9])?")
_HASHTAG = re.compile(r"\S[ \t,;|]+#\w")
# A name from a URL may start with an escape of punctuation or of UTF-8, as %C3%85land does.
_PERCENT = r"%(?!2[1-9A-F]|[C-F][0-9A-F]%)"
_COMMENT = re.compile(rf"^[ \t]*(#|{_PERCENT}).*|[ \t]# .*", re.M)
_COMMENT_AMONG_HASHTAGS = re.compile(rf"^[ \t]*(#(?!\w)|{_PERCENT}).*|[ \t]# .*", re.M)
# networkx's `write_edgelist` puts a dict of attributes after the nodes.
_WEIGHT_ATTRIBUTE = re.compile(r"\{.*'weight': (?:np\.\w+\()?([^,)}]+).*\}$", re.M)
_OTHER_ATTRIBUTES = re.compile(r"\{('.*)?\}$", re.M)

Where = Callable[[int], str]
"""Names the file and the line of a batch's row, for a message."""


class Edges(NamedTuple):
    nodes: Vocabulary  # in the order of their first mention
    ends: Int32s  # a row of source and target for each edge
    weights: Float64s | None


class EdgeCollector:
    """Numbers the nodes and checks the weights of edges that come in batches."""

    def __init__(self) -> None:
        self._nodes = StringTable()
        self._ends = [np.zeros((0, 2), np.int32)]
        self._weights: list[Float64s] = []
        self._are_integers = True

    def add_nodes(self, nodes: Sequence[Any], where: Where) -> Int32s:
        """Return the ids of nodes, which are integers or else are known by their text."""
        types = set(map(type, nodes))
        if not types <= {int, str}:
            nodes = list(map(as_whole, nodes))
            types = set(map(type, nodes))
        are_integers = all(issubclass(kind, Integral) for kind in types)
        self._are_integers &= are_integers
        try:
            packed = strings.pack(map(str if types <= {int, str} else as_text, nodes))
        except UnicodeEncodeError as error:
            raise InputError(f"the node {error.object!r} is not valid Unicode") from error
        return self._number(*packed, where)

    def add_columns(self, columns: Sequence[Sequence[Any]], where: Where) -> None:
        """Add sources, targets and any weights, as Python values."""
        nodes = [None] * (2 * len(columns[0]))
        nodes[::2], nodes[1::2] = columns[:2]
        self._ends.append(self.add_nodes(nodes, lambda i: where(i // 2)).reshape(-1, 2))
        if len(columns) > 2:
            self.add_weights(columns[2], where)

    def add_text(self, text: Bytes, offsets: Int64s, where: Where) -> None:
        """Add packed names, in which each source is followed by its target."""
        self._are_integers = False
        self._ends.append(self._number(text, offsets, lambda i: where(i // 2)).reshape(-1, 2))

    def add_weights(self, values: Sequence[Any], where: Where) -> None:
        self._weights.append(check_weights(values, where))

    def _number(self, text: Bytes, offsets: Int64s, where: Where) -> Int32s:
        sizes = np.diff(offsets)
        if not sizes.all():
            raise InputError(f"{where(int(sizes.argmin()))}: a node is missing. An edge has two")
        return self._nodes.merge(text, offsets, np.zeros_like(sizes))

    def finish(self) -> Edges:
        weights = np.concatenate(self._weights) if self._weights else None
        nodes = Vocabulary(*self._nodes.arrays(), self._are_integers)
        return Edges(nodes, np.concatenate(self._ends), weights)


def check_weights(values: Any, where: Where) -> Float64s:
    """Convert numbers or their text. Refuse one that is negative, infinite or missing."""
    try:
        weights = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        weights = np.array(list(map(_float_or_nan, values)))
    is_valid = np.isfinite(weights) & (weights >= 0)
    if not is_valid.all():
        row = int(is_valid.argmin())
        raise InputError(
            f"{where(row)}: the weight is {as_text(values[row])[:40] or 'missing'}, and must be a "
            "number of 0 or more. Correct it, or turn `weighted` off to ignore all weights"
        )
    return weights


def _float_or_nan(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return np.nan


def choose_columns(table: TableFile, columns: Columns | None, weighted: bool | None) -> list[int]:
    """Find the edges' columns in a table of any values, by the sample that its `rows` are."""
    table.rows = [(number, list(map(as_text, cells))) for number, cells in table.rows]
    return find_edge_columns(open_sheet(table), columns, weighted)


def check_sides(edges: Edges, table: TableFile, indices: list[int]) -> Edges:
    """Refuse users and items that share an id, since the two would become one node."""
    headings = [table.header[index] for index in indices[:2]] if table.header else []
    if is_bipartite(headings):
        is_source = np.zeros(len(edges.nodes), bool)
        is_source[edges.ends[:, 0]] = True
        shared = edges.ends[is_source[edges.ends[:, 1]], 1]
        if len(shared):
            raise InputError(
                f"{table.name}: {edges.nodes.take(shared[:1]).words[0]!r} is under both "
                f"{headings[0]!r} and {headings[1]!r}, and would be one node. Put a prefix before "
                "the ids of one column, or head them source and target if it is one"
            )
    return edges


def read_edge_list(
    path: PathLike, encoding: str, columns: Columns | None, weighted: bool | None
) -> Edges | Any:
    """Read a file of edges. One in the Matrix Market format gives a SciPy matrix."""
    if format_suffix(path) in _RECORD_SUFFIXES:
        return _read_records(
            open_table(path, encoding, edge_dialect(columns), None), columns, weighted
        )
    name = display_name(path)
    blocks = whole_lines(read_text(path, encoding), name, prose=False)
    first = next(blocks, "")
    if JSON_OBJECT.match(first):
        records = parse_json_lines(split_lines(chain([first], blocks), name), name)
        return _read_records(table_of_records(name, "line", records, None), columns, weighted)
    if not _MATRIX_MARKET.match(first):
        return _read_delimited(_without_notes(first, blocks), name, columns, weighted)
    return parse_matrix_market("".join(["%%", first.lstrip("%"), *blocks]), name)


def _read_records(table: TableFile, columns: Columns | None, weighted: bool | None) -> Edges:
    rows = (row for row in table.rows if any(cell not in (None, "") for cell in row[1]))
    table.rows = sample = list(islice(rows, SAMPLE_ROWS))
    had_header = bool(table.header)
    indices = choose_columns(table, columns, weighted)
    first_row = next(iter(table.rows))
    if table.header and not had_header:
        del sample[: 1 + [cells for _, cells in table.rows].index(table.header)]
    rows_left = chain(sample, rows)
    edges = EdgeCollector()
    while batch := list(islice(rows_left, BATCH_ROWS)):
        values = [[cells[index] for _, cells in batch] for index in indices]
        edges.add_columns(values, lambda row: table.where(batch[row][0]))
    return check_sides(_without_unknown_header(edges.finish(), table, first_row), table, indices)


def _without_notes(first: str, rest: Iterable[str]) -> Iterator[str]:
    """Blank out comments, and reduce attributes to a weight. The lines keep their numbers."""
    comment = _COMMENT_AMONG_HASHTAGS if "#" in first and _has_hashtags(first) else _COMMENT
    for block in chain([first], rest):
        block = block.replace(BYTE_ORDER_MARK, "")  # files that were joined each bring one
        if "#" in block or "%" in block:
            block = comment.sub("", block)
        if "}\n" in block:
            block = _OTHER_ATTRIBUTES.sub("1", _WEIGHT_ATTRIBUTE.sub(r"\1", block))
        yield block


def _has_hashtags(text: str) -> bool:
    """Say if names of nodes start with #: after another cell, or on most lines."""
    lines = _COMMENT_AMONG_HASHTAGS.sub("", text[:_HEAD_CHARACTERS])
    are_marked = [line.startswith("#") for line in lines.split("\n") if line.strip()]
    return bool(_HASHTAG.search(lines)) or sum(are_marked) > _MIN_HASHTAG_FRACTION * len(are_marked)


def _read_delimited(
    blocks: Iterator[str], name: str, columns: Columns | None, weighted: bool | None
) -> Edges:
    head = ""
    while len(head.strip()) < _HEAD_CHARACTERS and (block := next(blocks, None)) is not None:
        head += block
    lines = (line[:-1] for line in io.StringIO(head, newline="\n"))
    header, delimiter, rows = read_delimited(lines, edge_dialect(columns), name)
    table = TableFile(name, header, rows, delimiter=delimiter)
    sheet = open_sheet(table)
    indices = find_edge_columns(sheet, columns, weighted)
    line = sheet.sample[0][0]
    *above, body = head.split("\n", line - 1)
    header_line = next(filter(str.strip, reversed(above)), "") + "\n" if table.header else ""

    edges = EdgeCollector()
    for block in filter(None, chain([body], blocks)):
        if header_line and header_line in block:  # files that were joined each bring one
            block = re.sub(f"(?m)^{re.escape(header_line)}", "\n", block)
        _add_lines(edges, block, line, table, sheet.width, indices)
        line += block.count("\n")
    found = _without_unknown_header(edges.finish(), table, sheet.sample[0])
    return check_sides(_with_whole_numbers(found), table, indices)


def _without_unknown_header(edges: Edges, table: TableFile, first_row: Row) -> Edges:
    """Drop a first row such as drug,disease, which only the shape of the graph shows as a header.

    As an edge it is isolated: neither of its nodes has another edge. Where that is rare among the
    edges, it is unlikely to come first by chance.
    """
    number, cells = first_row
    if table.header or edges.weights is not None or any(map(str.isdigit, "".join(cells))):
        return edges
    degrees = np.bincount(edges.ends.ravel())
    is_isolated = (degrees == 1)[edges.ends].all(axis=1)
    if not is_isolated[0] or is_isolated.mean() > _MAX_ISOLATED:
        return edges
    source, target = edges.nodes.take(edges.ends[0]).words
    warn(
        f"{table.where(number)} is taken for the header, since {source!r} and {target!r} occur "
        "nowhere else. If they are nodes, put the headings source and target above them"
    )
    others = edges.nodes.take(np.arange(2, len(edges.nodes)))
    return Edges(others, edges.ends[1:] - 2, None)


def _with_whole_numbers(edges: Edges) -> Edges:
    """Undo the writing of integer ids as floats, as by `numpy.savetxt`, so that 7.0 is 7."""
    nodes = edges.nodes
    if ord(".") not in nodes.text or not all(map(_WHOLE_NUMBER.fullmatch, nodes.words)):
        return edges
    numbers = list(map(Decimal, nodes.words))
    if any(number != int(number) for number in numbers):
        return edges
    table = StringTable()
    ids = table.merge(*strings.pack(str(int(number)) for number in numbers), nodes.counts)
    return edges._replace(nodes=Vocabulary(*table.arrays()), ends=ids[edges.ends])


def _add_lines(
    edges: EdgeCollector, lines: str, first: int, table: TableFile, width: int, indices: list[int]
) -> None:
    """Add the edges of whole lines, which are numbered from `first`."""
    text, offsets, row_lines, bad = split_cells(lines.encode(), ord(table.delimiter or " "), width)

    def where(row: int) -> str:
        return table.where(first + int(row_lines[row]))

    def cells(columns: list[int]) -> tuple[Bytes, Int64s]:
        row_starts = width * np.arange(len(row_lines))
        return strings.take(text, offsets, np.add.outer(row_starts, columns).ravel())

    edges.add_text(*cells(indices[:2]), where)
    if len(indices) > 2:
        weights, weight_offsets = cells(indices[2:])
        if table.delimiter == ";":  # which goes with the decimal comma
            weights = np.where(weights == ord(","), np.uint8(ord(".")), weights)
        edges.add_weights(strings.unpack(weights, weight_offsets), where)
    if bad >= 0:
        found = lines.split("\n")[bad][:80]
        raise InputError(f"{table.where(first + bad)}: expected {EXPECTED}, and found {found!r}")

"""Tells by its suffix and its start whether a file has lines of text, records, or no text."""

import codecs
import json
import os
import re
from contextlib import suppress
from enum import Enum, auto

from fastlm._base.errors import InputError
from fastlm.io.container import starts_as_container
from fastlm.io.decoding import BYTE_ORDER_MARK, check_encoding, markup_error
from fastlm.io.files import (
    PathLike,
    display_name,
    format_suffix,
    is_inherited_pipe,
    is_url,
    peek_bytes,
)
from fastlm.io.tables.delimited import HEADER_ROWS, Dialect, read_delimited, tidy
from fastlm.io.tables.headers import count_usual_headings, is_header
from fastlm.io.tables.table import JSON_OBJECT, JSON_SUFFIXES, SUFFIXES
from fastlm.text.matrix_market import refuse_matrix_market
from fastlm.text.sources.spans import can_reread

MEDIA_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".ico", ".svg"),
    *(".mp3", ".m4a", ".wav", ".flac", ".ogg", ".mp4", ".mov", ".avi", ".mkv", ".webm"),
)

_MARKUP_SUFFIXES = (".xml", ".html", ".htm", ".xhtml", ".rtf")
_TAB_SUFFIXES = (".tsv", ".tab")
_DOUBTFUL_SUFFIXES = (*_TAB_SUFFIXES, ".json", ".mm", ".mtx")
_START_BYTES = 1 << 14
_BINARY_BYTES = 1 << 10
_REGULAR_FRACTION = 0.8  # of a table's rows have a cell under each heading
_LINE_END = re.compile(r"\r\n?|\n")
_NUMBERED_TEXT = re.compile(r"(\d+)\t[\W\d]*[^\W\d][^\t]*$")
_OTHER_DELIMITER = re.compile("[,;|]")
_MAX_HEADER_CHARACTERS = 1000
_FASTTEXT_LABEL = "__label__"


class Form(Enum):
    LINES = auto()
    JSON_LINES = auto()
    TABLE = auto()
    """Any other records: delimited text, a JSON array, a workbook, Parquet or Arrow."""


def has_record_suffix(file: PathLike) -> bool:
    """Go by the suffix. A .tsv file may be a table or plain text, and does not count."""
    return format_suffix(file) in SUFFIXES


def is_table(file: PathLike, encoding: str, content: bytes | None = None) -> bool:
    """Say if a file has records of any kind, of which only a field is text."""
    return form_of(file, encoding, content) is not Form.LINES


def form_of(file: PathLike, encoding: str, content: bytes | None = None) -> Form:
    """Find how a file is read, from its `content` if that is at hand. Markup is refused."""
    suffix = format_suffix(file)
    if suffix in _MARKUP_SUFFIXES:
        raise markup_error(display_name(file))
    if suffix in SUFFIXES and suffix != ".json":
        return Form.JSON_LINES if suffix in JSON_SUFFIXES else Form.TABLE
    check_encoding(encoding)
    data = _peek(os.fspath(file), suffix) if content is None else content[:_START_BYTES]
    if starts_as_container(data):
        raise InputError(
            f"{display_name(file)} was saved by fastlm and is not text: give a saved corpus by "
            "itself, not in a folder, a pattern or a list"
        )
    refuse_matrix_market(file, data)
    start = data.decode(encoding, "ignore").removeprefix(BYTE_ORDER_MARK)
    if suffix == ".json":
        return Form.TABLE if start.lstrip().startswith("[") else Form.JSON_LINES
    is_cut = len(data) == _START_BYTES
    first = start.lstrip().partition("\n")[0]
    if _is_json_object(first, is_cut and "\n" not in start):
        return Form.JSON_LINES
    delimiters = _possible_delimiters(start, first, suffix)
    if not delimiters or _FASTTEXT_LABEL in start:
        return Form.LINES
    lines = _LINE_END.split(start)
    if (suffix in _TAB_SUFFIXES and _has_columns(lines)) or _are_numbered(lines):
        return Form.TABLE
    return Form.TABLE if any(_has_header(lines, d, is_cut) for d in delimiters) else Form.LINES


def head_lines(file: PathLike, encoding: str) -> list[str]:
    """Return the first lines of a file or of standard input, and leave them to be read."""
    check_encoding(encoding)
    start = _peek(os.fspath(file), format_suffix(file)).decode(encoding, "ignore")
    return _LINE_END.split(start.removeprefix(BYTE_ORDER_MARK))[:HEADER_ROWS]


def _peek(name: str, suffix: str) -> bytes:
    """A second request, or a block of bzip2, costs too much unless the suffix leaves doubt."""
    if is_url(name) or (name.endswith(".bz2") and suffix != ".txt"):
        return peek_bytes(name, _START_BYTES) if suffix in _DOUBTFUL_SUFFIXES else b""
    return peek_bytes(name, _START_BYTES) if can_reread(name) or is_inherited_pipe(name) else b""


def _is_json_object(line: str, is_cut: bool) -> bool:
    if not JSON_OBJECT.match(line):
        return False
    with suppress(ValueError, RecursionError):
        return bool(json.JSONDecoder().raw_decode(line))
    return is_cut


def _possible_delimiters(start: str, first: str, suffix: str) -> str:
    """Rule out most prose quickly: between commas, only a first line of headings counts."""
    tab = "\t" if "\t" in first or suffix in _TAB_SUFFIXES else ""
    if not tab and "\t" in start:  # below a title
        lines = start.split("\n", HEADER_ROWS)[:HEADER_ROWS]
        has_headings = any(count_usual_headings(x.split("\t")) for x in lines if "\t" in x)
        tab = "\t" if has_headings else ""
    line = first[:_MAX_HEADER_CHARACTERS].rstrip()
    if ", " in line or "; " in line or "| " in line or not any(map(line.__contains__, ",;|")):
        return tab
    return tab + ",;|" if count_usual_headings(_OTHER_DELIMITER.split(line)) else tab


def _has_columns(lines: list[str]) -> bool:
    """Say if a .tsv file is a table: most lines have tabs, or the first is a usual heading."""
    filled = list(filter(str.strip, lines))
    has_tabs = 2 * sum("\t" in line.strip() for line in filled) > len(filled)
    return has_tabs or count_usual_headings(map(str.strip, filled[:1])) > 0


def _are_numbered(lines: list[str]) -> bool:
    """Say if each line is a number of its own, a tab and a text."""
    filled = list(filter(str.strip, lines[:HEADER_ROWS]))
    numbers = {match[1] for match in map(_NUMBERED_TEXT.match, filled) if match}
    return len(numbers) == len(filled) > 1


def _has_header(lines: list[str], delimiter: str, is_cut: bool) -> bool:
    """Say if the first row of several cells is a header, and the rows below fit it."""
    _, _, split = read_delimited(iter(lines), Dialect(lambda _: 0, 2, (delimiter,)), "")
    rows = [cells for _, cells in tidy(split)]
    index = next((i for i, row in enumerate(rows[:HEADER_ROWS]) if sum(map(bool, row)) > 1), None)
    if index is None:
        return False
    header, *below = rows[index:]
    fitting = sum(len(row) == len(header) for row in below) + is_cut
    has_texts = any(" " in cell for row in below for cell in row)  # and not tokens between tabs
    is_regular = fitting >= _REGULAR_FRACTION * len(below)
    is_likely = (is_regular and has_texts) or (count_usual_headings(header) > 1 and fitting)
    are_all_usual = count_usual_headings(header) == len(header)
    return bool(is_likely or are_all_usual) and is_header(header, below)


def holds_no_text(file: str) -> bool:
    """Say if a file of a folder is a picture, markup or other binary data, and so is passed over.

    A saved corpus or a MediaWiki dump was surely meant to be read, and is left to be refused.
    """
    suffix = format_suffix(file)
    if suffix in (".txt", *_TAB_SUFFIXES, *SUFFIXES) or not os.path.isfile(file):
        return False
    if suffix in MEDIA_SUFFIXES:
        return True
    if file.endswith(".bz2") and not suffix:  # a block of it costs too much
        return False
    start = peek_bytes(file, _BINARY_BYTES)
    if suffix in _MARKUP_SUFFIXES:
        return b"<mediawiki" not in start
    is_binary = b"\0" in start and not (starts_as_container(start) or _is_wide_text(start))
    return is_binary or start.startswith(b"%PDF-")


def _is_wide_text(start: bytes) -> bool:
    """Text in UTF-16 or UTF-32 has zero bytes too."""
    for encoding in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"):
        with suppress(UnicodeDecodeError):
            text = codecs.getincrementaldecoder(encoding)().decode(start)
            if text.startswith(BYTE_ORDER_MARK) or "".join(text.split()).isprintable():
                return True
    return False

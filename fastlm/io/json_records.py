"""Parses records in JSON: an object on each line (JSON Lines), or one array of objects."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from fastlm._base.errors import InputError

Record = dict[str, Any]


def parse_json_lines(
    lines: Iterable[str], name: str, first_line: int = 1
) -> Iterator[tuple[int, Record]]:
    """Yield each line's number and its object. A blank line is no record."""
    parse = json.JSONDecoder().decode
    for number, line in enumerate(lines, first_line):
        if not line or line.isspace():
            continue
        try:
            record = parse(line)
        except (ValueError, RecursionError):
            record = None
        if type(record) is not dict:
            raise InputError(
                f"{name}, line {number:,}: expected a JSON object on each line, not {line[:60]!r}"
            )
        yield number, record


def parse_json_array(text: str, name: str) -> list[Record]:
    try:
        records: list[Record] = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not one JSON array of objects ({error})") from error
    for number, record in enumerate(records, 1):
        if type(record) is not dict:
            raise InputError(f"{name}, record {number:,}: expected a JSON object")
    return records

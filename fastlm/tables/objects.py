"""Records in JSON: an object on each line, or one array of them."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from fastlm._base.errors import InputError
from fastlm.tables.delimited import MAX_ROW_CHARACTERS

_OPENING, _COMMA = re.compile(r"\s*\[\s*(?=[^\s\]])"), re.compile(r"\s*,\s*")


def read_json_lines(lines: Iterable[str], name: str) -> Iterator[tuple[int, Any]]:
    """Yield each value with the number of its line."""
    for number, line in enumerate(lines, 1):
        if line and not line.isspace():
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError) as error:
                raise _invalid(name, number, "a JSON object on each line", error) from error


def read_json_array(blocks: Iterable[str], name: str) -> Iterator[Any]:
    """Yield the items one by one: the array may be larger than memory, and on one line."""
    decoder, before = json.JSONDecoder(), _OPENING
    text, line = "", 1
    for block in chain(blocks, [""]):
        text, at = text + block, 0
        fault: Exception | None = None
        while not fault and (gap := before.match(text, at)):
            try:
                item, at = decoder.raw_decode(text, gap.end())
            except (ValueError, RecursionError) as error:
                fault = error  # unless the next block completes the item
            else:
                before = _COMMA
                yield item
        rest = text[at:]
        is_closed = not block and "".join(rest.split()) == ("]" if before is _COMMA else "[]")
        if len(rest) > MAX_ROW_CHARACTERS or not (block or is_closed):
            line += text.count("\n", 0, getattr(fault, "pos", len(text) - len(rest.lstrip())))
            expected = f"one JSON array of objects, each within {MAX_ROW_CHARACTERS:,} characters"
            raise _invalid(name, line, expected, fault) from fault
        text, line = rest, line + text.count("\n", 0, at)


def _invalid(name: str, line: int, expected: str, error: Exception | None) -> InputError:
    reason = getattr(error, "msg", "too long or too deep" if error else "no comma or last bracket")
    return InputError(f"{name}, line {line:,}: expected {expected} ({reason})")

"""Token lists that were printed as text, as a data frame saves them: ['red', 'fox']."""

import ast
import json
import re
from contextlib import suppress

_BRACKETED_LINE = re.compile(r"\n\[(.*)\](?=\n)")
_STRING = r"""u?'[^'\\]*(?:\\.[^'\\]*)*'|u?"[^"\\]*(?:\\.[^"\\]*)*\""""
# NumPy prints strings without commas between them, and other objects may print without quotes.
_ITEM = re.compile(rf"""\s*(?:({_STRING})(?:,|\s|$)|([^\s,'"\[\]]+)(?:,|$))""")


def join_printed_lists(lines: str) -> str:
    """Replace each line that is such a list by its items, with spaces between them."""
    if "[" not in lines:
        return lines
    return _BRACKETED_LINE.sub(_join_items, "\n" + lines)[1:]


def _join_items(line: re.Match[str]) -> str:
    text = line[1]
    items = []
    end = 0
    while match := _ITEM.match(text, end):
        items.append(unquote(match[1]) if match[1] else match[2])
        end = match.end()
    if end < len(text) or items == [text]:  # no list, or a remark such as [deleted]
        return line[0]
    return "\n" + " ".join(items).replace("\n", " ")


def unquote(string: str) -> str:
    if "\\" in string:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError):
                return parse(string)
    return string.removeprefix("u")[1:-1]

"""Token lists that were printed as text, as a data frame saves them: ['red', 'fox']."""

import ast
import json
import re
from contextlib import suppress

from fastlm._base.warning import warn

_BRACKETED_LINE = re.compile(r"\n\[(.*)\](?=\n)")
_STRING = r"""u?'[^'\\]*(?:\\.[^'\\]*)*'|u?"[^"\\]*(?:\\.[^"\\]*)*\""""
# NumPy prints strings without commas between them, and other objects may print without quotes.
_TOKEN = re.compile(rf"""\s*(?:({_STRING})(?:,|\s|$)|([^\s,'"\[\]]+)(?:,|$))""")


def join_printed_lists(lines: str) -> str:
    """Replace each line that is such a list by its items, with spaces between them."""
    has_spaces = False

    def joined(line: re.Match[str]) -> str:
        nonlocal has_spaces
        if (tokens := _tokens(line[1])) is None:
            return line[0]
        # The items may as well be sentences, so they are left for the tokeniser to cut.
        has_spaces = has_spaces or any(len(token.split()) > 1 for token in tokens)
        return "\n" + " ".join(tokens).replace("\n", " ")

    lines = _BRACKETED_LINE.sub(joined, "\n" + lines)[1:] if "[" in lines else lines
    if has_spaces:
        message = "the items of a list that was printed as text are cut at their spaces too"
        advice = "to keep them whole, give real lists, or store them in JSON Lines or Parquet"
        warn(f"{message}; {advice}")
    return lines


def _tokens(text: str) -> list[str] | None:
    tokens, at = [], 0
    while match := _TOKEN.match(text, at):
        tokens.append(_unquoted(match[1]) if match[1] else match[2])
        at = match.end()
    is_remark = tokens == [text]  # such as [deleted]
    return tokens if at == len(text) and not is_remark else None


def _unquoted(string: str) -> str:
    if "\\" in string:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError):
                return parse(string)
    return string.removeprefix("u")[1:-1]

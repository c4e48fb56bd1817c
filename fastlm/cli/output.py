"""What a command prints: results on stdout, and messages on stderr.

Control characters in users' words are escaped, so they cannot steer the terminal or break a column.
"""

import codecs
import json
import re
import sys
import time
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import click

from fastlm._base.escaping import CONTROLS, printable

Rows = Iterable[Sequence[object]]

_NUMBER = re.compile(r"[-+]?[\d,.]+%?|-")
_ZERO_WIDTH_CATEGORIES = ("Mn", "Me", "Cf")

# The running command's option for each keyword of the library, such as "--min-count".
option_flags: dict[str, str] = {}


def flags_by_keyword(parameters: Iterable[click.Parameter]) -> dict[str, str]:
    """Map the library's spelling of each long option, such as min_count, to the option."""
    flags = (flag for parameter in parameters for flag in parameter.opts if flag.startswith("--"))
    return {flag[2:].replace("-", "_"): flag for flag in flags}


def respell(message: str) -> str:
    """Replace each `keyword` in a message with the running command's option for it."""
    return re.sub(r"`(\w+)`", lambda match: option_flags.get(match[1], match[0]), message)


@contextmanager
def spelling(**flags: str) -> Iterator[None]:
    """Within the block, these keywords of the library stand for options with other names."""
    outer = dict(option_flags)
    option_flags.update(flags)
    yield
    option_flags.update(outer)  # not after an error, whose message is yet to be printed


def report(message: str) -> None:
    """Print a line on stderr."""
    click.echo(printable(message), err=True)


def report_written(args: SimpleNamespace, what: str, remark: str = "", **facts: Any) -> None:
    """End a long command with a sentence on `what` it wrote, or with the `facts` as JSON."""
    seconds = time.perf_counter() - args.started
    if args.json:
        print_json({**facts, "seconds": seconds})
    elif path := args.output or args.save_model:
        report(f"Wrote {what} to {path} after {seconds:.1f} s.{remark}")


def print_result(as_json: bool, value: object, rows: Rows, header: Sequence[str] = ()) -> None:
    """Print a result as JSON, or else its `rows` as a table."""
    if as_json:
        print_json(value)
    else:
        print_table(rows, header)


def print_json(value: object) -> None:
    # What a narrower encoding lacks would come out in Python's escapes, which are not JSON's.
    is_narrow = codecs.lookup(sys.stdout.encoding or "utf-8").name != "utf-8"
    text = json.dumps(value, ensure_ascii=is_narrow, indent=2)
    # The line ends that are left are those of the indentation.
    click.echo(CONTROLS.sub(lambda c: c[0] if c[0] == "\n" else f"\\u{ord(c[0]):04x}", text))


def print_table(rows: Rows, header: Sequence[str] = ()) -> None:
    """Align columns. Those that hold only numbers are aligned to the right."""
    body = [[printable(cell) for cell in row] for row in rows]
    lines = [list(header), *body] if header else body
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    is_numeric = [all(_NUMBER.fullmatch(row[i]) for row in body) for i in range(len(widths))]
    for line in lines:
        click.echo("  ".join(map(_pad, line, widths, is_numeric)).rstrip(" "))


def _pad(cell: str, width: int, on_the_left: bool) -> str:
    padding = " " * (width - _width(cell))
    return padding + cell if on_the_left else cell + padding


def _width(text: str) -> int:
    """Count the terminal's columns: two for a Chinese character, none for a combining mark."""
    visible = (c for c in text if unicodedata.category(c) not in _ZERO_WIDTH_CATEGORIES)
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in visible)

"""Results on stdout. Users' words stay text: they cannot steer the terminal or break a column."""

import codecs
import json
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import click

from fastlm._base.escaping import CONTROLS, printable

_FIGURE = re.compile(r"[-+]?[\d,.]+%?|-")


def width(text: str) -> int:
    """Count the terminal's cells: two for a Chinese character, none for a combining mark."""
    return sum(
        1 + (unicodedata.east_asian_width(character) in "WF")
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me", "Cf")
    )


def print_table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """Line up columns. Those that hold only figures are set to the right."""
    body = [[printable(cell) for cell in row] for row in rows]
    lines = [list(header), *body] if header else body
    widths = [max(map(width, column)) for column in zip(*lines, strict=True)]
    right = [all(_FIGURE.fullmatch(row[i]) for row in body) for i in range(len(widths))]
    for line in lines:
        gaps = (" " * (most - width(cell)) for cell, most in zip(line, widths, strict=True))
        cells = (g + c if r else c + g for c, g, r in zip(line, gaps, right, strict=True))
        click.echo("  ".join(cells).rstrip(" "))


def print_json(value: Any) -> None:
    # What a narrower encoding lacks would come out in Python's escapes, which are not JSON's.
    is_narrow = codecs.lookup(sys.stdout.encoding or "utf-8").name != "utf-8"
    text = json.dumps(value, ensure_ascii=is_narrow, indent=2)
    # The line ends that are left are those of the indentation.
    click.echo(CONTROLS.sub(lambda c: c[0] if c[0] == "\n" else f"\\u{ord(c[0]):04x}", text))


def figure(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def report(message: str) -> None:
    """Say on stderr what was done."""
    click.echo(printable(message), err=True)

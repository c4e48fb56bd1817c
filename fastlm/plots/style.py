"""What the pictures and pages have in common."""

import os
from dataclasses import dataclass
from typing import Any

from fastlm._base.arrays import Float64s, Int64s
from fastlm._base.errors import SettingError
from fastlm._base.escaping import printable
from fastlm._base.extras import import_extra
from fastlm.io.files import PathLike, check_path

PICTURES = ("png", "svg", "pdf")

# Tableau's ten, darkened where text in them would be faint on white.
_COLOURS = (
    *("#1f77b4", "#d95f02", "#2a8c2a", "#d62728", "#8456b8"),
    *("#8c564b", "#c9449f", "#5f5f5f", "#8a8a10", "#0f8f9c"),
)

MAX_LEGEND = len(_COLOURS)  # past it, a colour no longer names one group


@dataclass(frozen=True, eq=False)
class PlacedWords:
    words: list[Any]
    points: Float64s
    groups: Int64s
    legend: list[str]
    title: str


def format_among(path: PathLike, formats: tuple[str, ...]) -> str:
    """Return the format that a file's suffix names."""
    check_path(path)
    if (form := os.path.splitext(path)[1].lower()[1:]) not in formats:
        raise SettingError(f"{os.fspath(path)} must end in .{' or .'.join(formats)}")
    return form


def chart_format(path: PathLike) -> str:
    """Return the format that `path` names, if it can be drawn here."""
    form = format_among(path, PICTURES)
    import_extra("matplotlib", "plot")
    return form


def colour(group: int) -> str:
    return _COLOURS[group % len(_COLOURS)]


def label(word: object, most: int = 40) -> str:
    """Spell out control characters, and shorten what would cover the map."""
    text = printable(word)
    return text if len(text) <= most else text[: most - 1] + "…"

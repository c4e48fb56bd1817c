"""What the pictures and pages have in common: file formats, labels and fonts.

Figures are made without pyplot, so they open no window and leave its global state alone.
"""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from fastlm._base.errors import SettingError
from fastlm._base.escaping import printable
from fastlm._base.extras import import_extra
from fastlm._base.warning import warn
from fastlm.io.files import PathLike, check_path, write_bytes

PICTURE_FORMATS = ("png", "svg", "pdf")

_DEFAULT_FONT = "DejaVu Sans"
_FALLBACK_FONTS = ("notosanscjk", "sourcehansans", "pingfang", "msyh", "simhei", "wqy", "notosans")


def check_format(path: PathLike, formats: tuple[str, ...]) -> str:
    """Return the format that a file's suffix names, which must be among `formats`."""
    check_path(path)
    suffix = os.path.splitext(path)[1].lower().removeprefix(".")
    if suffix not in formats:
        raise SettingError(f"{os.fspath(path)} must end in .{' or .'.join(formats)}")
    return suffix


def chart_format(path: PathLike) -> str:
    """Return the format of a picture, after checking that it can be drawn here."""
    suffix = check_format(path, PICTURE_FORMATS)
    import_extra("matplotlib", "plot")
    return suffix


def new_figure(**keywords: Any) -> Any:
    return import_extra("matplotlib.figure", "plot").Figure(**keywords)


def save_figure(figure: Any, path: PathLike, **keywords: Any) -> None:
    with write_bytes(path) as file:
        figure.savefig(file, format=chart_format(path), **keywords)


@contextmanager
def plain_text() -> Iterator[None]:
    """Draw "$x$" as it is, and leave missing glyphs to the one warning of `font_families`."""
    settings = {"text.parse_math": False, "text.usetex": False}
    with import_extra("matplotlib", "plot").rc_context(settings), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        yield


def label(word: object, max_length: int = 40) -> str:
    """Escape control characters, and shorten what would cover the picture."""
    text = printable(word)
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def font_families(text: str) -> list[str]:
    """Return font families that cover `text` together, and warn if none do."""
    fonts = import_extra("matplotlib.font_manager", "plot")
    families = [_DEFAULT_FONT]
    font = fonts.get_font(fonts.findfont(_DEFAULT_FONT))
    missing = set(map(ord, text)) - font.get_charmap().keys()
    # Ask the system: matplotlib's cached list misses a font that was installed after it was made.
    for path in sorted(fonts.findSystemFonts() if missing else [], key=_preference):
        with suppress(OSError, RuntimeError):  # a damaged font, or one of bitmaps
            font = fonts.get_font(path)
            if covered := missing & font.get_charmap().keys():
                fonts.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= covered
        if not missing:
            break
    if missing:
        warn(
            f"no installed font has {''.join(map(chr, sorted(missing)[:5]))!r}, so some words "
            "show as boxes. Install a font for their script (for Chinese, Noto Sans CJK: "
            "fonts-noto-cjk on Debian), or write an .html page, which uses the browser's fonts"
        )
    return families


def _preference(path: str) -> tuple[list[bool], bool, str]:
    name = path.lower()
    is_other = [part not in name for part in _FALLBACK_FONTS]
    return is_other, "regular" not in name, name

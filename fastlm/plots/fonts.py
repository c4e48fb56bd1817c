"""Finds installed fonts for characters that matplotlib's own font lacks."""

from contextlib import suppress

from fastlm._base.extras import import_extra
from fastlm._base.warning import warn

_DEFAULT = "DejaVu Sans"
_PREFERRED = ("notosanscjk", "sourcehansans", "pingfang", "msyh", "simhei", "wqy", "notosans")


def families_for(text: str) -> list[str]:
    """Return font families that cover `text` together, and warn if none do."""
    fonts = import_extra("matplotlib.font_manager", "plot")
    families = [_DEFAULT]
    missing = set(map(ord, text)) - fonts.get_font(fonts.findfont(_DEFAULT)).get_charmap().keys()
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


def _preference(path: str) -> tuple[int, bool, str]:
    name = path.lower()
    rank = next((i for i, part in enumerate(_PREFERRED) if part in name), len(_PREFERRED))
    return rank, "regular" not in name, name

"""Chinese has no spaces between its words, so a segmenter finds them."""

import re
import unicodedata
from functools import cache

from fastlm._base.extras import import_extra

# The segmenter never looks across these, so text may be cut after any of them.
BREAK = r"[\s。，、；：！？]"
# Short stretches keep the lists of tokens, which are built under the GIL, in cache.
_STRETCH = re.compile(rf".{{1,4096}}.*?(?:{BREAK}|\Z)", re.DOTALL)

_NATIVE = re.compile("[\u3005-\u3007\u3100-\u312f\u3400-\u9fff\uf900-\ufaff]")


@cache
def _foreign() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Match a letter that the segmenter would set apart, and a word that has one."""
    characters = _NATIVE.sub("", "".join(map(chr, range(0x80, 0x10000))))
    letters = "".join(filter(str.isalpha, characters)) + "\U00010000-\U0001efff"
    inner = "".join(c for c in characters if unicodedata.category(c) in ("Mn", "Mc", "Nd"))
    # An accent may follow its ASCII letter as a character of its own.
    sign = f"[{letters}\u0300-\u036f]"
    rest = f"[A-Za-z0-9{letters}{inner}\u00ad\u200c\u200d]*"
    return re.compile(sign), re.compile(f"((?:(?<![A-Za-z0-9])[A-Za-z0-9]+)?{sign}{rest})")


def has_foreign_letters(text: str) -> bool:
    return _foreign()[0].search(text) is not None


def segment(text: str, whole_foreign_words: bool) -> str:
    """Put spaces between words. rjieba releases the GIL, so threads can share the work."""
    cut = import_extra("rjieba", "zh").cut

    def spaced(stretch: str) -> str:
        is_mixed = whole_foreign_words and has_foreign_letters(stretch)
        parts = _foreign()[1].split(stretch) if is_mixed else [stretch]
        parts[::2] = map(" ".join, map(cut, parts[::2]))
        return " ".join(parts)

    return " ".join(map(spaced, _STRETCH.findall(text)))

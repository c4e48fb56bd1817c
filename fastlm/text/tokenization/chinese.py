"""Chinese has no spaces between its words, so a segmenter finds them."""

import re
import unicodedata
from functools import cache

from fastlm._base.extras import import_extra

# The segmenter never looks across these, so text may be split after any of them.
BREAK = r"[\s。，、；：！？]"
# Short chunks keep the lists of tokens, which are built under the GIL, in cache.
_CHUNK = re.compile(rf".{{1,4096}}.*?(?:{BREAK}|\Z)", re.DOTALL)

_CHINESE_CHARACTER = "[\u3005-\u3007\u3100-\u312f\u3400-\u9fff\uf900-\ufaff]"  # slow to compile


@cache
def _foreign_patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Match a letter that the segmenter would split off, and a word that has one."""
    characters = re.sub(_CHINESE_CHARACTER, "", "".join(map(chr, range(0x80, 0x10000))))
    letters = "".join(filter(str.isalpha, characters)) + "\U00010000-\U0001efff"
    marks = "".join(c for c in characters if unicodedata.category(c) in ("Mn", "Mc", "Nd"))
    # An accent may follow its ASCII letter as a character of its own.
    letter = f"[{letters}\u0300-\u036f]"
    rest = f"[A-Za-z0-9{letters}{marks}\u00ad\u200c\u200d]*"
    return re.compile(letter), re.compile(f"((?:(?<![A-Za-z0-9])[A-Za-z0-9]+)?{letter}{rest})")


def segment(text: str, whole_foreign_words: bool) -> str:
    """Put spaces between words. rjieba releases the GIL, so threads can share the work."""
    cut = import_extra("rjieba", "zh").cut

    def segment_chunk(chunk: str) -> str:
        is_mixed = whole_foreign_words and _foreign_patterns()[0].search(chunk)
        parts = _foreign_patterns()[1].split(chunk) if is_mixed else [chunk]
        parts[::2] = map(" ".join, map(cut, parts[::2]))
        return " ".join(parts)

    return " ".join(map(segment_chunk, _CHUNK.findall(text)))

"""The spelling of the `words` tokeniser, by `str.lower`, `unicodedata` and regular expressions."""

import re
import unicodedata
from functools import cache, partial

from fastlm._native.text.rules import TokenRules
from fastlm.text.tokenization.normalization import (
    HAN,
    INVISIBLE,
    KANA,
    KANGXI_RADICALS,
    SOUTHEAST_ASIAN,
    UNSPACED,
    code_points,
    straighten_apostrophes,
)
from fastlm.text.tokenization.roles import word_roles

# All of the first two planes but ideographs, Yi and Hangul syllables, Tangut and private use.
_VARIABLE = "\x80-\u33ff\ua490-\uabff\uf900-\U00016fff\U0001bc00-\U0001ffff"

# Beyond NFKC: Arabic's tatweel only stretches a word, and French writes both œ and oe.
_OTHER_FORMS = {"\u0640": "", "œ": "oe"}
# NFKC splits the Thai and Lao vowel AM in two, which people also type. Here it is one.
_SPLIT_VOWELS = {"\u0e4d\u0e32": "\u0e33", "\u0ecd\u0eb2": "\u0eb3"}
_HANGUL_LETTERS = "\u3131-\u318e"  # NFKC would join them into syllables
_INDEX = "⁰¹²³⁴-⁹₀-₉"
_INDEX_OF_LETTER = re.compile(f"[{_INDEX}](?<=[a-z].)[{_INDEX}]*")  # m² is m2, but 10² is not 102

_MARKS_BREAKS = f"[{SOUTHEAST_ASIAN}{HAN}{KANA}]"
_WORD_BREAK = re.compile(f"\u200b(?:(?<={_MARKS_BREAKS}.)|(?={_MARKS_BREAKS}))")
_JOINERS = "\u200c\u200d"
_INVISIBLE_RANGES = "".join(f"{chr(first)}-{chr(last)}" for first, last in INVISIBLE)
_INVISIBLE_NON_JOINER = re.compile(f"[{_INVISIBLE_RANGES}](?<![{_JOINERS}])")
# From Arabic to Sinhala, and the other scripts in which a joiner changes the letters' shapes.
_SHAPING_SCRIPT = (
    "[\u0620-\u0dff\u0f00-\u109f\u1780-\u18af\u1b00-\u1c4f\ua800-\uabff\ufb50-\ufdff\ufe70-\ufefc]"
)
_VIRAMA = "[\u094d\u09cd\u0a4d\u0acd\u0b4d\u0bcd\u0c4d\u0ccd\u0d4d\u0dca]"
_REPEATED_JOINER = re.compile(rf"([{_JOINERS}])\1+")
_NEEDLESS_JOINER = re.compile(
    f"[{_JOINERS}](?<!{_VIRAMA}.)(?:(?<!{_SHAPING_SCRIPT}.)|(?![{_JOINERS}]?{_SHAPING_SCRIPT}))"
)
_compose = partial(unicodedata.normalize, "NFC")
_compose_compatibly = partial(unicodedata.normalize, "NFKC")


@cache
def _variable_characters() -> list[str]:
    """List the characters that may have another form, or be marks."""
    return [chr(code) for code in code_points(_VARIABLE).tolist()]


@cache
def _plain_forms() -> dict[str, str]:
    """Map the compatibility forms of letters and digits, and all width variants, as NFKC does.

    Symbols and fractions stay, or Acme™ would be acmetm, and 1½ would start with 11.
    """
    forms = dict(_OTHER_FORMS)
    radicals = set(map(chr, code_points(KANGXI_RADICALS)))
    kept = {*map(chr, code_points(_HANGUL_LETTERS)), *_SPLIT_VOWELS.values()}
    for character in filter(unicodedata.decomposition, _variable_characters()):
        category = unicodedata.category(character)
        is_in_word = category[0] in "LM" or category in ("Nd", "Nl") or character in radicals
        is_width_variant = unicodedata.decomposition(character).startswith(("<wide>", "<narrow>"))
        plain = _compose_compatibly(character)
        if (is_in_word or is_width_variant) and plain != _compose(character):
            # The isolated form of an Arabic vowel is a space or a tatweel that bears it.
            forms[character] = plain.lower().lstrip(" \u0640") or plain
    return {form: plain for form, plain in forms.items() if form not in kept}


@cache
def _form_pattern() -> re.Pattern[str]:
    # A class is fast only with few ranges past the BMP, so one range covers all of those.
    in_bmp = "".join(form for form in _plain_forms() if form <= "\uffff")
    return re.compile(f"[{in_bmp}\U00010000-\U0001ffff]")


def mark_word_breaks(text: str) -> str:
    """Turn a zero-width space into a real one in scripts that end their words with it."""
    return _WORD_BREAK.sub(" ", text) if "\u200b" in text else text


def normalize(text: str, edition: int) -> str:
    """Give lower-cased text one spelling."""
    if text.isascii():
        return text
    if edition < 3:
        return _normalize_canonically(text)
    forms = _plain_forms()
    text = _form_pattern().sub(lambda form: forms.get(form[0], form[0]), text)
    text = _normalize_canonically(text)
    for split, whole in _SPLIT_VOWELS.items():
        text = text.replace(split, whole)
    return _INDEX_OF_LETTER.sub(lambda index: _compose_compatibly(index[0]), text)


def _normalize_canonically(text: str) -> str:
    """Compose a text, and drop the invisible characters that its script does not need."""
    text = _INVISIBLE_NON_JOINER.sub("", text)
    if any(joiner in text for joiner in _JOINERS):
        text = _NEEDLESS_JOINER.sub("", _REPEATED_JOINER.sub(r"\1", text))
    text = _compose(text)
    # Lower-casing İ leaves its dot on an i, which has one.
    return _normalize_canonically(text.replace("i\u0307", "i")) if "i\u0307" in text else text


def lower(text: str, edition: int) -> str:
    text = mark_word_breaks(text) if edition > 1 else text
    text = straighten_apostrophes(text) if edition > 2 else text
    return text.lower()


def fold(text: str, edition: int) -> str:
    return normalize(lower(text, edition), edition) if edition > 1 else lower(text, edition)


def split(text: str, edition: int) -> list[str]:
    """Find the words between spaces, normalise them, and split them again if that may matter."""
    scan = TokenRules(word_roles(edition)).split
    scan_unpaired = TokenRules(word_roles(edition, pairs=False)).split
    tokens = []
    for run in re.split("[\0- ]", lower(text, edition)):
        words = scan_unpaired(run)
        normalized = [normalize(word, edition) if edition > 1 else word for word in words]
        is_settled = normalized == words and not re.search(f"[{UNSPACED}]", "".join(words))
        tokens += words if is_settled else scan(" ".join(normalized))
    return tokens

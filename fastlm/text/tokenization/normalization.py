"""Unicode normalisation for the `words` tokeniser: one spelling for each word."""

import re
import sys
import unicodedata
from functools import cache, partial

import numpy as np

from fastlm._base.arrays import Bytes, Int64s
from fastlm._native.text import strings
from fastlm._native.text.tokens import TokenBlock, flags_of

# Format characters and variation selectors, as ranges. The few that print a sign are not here.
INVISIBLE = (
    *((0xAD, 0xAD), (0x34F, 0x34F), (0x61C, 0x61C), (0x180E, 0x180E), (0x200B, 0x200F)),
    *((0x202A, 0x202E), (0x2060, 0x206F), (0xFE00, 0xFE0F), (0xFEFF, 0xFEFF), (0xFFF9, 0xFFFB)),
    *((0x13430, 0x1343F), (0x1BCA0, 0x1BCA3), (0x1D173, 0x1D17A), (0xE0000, 0xE0FFF)),
)
# Thai, Lao, Burmese, Khmer and the Tai scripts; Balinese and Javanese.
SOUTHEAST_ASIAN = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u1950-\u19ff\u1a20-\u1aaf\uaa60-\uaadf"
    "\u1b00-\u1b7f\ua980-\ua9ff"
)
HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
KANA = "\u3041-\u30ff\uff66-\uff9f"
KANGXI_RADICALS = "\u2f00-\u2fd5"  # which text from PDF files has for the characters
# With those, the iteration marks and the ideographic zero, Bopomofo, small katakana and Yi.
UNSPACED = (
    f"{SOUTHEAST_ASIAN}{HAN}{KANA}{KANGXI_RADICALS}"
    "\u3005-\u3007\u3105-\u312f\u31f0-\u31ff\ua000-\ua48c"
)
IDEOGRAPH_PLANES = slice(0x20000, 0x40000)

# All of the first two planes but ideographs, Yi and Hangul syllables, Tangut and private use.
_VARIABLE = "\x80-\u33ff\ua490-\uabff\uf900-\U00016fff\U0001bc00-\U0001ffff"

# The bits of `spelling_flags`.
MAY_CHANGE = 1
IS_UNSPACED = 2

# Accents and quotation marks that people type for an apostrophe.
_APOSTROPHES = "`\u00b4\u02bc\u2018\u2019\uff07"
# Beyond NFKC: Arabic's tatweel only stretches a word, and French writes both œ and oe.
_OTHER_FORMS = {"\u0640": "", "œ": "oe"}
# NFKC splits the Thai and Lao vowel AM in two, which people also type. Here it is one.
_SPLIT_VOWELS = {"\u0e4d\u0e32": "\u0e33", "\u0ecd\u0eb2": "\u0eb3"}
_HANGUL_LETTERS = "\u3131-\u318e"  # NFKC would join them into syllables
_CONJOINING_HANGUL = "\u1100-\u11ff"
_CONTEXTUAL_CAPITALS = "İΣ"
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


def code_points(ranges: str) -> Int64s:
    """List the code points of a character class, given without its brackets."""
    bounds = re.findall("(.)(?:-(.))?", ranges)
    return np.concatenate([np.arange(ord(first), ord(last or first) + 1) for first, last in bounds])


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


@cache
def spelling_flags() -> Bytes:
    """Say of each code point if folding may do more than lower-case it, and if it is unspaced."""
    flags = np.zeros(sys.maxunicode + 1, np.uint8)
    characters = _variable_characters()
    marks = [c for c in characters if unicodedata.category(c)[0] == "M"]
    singletons = [c for c in filter(unicodedata.decomposition, characters) if _compose(c) != c]
    flags[list(map(ord, marks + singletons))] = MAY_CHANGE
    others = _APOSTROPHES + _CONJOINING_HANGUL + _CONTEXTUAL_CAPITALS + _INDEX + _INVISIBLE_RANGES
    flags[code_points(others + "Œ\U0002f800-\U0002fa1f")] = MAY_CHANGE  # compatibility ideographs
    flags[list(map(ord, _plain_forms()))] = MAY_CHANGE
    flags[code_points(UNSPACED)] |= IS_UNSPACED
    return flags


def straighten_apostrophes(text: str) -> str:
    for apostrophe in "`" if text.isascii() else _APOSTROPHES:
        text = text.replace(apostrophe, "'")
    return text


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
    # Word by word, since one doubtful character sends a whole string down Python's slow path.
    text = " ".join(map(_compose, text.split(" ")))
    # Lower-casing İ leaves its dot on an i, which has one.
    return _normalize_canonically(text.replace("i\u0307", "i")) if "i\u0307" in text else text


def normalize_block(block: TokenBlock, edition: int) -> bytes | None:
    """Return a block's normalised text, or None if scanning that would give the same tokens.

    Only its distinct words that may change are looked at, which are far fewer than its tokens.
    """
    text, offsets, _ = block.words.arrays()
    flags = flags_of(text, offsets, spelling_flags())
    if not flags.any():
        return None
    doubtful = np.flatnonzero(flags & MAY_CHANGE)
    # A space follows each line end, since text is composed between spaces.
    words = "\n ".join(strings.unpack(*strings.take(text, offsets, doubtful)))
    normalized = normalize(words, edition)
    ids = block.token_ids()
    if normalized != words:
        new_text, new_offsets = strings.pack(normalized.split("\n "))
        new_ids = np.arange(len(flags), dtype=np.int32)
        new_ids[doubtful] = len(flags) + np.arange(len(doubtful))
        ids = new_ids[ids]
        offsets = np.append(offsets, len(text) + new_offsets[1:])
        text = np.append(text, new_text)
    elif edition < 3 or not (flags & IS_UNSPACED).any():
        return None
    return strings.join_lines(text, offsets, ids, block.sentence_ends())

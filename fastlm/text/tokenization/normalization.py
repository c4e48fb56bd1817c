"""Unicode normalisation for the `words` tokeniser: NFC, without invisible characters."""

import re
import unicodedata
from functools import partial

import numpy as np

from fastlm._native.text import strings
from fastlm._native.text.tokens import TokenBlock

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

_UNSPACED = f"[{SOUTHEAST_ASIAN}{HAN}{KANA}]"
_WORD_BREAK = re.compile(f"\u200b(?:(?<={_UNSPACED}.)|(?={_UNSPACED}))")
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


def mark_word_breaks(text: str) -> str:
    """Turn a zero-width space into a real one in scripts that end their words with it."""
    return _WORD_BREAK.sub(" ", text) if "\u200b" in text else text


def normalize(text: str) -> str:
    """Compose lower-cased text, and drop the invisible characters that its script does not need."""
    if text.isascii():
        return text
    text = _INVISIBLE_NON_JOINER.sub("", text)
    if any(joiner in text for joiner in _JOINERS):
        text = _NEEDLESS_JOINER.sub("", _REPEATED_JOINER.sub(r"\1", text))
    # Word by word, since one doubtful character sends a whole string down Python's slow path.
    text = " ".join(map(_compose, text.split(" ")))
    # Lower-casing İ leaves its dot on an i, which has one.
    return normalize(text.replace("i\u0307", "i")) if "i\u0307" in text else text


def normalize_block(block: TokenBlock) -> bytes | None:
    """Return a block's text with its words normalised, or None if they all stay.

    Only its distinct words are looked at, which are far fewer than its tokens.
    """
    text, offsets, _ = block.words.arrays()
    words = str(np.insert(text, offsets[1:-1], ord(" ")).data, "utf-8")
    normalized = normalize(words)
    if normalized == words:
        return None
    packed = strings.pack(normalized.split(" "))
    return strings.join_lines(*packed, block.token_ids(), block.sentence_ends())

"""The classes of characters that the `words` tokeniser treats apart."""

import re

import numpy as np

from fastlm._base.arrays import Int64s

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
TIBETAN_AND_ETHIOPIC = "\u0f00-\u0fff\u1200-\u137f"
FIRST_UNSPACED_LETTER = "\u0e00"  # all the scripts above come after it
KANGXI_RADICALS = "\u2f00-\u2fd5"  # which text from PDF files has for the characters
# With those, the iteration marks and the ideographic zero, Bopomofo, small katakana and Yi.
UNSPACED = (
    f"{SOUTHEAST_ASIAN}{HAN}{KANA}{KANGXI_RADICALS}"
    "\u3005-\u3007\u3105-\u312f\u31f0-\u31ff\ua000-\ua48c"
)
IDEOGRAPH_PLANES = slice(0x20000, 0x40000)
# Accents and quotation marks that people type for an apostrophe.
APOSTROPHES = "`\u00b4\u02bc\u2018\u2019\uff07"


def code_points(ranges: str) -> Int64s:
    """List the code points of a character class, given without its brackets."""
    bounds = re.findall("(.)(?:-(.))?", ranges)
    return np.concatenate([np.arange(ord(first), ord(last or first) + 1) for first, last in bounds])


def straighten_apostrophes(text: str) -> str:
    for apostrophe in "`" if text.isascii() else APOSTROPHES:
        text = text.replace(apostrophe, "'")
    return text

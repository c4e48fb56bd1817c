"""The tables that give each code point its role in the native scan."""

import sys
import unicodedata
from functools import cache

import numpy as np

from fastlm._base.arrays import Bytes
from fastlm._native.text.tokens import Role
from fastlm.text.tokenization.normalization import (
    IDEOGRAPH_PLANES,
    INVISIBLE,
    KANGXI_RADICALS,
    SOUTHEAST_ASIAN,
    UNSPACED,
    code_points,
)

_LAST_SPACE = 0x3000
# Thai and Lao vowels that stand before and after their consonant. No word ends between the two.
_LEADING_VOWELS = "\u0e40-\u0e44\u0ec0-\u0ec4"
_FOLLOWING_VOWELS = "\u0e30\u0e32\u0e33\u0e45\u0eb0\u0eb2\u0eb3"
_HALF_WIDTH_VOICING = "\uff9e\uff9f"


@cache
def space_roles(others: Role) -> Bytes:
    """Return the roles in which only spaces separate."""
    roles = np.full(sys.maxunicode + 1, others, np.uint8)
    roles[[code for code in range(_LAST_SPACE + 1) if chr(code).isspace()]] = Role.SEPARATOR
    roles[ord("\n")] = Role.NEWLINE
    return roles


@cache
def ascii_space_roles() -> Bytes:
    """Return the roles in which the bytes separate that do so in fastText."""
    roles = np.full(sys.maxunicode + 1, Role.LETTER, np.uint8)
    roles[list(b" \t\v\f\r\0")] = Role.SEPARATOR
    roles[ord("\n")] = Role.NEWLINE
    return roles


@cache
def _letters_and_digits() -> Bytes:
    roles = np.zeros(sys.maxunicode + 1, np.uint8)
    characters = np.arange(1, IDEOGRAPH_PLANES.start, dtype=np.uint32).view("U1")
    is_letter = np.char.isalpha(characters)  # far faster than asking for each category
    roles[1 : IDEOGRAPH_PLANES.start][is_letter] = Role.LETTER
    others = list(filter(str.isprintable, characters[~is_letter].tolist()))
    # Marks belong to their word: many scripts write their vowels with them.
    by_category = {"N": Role.LETTER, "M": Role.MARK}
    roles[list(map(ord, others))] = [
        by_category.get(category[0], 0) for category in map(unicodedata.category, others)
    ]
    roles[IDEOGRAPH_PLANES] = Role.LETTER
    roles[[0x200C, 0x200D]] = Role.MARK  # the joiners inside Persian and Indic words
    roles[ord("\n")] = Role.NEWLINE
    return roles


@cache
def word_roles(edition: int, pairs: bool = True, punctuation: bool = False) -> Bytes:
    """Return the roles of the `words` tokeniser.

    Without `pairs`, a run of an unspaced script is one token. With `punctuation`, so is each
    character that is no space and no part of a word.
    """
    roles = _letters_and_digits().copy()
    for first, last in INVISIBLE if edition > 1 else ():
        roles[first : last + 1] = Role.MARK
    if edition > 2:
        roles[ord("'")] = Role.APOSTROPHE
        roles[ord("<")] = Role.BRACKET
        roles[code_points(KANGXI_RADICALS)] = Role.LETTER
    if edition > 2 and pairs:
        unspaced = code_points(UNSPACED)
        roles[unspaced[roles[unspaced] == Role.LETTER]] = Role.UNSPACED
        roles[code_points(_LEADING_VOWELS)] = Role.PREFIX
        roles[code_points(_FOLLOWING_VOWELS + _HALF_WIDTH_VOICING)] = Role.MARK
        digits = [code for code in code_points(SOUTHEAST_ASIAN) if chr(code).isdecimal()]
        roles[digits] = Role.LETTER
    if punctuation:
        roles = np.where(roles == Role.SEPARATOR, space_roles(Role.ALONE), roles)
    return roles

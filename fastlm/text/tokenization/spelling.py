"""The tables by which the `words` tokeniser gives each word one spelling, from `unicodedata`."""

import sys
import unicodedata
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Bytes, Int32s, Int64s
from fastlm._native.text.rules import Flag
from fastlm.text.tokenization.normalization import (
    APOSTROPHES,
    HAN,
    INVISIBLE,
    KANA,
    KANGXI_RADICALS,
    SOUTHEAST_ASIAN,
    UNSPACED,
    code_points,
)

# Every character that has a case, another form or a combining class, or that case ignores. That
# leaves out most ideographs, Yi and Hangul syllables, Tangut and private use.
_VARIABLE = (
    "\x00-\u33ff\ua015\ua490-\uabff\uf900-\U00011fff\U00013430-\U0001345f\U00016100-\U0001613f"
    "\U00016a00-\U00016fff\U0001aff0-\U0001afff\U0001bc00-\U0001ffff\U0002f800-\U0002fa1f"
    "\U000e0000-\U000e01ef"
)
# Beyond NFKC: Arabic's tatweel only stretches a word, and French writes both œ and oe.
_OTHER_FORMS = {"\u0640": "", "œ": "oe"}
# NFKC splits the Thai and Lao vowel AM in two, which people also type. Here it is one.
_SPLIT_VOWELS = {"\u0e4d\u0e32": "\u0e33", "\u0ecd\u0eb2": "\u0eb3"}
_HANGUL_LETTERS = "\u3131-\u318e"  # NFKC would join them into syllables
_HANGUL_VOWELS_AND_TRAILS = "\u1161-\u1175\u11a8-\u11c2"
_INDICES = "⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉"
_JOINERS = "\u200c\u200d"
# From Arabic to Sinhala, and the other scripts in which a joiner changes the letters' shapes.
_SHAPING_SCRIPTS = (
    "\u0620-\u0dff\u0f00-\u109f\u1780-\u18af\u1b00-\u1c4f\ua800-\uabff\ufb50-\ufdff\ufe70-\ufefc"
)
_VIRAMAS = "\u094d\u09cd\u0a4d\u0acd\u0b4d\u0bcd\u0c4d\u0ccd\u0d4d\u0dca"

_compose = partial(unicodedata.normalize, "NFC")


class SpellingTables(NamedTuple):
    """The arrays have an entry for each code point."""

    lower_offsets: Int32s
    """What to add to it to get its lower case, or the straight apostrophe."""
    flags: NDArray[np.uint16]
    combining_classes: Bytes
    plain_forms: dict[str, str]
    decompositions: dict[str, str]
    """Canonical and full, except of Hangul syllables, which would only be composed again."""
    compositions: dict[str, str]
    """The pairs of characters that are written as one."""


def spelling_tables(edition: int) -> SpellingTables:
    """Edition 1 only lower-cases, edition 2 also composes, and edition 3 has plain forms."""
    size = sys.maxunicode + 1
    arrays = np.zeros(size, np.int32), np.zeros(size, np.uint16), np.zeros(size, np.uint8)
    tables = SpellingTables(*arrays, {}, {}, {})
    codes = code_points(_VARIABLE)
    _add_cases(tables, codes)
    if edition > 1:
        characters = list(_text_of(codes))
        tables.combining_classes[codes] = list(map(unicodedata.combining, characters))
        decomposable = list(filter(unicodedata.decomposition, characters))
        if edition > 2:
            _add_plain_forms(tables, decomposable)
        _add_canonical_forms(tables, decomposable)
        _add_invisible(tables)
    _set_flag(tables, codes[tables.lower_offsets[codes] != 0], Flag.CHANGES_CASE)
    _set_flag(tables, codes[tables.combining_classes[codes] != 0], Flag.IS_ORDERED)
    return tables


def _text_of(codes: Int32s | Int64s) -> str:
    return codes.astype("<u4").tobytes().decode("utf-32-le")


def _codes_of(characters: Iterable[str]) -> Int32s:
    return np.frombuffer("".join(characters).encode("utf-32-le"), "<i4")


def _set_flag(tables: SpellingTables, codes: Int32s | Int64s, flag: int) -> None:
    tables.flags[codes] |= np.uint16(flag)


def _add_cases(tables: SpellingTables, codes: Int64s) -> None:
    """Python does not give the properties that decide on a final sigma, so try each before one."""
    _set_flag(tables, _codes_of("İ"), Flag.IS_CASED | Flag.CHANGES_CASE)
    codes = codes[codes != ord("İ")]  # the only one whose lower case is two characters

    def lower_between(before: str, after: str) -> Int32s:
        texts = np.tile(_codes_of(f"{before}?{after}"), (len(codes), 1))
        texts[:, len(before)] = codes
        return _codes_of([_text_of(texts).lower()]).reshape(texts.shape)

    after_space = lower_between(" ", "Σ")
    is_cased = after_space[:, -1] == ord("ς")
    is_ignorable = (lower_between(" a", "Σ")[:, -1] == ord("ς")) & ~is_cased
    tables.lower_offsets[codes] = after_space[:, 1] - codes
    _set_flag(tables, codes[is_cased], Flag.IS_CASED)
    _set_flag(tables, codes[is_ignorable], Flag.IS_CASE_IGNORABLE)


def _add_plain_forms(tables: SpellingTables, decomposable: list[str]) -> None:
    """Map the compatibility forms of letters and digits, and all width variants, as NFKC does.

    Symbols and fractions stay, or Acme™ would be acmetm, and 1½ would start with 11.
    """
    forms = tables.plain_forms
    forms.update(_OTHER_FORMS)
    in_words = list(_OTHER_FORMS)
    radicals = set(_text_of(code_points(KANGXI_RADICALS)))
    kept = {*_text_of(code_points(_HANGUL_LETTERS)), *_SPLIT_VOWELS.values()}
    for character in decomposable:
        plain = unicodedata.normalize("NFKC", character)
        if plain == _compose(character) or character in kept:
            continue
        category = unicodedata.category(character)
        is_in_word = category[0] in "LM" or category in ("Nd", "Nl") or character in radicals
        if is_in_word or unicodedata.decomposition(character).startswith(("<wide>", "<narrow>")):
            # The isolated form of an Arabic vowel is a space or a tatweel that bears it.
            forms[character] = plain.lower().lstrip(" \u0640") or plain
            in_words += character * is_in_word
    _set_flag(tables, _codes_of(forms), Flag.HAS_PLAIN_FORM)
    _set_flag(tables, _codes_of(in_words), Flag.MAY_CHANGE)
    forms.update({index: str(unicodedata.digit(index)) for index in _INDICES})
    _set_flag(tables, _codes_of(_INDICES), Flag.IS_INDEX | Flag.MAY_CHANGE)
    _set_flag(tables, code_points(UNSPACED), Flag.IS_UNSPACED)
    tables.compositions.update(_SPLIT_VOWELS)
    tables.lower_offsets[_codes_of(APOSTROPHES)] = ord("'") - _codes_of(APOSTROPHES)


def _add_canonical_forms(tables: SpellingTables, decomposable: list[str]) -> None:
    changing = []
    for character in decomposable:
        parts = unicodedata.decomposition(character)
        if not parts.startswith("<"):
            tables.decompositions[character] = unicodedata.normalize("NFD", character)
            if _compose(character) == character:
                tables.compositions["".join(chr(int(n, 16)) for n in parts.split())] = character
            else:
                changing.append(character)
    firsts, seconds = _codes_of(tables.compositions).reshape(-1, 2).T
    # Indic vowel signs are frequent, and compose only right after certain others.
    is_sign = tables.combining_classes[seconds] == 0
    _set_flag(tables, firsts[is_sign], Flag.STARTS_PAIR)
    _set_flag(tables, seconds[is_sign], Flag.ENDS_PAIR | Flag.COMPOSES)
    _set_flag(tables, seconds[~is_sign], Flag.MAY_CHANGE | Flag.COMPOSES)
    _set_flag(tables, code_points(_HANGUL_VOWELS_AND_TRAILS), Flag.MAY_CHANGE | Flag.COMPOSES)
    all_seconds = set(_text_of(seconds))
    changing += [whole for whole, parts in tables.decompositions.items() if parts[0] in all_seconds]
    _set_flag(tables, _codes_of(changing), Flag.MAY_CHANGE)
    _set_flag(tables, _codes_of(tables.decompositions), Flag.DECOMPOSES)


def _add_invisible(tables: SpellingTables) -> None:
    invisible = np.concatenate([np.arange(first, last + 1) for first, last in INVISIBLE])
    _set_flag(tables, invisible, Flag.MAY_CHANGE)
    _set_flag(tables, invisible[~np.isin(invisible, _codes_of(_JOINERS))], Flag.IS_INVISIBLE)
    _set_flag(tables, code_points(_SHAPING_SCRIPTS), Flag.IS_SHAPING)
    _set_flag(tables, _codes_of(_VIRAMAS), Flag.IS_VIRAMA)
    _set_flag(tables, code_points(SOUTHEAST_ASIAN + HAN + KANA), Flag.MARKS_BREAKS)

"""Scripts without spaces between their words: their tokens, and a warning if those are clauses."""

import re
from collections.abc import Iterator
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Int32s
from fastlm._base.warning import UnsegmentedTextWarning, warn
from fastlm._native.text.tokens import Role, has_role
from fastlm.text.tokenization.normalization import (
    FIRST_UNSPACED_LETTER,
    HAN,
    KANA,
    SOUTHEAST_ASIAN,
    TIBETAN_AND_ETHIOPIC,
)
from fastlm.text.tokenization.roles import word_roles
from fastlm.text.tokenization.tokenizer import EDITION
from fastlm.text.vocab.vocabulary import Vocabulary

_SAMPLED_TOKENS = 400
_SAMPLED_BYTES = 600  # of each token
_MIN_CHARACTERS = 60
# For the letters of a script, how many of them a word may have.
_LONGEST_WORDS = {HAN: 6, HAN + KANA: 9, SOUTHEAST_ASIAN: 14, TIBETAN_AND_ETHIOPIC: 16}


def is_unspaced(word: str) -> bool:
    """Say if a word is all in scripts without spaces."""
    roles = set(_roles_of(word))
    return Role.UNSPACED in roles and roles <= {Role.UNSPACED, Role.PREFIX, Role.MARK}


def is_one_character(word: str) -> bool:
    """Say if a word is a single character, perhaps with marks or a Thai consonant's vowels."""
    return sum(role not in (Role.MARK, Role.PREFIX) for role in _roles_of(word)) <= 1


def _roles_of(word: str) -> Iterator[int]:
    """Yield plain integers, which compare with a `Role` many times faster than NumPy's."""
    return map(word_roles(EDITION).item, map(ord, word))


def has_unspaced_words(vocabulary: Vocabulary) -> bool:
    if vocabulary.text.max(initial=0) < 0x80:  # ASCII does not wait for the table
        return False
    return has_role(vocabulary.text, word_roles(EDITION), Role.UNSPACED)


def find_pairs(words: list[str]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return masks of the pairs of unspaced characters, and of the characters inside those."""
    is_pair = np.array([is_unspaced(word) and not is_one_character(word) for word in words], bool)
    pairs = " ".join(compress(words, is_pair))
    return is_pair, np.array([word in pairs for word in words], bool) & ~is_pair


def warn_if_unsegmented(ids: Int32s, vocabulary: Vocabulary, tokenizer: str) -> None:
    """Warn if a quarter of a sample is in tokens too long to be words of their script."""
    sample = ids[:: len(ids) // _SAMPLED_TOKENS + 1]
    bounds = zip(vocabulary.offsets[sample], vocabulary.offsets[sample + 1], strict=True)
    tokens = [str(vocabulary.text[a:b][:_SAMPLED_BYTES].data, "utf-8", "ignore") for a, b in bounds]
    text = "".join(tokens)
    threshold = max(_MIN_CHARACTERS, len(text) / 4)
    if tokenizer in ("custom", "words"):
        return
    if sum(c >= FIRST_UNSPACED_LETTER for c in text) < threshold:  # the patterns compile slowly
        return
    for letters, longest in _LONGEST_WORDS.items():
        if letters == HAN and tokenizer == "chinese":  # its dictionary has longer names
            continue
        lengths = map(len, map(re.compile(f"[{letters}]").findall, tokens))
        if sum(length for length in lengths if length > longest) >= threshold:
            warn(
                "this looks like Chinese or another script without spaces between its words, so "
                f"whole clauses become tokens of the {tokenizer} `tokenizer`: set it to words",
                UnsegmentedTextWarning,
            )
            return

"""The rules of `fold`, which come from the `words` tokeniser, in the form that the kernel reads.

The kernel folds one cluster at a time: a character with any marks that follow it. It asks about a
character or a cluster when it first meets it, so it has no Unicode rules of its own. The
tokeniser's scanner then splits the folded text.
"""

import sys
import unicodedata
from functools import cache, cached_property

import numpy as np

from fastlm._base.arrays import Bytes
from fastlm._native.classifier.records import FeatureSpec
from fastlm._native.classifier.texts import Folded
from fastlm._native.text.tokens import Role
from fastlm.text.tokenization.roles import word_roles
from fastlm.text.tokenization.tokenizer import Tokenizer

# Letters that compose with the character before them: Hangul's vowels and finals, and the Thai and
# Lao vowel aa.
_COMPOSING_LETTERS = frozenset([*range(0x1160, 0x1200), 0x0E32, 0x0EB2])
_EDITION_0_PUNCTUATION = (
    *((0x00, 0x2F), (0x3A, 0x40), (0x5B, 0x5E), (0x60, 0x60), (0x7B, 0x7F), (0xA1, 0xBF)),
    *((0x2010, 0x2BFF), (0x3001, 0x3003), (0x3008, 0x301F), (0xFF01, 0xFF0F), (0xFF1A, 0xFF20)),
    (0x1F000, 0x1FAFF),
)


class Folding:
    """The `FoldRules` of an edition of the `words` tokeniser."""

    def __init__(self, edition: int) -> None:
        self._edition = edition
        self.characters = np.zeros(sys.maxunicode + 1, np.uint32)
        self.roles = self._roles()

    def learn_character(self, code: int) -> None:
        folded = self.fold(chr(code))
        entry = Folded.KNOWN | (ord(folded) if len(folded) == 1 else Folded.CLUSTER)
        if not folded or self._composes(chr(code)):
            entry |= Folded.CONTINUES_CLUSTER
        self.characters[code] = entry

    def fold(self, text: str) -> str:
        folded = self._tokenizer.fold(text)
        return folded.replace("\u03c2", "\u03c3")  # a cluster cannot tell if a sigma is final

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer("words", edition=self._edition)

    def _composes(self, character: str) -> bool:
        """Say if a character may fold otherwise after another, as an accent or the ² of m² does."""
        if unicodedata.decomposition(character).startswith(("<sub>", "<super>")):
            return True
        first = unicodedata.normalize("NFKD", character)[0]
        return unicodedata.category(first)[0] == "M" or ord(first) in _COMPOSING_LETTERS

    def _roles(self) -> Bytes:
        """Character n-grams take the place of the pairs of unspaced scripts."""
        roles = word_roles(self._edition, pairs=False, punctuation=True).copy()
        roles[ord("_")] = Role.LETTER  # it joins the words of a phrase
        roles[ord("<")] = Role.ALONE  # or a </s> in a text would be taken for its end
        return roles


class CaseFolding(Folding):
    """Edition 0, which stored models keep: it only lower-cases each character."""

    def fold(self, text: str) -> str:
        return "".join(character.lower()[0] for character in text)

    def _composes(self, character: str) -> bool:
        return False

    def _roles(self) -> Bytes:
        roles = np.full(sys.maxunicode + 1, Role.LETTER, np.uint8)
        for first, last in _EDITION_0_PUNCTUATION:
            roles[first : last + 1] = Role.ALONE
        return roles


def fold_rules(spec: FeatureSpec) -> Folding | None:
    return _of_edition(spec.fold_edition) if spec.fold else None


@cache
def _of_edition(edition: int) -> Folding:
    return (Folding if edition else CaseFolding)(edition)

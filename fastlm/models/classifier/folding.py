"""The rules of `fold`, which come from the `words` tokeniser, in the form that the kernel reads.

The kernel folds one cluster at a time: a character with any marks that follow it. It asks about a
character or a cluster when it first meets it, so it has no Unicode rules of its own.
"""

import sys
import unicodedata
from functools import cache

import numpy as np

from fastlm._native.classifier.records import FeatureSpec
from fastlm._native.classifier.texts import Folded
from fastlm._native.text.tokens import Role
from fastlm.text.tokenization.tokenizer import Tokenizer, _roles

_JAMO_VOWELS_AND_FINALS = range(0x1160, 0x1200)  # which compose with the Hangul before them
_EDITION_0_PUNCTUATION = (
    *(range(0xA1, 0xC0), range(0x2010, 0x2C00), range(0x3001, 0x3004), range(0x3008, 0x3020)),
    *(range(0xFF01, 0xFF10), range(0xFF1A, 0xFF21), range(0x1F000, 0x1FB00)),
)


class Folding:
    """The `FoldRules` of an edition of the `words` tokeniser."""

    def __init__(self, edition: int) -> None:
        self._edition = edition
        self.characters = np.zeros(sys.maxunicode + 1, np.uint32)

    def learn_character(self, code: int) -> None:
        entries = self.fold_cluster(chr(code))
        entry = entries[0] if len(entries) == 1 else Folded.CLUSTER
        if not entries or self._composes(chr(code)):
            entry |= Folded.CONTINUES_CLUSTER
        self.characters[code] = entry

    def fold_cluster(self, cluster: str) -> list[int]:
        return [ord(character) | self._kind(character) for character in self.fold(cluster)]

    def fold(self, text: str) -> str:
        folded = Tokenizer("words", edition=self._edition).fold(text)
        # A cluster alone does not show whether its capital sigma ends a word.
        return folded.replace("\u03c2", "\u03c3").replace("\u2019", "'")

    def _composes(self, character: str) -> bool:
        first = unicodedata.normalize("NFKD", character)[0]
        return unicodedata.category(first)[0] == "M" or ord(first) in _JAMO_VOWELS_AND_FINALS

    def _kind(self, character: str) -> Folded:
        if character == "'":
            return Folded.APOSTROPHE
        if character.isspace():
            return Folded.SPACE
        if character.isascii():  # so ASCII text never waits for the table of roles
            return _ascii_kind(character)
        is_separator = _roles("words", self._edition)[ord(character)] == Role.SEPARATOR
        return Folded.PUNCTUATION if is_separator else Folded.LETTER


class CaseFolding(Folding):
    """Edition 0, which stored models keep: it only lower-cases each character."""

    def fold(self, text: str) -> str:
        return "".join(character.lower()[0] for character in text)

    def _composes(self, character: str) -> bool:
        return False

    def _kind(self, character: str) -> Folded:
        if character.isascii():
            return _ascii_kind(character)
        is_punctuation = any(ord(character) in codes for codes in _EDITION_0_PUNCTUATION)
        return Folded.PUNCTUATION if is_punctuation else Folded.LETTER


def fold_rules(spec: FeatureSpec) -> Folding | None:
    return _of_edition(spec.fold_edition) if spec.fold else None


@cache
def _of_edition(edition: int) -> Folding:
    return (Folding if edition else CaseFolding)(edition)


def _ascii_kind(character: str) -> Folded:
    """The underscore joins the words of a phrase."""
    return Folded.LETTER if character.isalnum() or character == "_" else Folded.PUNCTUATION

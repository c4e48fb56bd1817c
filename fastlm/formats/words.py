"""What all formats do about awkward words: those they cannot write, and those that repeat."""

import numpy as np

from fastlm._base.arrays import Int64s
from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm._native.text.tokens import StringTable
from fastlm.text.vocab.vocabulary import Vocabulary

WHITE_SPACE = b" \t\n\r"


def refuse_bytes(words: Vocabulary, forbidden: bytes, problem: str) -> None:
    """Raise "the word ... {problem}" for the first word that contains a `forbidden` byte."""
    positions = np.flatnonzero(np.isin(words.text, np.frombuffer(forbidden, np.uint8)))
    if len(positions):
        word = words.words[int(words.offsets.searchsorted(positions[0], "right")) - 1]
        raise InputError(f"the word {word!r} {problem}")


def drop_empty_and_repeated(words: Vocabulary, name: str) -> tuple[Vocabulary, Int64s]:
    """Keep the first occurrence of each word of the file `name`. Return those and their rows."""
    rows = np.flatnonzero(np.diff(words.offsets))
    kept = words if len(rows) == len(words) else words.take(rows)
    table = StringTable.of(kept.text, kept.offsets)
    if len(table) == len(words):
        return words, rows
    # Distinct words are numbered in order, so a first occurrence raises the running maximum.
    numbers = table.find_all(kept.text, kept.offsets)
    rows = rows[np.diff(np.maximum.accumulate(numbers), prepend=-1) > 0]
    example = np.setdiff1d(np.arange(len(words)), rows, assume_unique=True)[0]
    warn(
        f"{name} has {len(words) - len(rows):,} words that are empty or repeat an earlier one, "
        f"such as {words.take([example]).words[0]!r} in row {example + 1:,}: those are left out"
    )
    return words.take(rows), rows

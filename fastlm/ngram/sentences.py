"""A corpus as one stream of a model's ids, with marks around each sentence."""

import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.errors import FastlmWarning, InputError
from fastlm.text.corpus import Corpus
from fastlm.text.vocabulary import Vocabulary

# The marks take the first ids, and the model's vocabulary follows.
MARKS = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(len(MARKS))


class Stream(NamedTuple):
    tokens: Int32s
    lines: Int64s
    """The line of the corpus that each sentence comes from. Blank lines give none."""


def mark_ids(vocabulary: Vocabulary) -> Int32s:
    """Return the mark that each word spells, or -1."""
    return vocabulary.ids_in(Vocabulary.of(MARKS))


def marked_stream(corpus: Corpus, vocabulary: Vocabulary) -> Stream:
    known, marks = corpus.vocabulary.ids_in(vocabulary), mark_ids(corpus.vocabulary)
    ids = np.where(known >= 0, known + len(MARKS), np.maximum(marks, UNKNOWN))
    tokens, offsets = _without_own_marks(ids[corpus.ids], corpus.offsets)
    if not len(tokens):
        raise InputError("the text is empty: it has no words")
    _warn_of_cut_marks(corpus)
    lines = np.flatnonzero(np.diff(offsets))
    edges = np.column_stack([offsets[lines], offsets[lines + 1]]).ravel()
    return Stream(np.insert(tokens, edges, np.tile([START, END], len(lines))), lines)


def spaced_words(vocabulary: Vocabulary) -> tuple[str, ...]:
    """ARPA lets a word hold Unicode spaces, at which every built-in tokeniser cuts."""
    has_space = re.compile(r"\s").search
    if not has_space(vocabulary.text.tobytes().decode()):
        return ()
    return tuple(filter(has_space, vocabulary.words))


def warn_of_cut_words(spaced: Sequence[str], corpus: Corpus) -> None:
    """Warn if a text has all the parts of such a word, and not the word."""
    types = corpus.vocabulary
    for word in () if corpus.tokenizer.is_custom else spaced:
        if word.strip() and word not in types and all(part in types for part in word.split()):
            warnings.warn(
                f"the model's word {word[:60]!r} holds a Unicode space, where texts are cut: to "
                "score it whole, give lists of tokens or a function as the `tokenizer`",
                FastlmWarning,
                stacklevel=4,
            )
            return


def _without_own_marks(tokens: Int32s, offsets: Int64s) -> tuple[Int32s, Int64s]:
    """Drop the marks that a text has around its lines, and refuse any others."""
    places = np.flatnonzero((tokens == START) | (tokens == END))
    lines = np.searchsorted(offsets, places, "right") - 1
    proper = np.where(tokens[places] == START, offsets[lines], offsets[lines + 1] - 1)
    if len(stray := np.flatnonzero(places != proper)):
        raise InputError(
            f"line {lines[stray[0]] + 1:,} of the text has {MARKS[tokens[places[stray[0]]]]} "
            "inside it, but <s> may only start a line and </s> end one: put each sentence on a "
            "line of its own"
        )
    return np.delete(tokens, places), offsets - np.searchsorted(places, offsets)


def _warn_of_cut_marks(corpus: Corpus) -> None:
    if corpus.tokenizer.name not in ("words", "characters"):
        return
    lines = np.flatnonzero(np.diff(corpus.offsets))
    opening, closing = (corpus.tokenizer(MARKS[mark]) for mark in (START, END))
    starts, ends = corpus.offsets[lines], corpus.offsets[lines + 1] - len(closing)
    for pieces, places in ((opening, starts), (closing, ends)):
        ids = [corpus.vocabulary.index.get(piece, -1) for piece in pieces]
        if (corpus.ids.take(places[:, None] + np.arange(len(ids)), mode="clip") != ids).any():
            return
    warnings.warn(
        f"every line seems to stand between <s> and </s>, which the {corpus.tokenizer.name} "
        "`tokenizer` turns into ordinary words: remove the marks, or use whitespace",
        FastlmWarning,
        stacklevel=2,
    )

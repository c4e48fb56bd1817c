"""A corpus as a model's ids, with marks around each sentence, one span at a time."""

import re
from collections.abc import Sequence
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.errors import InputError
from fastlm._base.memory import release_pages
from fastlm._base.warning import warn
from fastlm._native.ngram.counting import add_boundaries
from fastlm._native.text.tokens import Types
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.vocab.vocabulary import Vocabulary

# The marks take the first ids, and the model's vocabulary follows.
MARKS = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(len(MARKS))

_LINES_AT_ONCE = 1 << 16
# Scoring one short text after another must not index a model's words each time.
_INDEXES: WeakKeyDictionary[Vocabulary, Types] = WeakKeyDictionary()


def mark_ids(vocabulary: Vocabulary) -> Int32s:
    """Return the mark that each word spells, or -1."""
    return vocabulary.ids_in(Vocabulary.of(MARKS))


def find_words(types: Vocabulary, vocabulary: Vocabulary) -> Int32s:
    """Do what `types.ids_in(vocabulary)` does, and keep the index that it takes."""
    if vocabulary not in _INDEXES:
        _INDEXES[vocabulary] = Types.of(vocabulary.text, vocabulary.offsets)
    return _INDEXES[vocabulary].find_all(types.text, types.offsets)


class Sentences:
    """`known` has the place of each of the corpus's types in the model's vocabulary, or -1."""

    def __init__(self, corpus: Corpus, known: Int32s) -> None:
        marks = np.maximum(mark_ids(corpus.vocabulary), UNKNOWN)
        self._corpus, self._ids = corpus, np.where(known >= 0, known + len(MARKS), marks)
        if not corpus.vocabulary.counts[(self._ids != START) & (self._ids != END)].any():
            if corpus.token_count:  # a stray mark says more
                self.marked(slice(0, corpus.token_count), 0)
            raise InputError("the text is empty: it has no words")
        _warn_of_cut_marks(corpus)

    def word_counts(self, width: int) -> Int64s:
        """Count each id, but for the marks around sentences."""
        counts = np.zeros(width, np.int64)
        np.add.at(counts, self._ids, self._corpus.vocabulary.counts)
        counts[[START, END]] = 0
        return counts

    def spans(self, size: int) -> list[slice]:
        """Cut the corpus's tokens into spans of about `size` with their marks.

        Only a line that is longer than that is cut.
        """
        offsets, total = self._corpus.offsets, self._corpus.token_count
        step = max(1, size * total // self.most_tokens(slice(0, total)))
        even = np.arange(0, total, step)
        starts = offsets[np.searchsorted(offsets, even, "right") - 1]
        edges = np.append(np.where(even - starts < step, starts, even), total)
        return [slice(*pair) for pair in pairwise(edges.tolist())]

    def lines(self, span: slice) -> slice:
        offsets = self._corpus.offsets
        first = offsets.searchsorted(span.start, "right") - 1
        return slice(int(first), int(offsets.searchsorted(span.stop)))

    def most_tokens(self, span: slice) -> int:
        lines, words = self.lines(span), span.stop - span.start
        return words + 2 * min(words, lines.stop - lines.start)

    def marked(self, span: slice, reach: int) -> tuple[Int32s, int, Int64s]:
        """Return a span's tokens, how many lead them, and where each of its `lines` starts or -1.

        If the span starts inside a line, up to `reach` words lead it as context.
        """
        ids, offsets, lines = self._corpus.ids, self._corpus.offsets, self.lines(span)
        tokens, lead, starts, stray = add_boundaries(
            ids, offsets[lines.start : lines.stop + 1], self._ids, span.start, span.stop, reach
        )
        release_pages(ids, offsets)
        if stray >= 0:
            raise InputError(
                f"line {offsets.searchsorted(stray, 'right'):,} of the text has "
                f"{MARKS[self._ids[ids[stray]]]} inside it, but <s> may only start a line and </s> "
                "end one: put each sentence on a line of its own"
            )
        return tokens, lead, starts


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
            warn(
                f"the model's word {word[:60]!r} holds a Unicode space, where texts are cut: to "
                "score it whole, give lists of tokens or a function as the `tokenizer`"
            )
            return


def _warn_of_cut_marks(corpus: Corpus) -> None:
    if corpus.tokenizer.name not in ("words", "characters"):
        return
    opening, closing = (
        [-1 if (id := corpus.vocabulary.find(piece)) is None else id for piece in pieces]
        for pieces in (corpus.tokenizer(MARKS[START]), corpus.tokenizer(MARKS[END]))
    )
    for first in range(0, len(corpus), _LINES_AT_ONCE):
        offsets = corpus.offsets[first : first + _LINES_AT_ONCE + 1]
        lines = np.flatnonzero(np.diff(offsets))
        starts, ends = offsets[lines], offsets[lines + 1] - len(closing)
        for ids, places in ((opening, starts), (closing, ends)):
            if (corpus.ids.take(places[:, None] + np.arange(len(ids)), mode="clip") != ids).any():
                return
    warn(
        f"every line seems to stand between <s> and </s>, which the {corpus.tokenizer.name} "
        "`tokenizer` turns into ordinary words: remove the marks, or use whitespace"
    )

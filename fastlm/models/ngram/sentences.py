"""A corpus as a model's word ids, with <s> and </s> around each sentence, one span at a time."""

from itertools import pairwise

import numpy as np

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.errors import InputError
from fastlm._base.pages import release_pages
from fastlm._native.ngram.checks import SPECIAL_TOKENS, empty_text, misplaced_boundary
from fastlm._native.ngram.counting import add_boundaries
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.vocab.vocabulary import Vocabulary, concatenate

UNKNOWN, START, END = range(len(SPECIAL_TOKENS))


def special_ids(words: Vocabulary) -> Int32s:
    """Return the id of each word that is a special token, and -1 for the others."""
    return words.ids_in(Vocabulary.of(SPECIAL_TOKENS))


def with_special_tokens(words: Vocabulary) -> Vocabulary:
    """Return the word of each id of a model, as a string."""
    as_strings = Vocabulary(words.text, words.offsets, words.counts)
    return concatenate([Vocabulary.of(SPECIAL_TOKENS), as_strings])


class Sentences:
    """`known` has the index of each of the corpus's types in the model's vocabulary, or -1."""

    def __init__(self, corpus: Corpus, known: Int32s) -> None:
        special = np.maximum(special_ids(corpus.vocabulary), UNKNOWN)
        self._ids = np.where(known >= 0, known + len(SPECIAL_TOKENS), special)
        self._corpus = corpus
        if not corpus.vocabulary.counts[(self._ids != START) & (self._ids != END)].any():
            raise empty_text()

    def word_counts(self, vocab_size: int) -> Int64s:
        """Count each id, except for <s> and </s>."""
        counts = np.zeros(vocab_size, np.int64)
        np.add.at(counts, self._ids, self._corpus.vocabulary.counts)
        counts[[START, END]] = 0
        return counts

    def spans(self, size: int) -> list[slice]:
        """Split the corpus into spans of about `size` tokens, counting <s> and </s>."""
        total = self._corpus.token_count
        return token_spans(self._corpus, max(1, size * total // self.max_tokens(slice(0, total))))

    def lines(self, span: slice) -> slice:
        offsets = self._corpus.offsets
        first = offsets.searchsorted(span.start, "right") - 1
        return slice(int(first), int(offsets.searchsorted(span.stop)))

    def max_tokens(self, span: slice) -> int:
        lines = self.lines(span)
        words = span.stop - span.start
        return words + 2 * min(words, lines.stop - lines.start)

    def tokens(self, span: slice, context: int) -> tuple[Int32s, int]:
        """Return a span's ids and their overlap.

        If the span starts inside a line, up to `context` earlier words come first: the overlap.
        """
        ids = self._corpus.ids
        offsets = self._corpus.offsets
        lines = self.lines(span)
        tokens, overlap, misplaced = add_boundaries(
            ids, offsets[lines.start : lines.stop + 1], self._ids, span.start, span.stop, context
        )
        release_pages(ids, offsets)
        if misplaced >= 0:
            line = int(offsets.searchsorted(misplaced, "right"))
            raise misplaced_boundary(line, self._ids[ids[misplaced]])
        return tokens, overlap


def token_spans(corpus: Corpus, step: int) -> list[slice]:
    """Split a corpus into spans of about `step` tokens. Only a longer line is split."""
    offsets = corpus.offsets
    total = corpus.token_count
    even = np.arange(0, max(1, total), step)
    line_starts = offsets[np.searchsorted(offsets, even, "right") - 1]
    edges = np.append(np.where(even - line_starts < step, line_starts, even), total)
    return [slice(*pair) for pair in pairwise(edges.tolist())]


def refuse_split_boundaries(corpus: Corpus) -> None:
    """Refuse lines between <s> and </s>, if the tokeniser has made words of those marks."""
    tokenizer = corpus.tokenizer
    find = corpus.vocabulary.find
    if tokenizer.is_custom or not corpus.token_count or tokenizer.split("<s>") == ["<s>"]:
        return
    first, last = (list(map(find, tokenizer(token))) for token in ("<s>", "</s>"))
    lines = (corpus.ids[a:b] for a, b in pairwise(corpus.offsets) if a < b)
    if all(s[: len(first)].tolist() == first and s[-len(last) :].tolist() == last for s in lines):
        raise InputError(
            f"every line stands between <s> and </s>, which the {tokenizer.name} "
            "`tokenizer` turns into ordinary words: remove them, or use whitespace or words"
        )

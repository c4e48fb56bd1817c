"""A corpus as a model's word ids, with <s> and </s> around each sentence, one span at a time."""

from itertools import pairwise

import numpy as np

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.errors import InputError
from fastlm._base.pages import release_pages
from fastlm._native.ngram.counting import add_boundaries
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.vocab.vocabulary import Vocabulary

# The special tokens take the first ids, and the model's vocabulary follows.
SPECIAL_TOKENS = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(len(SPECIAL_TOKENS))


def special_ids(words: Vocabulary) -> Int32s:
    """Return the id of each word that is a special token, and -1 for the others."""
    return words.ids_in(Vocabulary.of(SPECIAL_TOKENS))


class Sentences:
    """`known` has the index of each of the corpus's types in the model's vocabulary, or -1."""

    def __init__(self, corpus: Corpus, known: Int32s) -> None:
        special = np.maximum(special_ids(corpus.vocabulary), UNKNOWN)
        self._ids = np.where(known >= 0, known + len(SPECIAL_TOKENS), special)
        self._corpus = corpus
        if not corpus.vocabulary.counts[(self._ids != START) & (self._ids != END)].any():
            raise InputError("the text is empty: it has no words")

    def word_counts(self, vocab_size: int) -> Int64s:
        """Count each id, except for <s> and </s>."""
        counts = np.zeros(vocab_size, np.int64)
        np.add.at(counts, self._ids, self._corpus.vocabulary.counts)
        counts[[START, END]] = 0
        return counts

    def spans(self, size: int) -> list[slice]:
        """Split the corpus into spans of about `size` tokens, counting <s> and </s>.

        Only a line that is longer than that is split.
        """
        offsets, total = self._corpus.offsets, self._corpus.token_count
        step = max(1, size * total // self.max_tokens(slice(0, total)))
        even = np.arange(0, total, step)
        line_starts = offsets[np.searchsorted(offsets, even, "right") - 1]
        edges = np.append(np.where(even - line_starts < step, line_starts, even), total)
        return [slice(*pair) for pair in pairwise(edges.tolist())]

    def lines(self, span: slice) -> slice:
        offsets = self._corpus.offsets
        first = offsets.searchsorted(span.start, "right") - 1
        return slice(int(first), int(offsets.searchsorted(span.stop)))

    def max_tokens(self, span: slice) -> int:
        lines, words = self.lines(span), span.stop - span.start
        return words + 2 * min(words, lines.stop - lines.start)

    def tokens(self, span: slice, context: int) -> tuple[Int32s, int, Int64s]:
        """Return a span's ids, their overlap, and where each of its `lines` starts or else -1.

        If the span starts inside a line, up to `context` earlier words come first: the overlap.
        """
        ids, offsets, lines = self._corpus.ids, self._corpus.offsets, self.lines(span)
        tokens, overlap, starts, misplaced = add_boundaries(
            ids, offsets[lines.start : lines.stop + 1], self._ids, span.start, span.stop, context
        )
        release_pages(ids, offsets)
        if misplaced >= 0:
            raise InputError(
                f"line {offsets.searchsorted(misplaced, 'right'):,} of the text has "
                f"{SPECIAL_TOKENS[self._ids[ids[misplaced]]]} inside it, but <s> may only start a "
                "line and </s> end one: put each sentence on a line of its own"
            )
        return tokens, overlap, starts


def refuse_split_boundaries(corpus: Corpus) -> None:
    """Refuse lines between <s> and </s>, if the tokeniser has made words of those marks."""
    tokenizer, find = corpus.tokenizer, corpus.vocabulary.find
    if tokenizer.is_custom or not corpus.token_count or tokenizer.split("<s>") == ["<s>"]:
        return
    first, last = (list(map(find, tokenizer(token))) for token in ("<s>", "</s>"))
    lines = (corpus.ids[a:b] for a, b in pairwise(corpus.offsets) if a < b)
    if all(s[: len(first)].tolist() == first and s[-len(last) :].tolist() == last for s in lines):
        raise InputError(
            f"every line stands between <s> and </s>, which the {tokenizer.name} "
            "`tokenizer` turns into ordinary words: remove them, or use whitespace or words"
        )

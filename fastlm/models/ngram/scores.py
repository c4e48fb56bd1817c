"""How well a model predicts a text."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Float64s
from fastlm._base.threads import map_in_threads
from fastlm.models.ngram.sentences import END, START, UNKNOWN, Sentences
from fastlm.models.ngram.trie import Trie

_TOKENS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class TextScore:
    """The result of `NGram.evaluate`. Each word and each sentence's end is one prediction.

    Attributes:
        perplexity: infinite if the model gives anything in the text the probability 0.
        cross_entropy: in bits for each prediction.
        unknown_rate: the share of the words that were scored as <unk>.
        known_perplexity: the perplexity without the predictions of those words.
        sentences: the lines that are not blank.
        words: the tokens of the text.
        unknown_words: those among them that were scored as <unk>.
    """

    perplexity: float
    cross_entropy: float
    unknown_rate: float
    known_perplexity: float
    sentences: int
    words: int
    unknown_words: int


class Totals(NamedTuple):
    """Sums of log probabilities, and counts."""

    known_log: float
    unknown_log: float
    predictions: float
    sentences: float
    unknown_words: float

    def summarize(self) -> TextScore:
        words = int(self.predictions - self.sentences)
        surprise = 0 - np.float64(self.known_log + self.unknown_log) / self.predictions
        known_mean = np.float64(self.known_log) / (self.predictions - self.unknown_words)
        with np.errstate(over="ignore"):
            return TextScore(
                perplexity=float(10**surprise),
                cross_entropy=float(surprise * np.log2(10)),
                unknown_rate=self.unknown_words / words,
                known_perplexity=float(10**-known_mean),
                sentences=int(self.sentences),
                words=words,
                unknown_words=int(self.unknown_words),
            )


def score_text(trie: Trie, sentences: Sentences, threads: int, by_line: Float64s | None) -> Totals:
    """Also add each line's log probability to `by_line`. No sum depends on the threads."""
    spans = sentences.spans(_TOKENS_AT_ONCE)
    trie.prepare(spans[-1].stop, threads)

    def score(span: slice) -> tuple[slice, Totals, Float64s | None]:
        tokens, lead, starts = sentences.marked(span, len(trie.levels) - 1)
        logs = trie.score(tokens, opens := tokens == START)
        counted = ~opens  # each <s> is given
        counted[:lead] = False
        logs[~counted] = 0
        sums = None
        if by_line is not None:
            sums = np.zeros(len(starts))
            sums[starts >= 0] = np.add.reduceat(logs, starts[starts >= 0])
        unknown = np.flatnonzero(counted & (tokens == UNKNOWN))
        unknown_log, logs[unknown] = logs[unknown].sum(), 0
        counts = int(np.count_nonzero(counted)), int(np.count_nonzero(tokens == END)), len(unknown)
        return span, Totals(logs.sum(), unknown_log, *counts), sums

    totals = np.zeros(len(Totals._fields))
    for span, part, sums in (
        map_in_threads(score, spans, threads) if len(spans) > 1 else map(score, spans)
    ):
        totals += part
        if by_line is not None and sums is not None:
            by_line[sentences.lines(span)] += sums
    return Totals(*totals.tolist())

"""Perplexity and cross-entropy: how well a model predicts a text."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fastlm._base.pages import release_pages
from fastlm._base.threads import map_in_threads
from fastlm._native.ngram.scoring import LineScores, Scorer
from fastlm.models.ngram.sentences import UNKNOWN, token_spans
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.vocab.lexicon import Lexicon

_TOKENS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class TextScore:
    """How well an n-gram model predicts a text: the result of `NGram.evaluate`.

    Each word and each sentence's end is one prediction.

    Attributes:
        perplexity: infinite if the model gives anything in the text the probability 0.
        cross_entropy: in bits for each prediction.
        unknown_rate: the fraction of the words that were scored as <unk>.
        known_perplexity: the perplexity without the predictions of those words.
        sentences: the number of lines that are not blank.
        words: the number of tokens in the text.
        unknown_words: the number of those that were scored as <unk>.

    Example:
        >>> import fastlm
        >>> model = fastlm.NGram(order=2, smoothing="add-k").fit(["the cat sat", "the dog sat"])
        >>> score = model.evaluate(["the cow sat down"])
        >>> score.words, score.unknown_rate
        (4, 0.5)
    """

    perplexity: float
    cross_entropy: float
    unknown_rate: float
    known_perplexity: float
    sentences: int
    words: int
    unknown_words: int

    @staticmethod
    def _of(scores: LineScores) -> "TextScore":
        return TextScore(
            perplexity=scores.perplexity,
            cross_entropy=scores.cross_entropy,
            unknown_rate=scores.unknown_words / scores.words,
            known_perplexity=scores.known_perplexity,
            sentences=scores.sentences,
            words=scores.words,
            unknown_words=scores.unknown_words,
        )


def score_corpus(
    scorer: Scorer, lexicon: Lexicon, corpus: Corpus, threads: int
) -> Iterator[LineScores]:
    """Score consecutive spans, which do not depend on the threads and cover every blank line."""
    new_ids = np.maximum(lexicon.ids_of_types(corpus.vocabulary), UNKNOWN)
    ids = corpus.ids
    offsets = corpus.offsets

    def score(span: slice) -> LineScores:
        first = offsets.searchsorted(span.start)
        first -= offsets[first] > span.start
        last = len(corpus) if span.stop == len(ids) else offsets.searchsorted(span.stop)
        scores = scorer.score_span(ids, offsets[first : last + 1], new_ids, span.start, span.stop)
        release_pages(ids, offsets)
        return scores

    spans = token_spans(corpus, _TOKENS_AT_ONCE)
    if min(threads, len(spans)) > 1:
        return map_in_threads(score, spans, threads)
    return map(score, spans)

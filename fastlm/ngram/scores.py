"""How well a model predicts a text."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastlm.ngram.sentences import START, UNKNOWN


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


def summarize(tokens: NDArray[np.int32], logs: NDArray[np.float64]) -> TextScore:
    predicted, unknown = tokens != START, tokens == UNKNOWN
    sentences, unknown_words = len(tokens) - int(predicted.sum()), int(unknown.sum())
    words = len(tokens) - 2 * sentences
    surprise = 0 - logs.mean(where=predicted)
    with np.errstate(over="ignore"):
        return TextScore(
            perplexity=float(10**surprise),
            cross_entropy=float(surprise * np.log2(10)),
            unknown_rate=unknown_words / words,
            known_perplexity=float(10 ** -logs.mean(where=predicted & ~unknown)),
            sentences=sentences,
            words=words,
            unknown_words=unknown_words,
        )

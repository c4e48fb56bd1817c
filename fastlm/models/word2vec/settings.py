"""Word2Vec's settings, with their automatic values."""

from dataclasses import dataclass

import numpy as np

from fastlm._base.arrays import Int64s
from fastlm._base.checks import check_int
from fastlm._base.errors import SettingError
from fastlm._base.settings import setting
from fastlm.models.word2vec.sampling import negative_probabilities
from fastlm.training.settings import EmbeddingSettings

OBJECTIVES = ("negative", "hierarchical", "softmax", "both")
MAX_NEGATIVE = 10_000

# The automatic learning rate. docs/word2vec.md states the rules, and bench/defaults.py scores them.
_CLASSIC_RATE = 0.025  # word2vec's for skip-gram, and the floor of the reductions below
_CLASSIC_CBOW_RATE = 0.05  # word2vec's for CBOW
_SKIPGRAM_RATE = 0.05  # with negative sampling
_HIGH_RATE = 0.1  # for CBOW and for a small corpus, which both give a word few updates
_SMALL_CORPUS = 4_000_000  # tokens
_TUNED_PAIRS = 6 * 14  # those two rates suit the defaults: 6 context words against 14 outputs
# The rest is for a corpus without rare words, such as graph walks.
_SATURATED_COUNT = 10_000  # occurrences, after which any rate has learnt the same of a word
_RATE_TIMES_COUNT = 2.5  # is enough for the median word
_CLASSIC_NEGATIVES = 5  # more teach more in each step, so the rate is lowered again:
_SKIPGRAM_DISCOUNT = 0.65  # by this factor in skip-gram,
_CBOW_FULL_RATE_COUNT, _MIN_CBOW_DISCOUNT = 180, 0.6  # and in CBOW, by this count over the median

# The automatic subsampling threshold.
_SAMPLE = 4e-4
_ALWAYS_KEPT = 1000  # occurrences of each word, since a small corpus has no tokens to spare


@dataclass(kw_only=True, eq=False)
class Word2VecSettings(EmbeddingSettings):
    architecture: str = setting(
        "skipgram",
        "Predict a word from each of its context words (skip-gram), or from their mean (CBOW).",
        choices=("skipgram", "cbow"),
    )
    objective: str = setting(
        "negative",
        "Negative sampling, hierarchical softmax, the full softmax, or both of the first two.",
        choices=OBJECTIVES,
    )
    negative: int = setting(13, "Negative samples for each prediction.", high=MAX_NEGATIVE)
    ns_exponent: float = setting(
        0.75, "Draw negative samples in proportion to count to this power.", low=-10, high=10
    )
    fresh_negatives: bool = setting(
        False, "Draw negative samples for each pair, as the paper does, instead of sharing them."
    )
    sample: float | None = setting(
        None,
        "Subsample words that make up more than this fraction of the corpus; 0 keeps every token.",
        high=1,
        if_none="chosen for the size of the corpus",
    )
    subsampling: str = setting(
        "word2vec",
        "The subsampling formula: that of word2vec's code and gensim, or that of the paper.",
        choices=("word2vec", "paper"),
    )
    fixed_window: bool = setting(
        False, "Always use the whole window, instead of a random width up to it."
    )
    min_learning_rate: float = setting(
        0.0001, "The learning rate decays linearly to this value at the end of training."
    )

    def _check(self) -> None:
        super()._check()
        if draws_negatives(self):
            check_int("negative", self.negative, 1)
        if self.combine == "sum" and self.objective == "hierarchical":
            raise SettingError(
                "`combine` cannot be sum when `objective` is hierarchical: its output rows belong "
                "to the nodes of a tree, not to words"
            )


def initial_rate(settings: Word2VecSettings, tokens: int, counts: Int64s) -> float:
    """`tokens` is the size of the largest text so far, and `counts` are the vocabulary's."""
    if settings.learning_rate is not None:
        return settings.learning_rate
    cbow = settings.architecture == "cbow"
    if settings.objective != "negative":
        return _CLASSIC_CBOW_RATE if cbow else _CLASSIC_RATE
    rate = _HIGH_RATE if cbow or tokens < _SMALL_CORPUS else _SKIPGRAM_RATE
    # More pairs of a context word and an output add up to a larger gradient on each row.
    pairs = mean_context_size(settings) * (settings.negative + 1)
    rate *= min(1, (_TUNED_PAIRS / pairs) ** 0.5)
    rate = max(_CLASSIC_RATE, rate / negative_repeats(settings, counts))

    # A high rate is for rare words. Graph walks have none, and it would overfit their edges.
    median = float(np.median(counts))
    if not counts.mean() / 2 < median < _SATURATED_COUNT:
        return rate
    limit = max(_CLASSIC_RATE, _RATE_TIMES_COUNT / median)
    if settings.negative > _CLASSIC_NEGATIVES:
        cbow_discount = min(1, max(_MIN_CBOW_DISCOUNT, _CBOW_FULL_RATE_COUNT / median))
        limit *= cbow_discount if cbow else _SKIPGRAM_DISCOUNT
    return min(rate, limit)


def negative_repeats(settings: Word2VecSettings, counts: Int64s) -> float:
    """Return how often the likeliest word is expected in a set of negatives, but at least 1."""
    return max(1, settings.negative * negative_probabilities(counts, settings.ns_exponent).max())


def draws_negatives(settings: Word2VecSettings) -> bool:
    return settings.objective in ("negative", "both")


def mean_context_size(settings: Word2VecSettings) -> int:
    """Return the mean number of context words in a window."""
    return 2 * settings.window if settings.fixed_window else settings.window + 1


def predictions_per_token(settings: Word2VecSettings) -> int:
    return 1 if settings.architecture == "cbow" else mean_context_size(settings)


def subsampling_threshold(settings: Word2VecSettings, tokens: int) -> float:
    return max(_SAMPLE, _ALWAYS_KEPT / tokens) if settings.sample is None else settings.sample

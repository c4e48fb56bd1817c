"""Word2Vec's settings, with their automatic values."""

from dataclasses import dataclass

import numpy as np

from fastlm._base.arrays import Int64s
from fastlm._base.checks import check_int
from fastlm._base.errors import SettingError
from fastlm._base.settings import setting
from fastlm.models.word2vec.sampling import SUBSAMPLING, negative_probabilities
from fastlm.training.settings import EmbeddingSettings

OBJECTIVES = ("negative", "hierarchical", "softmax", "both")
MAX_NEGATIVE = 10_000
_SMALL_CORPUS = 4_000_000  # tokens
_PLENTY = 10_000  # occurrences, after which any rate has learnt the same of a word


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
        choices=SUBSAMPLING,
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
        return 0.05 if cbow else 0.025
    # That suits 6 context words against 14 outputs. More of them pull harder on each row.
    crowding = min(1, (6 * 14 / (mean_context(settings) * (settings.negative + 1))) ** 0.5)
    rate = (0.1 if cbow or tokens < _SMALL_CORPUS else 0.05) * crowding
    copies = (
        settings.negative * negative_probabilities(counts, settings.ns_exponent).max()
    )  # of one word
    rate = max(0.025, rate / max(1, copies))
    # A high rate is for rare words. Walks have none, and it would learn their edges by heart.
    if counts.mean() / 2 < (usual := float(np.median(counts))) < _PLENTY:
        slowing = min(1, max(0.6, 180 / usual)) if cbow else 0.65  # more negatives teach more
        rate = min(rate, max(0.025, 2.5 / usual) * (slowing if settings.negative > 5 else 1))
    return rate


def draws_negatives(settings: Word2VecSettings) -> bool:
    return settings.objective in ("negative", "both")


def mean_context(settings: Word2VecSettings) -> int:
    """Return the mean number of context words in a window."""
    return 2 * settings.window if settings.fixed_window else settings.window + 1


def predictions_per_token(settings: Word2VecSettings) -> int:
    return 1 if settings.architecture == "cbow" else mean_context(settings)


def subsampling_threshold(settings: Word2VecSettings, tokens: int) -> float:
    # A small corpus has no tokens to spare, so a word's first thousand always stay.
    return max(4e-4, 1000 / tokens) if settings.sample is None else settings.sample

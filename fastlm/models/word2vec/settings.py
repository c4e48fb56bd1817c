"""Word2Vec's settings, with their automatic values."""

from dataclasses import dataclass, replace
from typing import TypeVar

from fastlm._base.arrays import Int64s
from fastlm._base.checks import check_int
from fastlm._base.errors import SettingError
from fastlm._base.settings import setting
from fastlm._native.training.records import MAX_REACH
from fastlm.models.word2vec.sampling import negative_probabilities
from fastlm.training.settings import EmbeddingSettings

OBJECTIVES = ("negative", "hierarchical", "softmax", "both")
MAX_NEGATIVE = 10_000

_CLASSIC_RATES = {"skipgram": 0.025, "cbow": 0.05}  # word2vec's

# The automatic subsampling threshold.
_SAMPLE = 4e-4
_ALWAYS_KEPT = 1000  # occurrences of each word, since a small corpus has no tokens to spare

AnySettings = TypeVar("AnySettings", bound="Word2VecSettings")


@dataclass(kw_only=True, eq=False)
class Word2VecSettings(EmbeddingSettings):
    architecture: str = setting(
        "skipgram",
        "Predict a word from each of its context words (skip-gram), or from their mean (CBOW).",
        choices=("skipgram", "cbow"),
    )
    objective: str = setting(
        "negative",
        "Train by negative sampling, hierarchical softmax, the full softmax (for small "
        "vocabularies), or both of the first two, as gensim does with hs=1.",
        choices=OBJECTIVES,
    )
    negative: int = setting(
        13, "The number of negative samples for each prediction.", high=MAX_NEGATIVE
    )
    ns_exponent: float = setting(
        0.75, "Draw negative samples in proportion to count to this power.", low=-10, high=10
    )
    fresh_negatives: bool = setting(
        False,
        "Draw negative samples for each pair, as the paper does. That is slower than sharing them.",
    )
    sample: float | None = setting(
        None,
        "Subsample words that make up more than this fraction of the corpus; 0 keeps every token.",
        high=1,
        if_none="chosen for the size of the corpus",
    )
    subsampling: str = setting(
        "word2vec",
        "The subsampling formula. With t for sample, a word of relative frequency f is kept with "
        "the probability sqrt(t/f) + t/f in word2vec's code and gensim, or sqrt(t/f) in the paper.",
        choices=("word2vec", "paper"),
    )
    fixed_window: bool = setting(
        False, "Give all words in the window the same weight. Otherwise nearer ones count more."
    )
    min_learning_rate: float = setting(
        0.0001, "The learning rate decays linearly to this value at the end of training."
    )

    def _input_kind(self) -> str:
        """Say what the input rows stand for, which decides the constants of rates.py."""
        return "words"

    def _for_fine_tuning(self: AnySettings) -> AnySettings:
        """Take plain SGD. Rates by count would treat pretrained words as rare, and erase them."""
        return replace(self, learning_rate=common_rate(self)) if adapts_rates(self) else self

    def _check(self) -> None:
        super()._check()
        if draws_negatives(self):
            check_int("negative", self.negative, 1)
        if self.combine in ("sum", "aligned") and self.objective == "hierarchical":
            raise SettingError(
                f"`combine` cannot be {self.combine} when `objective` is hierarchical: its output "
                "rows belong to the nodes of a tree, not to words"
            )


def adapts_rates(settings: Word2VecSettings) -> bool:
    """Say if each word has its own rate (rates.py), or else training is word2vec's plain SGD."""
    return settings.learning_rate is None and settings.objective == "negative"


def common_rate(settings: Word2VecSettings) -> float:
    """Return the first rate of plain SGD."""
    return settings.learning_rate or _CLASSIC_RATES[settings.architecture]


def negative_repeats(settings: Word2VecSettings, counts: Int64s) -> float:
    """Return how often the likeliest word is expected in a set of negatives, but at least 1."""
    return max(1, settings.negative * negative_probabilities(counts, settings.ns_exponent).max())


def draws_negatives(settings: Word2VecSettings) -> bool:
    return settings.objective in ("negative", "both")


def mean_context_size(settings: Word2VecSettings) -> int:
    """Return the mean number of context words in a window that no sentence cuts short."""
    size = 2 * settings.window if settings.fixed_window else settings.window + 1
    return min(size, 2 * MAX_REACH)


def predictions_per_token(settings: Word2VecSettings) -> int:
    return 1 if settings.architecture == "cbow" else mean_context_size(settings)


def subsampling_threshold(settings: Word2VecSettings, tokens: int) -> float:
    return max(_SAMPLE, _ALWAYS_KEPT / tokens) if settings.sample is None else settings.sample

"""Word2Vec's settings, with their automatic values."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from fastlm._base.arrays import Int64s
from fastlm._base.checks import check_choice, check_flag, check_int, check_number
from fastlm._base.errors import SettingError
from fastlm.models.word2vec.sampling import SUBSAMPLING, negative_chances
from fastlm.models.word2vec.weights import Word2VecWeights
from fastlm.training.settings import Settings
from fastlm.training.weights import Weights

ARCHITECTURES = ("skipgram", "cbow")
OBJECTIVES = ("negative", "hierarchical", "softmax", "both")
MAX_NEGATIVE = 10_000
_SMALL_CORPUS = 4_000_000  # tokens
_PLENTY = 10_000  # occurrences, after which any rate has learnt the same of a word


@dataclass(frozen=True, kw_only=True)
class Word2VecSettings(Settings):
    architectures: ClassVar[tuple[str, ...]] = ARCHITECTURES

    architecture: str
    objective: str
    negative: int
    ns_exponent: float
    fresh_negatives: bool
    sample: float | None
    subsampling: str
    fixed_window: bool
    min_learning_rate: float

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("architecture", self.architecture, self.architectures)
        check_choice("objective", self.objective, OBJECTIVES)
        check_int("negative", self.negative, int(self.draws_negatives), MAX_NEGATIVE)
        check_number("ns_exponent", self.ns_exponent, -10, 10)
        check_flag("fresh_negatives", self.fresh_negatives)
        if self.sample is not None:
            check_number("sample", self.sample, 0, 1)
        check_choice("subsampling", self.subsampling, SUBSAMPLING)
        check_flag("fixed_window", self.fixed_window)
        check_number("min_learning_rate", self.min_learning_rate, 0)
        if self.combine == "sum" and self.objective == "hierarchical":
            raise SettingError(
                "`combine` cannot be sum when `objective` is hierarchical: its output rows belong "
                "to the nodes of a tree, not to words"
            )

    def rate(self, tokens: int, counts: Int64s) -> float:
        """`tokens` is the size of the largest text so far, and `counts` are the vocabulary's."""
        if self.learning_rate is not None:
            return self.learning_rate
        cbow = self.architecture == "cbow"
        if self.objective != "negative":
            return 0.05 if cbow else 0.025
        # That suits 6 context words against 14 outputs. More of them pull harder on each row.
        crowding = min(1, (6 * 14 / (self.mean_context * (self.negative + 1))) ** 0.5)
        rate = (0.1 if cbow or tokens < _SMALL_CORPUS else 0.05) * crowding
        copies = self.negative * negative_chances(counts, self.ns_exponent).max()  # of one word
        rate = max(0.025, rate / max(1, copies))
        # A high rate is for rare words. Walks have none, and it would learn their edges by heart.
        if counts.mean() / 2 < (usual := float(np.median(counts))) < _PLENTY:
            slowing = min(1, max(0.6, 180 / usual)) if cbow else 0.65  # more negatives teach more
            rate = min(rate, max(0.025, 2.5 / usual) * (slowing if self.negative > 5 else 1))
        return rate

    @property
    def draws_negatives(self) -> bool:
        return self.objective in ("negative", "both")

    @property
    def mean_context(self) -> int:
        return 2 * self.window if self.fixed_window else self.window + 1

    @property
    def predictions(self) -> int:
        """How many a centre takes part in."""
        return 1 if self.architecture == "cbow" else self.mean_context

    def threshold(self, tokens: int) -> float:
        # A small corpus has no tokens to spare, so a word's first thousand always stay.
        return max(4e-4, 1000 / tokens) if self.sample is None else self.sample

    def recipe(self, edition: int) -> tuple[bool, bool]:
        # Skip-gram's output rows blur inflections, which the first edition did not heed.
        is_sampled = self.objective == "negative"
        automatic = (
            "sum" if is_sampled and (self.architecture == "cbow" or edition == 1) else "input"
        )
        summed = (self.combine or automatic) == "sum"
        centered = summed or (is_sampled and self.combine is None)
        return summed, centered if self.center is None else self.center

    def blank_weights(self, layout: Any) -> Weights:
        return Word2VecWeights(layout, self.vector_size, self.objective)

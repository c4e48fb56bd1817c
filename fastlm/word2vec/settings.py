"""Word2Vec's settings, with their automatic values and the weights that they ask for."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_choice, check_flag, check_int, check_number
from fastlm._base.errors import SettingError
from fastlm.training.settings import Settings
from fastlm.training.weights import Weights, fill_uniform
from fastlm.word2vec.sampling import SUBSAMPLING

ARCHITECTURES = ("skipgram", "cbow")
OBJECTIVES = ("negative", "hierarchical", "softmax")
MAX_NEGATIVE = 10_000
_SMALL_CORPUS = 4_000_000  # tokens


class Word2VecWeights(Weights):
    def __init__(self, words: int, size: int, has_tree: bool) -> None:
        super().__init__(words, words - has_tree, size, size)
        self.has_tree = has_tree

    def randomize(self, random: np.random.Generator, threads: int) -> None:
        fill_uniform(self.inputs[:, : self.size], 1 / self.size, random, threads)

    def continue_from(self, old: Weights, rows: NDArray[np.int32] | None) -> None:
        if self.has_tree and rows is not None:
            self.inputs[rows] = old.inputs  # the nodes of a new tree ask other questions
        else:
            super().continue_from(old, rows)


@dataclass(frozen=True, kw_only=True)
class Word2VecSettings(Settings):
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
        check_choice("architecture", self.architecture, ARCHITECTURES)
        check_choice("objective", self.objective, OBJECTIVES)
        check_int("negative", self.negative, int(self.objective == "negative"), MAX_NEGATIVE)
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

    def rate(self, tokens: int) -> float:
        if self.learning_rate is not None:
            return self.learning_rate
        if self.objective != "negative":
            return 0.05 if self.architecture == "cbow" else 0.025
        rate = 0.1 if self.architecture == "cbow" or tokens < _SMALL_CORPUS else 0.05
        # That suits a context of 6 words against 6 outputs. More of them pull harder on each row.
        return max(0.025, rate * min(1, 6 / (self.mean_context * (self.negative + 1)) ** 0.5))

    @property
    def mean_context(self) -> int:
        return 2 * self.window if self.fixed_window else self.window + 1

    @property
    def predictions(self) -> int:
        """How many a centre takes part in."""
        return 1 if self.architecture == "cbow" else self.mean_context

    def threshold(self, tokens: int) -> float:
        # A small corpus has no tokens to spare, so a word's first thousand always stay.
        return max(1e-4, 1000 / tokens) if self.sample is None else self.sample

    def recipe(self) -> tuple[bool, bool]:
        summed = self.combine == "sum" or (self.combine is None and self.objective == "negative")
        return summed, summed if self.center is None else self.center

    def blank_weights(self, words: int) -> Weights:
        return Word2VecWeights(words, self.vector_size, self.objective == "hierarchical")

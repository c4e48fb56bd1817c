"""Word2Vec's settings and weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_choice, check_flag, check_int, check_number
from fastlm._base.errors import SettingError
from fastlm.text.corpus import Corpus
from fastlm.training.embedding import Embedding
from fastlm.training.weights import Weights, fill_uniform
from fastlm.word2vec.job import Word2VecJob
from fastlm.word2vec.sampling import SUBSAMPLING

ARCHITECTURES = ("skipgram", "cbow")
OBJECTIVES = ("negative", "hierarchical", "softmax")
MAX_NEGATIVE = 10_000
_SMALL_CORPUS = 4_000_000  # tokens

_GENSIM_SETTINGS = {
    "architecture": "cbow",
    "objective": "negative",
    "vector_size": 100,
    "window": 5,
    "min_count": 5,
    "negative": 5,
    "ns_exponent": 0.75,
    "sample": 1e-3,
    "subsampling": "word2vec",
    "epochs": 5,
    "learning_rate": 0.025,
    "min_learning_rate": 0.0001,
    "combine": "input",
    "center": False,
}


class Word2VecWeights(Weights):
    def __init__(self, words: int, size: int, has_tree: bool) -> None:
        super().__init__(words, words - has_tree, size, size)
        self.has_tree = has_tree

    def randomize(self, random: np.random.Generator) -> None:
        fill_uniform(self.inputs[:, : self.size], 1 / self.size, random)

    def continue_from(self, old: Weights, rows: NDArray[np.int32] | None) -> None:
        if self.has_tree and rows is not None:
            self.inputs[rows] = old.inputs  # the nodes of a new tree ask other questions
        else:
            super().continue_from(old, rows)


@dataclass(kw_only=True, eq=False)
class Word2Vec(Embedding):
    """Word vectors from predicting words by their neighbours (Mikolov et al., 2013).

    Takes the settings that all embeddings have (`vector_size`, `window`, `min_count`, `epochs`,
    `learning_rate`, `workers`, `seed` and more; see docs/word2vec.md), and these. A setting that is
    None by default is chosen for the architecture, the objective and the size of the corpus.

    Args:
        architecture: "skipgram" or "cbow".
        objective: "negative" sampling, "hierarchical" softmax or the full "softmax".
        negative: negative samples for each prediction.
        ns_exponent: negatives are drawn in proportion to their count to this power.
        fresh_negatives: draw them for each pair, as the paper does, not once for each window.
        sample: the share of the corpus above which a word is thinned out; 0 keeps every token.
        subsampling: the formula for that: "word2vec" (as in its code and gensim) or "paper".
        fixed_window: always use the whole `window`, not a random radius up to it.
        min_learning_rate: the rate falls linearly from `learning_rate` to this.
    """

    kind = "word2vec"
    _fixed_by_fit = ("vector_size", "objective")

    architecture: str = "skipgram"
    objective: str = "negative"
    negative: int = 5
    ns_exponent: float = 0.75
    fresh_negatives: bool = False
    sample: float | None = None
    subsampling: str = "word2vec"
    fixed_window: bool = False
    min_learning_rate: float = 0.0001

    @classmethod
    def classic(cls, **settings: Any) -> "Word2Vec":
        """Start from gensim's default settings, which include CBOW, and change those given."""
        return cls(**{**_GENSIM_SETTINGS, **settings})

    def _check_settings(self) -> None:
        super()._check_settings()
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

    def _rate(self, tokens: int) -> float:
        if self.learning_rate is not None:
            return self.learning_rate
        if self.objective != "negative":
            return 0.05 if self.architecture == "cbow" else 0.025
        rate = 0.1 if self.architecture == "cbow" or tokens < _SMALL_CORPUS else 0.05
        # That suits a context of 6 words against 6 outputs. More of them pull harder on each row.
        return max(0.025, rate * min(1, 6 / (self._mean_context * (self.negative + 1)) ** 0.5))

    @property
    def _mean_context(self) -> int:
        return 2 * self.window if self.fixed_window else self.window + 1

    def _sample(self, tokens: int) -> float:
        # A small corpus has no tokens to spare, so a word's first thousand always stay.
        return max(1e-4, 1000 / tokens) if self.sample is None else self.sample

    def _recipe(self) -> tuple[bool, bool]:
        summed = self.combine == "sum" or (self.combine is None and self.objective == "negative")
        return summed, summed if self.center is None else self.center

    def _blank_weights(self) -> Weights:
        has_tree = self.objective == "hierarchical"
        return Word2VecWeights(len(self.vocabulary), self.vector_size, has_tree)

    def _job(self, data: Corpus, progress: bool) -> Word2VecJob:
        return Word2VecJob(self, data)

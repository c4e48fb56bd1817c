"""GloVe's settings, with their automatic values."""

from dataclasses import dataclass

from fastlm._base.checks import check_number, check_positive
from fastlm.models.counts.cooccurrence import CountingSettings
from fastlm.models.glove.weights import GloveWeights
from fastlm.training.settings import Settings

_SMALL_CORPUS = 50_000_000  # tokens


@dataclass(frozen=True, kw_only=True)
class GloveSettings(Settings, CountingSettings):
    x_max: float
    alpha: float

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive("x_max", self.x_max)
        check_number("alpha", self.alpha, 0, 10)

    def rate(self, tokens: int) -> float:
        # Twice Stanford's rate gives better vectors, but can diverge on the counts of a large text.
        return self.learning_rate or (0.1 if 0 < tokens < _SMALL_CORPUS else 0.05)

    def recipe(self, edition: int) -> tuple[bool, bool]:
        return self.combine != "input", bool(self.center)

    def blank_weights(self, words: int) -> GloveWeights:
        return GloveWeights(words, self.vector_size)

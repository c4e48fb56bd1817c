"""GloVe's settings, with their automatic values."""

from dataclasses import dataclass

from fastlm._base.settings import setting
from fastlm.models.counts.cooccurrence import CountingSettings
from fastlm.training.settings import EmbeddingSettings

# Twice Stanford's rate gives better vectors, but can diverge on the counts of a large text.
_STANFORD_RATE = 0.05
_SMALL_CORPUS_RATE = 0.1
_SMALL_CORPUS = 50_000_000  # tokens


@dataclass(kw_only=True, eq=False)
class GloveSettings(CountingSettings, EmbeddingSettings):
    x_max: float = setting(
        10.0, "Counts from this value up have full weight in the loss.", positive=True
    )
    alpha: float = setting(
        0.75, "A count X below x_max has the weight (X / x_max) ** alpha.", high=10
    )


def adagrad_rate(settings: GloveSettings, tokens: int) -> float:
    """`tokens` is 0 for a matrix that was not counted from text."""
    automatic = _SMALL_CORPUS_RATE if 0 < tokens < _SMALL_CORPUS else _STANFORD_RATE
    return settings.learning_rate or automatic

"""The text encoder's settings, with their automatic values."""

import math
from dataclasses import dataclass

from fastlm._base.settings import setting
from fastlm.text.vocab.stemming import stemmer_setting
from fastlm.training.settings import MAX_VECTOR_SIZE, TrainingSettings

_MAX_BATCH_SIZE = 8192
_MIN_TEMPERATURE = 1e-3
_MAX_EPOCHS = 20
_MIN_EPOCHS = 5
_MAX_EPOCHS_PASSAGES = 8000  # the most passages that are trained for `_MAX_EPOCHS`
_MAX_AUTOMATIC_TEMPERATURE = 0.25
_SHARPNESS = 0.6  # the inverse temperature, over the logarithm of the number of passages


@dataclass(kw_only=True, eq=False)
class EncoderSettings(TrainingSettings):
    stemmer: str = stemmer_setting("auto")
    vector_size: int = setting(
        384,
        "The number of dimensions. More of them tell more rare words apart.",
        low=1,
        high=MAX_VECTOR_SIZE,
    )
    epochs: int | None = setting(
        None,
        "The number of passes over the data. With 0, the model keeps its LSA initialisation.",
        if_none=f"{_MAX_EPOCHS} for up to {_MAX_EPOCHS_PASSAGES:,} passages, and down to "
        f"{_MIN_EPOCHS} for more",
    )
    batch_size: int = setting(
        128,
        "The number of passages among which a query must find its own.",
        low=2,
        high=_MAX_BATCH_SIZE,
    )
    temperature: float | None = setting(
        None,
        "The divisor of the cosines in the loss. A higher one favours topics, and a lower one "
        "exact words.",
        low=_MIN_TEMPERATURE,
        if_none=f"1 / ({_SHARPNESS} ln passages), and at most {_MAX_AUTOMATIC_TEMPERATURE}",
    )
    learning_rate: float = setting(0.03, "The learning rate of AdaGrad.", positive=True)
    correct_spelling: bool = setting(
        True,
        "Read an unknown word of a new text as the known word that is one typo away: a letter "
        "added, left out, replaced, or swapped with the next. The word needs eight letters, or "
        "five if most of the text's words are known. Stop words and words with digits are never "
        "corrected.",
    )


def count_epochs(settings: EncoderSettings, passages: int) -> int:
    """In a large collection, most words have had enough updates after fewer passes."""
    if settings.epochs is not None:
        return settings.epochs
    automatic = round(_MAX_EPOCHS * math.sqrt(_MAX_EPOCHS_PASSAGES / passages))
    return min(max(automatic, _MIN_EPOCHS), _MAX_EPOCHS)


def choose_temperature(settings: EncoderSettings, passages: int) -> float:
    """To single out one of n passages, a softmax needs scores that grow as ln n.

    A small collection gets a soft one, which overfits its passages less.
    """
    automatic = 1 / (_SHARPNESS * math.log(1 + passages))
    return settings.temperature or min(automatic, _MAX_AUTOMATIC_TEMPERATURE)

"""The settings that trained models share."""

from dataclasses import dataclass
from typing import TypeVar

from fastlm._base.settings import MAX_SEED, setting
from fastlm.text.vocab.settings import MemorySettings, WordSettings

MAX_VECTOR_SIZE = 65_536

SettingsT = TypeVar("SettingsT", bound="EmbeddingSettings")


@dataclass(kw_only=True, eq=False)
class TrainingSettings(WordSettings):
    seed: int = setting(
        1, "The random seed. With one worker, a seed gives reproducible results.", high=MAX_SEED
    )


@dataclass(kw_only=True, eq=False)
class EmbeddingSettings(TrainingSettings, MemorySettings):
    min_count: int = 5
    vector_size: int = setting(100, "The number of dimensions.", low=1, high=MAX_VECTOR_SIZE)
    window: int = setting(5, "How many words on each side are context.", low=1)
    epochs: int = setting(5, "The number of passes over the data.", low=1)
    learning_rate: float | None = setting(
        None, "The initial learning rate.", positive=True, if_none="chosen for the data"
    )
    combine: str | None = setting(
        None,
        "Whether a word's vector is its input row, the sum of its input and output rows, or their "
        "sum after the output rows are aligned with the input rows.",
        choices=("input", "sum", "aligned"),
        if_none="chosen for the model",
    )
    center: bool | None = setting(
        None, "Subtract the mean vector from the word vectors.", if_none="chosen for the model"
    )

    def _for_fine_tuning(self: SettingsT) -> SettingsT:
        """Return the settings that train a model which started from pretrained vectors."""
        return self

"""What a user chose for a run."""

from dataclasses import dataclass
from typing import Any

from fastlm._base.checks import check_choice, check_flag, check_int, check_positive
from fastlm.io.container import Contents
from fastlm.text.model import MAX_WINDOW
from fastlm.text.vocab.lexicon import WordSettings
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.weights import Weights

MAX_VECTOR_SIZE = 65_536


@dataclass(frozen=True, kw_only=True)
class Settings(WordSettings):
    """`Embedding` explains them. Methods work out the automatic values, for which None stands."""

    vector_size: int
    window: int
    epochs: int
    learning_rate: float | None
    combine: str | None
    center: bool | None
    seed: int

    def __post_init__(self) -> None:
        super().__post_init__()
        check_int("vector_size", self.vector_size, 1, MAX_VECTOR_SIZE)
        check_int("window", self.window, 1, MAX_WINDOW)
        check_int("epochs", self.epochs, 1)
        check_int("seed", self.seed, 0, 2**64 - 1)
        if self.learning_rate is not None:
            check_positive("learning_rate", self.learning_rate)
        if self.combine is not None:
            check_choice("combine", self.combine, ("input", "sum"))
        if self.center is not None:
            check_flag("center", self.center)

    def lay_out(self, words: Vocabulary, before: Weights | None = None) -> Any:
        """Work out the `layout` of weights for these words, which may continue some `before`."""
        return len(words)

    def stored_layout(self, contents: Contents, words: Vocabulary) -> Any:
        return len(words)

    def blank_weights(self, layout: Any) -> Weights:
        raise NotImplementedError

    def recipe(self, edition: int) -> tuple[bool, bool]:
        """Say whether the vectors add the output rows, and whether they are centred.

        A model keeps the `edition` of the automatic values that it was started with.
        """
        raise NotImplementedError

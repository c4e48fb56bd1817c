"""The base of the models that the training loop fits: embeddings, encoder and classifier."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any, ClassVar, Generic, TypeVar, cast

from fastlm._base.errors import DivergenceError
from fastlm.text.model import TextModel
from fastlm.training.epochs import Epoch
from fastlm.training.loop import SettingsT, TrainingState
from fastlm.training.settings import TrainingSettings

StateT = TypeVar("StateT", bound=TrainingState)
Model = TypeVar("Model", bound="TrainableModel[Any, Any]")


class TrainableModel(TrainingSettings, TextModel, Generic[SettingsT, StateT]):
    """A facade over three parts: a copy of its settings, its state, and the loop that trains one.

    Each call that trains makes a new state, so a failed one is undone by going back to the old.
    """

    _settings_type: ClassVar[type[TrainingSettings]]
    _current_state: StateT | None = None

    @property
    def _settings(self) -> SettingsT:
        """A checked copy of the settings, which later assignments do not change."""
        return cast(SettingsT, self._settings_type._of(self))

    @property
    def _state(self) -> StateT:
        """All that the model has learnt."""
        self._require_fitted()
        return cast(StateT, self._current_state)

    def _set_state(self, state: StateT, settings: TrainingSettings | None = None) -> None:
        """Make `state` the model's. It was fitted with `settings`, or else with the model's."""
        self._current_state = state
        self._set_fitted(state.lexicon, settings)
        self._clear_caches()

    @contextmanager
    def _training(self, state: StateT) -> Iterator[None]:
        """Give the model a state to train. It keeps that, even after Ctrl-C, unless it diverges."""
        earlier = copy(self)
        self._set_state(state, state.settings)
        try:
            yield
        except DivergenceError:
            self._roll_back(earlier)
            raise
        finally:
            self._clear_caches()

    def _roll_back(self: Model, earlier: Model) -> None:
        """Go back to the state of a shallow copy of the model, which may be unfitted."""
        self._current_state = earlier._current_state
        self._fitted = earlier._fitted
        self._clear_caches()

    @property
    def history(self) -> list[Epoch]:
        """An `Epoch` for each epoch since `fit`."""
        return list(self._current_state.history) if self._current_state else []

"""The GloVe model, and its way from a source to counts."""

import os
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.errors import SettingError
from fastlm._base.settings import document_settings
from fastlm.io.container import container_kind
from fastlm.models.counts.cooccurrence import Cooccurrence, count_cooccurrences
from fastlm.models.glove.job import GloveJob
from fastlm.models.glove.settings import GloveSettings
from fastlm.models.glove.weights import GloveWeights
from fastlm.training.embedding import Embedding
from fastlm.training.settings import TrainingSettings
from fastlm.training.state import EmbeddingState

_FIXED_BY_COUNTING = ("window", "weighting", "symmetric", "min_count", "max_vocab", "stop_words")


@document_settings
@dataclass(kw_only=True, eq=False)
class GloVe(GloveSettings, Embedding[GloveSettings]):
    """Word vectors from co-occurrence counts (Pennington, Socher and Manning, 2014).

    `fit` takes text, or a `Cooccurrence` that was counted before. Those counts bring the settings
    that they were counted with, which `update` and `save` then use in place of the defaults.
    """

    kind = "glove"
    _settings_type = GloveSettings
    _weights_type = GloveWeights
    _from_counts = tuple[str, ...]()  # the settings that were taken from ready counts

    def _set_state(
        self, state: EmbeddingState[Any], settings: TrainingSettings | None = None
    ) -> None:
        self._from_counts = tuple(filter(self._is_default, _FIXED_BY_COUNTING))
        super()._set_state(state, settings)

    def _roll_back(self, earlier: "GloVe") -> None:
        self._from_counts = earlier._from_counts
        super()._roll_back(earlier)

    def _continued(self) -> "GloVe":
        model = copy(self)
        if self._current_state is not None:
            for name in filter(self._is_default, self._from_counts):
                setattr(model, name, getattr(self._current_state.settings, name))
        return model

    def set_params(self, **settings: Any) -> "GloVe":
        super().set_params(**settings)
        self._from_counts = tuple(name for name in self._from_counts if name not in settings)
        return self

    set_params.__doc__ = Embedding.set_params.__doc__

    def _is_default(self, name: str) -> bool:
        return np.array_equal(getattr(self, name), getattr(GloVe, name))

    @property
    def input_biases(self) -> NDArray[np.float32]:
        """The bias of each word as a centre: a live view."""
        return self._state.weights.parts()["input_biases"]

    @property
    def output_biases(self) -> NDArray[np.float32]:
        """The bias of each word as context: a live view."""
        return self._state.weights.parts()["output_biases"]

    def _begin(self, source: Any, progress: bool) -> tuple[EmbeddingState[Any], Any]:
        if (counts := _given_counts(source)) is None:
            return super()._begin(source, progress)
        settings = self._settings
        for name in _FIXED_BY_COUNTING if counts._counted_here else ():
            value = getattr(counts, name)
            if not (self._is_default(name) or np.array_equal(getattr(settings, name), value)):
                raise SettingError(
                    f"the counts were made with another `{name}`, {value}: "
                    "leave it out, or count again"
                )
            settings = replace(settings, **{name: value})
        return EmbeddingState.start(GloveWeights, settings, counts, counts._lexicon), counts

    def _read_again(self, source: Any, progress: bool) -> Any:
        return _given_counts(source) or super()._read_again(source, progress)

    def _job(self, state: EmbeddingState[Any], data: Any, progress: bool) -> GloveJob:
        if isinstance(data, Cooccurrence):
            return GloveJob(state, data._cells)
        return GloveJob(
            state, count_cooccurrences(state.settings, data, state.vocabulary, progress)
        )


def _given_counts(source: Any) -> Cooccurrence | None:
    if isinstance(source, str | os.PathLike) and container_kind(source) == Cooccurrence.kind:
        return Cooccurrence.load(source)
    return source if isinstance(source, Cooccurrence) else None

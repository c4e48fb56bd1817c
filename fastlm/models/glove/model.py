"""The GloVe model."""

import os
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from fastlm._base.arrays import Float32s
from fastlm._base.errors import SettingError
from fastlm._base.settings import document_settings
from fastlm.io.container import container_kind
from fastlm.models.counts.cooccurrence import Cooccurrence, count_cooccurrences
from fastlm.models.glove.job import GloveJob
from fastlm.models.glove.settings import GloveSettings
from fastlm.models.glove.weights import GloveWeights
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.sources.reader import Source
from fastlm.training.embedding import Embedding
from fastlm.training.settings import TrainingSettings
from fastlm.training.state import EmbeddingState, TrainingData

_FIXED_BY_COUNTING = ("window", "weighting", "symmetric", "min_count", "max_vocab", "stop_words")


@document_settings
@dataclass(kw_only=True, eq=False)
class GloVe(GloveSettings, Embedding[GloveSettings]):
    """Word vectors whose dot products fit the logarithms of co-occurrence counts.

    Training minimises a weighted least-squares loss by AdaGrad, on all cores. Counts beyond
    `memory` go to a temporary file. `fit` takes text, or a `Cooccurrence` that was counted before.
    Such counts bring their settings, which `update` and `save` then use in place of the defaults.

    References:
        Pennington, Socher and Manning (2014), GloVe: Global Vectors for Word Representation.

    Raises:
        SettingError: if a setting is unknown or out of range, or conflicts with another.
        WrongTypeError: if a setting has the wrong type.

    Example:
        >>> import fastlm
        >>> sentences = ["the cat sat on the mat", "the dog sat on the rug"] * 50
        >>> model = fastlm.GloVe(vector_size=16, workers=1).fit(sentences)
        >>> model.vectors.matrix.shape
        (7, 16)
    """

    kind = "glove"
    _settings_type = GloveSettings
    _weights_type = GloveWeights
    _from_counts = tuple[str, ...]()  # settings left at their defaults, for which the state's apply

    def _set_state(self, state: EmbeddingState, settings: TrainingSettings | None = None) -> None:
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
    def input_biases(self) -> Float32s:
        """The bias of each word as a centre: a live view."""
        return self._state.weights.parts()["input_biases"]

    @property
    def output_biases(self) -> Float32s:
        """The bias of each word as context: a live view."""
        return self._state.weights.parts()["output_biases"]

    def _begin(self, source: Source, progress: bool) -> tuple[EmbeddingState, TrainingData]:
        counts = _given_counts(source)
        if counts is None:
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
        return self._new_state(counts, counts._lexicon, settings), counts

    def _read_again(self, source: Source, progress: bool) -> TrainingData:
        return _given_counts(source) or super()._read_again(source, progress)

    def _job(self, state: EmbeddingState, data: TrainingData, progress: bool) -> GloveJob:
        if isinstance(data, Cooccurrence):
            return GloveJob(state, data._cells)
        cells = count_cooccurrences(state.settings, cast(Corpus, data), state.vocabulary, progress)
        return GloveJob(state, cells)


def _given_counts(source: object) -> Cooccurrence | None:
    if isinstance(source, str | os.PathLike) and container_kind(source) == Cooccurrence.kind:
        return Cooccurrence.load(source)
    return source if isinstance(source, Cooccurrence) else None

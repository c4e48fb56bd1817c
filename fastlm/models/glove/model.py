"""The GloVe model, and its way from a source to counts."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.errors import SettingError
from fastlm.io.container import container_kind, open_container
from fastlm.io.files import PathLike
from fastlm.models.counts.cooccurrence import Cooccurrence
from fastlm.models.glove.job import GloveJob
from fastlm.models.glove.settings import GloveSettings
from fastlm.training.embedding import Embedding
from fastlm.training.state import State

_FIXED_BY_COUNTING = ("window", "weighting", "symmetric", "min_count", "max_vocab", "stop_words")


@dataclass(kw_only=True, eq=False)
class GloVe(Embedding):
    """Word vectors from co-occurrence counts (Pennington, Socher and Manning, 2014).

    `fit` takes text, or a `Cooccurrence` that was counted before. The settings are those that all
    embeddings have (see docs/glove.md), those of `Cooccurrence`, and these:

    Args:
        x_max: counts from here up have the full weight in the cost.
        alpha: below it, a count X has the weight (X / x_max) ** alpha.
    """

    kind = "glove"
    _settings_type = GloveSettings

    window: int = 10
    x_max: float = 10.0
    alpha: float = 0.75
    weighting: str = "harmonic"
    symmetric: bool = True
    memory: int | str | None = None
    temp_dir: PathLike | None = None

    def __getattribute__(self, name: str) -> Any:
        """A setting that the user left alone reads as that of the counts that were fitted."""
        borrowed = super().__getattribute__("__dict__").get("_borrowed", {})
        return borrowed[name] if name in borrowed else super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self).get("_borrowed", {}):  # a shallow copy shares that dict
            self._borrowed: dict[str, Any] = {k: v for k, v in self._borrowed.items() if k != name}
        super().__setattr__(name, value)

    def adopt(self, state: State[Any] | None) -> Any:
        left = [name for name in _FIXED_BY_COUNTING if self._is_default(name)]
        self._borrowed = {name: getattr(state.settings, name) for name in left} if state else {}
        return super().adopt(state)

    def _is_default(self, name: str) -> bool:
        return np.array_equal(vars(self)[name], getattr(GloVe, name))

    @property
    def input_biases(self) -> NDArray[np.float32]:
        """The bias of each word as a centre: a live view."""
        return self.state.weights.parts()["input_biases"]

    @property
    def output_biases(self) -> NDArray[np.float32]:
        """The bias of each word as context: a live view."""
        return self.state.weights.parts()["output_biases"]

    def _begin(self, source: Any, progress: bool) -> tuple[State[Any], Any]:
        if (counts := _given_counts(source)) is None:
            return super()._begin(source, progress)
        settings = self.own_settings
        for name in _FIXED_BY_COUNTING if counts.counted_here else ():
            value = getattr(counts, name)
            if not (self._is_default(name) or np.array_equal(getattr(settings, name), value)):
                raise SettingError(
                    f"the counts were made with another `{name}`, {value}: "
                    "leave it out, or count again"
                )
            settings = replace(settings, **{name: value})
        return State.start(settings, counts, counts.lexicon), counts

    def _read_again(self, source: Any, progress: bool) -> Any:
        return _given_counts(source) or super()._read_again(source, progress)

    def _job(self, state: State[Any], data: Any, progress: bool) -> GloveJob:
        if isinstance(data, Cooccurrence):
            return GloveJob(state, data.cells)
        return GloveJob(state, state.settings.count(data, state.vocabulary, progress))


def _given_counts(source: Any) -> Cooccurrence | None:
    if isinstance(source, str | os.PathLike) and container_kind(source) == Cooccurrence.kind:
        with open_container(source, mapped=True, verify=True) as contents:
            return Cooccurrence.restore(contents, None)
    return source if isinstance(source, Cooccurrence) else None

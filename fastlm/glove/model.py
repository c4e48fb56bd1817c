"""GloVe's settings, and its way from a source to counts."""

import os
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_number, check_positive
from fastlm._base.container import container_kind, open_container
from fastlm._base.errors import SettingError
from fastlm._base.files import PathLike
from fastlm.counts.cooccurrence import Cooccurrence
from fastlm.glove.job import GloveJob
from fastlm.glove.weights import GloveWeights
from fastlm.text.corpus import Corpus
from fastlm.training.embedding import Embedding

_FIXED_BY_COUNTING = ("window", "weighting", "symmetric", "min_count", "max_vocab", "stop_words")
_SMALL_CORPUS = 50_000_000  # tokens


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

    window: int = 10
    x_max: float = 10.0
    alpha: float = 0.75
    weighting: str = "harmonic"
    symmetric: bool = True
    memory: int | str = "2GB"
    temp_dir: PathLike | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._weights: GloveWeights
        self._adopted: dict[str, Any] = {}

    def _check_settings(self) -> None:
        super()._check_settings()
        check_positive("x_max", self.x_max)
        check_number("alpha", self.alpha, 0, 10)
        self._counter()

    @property
    def input_biases(self) -> NDArray[np.float32]:
        """The bias of each word as a centre: a live view."""
        self._require_fitted()
        return self._weights.parts()["input_biases"]

    @property
    def output_biases(self) -> NDArray[np.float32]:
        """The bias of each word as context: a live view."""
        self._require_fitted()
        return self._weights.parts()["output_biases"]

    def _counter(self) -> Cooccurrence:
        return Cooccurrence(**{f.name: getattr(self, f.name) for f in fields(Cooccurrence)})

    def _begin(self, source: Any, progress: bool) -> Any:
        counts = self._given_counts(source)
        if counts is None:
            return super()._begin(source, progress)
        self._check_settings()
        if counts._counted_here:
            self._adopt_settings(counts)
        self._vocabulary, self._stopped = counts.vocabulary, counts._stopped
        self._tokenizer, self._fitted_with = counts._tokenizer, {}
        self._reset(counts.fingerprint)
        return counts

    def _read_again(self, source: Any, progress: bool) -> Any:
        return self._given_counts(source) or super()._read_again(source, progress)

    @staticmethod
    def _given_counts(source: Any) -> Cooccurrence | None:
        if isinstance(source, str | os.PathLike) and container_kind(source) == Cooccurrence.kind:
            with open_container(source, mapped=True, verify=True) as contents:
                return Cooccurrence._load(contents, None)
        return source if isinstance(source, Cooccurrence) else None

    def _adopt_settings(self, counts: Cooccurrence) -> None:
        """Take over how the cells were counted. Only a setting that the user changed can clash."""
        adopted = {name: getattr(counts, name) for name in _FIXED_BY_COUNTING}
        for name, value in adopted.items():
            unchanged = getattr(GloVe, name), self._adopted.get(name, value)
            if getattr(self, name) not in (*unchanged, value):
                raise SettingError(
                    f"the counts were made with another `{name}`, {value}: "
                    "leave it out, or count again"
                )
        vars(self).update(adopted, _adopted=adopted)

    def _rate(self) -> float:
        # Twice Stanford's rate gives better vectors, but can diverge on the counts of a large text.
        is_small = 0 < self.vocabulary.counts.sum() < _SMALL_CORPUS
        return self.learning_rate or (0.1 if is_small else 0.05)

    def _recipe(self) -> tuple[bool, bool]:
        return self.combine != "input", bool(self.center)

    def _blank_weights(self) -> GloveWeights:
        return GloveWeights(len(self.vocabulary), self.vector_size)

    def _job(self, data: Corpus | Cooccurrence, progress: bool) -> GloveJob:
        if isinstance(data, Corpus):
            data = self._counter()._count(data, self.vocabulary, progress)
        return GloveJob(self, data._cells)

"""The metrics that gensim's `LdaModel` takes as `callbacks`."""

import logging
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastlm._base.errors import WrongTypeError
from fastlm.compat.gensim.coherencemodel import CoherenceModel
from fastlm.compat.gensim.errors import UnsupportedError

__all__ = ["CoherenceMetric", "ConvergenceMetric", "DiffMetric", "Metric", "PerplexityMetric"]

_LOGGER = "gensim.models.ldamodel"  # the name that scripts configure


class Metric:
    """The base of metrics. With `logger="shell"` the values are logged, under any `title`."""

    title: str | None = None
    logger: str | None = None

    def __str__(self) -> str:
        return self.title or type(self).__name__.removesuffix("Metric")

    def set_parameters(self, **parameters: Any) -> None:
        vars(self).update(parameters)


@dataclass(eq=False)
class PerplexityMetric(Metric):
    """2 to the power of minus `log_perplexity` on a corpus. Lower is better."""

    corpus: Any = None
    logger: str | None = None
    viz_env: str | None = None
    title: str | None = None

    def get_value(self, model: Any, **others: Any) -> np.float64:
        return np.exp2(-model.log_perplexity(self.corpus))


@dataclass(eq=False)
class CoherenceMetric(Metric):
    """What `CoherenceModel` gives with these arguments."""

    corpus: Any = None
    texts: Any = None
    dictionary: Any = None
    coherence: str = "c_v"
    window_size: int | None = None
    topn: int = 10
    logger: str | None = None
    viz_env: str | None = None
    title: str | None = None

    def get_value(self, model: Any = None, topics: Any = None, **others: Any) -> np.float64:
        names = "corpus", "texts", "dictionary", "coherence", "window_size", "topn"
        arguments = {name: getattr(self, name) for name in names}
        return CoherenceModel(model, topics, **arguments).get_coherence()


@dataclass(eq=False)
class DiffMetric(Metric):
    """The distances that `LdaModel.diff` gives from the topics of the pass before."""

    distance: str = "jaccard"
    num_words: int = 100
    n_ann_terms: int = 10
    diagonal: bool = True
    annotation: bool = False
    normed: bool = True
    logger: str | None = None
    viz_env: str | None = None
    title: str | None = None

    def get_value(self, model: Any, other_model: Any, **others: Any) -> Any:
        names = "distance", "num_words", "diagonal", "normed"
        return model.diff(other_model, **{name: getattr(self, name) for name in names})[0]


class ConvergenceMetric(DiffMetric):
    """The sum of those distances."""

    def get_value(self, model: Any, other_model: Any, **others: Any) -> Any:
        return super().get_value(model, other_model).sum()


def checked_metrics(callbacks: Iterable[Any] | None) -> list[Any] | None:
    metrics = list(callbacks or ())
    for metric in metrics:
        if not hasattr(metric, "get_value"):
            raise WrongTypeError(
                f"`callbacks` must be metrics, which have get_value: {metric!r:.40}"
            )
        if getattr(metric, "logger", None) == "visdom":
            raise UnsupportedError('`logger`="visdom" is not supported: plot `model.metrics`')
    return metrics or None


class MetricLog:
    """The `values` of a model's metrics, by their titles, for each pass so far."""

    def __init__(self, model: Any) -> None:
        self.values: dict[str, list[Any]] = {}
        self._previous = copy(model)
        self._passes = 0

    def record(self, model: Any, passes: int) -> None:
        """Score the model for each of the first `passes` that has no values yet."""
        for number in range(self._passes, passes):
            for metric in model.callbacks:
                value = metric.get_value(model=model, other_model=self._previous, topics=None)
                self.values.setdefault(str(metric), []).append(value)
                if getattr(metric, "logger", None) == "shell":
                    # Scripts parse these lines, so they have gensim's form.
                    logging.getLogger(_LOGGER).info(
                        "Epoch %d: %s estimate: %s", number, metric, value
                    )
            self._previous = model
            self._passes = number + 1

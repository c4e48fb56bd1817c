"""The one mapping between fastText's arguments and fastlm's settings, for all its models."""

from typing import Any

from fastlm._base.settings import Settings, declared_settings
from fastlm.formats.fasttext import Header

OBJECTIVE_OF_LOSS = {"hs": "hierarchical", "ns": "negative", "softmax": "softmax", "ova": "ova"}

_LOSS_OF_OBJECTIVE = {objective: loss for loss, objective in OBJECTIVE_OF_LOSS.items()}
_DEFAULTS: dict[str, Any] = {"window": 5, "word_ngrams": 1, "update_rate": 100, "sample": 1e-4}
_MAX_INT32 = 2**31 - 1


def header_to_settings(header: Header, kind: type[Settings]) -> dict[str, Any]:
    """Return those settings of the class `kind` that the header gives."""
    values = header._asdict()
    values.update(objective=OBJECTIVE_OF_LOSS[header.loss], architecture=header.model)
    values.update(negative=max(1, header.negative), word_ngrams=max(1, header.word_ngrams))
    if not header.buckets or header.max_n < max(1, header.min_n):
        values.update(min_n=0, max_n=0)
    return {name: values[name] for name in declared_settings(kind) if name in values}


def clamped_settings(header: Header, kind: type[Settings]) -> dict[str, Any]:
    """Return them within their ranges: fastText checks none, so a file may have any value."""
    settings = header_to_settings(header, kind)
    for name, declared in declared_settings(kind).items():
        if isinstance(settings.get(name), int):
            raised = max(settings[name], declared.low or 0)
            settings[name] = min(raised, declared.high or _MAX_INT32)
    return settings


def settings_to_header(settings: Any, **fields: Any) -> Header:
    """Return the header of a model with these settings, but for the given `fields`."""
    values: Any = {name: getattr(settings, name, _DEFAULTS.get(name)) for name in Header._fields}
    values["loss"] = _LOSS_OF_OBJECTIVE.get(settings.objective, "hs")  # also for two objectives
    for name in ("epochs", "min_count", "window"):
        values[name] = min(values[name] or 0, _MAX_INT32)
    return Header(**values | fields)

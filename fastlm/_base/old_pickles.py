"""The attributes that objects had in the first release, whose pickles must keep opening.

Each `__setstate__` builds today's parts from what these functions take out. Pickles also name
`Corpus._from_parts`, `word2vec.model.Word2VecWeights` and `compat.word2vec._Engine`.
"""

from typing import Any

Attributes = dict[str, Any]

_RENAMED = {"_catalogue": "catalogue", "_cells": "cells", "_counted_here": "counted_here"}


def is_old_model(attributes: Attributes) -> bool:
    return "_vocabulary" in attributes


def upgrade_tokenizer(attributes: Attributes) -> Attributes:
    return {"edition": 1} | attributes


def vocabulary_parts(attributes: Attributes) -> list[Any]:
    return [attributes[name] for name in ("text", "offsets", "counts", "integer")]


def take_table(own: Attributes) -> tuple[Any, Any] | None:
    """Remove the vocabulary and the matrix of old `WordVectors`."""
    if "_matrix" not in own:
        return None
    own.pop("_scales", None)
    return own.pop("vocabulary"), own.pop("_matrix")


def take_lexicon(own: Attributes, fixed_by_fit: tuple[str, ...]) -> list[Any] | None:
    """Bring a model's attributes up to date, and remove those of its `Lexicon`, if it is fitted."""
    own.update({new: own.pop(old) for old, new in _RENAMED.items() if old in own})
    # It held only the settings that had been changed since the fit.
    own["_fitted_with"] = {name: own[name] for name in fixed_by_fit} | own["_fitted_with"]
    parts = [own.pop(name) for name in ("_vocabulary", "_tokenizer", "_stopped")]
    return None if parts[0] is None else parts


def take_state(own: Attributes) -> Attributes:
    """Remove what an embedding now keeps in its `State`."""
    state = {name: own.pop("_" + name, None) for name in ("weights", "frozen")}
    state.update(first_epoch=own.pop("_first_epoch"), fingerprint=own.pop("_fingerprint"))
    return state | {"history": tuple(own.pop("history")), "corpus_sizes": own.pop("sizes", (0, 0))}


def take_borrowed(own: Attributes) -> list[str]:
    """Name the settings that GloVe had overwritten with those of its counts."""
    return [name for name, value in own.pop("_adopted", {}).items() if own[name] == value]

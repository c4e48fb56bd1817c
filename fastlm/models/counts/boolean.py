"""Boolean queries. NOT binds tighter than AND, and AND than OR. Words side by side mean AND."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fastlm._base.errors import InputError, WrongTypeError

Mask = NDArray[np.bool_]

_MAX_DEPTH = 100


def evaluate_query(query: str, holding: Callable[[str], Mask]) -> Mask:
    """Mark the documents that satisfy `query`, given those `holding` a word."""
    if not isinstance(query, str):
        raise WrongTypeError(f"a Boolean query is a string, not {type(query).__name__}")
    ahead = ["", *reversed(re.findall(r"[()]|[^\s()]+", query))]

    def take(symbol: str) -> bool:
        return ahead[-1] == symbol and bool(ahead.pop())

    def mistake(expected: str) -> InputError:
        found = repr(ahead[-1]) if ahead[-1] else "its end"
        return InputError(f"in the query {query[:80]!r}: expected {expected}, and found {found}")

    def any_of(depth: int) -> Mask:
        mask = all_of(depth)
        while take("OR"):
            mask |= all_of(depth)
        return mask

    def all_of(depth: int) -> Mask:
        mask = operand(depth)
        while take("AND") or ahead[-1] not in ("OR", ")", ""):
            mask &= operand(depth)
        return mask

    def operand(depth: int) -> Mask:
        if depth > _MAX_DEPTH:
            raise InputError(f"the query is nested more than {_MAX_DEPTH} deep")
        if take("NOT"):
            return ~operand(depth + 1)
        if take("("):
            mask = any_of(depth + 1)
            if not take(")"):
                raise mistake("')'")
            return mask
        if ahead[-1] in ("AND", "OR", ")", ""):
            raise mistake("a word")
        return holding(ahead.pop())

    mask = any_of(0)
    if ahead[-1]:
        raise mistake("its end")
    return mask

"""Boolean queries, by recursive descent.

NOT binds tighter than AND, and AND than OR. Words side by side mean AND.
"""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_type
from fastlm._base.errors import InputError

Mask = NDArray[np.bool_]

_MAX_DEPTH = 100


def evaluate_query(query: str, documents_with: Callable[[str], Mask]) -> Mask:
    """Return a mask of the documents that satisfy `query`, given that of those with any word."""
    check_type("query", query, str)
    tokens = ["", *reversed(re.findall(r"[()]|[^\s()]+", query))]  # a stack; "" is the end

    def accept(symbol: str) -> bool:
        return tokens[-1] == symbol and bool(tokens.pop())

    def syntax_error(expected: str) -> InputError:
        found = repr(tokens[-1]) if tokens[-1] else "its end"
        return InputError(f"in the query {query[:80]!r}: expected {expected}, and found {found}")

    def disjunction(depth: int) -> Mask:
        mask = conjunction(depth)
        while accept("OR"):
            mask |= conjunction(depth)
        return mask

    def conjunction(depth: int) -> Mask:
        mask = operand(depth)
        while accept("AND") or tokens[-1] not in ("OR", ")", ""):
            mask &= operand(depth)
        return mask

    def operand(depth: int) -> Mask:
        if depth > _MAX_DEPTH:
            raise InputError(f"the query is nested more than {_MAX_DEPTH} deep")
        if accept("NOT"):
            return ~operand(depth + 1)
        if accept("("):
            mask = disjunction(depth + 1)
            if not accept(")"):
                raise syntax_error("')'")
            return mask
        if tokens[-1] in ("AND", "OR", ")", ""):
            raise syntax_error("a word")
        return documents_with(tokens.pop())

    mask = disjunction(0)
    if tokens[-1]:
        raise syntax_error("its end")
    return mask

"""Boolean queries, by recursive descent.

NOT binds tighter than AND, and AND than OR. Words side by side mean AND.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fastlm._base.arrays import Int32s
from fastlm._base.checks import check_type
from fastlm._base.errors import InputError

_MAX_DEPTH = 100


@dataclass(frozen=True)
class Matches:
    """A set of documents: these ascending ones or, if it is negated, all the others."""

    documents: Int32s
    is_negated: bool = False

    def __invert__(self) -> "Matches":
        return Matches(self.documents, not self.is_negated)

    def __or__(self, other: "Matches") -> "Matches":
        return ~(~self & ~other)

    def __and__(self, other: "Matches") -> "Matches":
        """Look the documents of one list up in the other, and choose the shorter if either does."""
        first, second = sorted([self, other], key=lambda one: (one.is_negated, len(one.documents)))
        positions = np.searchsorted(second.documents, first.documents)
        is_shared = positions < len(second.documents)
        is_shared[is_shared] = second.documents[positions[is_shared]] == first.documents[is_shared]
        if not first.is_negated:
            return Matches(first.documents[is_shared != second.is_negated])
        union = np.insert(second.documents, positions[~is_shared], first.documents[~is_shared])
        return Matches(union, is_negated=True)

    def listed(self, size: int) -> Int32s:
        """List the documents, in a collection of this size."""
        if self.is_negated:
            return np.delete(np.arange(size, dtype=np.int32), self.documents)
        return self.documents


def evaluate_query(query: str, documents_with: Callable[[str], Matches]) -> Matches:
    """Find the documents that satisfy `query`, given a way to find those with any word."""
    check_type("query", query, str)
    tokens = ["", *reversed(re.findall(r"[()]|[^\s()]+", query))]  # a stack; "" is the end

    def accept(symbol: str) -> bool:
        return tokens[-1] == symbol and bool(tokens.pop())

    def syntax_error(expected: str) -> InputError:
        found = repr(tokens[-1]) if tokens[-1] else "its end"
        return InputError(f"in the query {query[:80]!r}: expected {expected}, and found {found}")

    def disjunction(depth: int) -> Matches:
        matches = conjunction(depth)
        while accept("OR"):
            matches |= conjunction(depth)
        return matches

    def conjunction(depth: int) -> Matches:
        matches = operand(depth)
        while accept("AND") or tokens[-1] not in ("OR", ")", ""):
            matches &= operand(depth)
        return matches

    def operand(depth: int) -> Matches:
        if depth > _MAX_DEPTH:
            raise InputError(f"the query is nested more than {_MAX_DEPTH} deep")
        if accept("NOT"):
            return ~operand(depth + 1)
        if accept("("):
            matches = disjunction(depth + 1)
            if not accept(")"):
                raise syntax_error("')'")
            return matches
        if tokens[-1] in ("AND", "OR", ")", ""):
            raise syntax_error("a word")
        return documents_with(tokens.pop())

    matches = disjunction(0)
    if tokens[-1]:
        raise syntax_error("its end")
    return matches

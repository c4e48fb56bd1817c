"""Warnings that point at the user's line, however deep the call that gives them."""

import inspect
import warnings

from fastlm._base.errors import FastlmWarning

_SKIPPED_PACKAGES = ("fastlm", "contextlib", "functools")


class UnsegmentedTextWarning(FastlmWarning):
    """The text has no spaces between its words, so whole clauses became tokens."""


def warn(message: str, category: type[FastlmWarning] = FastlmWarning) -> None:
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _SKIPPED_PACKAGES:
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)

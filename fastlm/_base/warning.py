"""Warnings that point at the user's line, however deep the call that gives them."""

import inspect
import warnings

from fastlm._base.errors import FastlmWarning

_PASSED_OVER = ("fastlm", "contextlib", "functools")


def warn(message: str) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _PASSED_OVER:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, FastlmWarning, stacklevel=level)

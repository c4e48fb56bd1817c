"""Checks of settings, so that every model refuses a bad one in the same words."""

import math
import os
from collections.abc import Collection
from numbers import Integral, Real

import numpy as np

from fastlm._base.errors import InputError, SettingError, WrongTypeError

PathLike = str | os.PathLike[str]

_CONTEXT = 20  # characters that a message shows on each side of an invalid one


def check_int(name: str, value: object, low: int, high: int = 2**63 - 1) -> None:
    if type(value) is int and low <= value <= high:  # `Integral` is slow, and queries come here
        return
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise WrongTypeError(f"`{name}` must be a whole number, not {value!r}")
    if int(value) < low:
        raise SettingError(f"`{name}` must be at least {low:,}, not {value}")
    if int(value) > high:
        raise SettingError(f"`{name}` must be at most {high:,}, not {value}")


def check_number(name: str, value: object, low: float, high: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise WrongTypeError(f"`{name}` must be a number, not {value!r}")
    if not math.isfinite(value):
        raise SettingError(f"`{name}` must be finite, not {value}")
    if float(value) < low:
        raise SettingError(f"`{name}` must be at least {low:g}, not {value}")
    if float(value) > high:
        raise SettingError(f"`{name}` must be at most {high:g}, not {value}")


def check_positive(name: str, value: object, high: float = math.inf) -> None:
    if isinstance(value, Real) and value <= 0:
        raise SettingError(f"`{name}` must be above 0, not {value}")
    check_number(name, value, 0, high)


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise WrongTypeError(f"`{name}` must be True or False, not {value!r}")


def check_type(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise WrongTypeError(f"`{name}` must be {kind.__name__}, not {type(value).__name__}")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise SettingError(f"`{name}` must be one of {', '.join(choices)}; not {value!r}")


def check_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise WrongTypeError(f"expected a path, not {type(path).__name__}")
    if "\0" in os.fspath(path):
        raise InputError(f"a path cannot hold a NUL character, as {os.fspath(path)!r} does")


def check_temp_dir(temp_dir: PathLike | None) -> None:
    if temp_dir is not None:
        check_path(temp_dir)
        if not os.path.isdir(temp_dir):
            raise SettingError(
                f"`temp_dir` must be a folder, and there is no folder {os.fspath(temp_dir)}"
            )


def invalid_unicode(error: UnicodeEncodeError) -> InputError:
    context = error.object[max(0, error.start - _CONTEXT) : error.start + _CONTEXT]
    return InputError(f"the text {context!r} is not valid Unicode: decode it anew")

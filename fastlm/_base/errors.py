"""The errors that a user can cause. Each is also the built-in exception that fits it.

A message puts a setting's name in `backticks`, and the command line shows its option.
"""

import functools as _functools  # the package exports every public name here
import sys as _sys


class FastlmError(Exception):
    """The base of every error that fastlm raises for a user's mistake."""


class SettingError(FastlmError, ValueError):
    """A setting or an argument is out of range, or conflicts with another. Also a ValueError."""


class InputError(FastlmError, ValueError):
    """A file or other data is damaged, malformed or over a limit. Also a ValueError."""


class WrongTypeError(FastlmError, TypeError):
    """A setting or a piece of data has the wrong type. Also a TypeError."""


class UnknownWordError(FastlmError, KeyError):
    """A word is not in the vocabulary. Also a KeyError."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put quotes around the message


class NotFittedError(FastlmError, ValueError, AttributeError):
    """A model was asked for a result before `fit`. Also a ValueError and an AttributeError.

    Once scikit-learn is imported, it is also scikit-learn's error of this name.
    """

    def __new__(cls, *args: object) -> "NotFittedError":
        theirs = getattr(_sys.modules.get("sklearn.exceptions"), "NotFittedError", None)
        return super().__new__(_also(theirs) if theirs and cls is NotFittedError else cls, *args)


@_functools.cache
def _also(theirs: type) -> type[NotFittedError]:
    def reduce(error: Exception) -> tuple[object, ...]:
        return NotFittedError, error.args

    return type("NotFittedError", (NotFittedError, theirs), {"__reduce__": reduce})


class DivergenceError(FastlmError, ValueError):
    """Training diverged, so the weights are useless. Also a ValueError."""


# With MemoryError first, its `__new__` would refuse the class, and Dask could not bring one back.
class MemoryLimitError(FastlmError, ValueError, MemoryError):
    """The job does not fit in its memory budget, or in the machine.

    Also a MemoryError and a ValueError.
    """


class ClusterError(FastlmError, RuntimeError):
    """A Dask cluster cannot be reached, or cannot do the job as set up. Also a RuntimeError."""


class MissingExtraError(FastlmError, ImportError):
    """An optional dependency is not installed. Also an ImportError."""


class FastlmWarning(UserWarning):
    """The base of fastlm's warnings: the result is valid, but may not be what was meant."""

"""Everything that a user can cause. Each error is also the built-in that fits it.

A message puts a setting's name in `backticks`; the command line respells it as its option.
"""


class FastlmError(Exception):
    """The base of every error that fastlm raises for a user's mistake."""


class SettingError(FastlmError, ValueError):
    """A setting or an argument is out of range."""


class InputError(FastlmError, ValueError):
    """A file or other data cannot be used as it is."""


class WrongTypeError(FastlmError, TypeError):
    """A setting or a piece of data has the wrong type."""


class UnknownWordError(FastlmError, KeyError):
    """A word is not in the vocabulary."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put quotes around the message


class NotFittedError(FastlmError, ValueError, AttributeError):
    """A model was asked for a result before `fit`."""


class DivergenceError(FastlmError, ValueError):
    """Training blew up, so the weights are useless."""


# With MemoryError first, its `__new__` would refuse the class, and Dask could not bring one back.
class MemoryLimitError(FastlmError, ValueError, MemoryError):
    """The job does not fit in its memory budget, or in the machine."""


class ClusterError(FastlmError, RuntimeError):
    """A Dask cluster cannot be reached, or cannot do the job as it is set up."""


class MissingExtraError(FastlmError, ImportError):
    """An optional dependency is not installed."""


class FastlmWarning(UserWarning):
    """The result is valid, but may not be what was meant."""

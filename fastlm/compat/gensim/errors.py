"""The adapter's errors. Each is a `FastlmError`, and the built-in that gensim would raise."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastlm._base.errors import InputError, NotFittedError, SettingError, WrongTypeError

_GENSIM_3_NAMES = {"size": "vector_size", "iter": "epochs"}


class NotBuiltError(NotFittedError, InputError, RuntimeError):
    """The model lacks the vocabulary or the weights for this."""


class NotACorpusError(SettingError, InputError, WrongTypeError):
    """What was given as a corpus is none."""


class WrongKindError(InputError, AttributeError):
    """`load` was asked for something that it does not open."""


class UnsupportedError(SettingError, InputError, WrongTypeError, NotImplementedError):
    """The adapter does not do this. Libraries tell gensim 4 from 3 by the TypeError of `size=`."""


class WrongShapeError(SettingError, AssertionError):
    """An array does not have the model's shape."""


class UnknownIdError(InputError, IndexError):
    """An id or a word is not among the model's terms."""


class NoKeysError(InputError, ZeroDivisionError):
    """A mean of no vectors was asked for."""


class TruncatedStreamError(InputError, EOFError):
    """A compressed file ends too early."""


class UndecodableError(InputError, UnicodeDecodeError):
    """A file is not in its encoding."""

    def __str__(self) -> str:
        return self.reason


def refuse(given: dict[str, Any], *ignored: str, **supported: Any) -> None:
    """Raise for each `given` argument that is not `ignored` and lacks its one `supported` value."""
    for name, value in given.items():
        if name not in ignored and (name not in supported or value != supported[name]):
            advice = "docs/gensim.md and docs/gensim-topics.md list what differs from gensim 4"
            if name in _GENSIM_3_NAMES:
                advice = f"gensim 4 renamed it to `{_GENSIM_3_NAMES[name]}`"
            raise UnsupportedError(
                f"fastlm.compat does not support `{name}`={value!r:.40}: {advice}"
            )


@contextmanager
def gensim_error_types() -> Iterator[None]:
    """Give an error of reading a file the type of the built-in that caused it, as gensim does."""
    try:
        yield
    except InputError as error:
        cause = error.__cause__
        while cause is not None:
            if isinstance(cause, UnicodeDecodeError):
                position = cause.encoding, cause.object, cause.start, cause.end
                raise UndecodableError(*position, str(error)) from cause
            if isinstance(cause, EOFError):
                raise TruncatedStreamError(str(error)) from cause
            cause = cause.__cause__
        raise

"""fastlm's errors, each of which is also the built-in that gensim raises in its place."""

from collections.abc import Iterator
from contextlib import contextmanager

from fastlm._base.errors import InputError, NotFittedError, SettingError, WrongTypeError


class UnreadyError(NotFittedError, InputError, RuntimeError):
    """The model lacks the vocabulary or the weights for this."""


class SourceError(SettingError, InputError, WrongTypeError):
    """What was given as a corpus is none."""


class WrongKindError(InputError, AttributeError):
    """`load` was asked for something that it does not open."""


class UnsupportedError(SettingError, InputError, WrongTypeError, NotImplementedError):
    """The adapter does not do this. Libraries tell gensim 4 from 3 by the TypeError of `size=`."""


class NoKeysError(InputError, ZeroDivisionError):
    """A mean of no vectors was asked for."""


class CutShortError(InputError, EOFError):
    """A file ends before its header says."""


class UndecodableError(InputError, UnicodeDecodeError):
    """A file is not in its encoding."""

    def __str__(self) -> str:
        return self.reason


@contextmanager
def reading_as_gensim() -> Iterator[None]:
    """Give the errors of reading a file gensim's types."""
    try:
        yield
    except InputError as error:
        cause: BaseException | None = error
        while cause := cause and cause.__cause__:
            if isinstance(cause, UnicodeDecodeError):
                place = cause.encoding, cause.object, cause.start, cause.end
                raise UndecodableError(*place, str(error)) from cause
        if "cut short" in str(error):
            raise CutShortError(str(error)) from error
        raise

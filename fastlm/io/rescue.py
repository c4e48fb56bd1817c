"""Keeps what took long to compute, when it cannot be written where it was meant to go."""

import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import NoReturn

from fastlm._base.errors import FastlmError, InputError, MemoryLimitError
from fastlm.io.files import STDOUT_NAMES, PathLike, local_name

Save = Callable[[PathLike], object]

WRITE_FAILURES = (OSError, InputError, MemoryError)


def save_elsewhere(path: PathLike, choices: Sequence[tuple[str, Save]]) -> str:
    """Save the first of the named `choices` that fits anywhere, and say what became of it."""
    for what, save in choices:
        for folder in _folders(path):
            with suppress(*WRITE_FAILURES), ExitStack() as on_failure:
                # A new name that only its owner can read, since the folder may be shared.
                descriptor, name = tempfile.mkstemp(".fastlm", "rescued-", folder)
                on_failure.callback(os.unlink, name)
                os.close(descriptor)
                save(name)
                on_failure.pop_all()
                return f"The {what} is kept in {name}"
    return f"No other folder could take the {choices[0][0]}"


def reraise_with_note(error: BaseException, outcome: str) -> NoReturn:
    """Raise an error of the same kind whose message ends with the `outcome`."""
    if isinstance(error, OSError) and error.errno:
        raise OSError(error.errno, f"{error.strerror}. {outcome}", error.filename) from error
    if isinstance(error, FastlmError | OSError):
        raise type(error)(f"{error}. {outcome}") from error
    raise MemoryLimitError(f"out of memory while writing. {outcome}") from error


def _folders(path: PathLike) -> list[str]:
    """The nearest come first. The later ones may be on another disk."""
    name = local_name(path)
    is_special = name in STDOUT_NAMES or (os.path.exists(name) and not os.path.isfile(name))
    folders = [] if is_special else [os.path.dirname(name) or os.curdir]
    folders.append(os.curdir)
    with suppress(OSError):
        folders.append(tempfile.gettempdir())
    return list(dict.fromkeys([*folders, local_name("~")]))

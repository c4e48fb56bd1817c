"""Writing a command's results. What can fail is tried first, and a late failure loses nothing."""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Any

import click

from fastlm._base.errors import FastlmError, SettingError
from fastlm._base.memory import describe_size
from fastlm.io import files
from fastlm.io.output_formats import FASTLM, choose_format
from fastlm.io.rescue import WRITE_FAILURES, reraise_with_note, save_elsewhere


def is_fastlm_name(path: str) -> bool:
    return path.lower().endswith(FASTLM.suffixes)


def is_foreign_output(path: str | None) -> bool:
    """Say if an output is given, and is in another tool's format."""
    return path is not None and not is_fastlm_name(path)


def require_fastlm_name(path: str) -> None:
    choose_format(path, FASTLM)


def check_outputs(outputs: Iterable[str], inputs: Iterable[str]) -> None:
    """Refuse now a file that could not be written later, or that would replace another."""
    taken = [name for name in inputs if name != files.STDIN]
    for output in outputs:
        exists = os.path.exists(files.local_name(output))  # else no folder need be listed
        others = chain.from_iterable(map(_expand, taken)) if exists else taken
        if any(files.same_file(output, other) for other in others):
            raise click.UsageError(
                f"{output} is named twice, and would be written over: choose another output"
            )
        taken.append(output)
        files.check_writable(output)
        if is_foreign_output(output) and files.is_compressed(output):
            files.check_compression(output)


def _expand(name: str) -> list[str]:
    """List a folder or a pattern. What is wrong with it is reported when it is read."""
    from fastlm.text.sources.listing import list_files  # slow to import, and seldom needed here

    try:
        return list_files(name)
    except (OSError, FastlmError):
        return [name]


def check_disk_space(path: str | None, min_bytes: int) -> None:
    if path is None or files.is_stream(path):
        return
    try:
        disk = shutil.disk_usage(os.path.dirname(os.path.realpath(files.local_name(path))))
    except OSError:  # not every file system tells
        return
    # Some network disks report no size, and an administrator may use reserved blocks.
    if disk.total and disk.total - disk.used < min_bytes:
        reason = f"the file needs over {describe_size(min_bytes)}, and its disk has less: make room"
        raise OSError(errno.ENOSPC, reason, path)


def save_or_rescue(
    result: Any,
    saved_as: str | None,
    exports: Mapping[str | None, Callable[[str], object]] | None = None,
    checkpoint: str | None = None,
) -> None:
    """Save a model or a corpus, and write its `exports`. One failure does not stop the others.

    After a failure, the error names a file that holds the result: `saved_as`, the `checkpoint`, or
    else a new one in any folder that takes it. A path of None is skipped.
    """
    failures: dict[str, BaseException] = {}
    for path, write in [(saved_as, result.save), *(exports or {}).items()]:
        try:
            if path is not None:
                write(path)
        except (*WRITE_FAILURES, SettingError) as error:  # such as too small a size to compress to
            if isinstance(error, BrokenPipeError) and path in files.STDOUT_NAMES and not failures:
                raise  # the reader has seen enough
            failures[str(path)] = error
    if not failures:
        return
    first, *others = failures
    what = "corpus" if result.kind == "corpus" else "model"
    choices = [(what, result.save)]
    if hasattr(type(result), "vectors"):  # they may fit where the whole model does not
        choices.append(("table of vectors", lambda path: result.vectors.save(path)))
    copies = [p for p in (saved_as, checkpoint) if p and p not in failures and os.path.isfile(p)]
    outcome = f"The {what} is kept in {copies[0]}" if copies else save_elsewhere(first, choices)
    reraise_with_note(
        failures[first], "".join(f"{other} failed too. " for other in others) + outcome
    )

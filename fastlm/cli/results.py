"""Writing what a long command has made: what can fail is tried first, and nothing is lost."""

import errno
import os
import shutil
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import fastlm
from fastlm._base.warning import warn
from fastlm.cli import outputs
from fastlm.cli.options import Options

Write = Callable[[str], object]


def check_text_output(output: str | None) -> bool:
    """Say if `output` is in another format than ours, after trying its compression."""
    from fastlm.io.files import check_compression

    if output is None or outputs.names_container(output):
        return False
    check_compression(output)
    return True


def check_vector_output(output: str | None, form: Options) -> bool:
    if output is not None and (mistake := outputs.misleading_suffix(output)):
        written = outputs.vector_format(output, form["binary"])
        warn(f"{mistake}: it holds word2vec {written}")
    return check_text_output(output)


def check_words(check: Callable[[Any], object], types: Any, choose: Callable[[], Any]) -> None:
    """Refuse a word that the format cannot hold, unless the model will leave it out."""
    try:
        check(types)
    except fastlm.InputError:
        check(choose())


def check_room(path: str | None, least: int) -> None:
    """Refuse a disk that has not even the `least` bytes that the file can take."""
    from fastlm._base.memory import describe_size
    from fastlm.io.files import is_stream, local_name

    if path is None or is_stream(path):
        return
    try:
        disk = shutil.disk_usage(os.path.dirname(os.path.realpath(local_name(path))))
    except OSError:  # not every file system tells
        return
    # Some network disks report no size, and an administrator may use reserved blocks.
    if disk.total and disk.total - disk.used < least:
        reason = f"the file needs over {describe_size(least)}, which its disk has not: make room"
        raise OSError(errno.ENOSPC, reason, path)


def write_results(
    result: Any,
    saved_as: str | None,
    exports: Mapping[str | None, Write] | None = None,
    kept_in: str | None = None,
) -> None:
    """Save a model or a corpus, and write its `exports`. One failure does not stop the others.

    `kept_in` is a file that holds all of the result already.
    """
    from fastlm.io.files import STDOUT_NAMES
    from fastlm.io.rescue import WRITE_FAILURES, fail, rescue

    failures: dict[str, BaseException] = {}
    for path, write in [(saved_as, result.save), *(exports or {}).items()]:
        try:
            if path is not None:
                write(path)
        except WRITE_FAILURES as error:
            if isinstance(error, BrokenPipeError) and path in STDOUT_NAMES and not failures:
                raise  # the reader has seen enough
            failures[str(path)] = error
    if not failures:
        return
    (path, first), *others = failures.items()
    what = "corpus" if result.kind == "corpus" else "model"
    choices: list[tuple[str, Any]] = [(what, result.save)]
    if hasattr(type(result), "vectors"):  # they may fit where the whole model does not
        choices.append(("table of vectors", lambda path: result.vectors.save(path)))
    if saved_as is not None and saved_as not in failures and os.path.isfile(saved_as):
        kept_in = saved_as
    is_kept = kept_in is not None and os.path.isfile(kept_in)
    outcome = f"The {what} is kept in {kept_in}" if is_kept else rescue(path, choices)
    fail(first, "".join(f"{other} failed too. " for other, _ in others) + outcome)


def write_trained(
    model: Any, model_file: str | None, output: str | None, form: Options, kept_in: Any = None
) -> None:
    def write(path: str) -> None:
        if is_fasttext_output(model, path, form):
            model.save_fasttext(path)
        else:
            outputs.write_vectors(model.vectors, path, **form)

    write_results(model, model_file, {output: write}, kept_in)


def is_fasttext_output(model: Any, output: str | None, form: Options) -> bool:
    """A .bin is fastText's if the model is, unless --binary asks for word2vec's."""
    is_bin = output is not None and outputs.vector_format(output) == "binary"
    return is_bin and hasattr(model, "save_fasttext") and not form["binary"]


def check_fasttext_output(model: Any, words: Any, output: str) -> None:
    from fastlm.formats.fasttext import check_entries
    from fastlm.io.files import is_compressed

    check_entries(words)
    if not is_compressed(output):
        rows = 2 * len(words) + (model.buckets if model.max_n else 0)
        check_room(output, 4 * rows * model.vector_size)


def vector_words_check(form: Options) -> Callable[[Any], object]:
    from fastlm.formats.word2vec.writing import writable_words

    return partial(writable_words, stand_in=form.get("replace_spaces"))

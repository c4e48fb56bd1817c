"""Filters many files into a folder: an output for each, several at once, and none twice."""

import errno
import glob
import hashlib
import math
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import click

from fastlm._base.errors import FastlmError, InputError
from fastlm._base.progress import progress_bar
from fastlm._base.threads import affordable_threads
from fastlm.cli.options import Arguments
from fastlm.cli.output import report, respell
from fastlm.cli.records.filtering import Filter, Filtered, write_output
from fastlm.io.files import format_suffix, is_compressed, is_url, local_name
from fastlm.io.output_formats import PARQUET
from fastlm.io.tables import arrow, excel
from fastlm.io.tables.table import JSON_SUFFIXES
from fastlm.text.sources.file_forms import Form, form_of, has_record_suffix
from fastlm.text.sources.listing import is_metadata, list_files

_ATTRIBUTE = "user.fastlm.filter"  # an extended attribute of an output: what it was made with
_MODEL_SAMPLE_BYTES = 1 << 20
_NEUTRAL_OPTIONS = {"path", "files", "output", "workers", "progress", "overwrite", "started"}
_NEUTRAL_OPTIONS |= {"reading", "skip_bad_lines", "errors"}  # which only decide whether it fails


class Shard(NamedTuple):
    source: str
    target: str
    size: int
    is_within_inputs: bool  # whether the output folder lies in an input folder


def list_shards(args: Arguments) -> list[Shard]:
    """An output has its input's path below the folder that the inputs have in common."""
    folder = Path(local_name(args.output)).resolve()
    names = [name if is_url(name) else local_name(name) for name in args.files]
    roots = list(map(_root, names))
    if folder in (root.resolve() for root in roots):
        raise click.UsageError(f"{args.output} has the inputs, which would be written over")
    base = os.path.commonpath(roots)
    # A folder of outputs may lie within that of the inputs.
    is_within = any(root.resolve() in folder.parents for root in roots)
    shards: dict[str, Shard] = {}
    protected = set()
    for source in dict.fromkeys(file for name in names for file in _data_files(name)):
        is_among_outputs = is_within and folder in Path(source).resolve().parents
        if not is_among_outputs or _stored_fingerprint(source) == b"":
            protected.add(os.path.realpath(source))
        if is_among_outputs:
            continue
        relative = os.path.relpath(source.partition("?")[0] if is_url(source) else source, base)
        target = _renamed(os.path.join(local_name(args.output), relative), source, args)
        if target in shards:
            raise InputError(f"{shards[target].source} and {source} would both become {target}")
        size = 0 if is_url(source) else os.path.getsize(source)
        shards[target] = Shard(source, target, size, is_within)
    for target in shards:
        if os.path.realpath(target) in protected:
            raise click.UsageError(f"{target} is an input, and would be written over")
    return list(shards.values())


def _root(name: str) -> Path:
    """Return a folder itself, that of a file, or that in which a pattern starts."""
    path = Path(os.path.abspath(name))
    if path.is_dir():
        return path
    if path.exists():
        return path.parent
    return Path(*takewhile(lambda part: glob.escape(part) == part, path.parent.parts))


def _data_files(name: str) -> list[str]:
    """Beside even one table, Markdown files and metadata are no shards."""
    files = list_files(name)
    if not (os.path.isdir(name) and any(map(has_record_suffix, files))):
        return files
    return [file for file in files if format_suffix(file) != ".md" and not is_metadata(file)]


def _renamed(target: str, source: str, args: Arguments) -> str:
    """Change the suffix where the format changes."""
    suffix = format_suffix(source)
    stem, compression = os.path.splitext(target) if is_compressed(target) else (target, "")
    stem = stem[: len(stem) - len(suffix)]
    if suffix in arrow.SUFFIXES and not args.json:
        return stem + (suffix if suffix in PARQUET.suffixes else PARQUET.suffixes[0])
    as_json = suffix in excel.SUFFIXES or bool(args.json and suffix not in JSON_SUFFIXES)
    if suffix == ".json" or (args.key and not (args.field or has_record_suffix(source))):
        with suppress(FastlmError, OSError):  # which reading will report
            form = form_of(source, args.encoding or "utf-8")
            as_json |= form is (Form.TABLE if suffix == ".json" else Form.LINES)
    return stem + ".jsonl" + compression if as_json else target


def filter_shards(shards: list[Shard], shard_filter: Filter, args: Arguments, threads: int) -> None:
    """A shard that fails does not stop the others."""
    fingerprint = _fingerprint(args)
    waiting = [shard for shard in shards if args.overwrite or not _is_finished(shard, fingerprint)]
    _refuse_possible_inputs(waiting)
    waiting.sort(key=lambda shard: -shard.size)  # so that the cores finish together
    total_size = sum(shard.size for shard in waiting) or len(waiting)
    stop = threading.Event()

    def until_stopped(batches: Iterator[Filtered]) -> Iterator[Filtered]:
        for batch in batches:
            if stop.is_set():
                raise KeyboardInterrupt
            yield batch

    def run(shard: Shard) -> tuple[int, int]:
        own_threads = math.ceil(threads * max(1, shard.size) / total_size)
        own = replace(shard_filter, output=shard.target, is_shard=True)
        os.makedirs(os.path.dirname(shard.target), exist_ok=True)
        with closing(own.batches(shard.source, own_threads)) as batches:
            counts = write_output(shard.target, until_stopped(batches))
        with suppress(AttributeError, OSError):  # not every system has such attributes
            os.setxattr(shard.target, _ATTRIBUTE, fingerprint)
        return counts

    read = kept = failed = 0
    pool = ThreadPoolExecutor(affordable_threads(threads))
    try:
        with progress_bar(
            "filtering", total=len(waiting), unit="shards", show=args.progress
        ) as bar:
            for future in as_completed([pool.submit(run, shard) for shard in waiting]):
                try:
                    own_read, own_kept = future.result()
                    read += own_read
                    kept += own_kept
                except (InputError, OSError) as error:
                    report(f"fastlm: error: {respell(str(error))}")
                    failed += 1
                bar.update()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
    summary = f"Wrote {len(waiting) - failed:,} of {len(shards):,} shards to {args.output}"
    summary += f", with {kept:,} of their {read:,} records."
    if finished := len(shards) - len(waiting):
        summary += f" Skipped {finished:,} finished ones; --overwrite filters them again."
    if failed:
        raise InputError(f"{failed:,} of the shards failed, without new output. {summary}")
    report(summary)


def _refuse_possible_inputs(waiting: list[Shard]) -> None:
    """Without extended attributes, an earlier output among the inputs looks like one of them."""
    for shard in waiting:
        is_replaced = shard.is_within_inputs and os.path.exists(shard.target)
        if is_replaced and not _stored_fingerprint(shard.target):
            raise click.UsageError(
                f"{shard.target} may be an input, and would be written over: delete it, or choose "
                "an output folder outside the inputs"
            )


def _fingerprint(args: Arguments) -> bytes:
    """Hash the options that shape an output, and both ends of the model's file."""
    options = {k: v for k, v in vars(args).items() if v is not None and k not in _NEUTRAL_OPTIONS}
    digest = hashlib.sha256(repr(sorted(options.items())).encode())
    if os.path.isfile(path := local_name(args.path)):
        with open(path, "rb") as file:
            digest.update(file.read(_MODEL_SAMPLE_BYTES))
            file.seek(max(0, os.path.getsize(path) - _MODEL_SAMPLE_BYTES))
            digest.update(file.read())
    return digest.hexdigest().encode()


def _is_finished(shard: Shard, fingerprint: bytes) -> bool:
    """An output is whole if it is there, but it may be of another input or command."""
    if not os.path.isfile(shard.target):
        return False
    if not is_url(shard.source) and os.path.getmtime(shard.source) > os.path.getmtime(shard.target):
        return False
    return _stored_fingerprint(shard.target) in (fingerprint, b"", None)


def _stored_fingerprint(path: str) -> bytes | None:
    """It is empty if no filter has written the file, and None where the system cannot tell."""
    try:
        return os.getxattr(path, _ATTRIBUTE)
    except OSError as error:
        return b"" if error.errno == errno.ENODATA else None
    except AttributeError:  # only Linux has the function
        return None

"""Lists the files of text that a path, a folder or a wildcard pattern stands for."""

import errno
import glob
import os
import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm.io.files import STDIN, PathLike, is_url, local_name
from fastlm.text.sources.file_forms import MEDIA_SUFFIXES, has_record_suffix, holds_no_text

_HIDDEN_PREFIXES = (".", "~$")
_SYSTEM_FILES = ("Thumbs.db", "desktop.ini")
_METADATA_FILE = re.compile(
    r"""
    (readme|licen[cs]e|copying|notice|citation|changelog) (\.md|\.txt|\.rst|\.cff)?
    | (md5|sha\d+|check)sums (\.txt)? | .*\.(crc|md5|sha\d+)
    | dataset_(infos?|dict)\.json | .*\.py  # of Hugging Face's datasets
    | _[^.]*  # of Spark, such as _SUCCESS
    """,
    re.IGNORECASE | re.VERBOSE,
)


def list_files(path: PathLike) -> list[str]:
    """Name the files that a file, a folder or a wildcard pattern stands for, in a fixed order."""
    name = local_name(path)
    if name != STDIN and os.path.isdir(name):
        if files := _files_under(str(Path(name))):
            return _text_files(files, name)
        raise InputError(f"the folder {name} is empty")
    if name == STDIN or is_url(name) or os.path.exists(name):
        return [name]
    if matches := sorted(glob.glob(name, recursive=True)):
        found = (_files_under(str(Path(m))) if os.path.isdir(m) else [m] for m in matches)
        return _text_files(list(dict.fromkeys(chain.from_iterable(found))), name)
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)


def list_all_files(paths: Iterable[PathLike]) -> list[str]:
    """Name the files of several paths, in turn."""
    return [file for path in paths for file in list_files(path)]


def _text_files(files: list[str], name: str) -> list[str]:
    """Leave out what holds no text. Warn of documents such as PDFs, but not of pictures."""
    files = _without_metadata(files)
    skipped = dict.fromkeys(filter(holds_no_text, files))
    if len(skipped) == len(files):
        such = f", only such as {files[0]}: extract their text first" if files else ""
        raise InputError(f"{name} has no files of text{such}")
    if missed := [file for file in skipped if not file.lower().endswith(MEDIA_SUFFIXES)]:
        warn(
            f"{name}: left out {len(missed):,} of its files, such as {missed[0]}, as not plain text"
        )
    return [file for file in files if file not in skipped]


def _without_metadata(files: list[str]) -> list[str]:
    """Among tables, a README or a licence describes the data. Among texts, it is one of them."""
    others = [file for file in files if not is_metadata(file)]
    if len(others) == len(files):
        return files
    are_tables = 2 * sum(map(has_record_suffix, others)) > len(others)
    return others if are_tables else files


def is_metadata(file: str) -> bool:
    """Say if a file's name is one that data sets use for something other than their data."""
    name = os.path.basename(file)
    if name == "state.json":  # too plain a name to decide alone
        return os.path.exists(file.removesuffix(name) + "dataset_info.json")
    return _METADATA_FILE.fullmatch(name) is not None


def _files_under(folder: str) -> list[str]:
    """Leave out hidden files, and those that Windows and Office drop into folders."""
    files = []
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if not entry.name.startswith(_HIDDEN_PREFIXES) and entry.name not in _SYSTEM_FILES:
            name = entry.name if folder == os.curdir else entry.path
            files += _files_under(name) if entry.is_dir() else [name]
    return files

"""A folder for each class, with a file for each text."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path

from fastlm._base.errors import InputError
from fastlm.io.files import PathLike, local_name
from fastlm.text.sources.listing import list_files

_SPLITS = frozenset({"train", "training", "test", "dev", "val", "valid", "validation"})


def list_class_files(paths: Sequence[PathLike]) -> dict[str, str | None]:
    """Map each file to its class, given the classes' folders or the one folder that has them.

    A file beside those folders has no class. Without such folders, the result is empty.
    """
    names = [name for path in paths for name in _expand(local_name(path))]
    is_parent = len(names) == 1
    classes: dict[str, str | None] = {}
    for name in names:
        for file in list_files(name):
            folders = Path(os.path.relpath(file, name)).parts[:-1]
            if os.path.isdir(name) and not is_parent:
                folders = (os.path.basename(os.path.abspath(name)), *folders)
            if len(folders) > 1:
                raise InputError(
                    f"{file} is in {len(folders)} nested folders, so its class is unclear: give "
                    f"the folder that has a folder for each class, such as {Path(file).parents[1]}"
                )
            classes[file] = folders[0] if folders else None
    found = {folder.lower() for folder in classes.values() if folder}
    if len(found) > 1 and found <= _SPLITS:
        raise InputError(
            f"the folders {' and '.join(sorted(found))} are parts of a data set, and no classes: "
            "give one part, with a folder for each class or with labels in its files"
        )
    return classes if found else {}


def _expand(name: str) -> list[str]:
    return [name] if os.path.exists(name) else sorted(glob.glob(name, recursive=True))

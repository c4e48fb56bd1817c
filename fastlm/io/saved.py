"""Saving, loading and pickling, for every class that has a file of its own."""

import io
import os
from collections.abc import Callable, Iterable
from importlib import import_module
from operator import attrgetter
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

from fastlm._base.checks import check_flag
from fastlm._base.errors import InputError, SettingError
from fastlm.io.container import (
    Contents,
    container_bytes,
    container_kind,
    open_container,
    parse_container,
    write_container,
)
from fastlm.io.files import PathLike, display_name, local_name, open_bytes
from fastlm.io.output_formats import FASTLM, choose_format

Loaded = TypeVar("Loaded", bound="Saved")
GivenTokenizer = str | Callable[[str], Iterable[str]] | None


class Saved:
    """An object that is saved as one container file, and pickles as the bytes of that file.

    A pickle also carries any attributes that the user has added.
    """

    kind: ClassVar[str]
    _mmap: ClassVar[Literal["never", "on request", "always"]] = "never"

    def _contents(self) -> Contents:
        """Return what the file holds."""
        raise NotImplementedError

    @classmethod
    def _from_contents(cls: type[Loaded], contents: Contents, tokenizer: GivenTokenizer) -> Loaded:
        """Rebuild the object. A ValueError or a KeyError is reported as damage to the file."""
        raise NotImplementedError

    def _custom_tokenizer(self) -> GivenTokenizer:
        """Return the user's tokeniser function, if any, which a pickle holds and a file cannot."""
        return None

    def save(self, path: PathLike) -> None:
        """Write one file, which `load` and `fastlm.load` open. A failure keeps the old file.

        Args:
            path: the file to write.

        Raises:
            NotFittedError: if this is a model that has not been fitted.
            OSError: if the file cannot be written.
            SettingError: if the suffix stands for another format, such as .txt, .bin or .gz.
        """
        choose_format(path, FASTLM, advice="Other formats have their own methods to save them")
        write_container(path, self._contents())

    @classmethod
    def load(
        cls: type[Loaded],
        path: PathLike,
        *,
        tokenizer: GivenTokenizer = None,
        mmap: bool = False,
        verify: bool | None = None,
    ) -> Loaded:
        """Open a file that `save` wrote. `fastlm.load` opens one of any class.

        Args:
            path: the file to read.
            tokenizer: the custom tokeniser that it was made with, since files hold no code.
            mmap: memory-map the arrays instead of reading them, so that processes share them.
                This is for vectors, search indexes, text encoders, classifiers and n-gram models.
                A corpus and co-occurrence counts are always mapped.
            verify: check the checksums. By default, they are checked unless `mmap` is set.

        Returns:
            The saved object.

        Raises:
            InputError: if the file is damaged, or holds something else.
            SettingError: if `mmap` is set for a class that cannot be mapped.
        """
        check_flag("mmap", mmap)
        if verify is None:
            verify = not mmap or cls._mmap == "always"
        check_flag("verify", verify)
        kind = container_kind(path)
        if kind not in (None, cls.kind):
            raise InputError(
                f"{display_name(path)} holds no saved {cls.__name__}, but data of the kind "
                f"{kind!r}: give another file or, in Python, try fastlm.load"
            )
        if kind is None:
            with open_bytes(path) as file:  # so that a missing file is called missing
                raise InputError(f"{file.name} holds no saved {cls.__name__}: try fastlm.load")
        if mmap and cls._mmap == "never":
            raise SettingError(
                "`mmap` is for saved vectors, search indexes, text encoders, classifiers and "
                f"n-gram models, and {display_name(path)} holds none: leave it out"
            )
        with open_container(path, mapped=mmap or cls._mmap == "always", verify=verify) as contents:
            return cls._from_contents(contents, tokenizer)

    def _pickled_file(self) -> "bytes | tuple[Any, ...] | None":
        """Return the file's bytes, a `MappedFile` as a tuple, or None if there is none yet."""
        return container_bytes(self._contents())

    def _pickled_attributes(self) -> dict[str, Any]:
        """Return what a pickle holds beside the file: the public attributes that the user added."""
        ours = _declared_attributes(type(self))
        return {k: v for k, v in vars(self).items() if not k.startswith("_") and k not in ours}

    def __reduce__(self) -> tuple[Any, ...]:
        ours = next(kind for kind in type(self).__mro__ if _is_ours(kind))
        if ours is type(self):
            package = "compat." if ours.__module__.startswith("fastlm.compat") else ""
            arguments = package + ours.__name__, self._pickled_file(), self._custom_tokenizer()
            return from_pickle, arguments, self._pickled_attributes()
        # A user's subclass is pickled as our class, plus the attributes that this does not restore.
        state = getattr(self, "__getstate__", vars(self).copy)()
        plain: Any = object.__new__(ours)
        vars(plain).update(state)
        _, arguments, attributes = plain.__reduce__()
        restored = vars(from_pickle(*arguments))
        attributes |= {name: value for name, value in state.items() if name not in restored}
        return from_pickle, (*arguments, type(self)), attributes

    def __copy__(self: Loaded) -> Loaded:
        """Make a shallow copy. By default, `copy` would go through `__reduce__`."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self))
        return copy


class MappedFile(NamedTuple):
    """What a pickle holds of a memory-mapped object, so that processes share one copy of it."""

    path: str
    version: tuple[int, int]
    load_options: dict[str, Any]


def mapped_file(path: PathLike, **load_options: Any) -> MappedFile | None:
    """Note a file that has just been mapped, unless no other process could open it by name."""
    name = os.path.abspath(local_name(path))
    return MappedFile(name, file_version(name), load_options) if os.path.isfile(name) else None


def file_version(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def from_pickle(
    name: str, file: bytes | tuple[Any, ...] | None, tokenizer: GivenTokenizer, subclass: Any = None
) -> Any:
    """Rebuild the public class `name`. Stored pickles call this, so it must not move or change."""
    kind = attrgetter(name)(import_module("fastlm"))
    if file is None:
        loaded = object.__new__(kind)
    elif isinstance(file, bytes):
        with parse_container(io.BytesIO(file), f"the pickled {name}") as contents:
            loaded = kind._from_contents(contents, tokenizer)
    else:
        path, version, options = file
        if file_version(path) != version:
            raise InputError(f"{path} has changed since the pickled model mapped it: load it again")
        loaded = kind.load(path, mmap=True, tokenizer=tokenizer, **options)
    if subclass is not None:
        object.__setattr__(loaded, "__class__", subclass)  # it may be a frozen dataclass
    return loaded


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("fastlm.")


def _declared_attributes(kind: type) -> set[str]:
    bases = [base for base in kind.__mro__ if _is_ours(base)]
    return {name for base in bases for name in (*vars(base), *base.__annotations__)}

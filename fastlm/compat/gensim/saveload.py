"""What the adapter's classes share in saving and pickling, as in gensim's `SaveLoad`."""

import json
from collections.abc import Collection, Mapping
from inspect import get_annotations
from typing import IO, Any, TypeVar, cast

import numpy as np

from fastlm._base.errors import WrongTypeError
from fastlm.compat.gensim import plain_data
from fastlm.compat.gensim.errors import WrongKindError, refuse
from fastlm.io.container import (
    Contents,
    dump_container,
    is_container,
    open_container,
    write_container,
)
from fastlm.io.files import PathLike
from fastlm.io.saved import from_pickle

Adapter = TypeVar("Adapter")
Attributes = dict[str, dict[str, Any]]
"""One object's attributes by group, such as its "own" and those of its "keys", and then by name."""

# The options of gensim's `save`, which say how it splits a pickle into files.
_PICKLE_OPTIONS = ("separately", "sep_limit", "ignore", "pickle_protocol")
_ARRAY = "gensim_attributes"  # JSON, which may be too long for the file's header


class SaveLoad:
    """Pickles as the name of its public class and a dictionary. Stored pickles fix its keys.

    "attributes" holds the public attributes and any of the user's. A class annotates its private
    ones, which leaves them out, and adds what it needs of them under keys of its own.
    """

    _saved_names: tuple[str, ...] = ()  # attributes that a file keeps by other means

    def __reduce__(self) -> tuple[Any, ...]:
        public = self._adapter_classes()[0]
        subclass = None if public is type(self) else type(self)
        return from_pickle, (f"compat.{public.__name__}", None, None, subclass), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        declared = {name for kind in self._adapter_classes() for name in get_annotations(kind)}
        private = {name for name in declared if name.startswith("_")}
        return {"attributes": {k: v for k, v in vars(self).items() if k not in private}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "attributes" not in state:
            raise WrongKindError(
                "this pickle is gensim's own: open its file with the class's `load`"
            )
        vars(self).update(state["attributes"])

    def _adapter_classes(self) -> list[type]:
        return [kind for kind in type(self).__mro__ if kind.__module__.startswith("fastlm.")]

    def _attributes(self, ignored: Collection[str]) -> Attributes:
        """Return what a script has added, for a file to keep."""
        added = (name for name in vars(self) if name[0] != "_" and not hasattr(type(self), name))
        left_out = {*self._saved_names, *ignored}
        return {"own": {name: vars(self)[name] for name in added if name not in left_out}}

    def _set_attributes(self, attributes: Attributes) -> None:
        vars(self).update(attributes.get("own", {}))


def adapter_for(kind: type[Adapter], class_name: str) -> type[Adapter]:
    """Return the adapter's subclass of `kind` that has this name, or else `kind` itself."""
    ours = (sub for sub in kind.__subclasses__() if sub.__module__.startswith("fastlm."))
    return next((sub for sub in ours if sub.__name__ == class_name), kind)


def ignored_names(options: dict[str, Any]) -> Collection[str]:
    """Check the options of `save`, and return the attributes that they leave out."""
    refuse(options, *_PICKLE_OPTIONS)
    names = options.get("ignore") or ()
    return [names] if isinstance(names, str) else set(names)


def not_plain_data(name: str, cause: Exception) -> WrongTypeError:
    return WrongTypeError(
        f"the attribute {name!r} is not plain data ({cause}), and a file holds no code: save with "
        f"ignore=[{name!r}], or use pickle"
    )


def write_with_attributes(
    path: PathLike | IO[bytes], contents: Contents, parts: Mapping[str, Attributes]
) -> None:
    """Write a file, open or of any name, with the attributes of each of its named `parts`."""
    entries = []
    for part, groups in parts.items():
        for group, values in groups.items():
            for name, value in values.items():
                try:
                    entries.append([part, group, *plain_data.encode_all([name, value])])
                except (TypeError, RecursionError) as error:
                    raise not_plain_data(name, error) from error
    contents.arrays[_ARRAY] = np.frombuffer(json.dumps(entries).encode(), np.uint8)
    if hasattr(path, "write"):
        dump_container(cast(IO[bytes], path), contents)
    else:
        write_container(path, contents)


def read_attributes(path: PathLike) -> dict[str, Attributes]:
    """Return the attributes of each part. A file that the adapter did not write has none."""
    parts: dict[str, Attributes] = {}
    if not is_container(path):
        return parts
    with open_container(path, mapped=True) as contents:
        stored = contents.arrays.get(_ARRAY)
        for part, group, *entry in [] if stored is None else json.loads(stored.tobytes()):
            name, value = map(plain_data.decode, entry)
            parts.setdefault(part, {}).setdefault(group, {})[name] = value
    return parts

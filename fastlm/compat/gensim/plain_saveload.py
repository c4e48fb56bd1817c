"""Saving for the adapters of topic modelling, whose whole state is plain data and arrays."""

import json
from collections.abc import Mapping
from functools import cache, cached_property
from importlib import import_module
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_matrix

from fastlm.compat.gensim import plain_data
from fastlm.compat.gensim.errors import WrongKindError, refuse
from fastlm.compat.gensim.saved_topics import TopicsReader
from fastlm.compat.gensim.saveload import SaveLoad, ignored_names, not_plain_data
from fastlm.formats.gensim import is_pickle, open_gensim
from fastlm.io.container import Contents, open_container, write_container
from fastlm.io.files import PathLike, display_name
from fastlm.text.bags import checked_matrix, is_sparse

Loaded = TypeVar("Loaded", bound="PlainSaveLoad")

_KIND = "gensim_topics"
_JSON_TYPES = {int, float, str}
_TREE = "attributes"  # JSON, which names the other arrays


class PlainSaveLoad(SaveLoad):
    """What is derived from the attributes is a `cached_property`, which assigning one drops."""

    _query_options: tuple[str, ...] = ()  # attributes that nothing is derived from

    @classmethod
    @cache
    def _cached_names(cls) -> list[str]:
        members = (item for base in cls.__mro__ for item in vars(base).items())
        return [name for name, member in members if isinstance(member, cached_property)]

    def __setattr__(self, name: str, value: Any) -> None:
        for cached in () if name in self._query_options else self._cached_names():
            vars(self).pop(cached, None)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        derived = self._cached_names()
        return {"attributes": {k: v for k, v in vars(self).items() if k not in derived}}

    def _saved_attributes(self) -> dict[str, Any]:
        return self.__getstate__()["attributes"]

    def save(self, fname: PathLike, **others: Any) -> None:
        """Write one file in fastlm's format, which `load` opens and gensim does not.

        Args:
            fname: the file, under any name.
            **others: `ignore`, the names of attributes that will be None. gensim's other options
                for pickles have no effect.

        Raises:
            WrongTypeError: if an attribute is not plain data, such as a function of your own.
            OSError: if the file cannot be written.
        """
        contents = Contents(_KIND, {"class": self._adapter_classes()[0].__name__})
        tree = _encode_object(self, contents, ignored_names(others))
        contents.arrays[_TREE] = np.frombuffer(json.dumps(tree).encode(), np.uint8)
        write_container(fname, contents)

    @classmethod
    def load(cls: type[Loaded], fname: PathLike, mmap: str | None = None, **others: Any) -> Loaded:
        """Open a file that `save` wrote: ours or gensim's.

        Args:
            fname: the file.
            mmap: ignored. The arrays are read into memory.
            **others: none is supported.

        Returns:
            The object that was saved.

        Raises:
            InputError: if the file is damaged, or holds something else.
        """
        refuse(others)
        loaded = _read(fname, cls.__name__)
        if issubclass(cls, type(loaded)):
            loaded.__class__ = cls
        elif not isinstance(loaded, cls):
            raise WrongKindError(
                f"{display_name(fname)} opens with fastlm.compat.{type(loaded).__name__}.load"
            )
        return loaded


def _read(path: PathLike, wanted: str) -> Any:
    if is_pickle(path):
        with open_gensim(path) as saved:
            return TopicsReader(path, _adapter).build(saved)
    with open_container(path) as contents:
        if contents.kind != _KIND:
            raise WrongKindError(f"{display_name(path)} holds no {wanted}")
        return _decode(json.loads(contents.arrays[_TREE].tobytes()), contents)


def _encode_object(stored: PlainSaveLoad, contents: Contents, ignored: Any = ()) -> list[Any]:
    attributes = {}
    for name, value in stored._saved_attributes().items():
        try:
            attributes[name] = _encode(None if name in ignored else value, contents)
        except (TypeError, RecursionError) as error:
            raise not_plain_data(name, error) from error
    return ["object", stored._adapter_classes()[0].__name__, attributes]


def _encode(value: Any, contents: Contents) -> list[Any]:
    """Large things become the file's own arrays, and the rest JSON."""
    if isinstance(value, PlainSaveLoad):
        return _encode_object(value, contents)
    if isinstance(value, Mapping) and hasattr(value, "token2id"):  # gensim's own dictionary
        return _encode_object(_adapter("Dictionary")._of_gensim(vars(value)), contents)
    if type(value) is list and value and is_sparse(value[0]):
        return ["list", *(_encode(part, contents) for part in value)]
    if is_sparse(value):
        rows = value.tocsr()
        parts = [_encode(part, contents) for part in (rows.data, rows.indices, rows.indptr)]
        return ["sparse", parts, list(map(int, rows.shape))]
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and value.ndim:
        name = f"array_{len(contents.arrays)}"
        contents.arrays[name] = value
        return ["array", name]
    if type(value) is dict and _JSON_TYPES.issuperset(map(type, chain(value, value.values()))):
        return ["pairs", list(value), list(value.values())]
    return ["plain", plain_data.encode(value)]


def _decode(encoded: list[Any], contents: Contents) -> Any:
    form, *parts = encoded
    if form == "object":
        stored = object.__new__(_adapter(parts[0]))
        vars(stored).update({name: _decode(part, contents) for name, part in parts[1].items()})
        return stored
    if form == "list":
        return [_decode(part, contents) for part in parts]
    if form == "sparse":
        values, columns, offsets = (_decode(part, contents) for part in parts[0])
        return checked_matrix(csr_matrix((values, columns, offsets), parts[1])).astype(values.dtype)
    if form == "array":
        return contents.arrays[parts[0]]
    return dict(zip(*parts, strict=True)) if form == "pairs" else plain_data.decode(parts[0])


def _adapter(name: str) -> Any:
    kind = getattr(import_module("fastlm.compat"), name)
    if not issubclass(kind, PlainSaveLoad):
        raise ValueError(f"it names {name}")
    return kind

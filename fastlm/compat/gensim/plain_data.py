"""Python's and NumPy's plain values as JSON, with their types. Reading them runs no code.

What JSON lacks is written as a list of a type's name and its content.
"""

import base64
import io
from collections import Counter, OrderedDict
from collections.abc import Iterable
from datetime import date, datetime
from pathlib import Path
from typing import Any

import numpy as np

_SCALARS = (type(None), bool, int, float, str)
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_MAPPINGS: dict[str, Any] = {kind.__name__: kind for kind in (dict, Counter, OrderedDict)}
_DATES: dict[str, Any] = {kind.__name__: kind for kind in (date, datetime)}


def encode_all(values: Iterable[Any]) -> list[Any]:
    return list(map(encode, values))


def encode(value: Any) -> Any:
    """Raise a TypeError for a value of any other type, which would not come back as it is."""
    kind = type(value)
    if kind in _SCALARS:
        return value
    if kind in _COLLECTIONS.values():
        return [kind.__name__, encode_all(value)]
    if kind in _MAPPINGS.values():
        return [kind.__name__, list(map(encode_all, value.items()))]
    if kind in _DATES.values():
        return [kind.__name__, value.isoformat()]
    if isinstance(value, Path):
        return ["path", str(value)]
    if kind is bytes:
        return ["bytes", base64.b64encode(value).decode()]
    if kind is np.ndarray and value.dtype == object:
        return ["objects", [value.shape, encode_all(value.flat)]]
    if (
        kind in (np.ndarray, np.memmap) or isinstance(value, np.generic)
    ) and not value.dtype.hasobject:
        file = io.BytesIO()
        np.save(file, value, allow_pickle=False)
        return ["array" if isinstance(value, np.ndarray) else "scalar", encode(file.getvalue())]
    raise TypeError(f"it holds an object of type {kind.__name__}")


def decode(encoded: Any) -> Any:
    if not isinstance(encoded, list):
        return encoded
    name, content = encoded
    if name in _COLLECTIONS:
        return _COLLECTIONS[name](map(decode, content))
    if name in _MAPPINGS:
        return _MAPPINGS[name]({decode(key): decode(value) for key, value in content})
    if name in _DATES:
        return _DATES[name].fromisoformat(content)
    if name == "path":
        return Path(content)
    if name == "bytes":
        return base64.b64decode(content)
    if name == "objects":
        shape, values = content
        return np.fromiter(map(decode, values), object).reshape(shape)
    array = np.load(io.BytesIO(decode(content)), allow_pickle=False)
    return array[()] if name == "scalar" else array

"""Reads a pickle as data. Nothing that it names is imported or called.

NumPy's arrays and Python's containers are rebuilt by functions here, which check their arguments.
Any other name must be on the caller's list, and becomes an inert `Record`.
"""

import io
import math
import pickle
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import has_shape
from fastlm._native.files.pickle_opcodes import check_opcodes

_START = re.compile(rb"\x80[\2-\5]")  # the opcode PROTO, and its version
_PLAIN_DTYPE = re.compile(r"b1|[iu][1248]|f[248]|[SU][1-9]\d{0,5}|O[48]?")
_OLD_MODULES = {"__builtin__": "builtins", "UserString": "collections"}  # Python 2's, and 3.4's bug
_COPIES = 4  # of one value at most, as from text to bytes and on to an array
_REQUIRED: Any = object()


class RefusedNameError(pickle.UnpicklingError):
    """The pickle names a class or a function that is not on the list."""


class Record:
    """Stands in for an object. Its class stands in for the object's, or for a function."""

    state: Any = None

    def __init__(self, *_: object) -> None: ...

    def __setstate__(self, state: Any) -> None:
        self.state = state

    @property
    def class_name(self) -> str:
        return type(self).__name__

    @property
    def attributes(self) -> dict[str, Any]:
        if type(self.state) is not dict:
            raise ValueError(f"a {self.class_name} has no attributes")
        return self.state

    def get(self, names: str, kind: Any, default: Any = _REQUIRED) -> Any:
        """Return the first of the space-separated attributes that is set. It must be a `kind`."""
        for name in names.split():
            if (value := self.attributes.get(name)) is not None:
                if not isinstance(value, kind):
                    raise ValueError(f"{name} is a {type(value).__name__}")
                return value
        if default is _REQUIRED:
            raise ValueError(f"a {self.class_name} lacks {names.split()[0]}")
        return default

    def array(self, names: str, *shape: int | None) -> NDArray[Any]:
        """Return an array of numbers that must have this shape. `None` stands for any length."""
        array = np.asarray(self.get(names, np.ndarray))
        if not has_shape(array, shape) or array.dtype.kind not in "biuf":
            raise ValueError(f"{names.split()[0]} is {array.dtype}{list(array.shape)}")
        return array


def starts_as_pickle(start: bytes) -> bool:
    return _START.match(start) is not None


def unpickle(data: bytes, inert_names: Collection[str]) -> Any:
    """Return a pickle's data. `inert_names` are like "module.Class"."""
    check_opcodes(data)
    return _Unpickler(data, inert_names).load()


class _DType:
    """NumPy's own would take any state, such as flags that make it read bytes as pointers."""

    def __init__(self, code: str, *_: object) -> None:
        if not _PLAIN_DTYPE.fullmatch(code):
            raise ValueError(f"an array has the type {code[:20]}")
        self.dtype = np.dtype("O" if code[0] == "O" else code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(">" if state[1] == ">" else "<")


class _Array(np.ndarray):
    """Checks the state that NumPy would trust."""

    _spend: Callable[[int], None]

    def __setstate__(self, state: Any) -> None:
        _, shape, stand_in, is_fortran, content = state
        dtype = _dtype_of(stand_in)
        if not dtype.hasobject:
            content = _bytes_of(content)
        elif type(content) is not list:
            raise ValueError("an array of objects has no list")
        self._spend(len(content))
        if len(content) != _size_of(shape) * (1 if dtype.hasobject else dtype.itemsize):
            raise ValueError("an array does not have its shape")
        del self._spend  # so that it is filled only once, and holds on to no unpickler
        checked: Any = 1, shape, dtype, bool(is_fortran), content
        super().__setstate__(checked)


def _dtype_of(stand_in: object) -> np.dtype[Any]:
    if not isinstance(stand_in, _DType):
        raise ValueError("an array has no type")
    return stand_in.dtype


def _size_of(shape: Any) -> int:
    is_plain = type(shape) is tuple and len(shape) <= 32  # NumPy's limit
    if not (is_plain and all(type(length) is int and length >= 0 for length in shape)):
        raise ValueError("an array has no shape")
    return math.prod(shape)


def _bytes_of(content: object) -> bytes:
    """Python 2's bytes come as text."""
    if not isinstance(content, str | bytes | bytearray):
        raise ValueError(f"a {type(content).__name__} stands for bytes")
    return content.encode("latin-1") if isinstance(content, str) else bytes(content)


@dataclass(frozen=True)
class _Function:
    """A pickle could set the attributes of a real function."""

    call: Callable[..., Any]
    spend: Callable[[int], None]

    def __call__(self, *arguments: Any) -> Any:
        sized = str, bytes, bytearray, list, tuple, dict, set, frozenset
        self.spend(sum(len(argument) for argument in arguments if isinstance(argument, sized)))
        return self.call(*arguments)

    def __setstate__(self, state: object) -> NoReturn:
        raise ValueError("a function is given attributes")


def _scalar(dtype: object, content: object) -> Any:
    """Return a NumPy scalar as Python's."""
    return np.frombuffer(_bytes_of(content), _dtype_of(dtype)).item()


def _from_buffer(content: object, dtype: object, shape: Any, order: Any) -> NDArray[Any]:
    values = np.frombuffer(_bytes_of(content), _dtype_of(dtype))
    if len(values) != _size_of(shape):
        raise ValueError("an array does not have its shape")
    return values.reshape(shape, order="F" if order == "F" else "C").copy()


def _items(values: object = ()) -> Any:
    if not isinstance(values, list | tuple | dict):
        raise ValueError(f"a {type(values).__name__} stands for items")
    return values


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "numpy.dtype": _DType,
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": _from_buffer,
    "_codecs.encode": lambda text, _: _bytes_of(text),  # always to Latin-1
    "builtins.bytes": lambda: b"",
    "builtins.set": lambda *values: set(_items(*values)),
    "builtins.frozenset": lambda *values: frozenset(_items(*values)),
    "collections.defaultdict": lambda *_: {},  # without its function
    "collections.OrderedDict": lambda: {},
    "collections.Counter": lambda *counts: dict(_items(*counts)),
}
_ARRAY_CLASSES = "numpy.ndarray", "numpy.memmap"


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, inert_names: Collection[str]) -> None:
        super().__init__(io.BytesIO(data), encoding="latin-1")
        self._inert_names = inert_names
        self._stand_ins: dict[str, type[Record]] = {}
        self._budget = _COPIES * len(data)

    def find_class(self, module: str, name: str) -> Any:
        module = _OLD_MODULES.get(module, module).replace("numpy._core.", "numpy.core.")
        full_name = f"{module}.{name}"
        if full_name == "numpy.core.multiarray._reconstruct":
            return _Function(self._empty_array, self._spend)
        if full_name in _FUNCTIONS:
            return _Function(_FUNCTIONS[full_name], self._spend)
        if full_name not in self._inert_names and full_name not in _ARRAY_CLASSES:
            raise RefusedNameError(full_name)
        if full_name not in self._stand_ins:
            self._stand_ins[full_name] = type(name, (Record,), {})
        return self._stand_ins[full_name]

    def _empty_array(self, *_: object) -> _Array:
        array = _Array(0, np.int8)
        array._spend = self._spend
        return array

    def _spend(self, size: int) -> None:
        """Count what is copied, since a pickle may have one large value copied again and again."""
        self._budget -= size
        if self._budget < 0:
            raise ValueError("it expands to far more than its size")

"""The one file format for all that fastlm saves: a safetensors file. See docs/formats.md."""

import json
import math
import mmap
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from io import BufferedIOBase, BytesIO
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastlm._base.arrays import has_shape
from fastlm._base.errors import FastlmError, InputError
from fastlm._base.pages import release_pages
from fastlm.io.files import PathLike, check_path, display_name, is_url, local_name, write_bytes

FORMAT_VERSION = 2

_MAX_HEADER_BYTES = 100_000_000  # what safetensors reads
_BLOCK_BYTES = 8 << 20
_SIGNATURE_BYTES = 10  # the header's length in 8 bytes, and its first 2 characters
_DTYPES = {
    f"{kind.upper()}{8 * size}": np.dtype(f"<{kind}{size}")
    for kind, sizes in {"u": (1, 2, 4, 8), "i": (1, 2, 4, 8), "f": (2, 4, 8)}.items()
    for size in sizes
}


@dataclass
class Contents:
    """What a file holds: the kind of object, facts that JSON can express, and arrays."""

    kind: str
    facts: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    is_verified: bool = True  # if not, checks that are slow and guard no memory are left out too

    def array(self, name: str, dtype: DTypeLike, *shape: int | None) -> NDArray[Any]:
        """Return an array that must have this type and shape. `None` stands for any length."""
        array = self.arrays[name]
        if array.dtype != dtype or not has_shape(array, shape):
            raise ValueError(f"{name} is {array.dtype}{list(array.shape)}")
        return array

    def offsets(self, name: str, total: int) -> NDArray[np.int64]:
        """Return an array that must split `total` items into consecutive ranges."""
        offsets = self.array(name, np.int64, None)
        if offsets[0] != 0 or offsets[-1] != total or (offsets[1:] < offsets[:-1]).any():
            raise ValueError(f"{name} is out of order")
        return offsets


def write_container(path: PathLike, contents: Contents) -> None:
    with write_bytes(path, compress=False) as file:
        dump_container(file, contents)


def dump_container(file: IO[bytes], contents: Contents) -> None:
    """Stream the file out.

    The safetensors library's writer leaves a temporary file behind when it is killed, and silently
    writes wrong values for an array that is not contiguous.
    """
    # The widest types come first, so that every array is aligned.
    arrays = dict(sorted(contents.arrays.items(), key=lambda item: -item[1].itemsize))
    checksums = {name: _checksum(array) for name, array in arrays.items()}
    header = json.dumps(
        {"kind": contents.kind, "facts": contents.facts, "crc32": checksums},
        default=lambda number: number.item(),  # settings may be NumPy scalars
    )
    checksum = str(zlib.crc32(header.encode()))
    metadata = {"fastlm_format": str(FORMAT_VERSION), "header": header, "header_crc32": checksum}
    table: dict[str, Any] = {"__metadata__": metadata}
    end = 0
    for name, array in arrays.items():
        start = end
        end += array.nbytes
        code = next(code for code, dtype in _DTYPES.items() if array.dtype == dtype)
        table[name] = {"dtype": code, "shape": array.shape, "data_offsets": [start, end]}
    encoded = json.dumps(table).encode()
    encoded += b" " * (-len(encoded) % 8)
    if len(encoded) > _MAX_HEADER_BYTES:
        raise InputError("the settings are too large to save: shorten `stop_words`")
    file.write(len(encoded).to_bytes(8, "little") + encoded)
    for array in arrays.values():
        file.writelines(_blocks(array))


def container_bytes(contents: Contents) -> bytes:
    file = BytesIO()
    dump_container(file, contents)
    return file.getvalue()


def _blocks(array: NDArray[Any]) -> Iterator[memoryview]:
    """Yield an array's bytes in order, without ever copying much of it."""
    rows = np.atleast_1d(array)
    step = max(1, _BLOCK_BYTES // max(1, rows[:1].nbytes))
    for start in range(0, len(rows) if rows.size else 0, step):
        yield np.ascontiguousarray(rows[start : start + step]).data
        if start:
            release_pages(array)


def _checksum(array: NDArray[Any]) -> int:
    return reduce(lambda checksum, block: zlib.crc32(block, checksum), _blocks(array), 0)


def starts_as_container(start: bytes) -> bool:
    """A safetensors file has the length of its header in 8 bytes, and then that JSON object."""
    return start[4:10] == b'\0\0\0\0{"'


def is_container(path: PathLike) -> bool:
    """Say if `path` is a local file that starts like a safetensors file."""
    name = local_name(path)
    if not os.path.isfile(name):
        return False
    with open(name, "rb") as file:
        return starts_as_container(file.read(_SIGNATURE_BYTES))


def container_kind(path: PathLike) -> str | None:
    """Name what a saved file holds, or return None for any other file."""
    check_path(path)
    if not is_container(path):
        return None
    name = local_name(path)
    with _reporting_damage(name), open(name, "rb") as file:
        return _read_header(file, name)[0]["kind"]


@contextmanager
def open_container(
    path: PathLike, *, mapped: bool = False, verify: bool | None = None
) -> Iterator[Contents]:
    """Yield a file's contents. A built-in error in the block is reported as damage to the file.

    Mapped arrays are read-only, and their checksums are verified only on request.
    """
    check_path(path)
    if is_url(path):
        raise InputError(f"{display_name(path)} is a URL: download the file, and open that")
    name = local_name(path)
    verify = not mapped if verify is None else verify
    # The file is opened once, since a save may replace it meanwhile.
    with parse_container(open(name, "rb"), name, mapped, verify) as contents:
        yield contents


@contextmanager
def parse_container(
    file: BufferedIOBase, name: str, mapped: bool = False, verify: bool = True
) -> Iterator[Contents]:
    """Yield the contents of an open file, which is closed once it has been read."""
    with _reporting_damage(name):
        with file:
            header, tensors = _read_header(file, name)
            arrays = _read_arrays(file, tensors, mapped)
        if arrays.keys() != header["crc32"].keys():
            raise ValueError("an array is missing")
        for key, checksum in header["crc32"].items() if verify else ():
            if _checksum(arrays[key]) != checksum:
                raise ValueError(f"wrong checksum for {key}")
        yield Contents(header["kind"], header["facts"], arrays, verify)


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except FastlmError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{name} is cut short or damaged ({error}): copy it again") from error


def _read_header(file: BufferedIOBase, name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return our header and the table of tensors. The library's reader takes no open file."""
    start = file.read(_SIGNATURE_BYTES)
    size = int.from_bytes(start[:8], "little")
    if not starts_as_container(start) or size < 2:
        raise InputError(f"{name} is not a file that fastlm saved")
    tensors = json.loads(start[8:] + file.read(min(size, _MAX_HEADER_BYTES) - 2))
    metadata = tensors.pop("__metadata__", {})
    if "fastlm_format" not in metadata:
        raise InputError(f"{name} is a safetensors file, but not one that fastlm saved")
    version = int(metadata["fastlm_format"])
    if version > FORMAT_VERSION:
        raise InputError(
            f"{name} has format version {version}, from a newer fastlm; this one reads up to "
            f"version {FORMAT_VERSION}. Upgrade fastlm"
        )
    if zlib.crc32(metadata["header"].encode()) != int(metadata["header_crc32"]):
        raise ValueError("wrong checksum for the header")
    return json.loads(metadata["header"]), tensors


def _read_arrays(
    file: BufferedIOBase, tensors: dict[str, Any], mapped: bool
) -> dict[str, NDArray[Any]]:
    """Nothing is mapped unasked, since Windows lets nobody replace a mapped file."""
    start = file.tell()
    size = file.seek(0, os.SEEK_END)
    file.seek(start)
    end = 0
    arrays = {}
    # Mapped last, since on Windows mapping rewinds the file.
    memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if mapped else None
    for name, tensor in sorted(tensors.items(), key=lambda item: item[1]["data_offsets"]):
        shape = tensor["shape"]
        dtype = _DTYPES[tensor["dtype"]]
        first = end
        end += math.prod(shape) * dtype.itemsize
        if tensor["data_offsets"] != [first, end] or not first <= end <= size - start:
            raise ValueError(f"{name} has wrong offsets")
        if memory is None:
            arrays[name] = np.empty(shape, dtype)
            if file.readinto(arrays[name].reshape(-1).data) != end - first:
                raise ValueError(f"{name} is incomplete")
        else:
            arrays[name] = np.ndarray(shape, dtype, memory, start + first)
    if start + end != size:
        raise ValueError("bytes follow the last array")
    return arrays

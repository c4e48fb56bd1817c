"""Calls a file what it is, when it was given in place of another kind."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from fastlm._base.errors import InputError
from fastlm.io.files import Reader

_UNPACK = "unpack it, and give the file that is inside"
_RENAME = "give it the suffix {} or, if it holds a tar archive, unpack it"
_EXPORT = "open it with the program that wrote it, and export it as text"

# No text starts like one of these.
_PACKED = {
    rb"PK\x03\x04|PK\x05\x06": f"a zip archive, as .npz and .xlsx files are too: {_UNPACK}",
    rb".{257}ustar(\0|  \0)": f"a tar archive: {_UNPACK}",
    rb"7z\xbc\xaf\x27\x1c": f"a 7z archive: {_UNPACK}",
    rb"Rar!\x1a\x07": f"a RAR archive: {_UNPACK}",
    rb"\x1f\x8b\x08": f"compressed with gzip: {_RENAME.format('.gz')}",
    rb"BZh[1-9]1AY&SY": f"compressed with bzip2: {_RENAME.format('.bz2')}",
    rb"\xfd7zXZ\0": f"compressed with xz: {_RENAME.format('.xz')}",
    rb"\x28\xb5\x2f\xfd": f"compressed with Zstandard: {_RENAME.format('.zst')}",
    rb"version https://git-lfs\S+\s+oid sha256:": (
        "a Git LFS pointer: fetch the file itself, with git lfs pull"
    ),
    rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": f"an Excel or Word file: {_EXPORT}",
    rb"\x89HDF\r\n": f"an HDF5 file: {_EXPORT}",
    rb"SQLite format 3\0": f"an SQLite database: {_EXPORT}",
    rb"%PDF-\d\.\d": f"a PDF document: {_EXPORT}",
}
# A good file may start like one of these, so they only explain a failure.
_OTHERS = {
    rb"(?i)(\xef\xbb\xbf)?\s*(<!--.*?-->\s*)?<(!doctype|\?xml|html|head|body|meta|script)\b": (
        "a web page (HTML or XML): download the file that it links to"
    ),
    rb"\s*<\w+ xmlns": "an XML document: extract its text first",
    rb"\x93NUMPY": "a NumPy array, without words: use WordVectors(words, numpy.load(path))",
    rb"PAR1\x15|ARROW1\0": f"a Parquet or Arrow table: {_EXPORT}",
}
_START_BYTES = 4096


def refuse_packed(start: bytes, name: str) -> None:
    """Refuse what cannot be text, such as an archive, or compressed data without its suffix."""
    _refuse(_PACKED, start, name)


@contextmanager
def naming_other_kinds(file: Reader) -> Iterator[None]:
    """If reading fails and the file is of a well-known other kind, say that instead."""
    start = file.peek()[:_START_BYTES]
    try:
        yield
    except InputError:
        _refuse(_PACKED | _OTHERS, start, file.name)
        raise


def _refuse(kinds: dict[bytes, str], start: bytes, name: str) -> None:
    for signature, kind in kinds.items():
        if re.match(signature, start, re.DOTALL):
            raise InputError(f"{name} is {kind}") from None

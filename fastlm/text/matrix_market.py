"""Reads sparse matrices in the Matrix Market format, through SciPy."""

import codecs
import io
import os
import re
from typing import TYPE_CHECKING, Any

import numpy as np

from fastlm._base.errors import InputError, WrongTypeError
from fastlm.io.decoding import read_whole
from fastlm.io.files import PathLike, display_name, local_name, peek_bytes

if TYPE_CHECKING:  # SciPy is slow to import
    from scipy.sparse import csr_matrix

_BANNER = b"%%MatrixMarket"
_CELL_WITH_COMMA = re.compile(r"^[^%\n]*,.*", re.MULTILINE)


def is_matrix_market(path: PathLike) -> bool:
    name = local_name(path)
    if not os.path.isfile(name):
        return False
    return _has_banner(peek_bytes(name, len(codecs.BOM_UTF8 + _BANNER)))


def _has_banner(start: bytes) -> bool:
    return start.removeprefix(codecs.BOM_UTF8).startswith(_BANNER)


def refuse_matrix_market(path: PathLike, start: bytes) -> None:
    """Raise if a file that is to be read as text starts as one of counts."""
    if _has_banner(start):
        raise WrongTypeError(
            f"{display_name(path)} has counts, with no words and no word order: give the texts, "
            "or in Python call a document model's fit(path, words=...)"
        )


def read_matrix_market(path: PathLike) -> "csr_matrix":
    from scipy.sparse import csr_matrix

    return csr_matrix(parse_matrix_market(read_whole(path), display_name(path)), dtype=np.float64)


def parse_matrix_market(text: str, name: str) -> Any:
    """Return the text of the file `name` as a `coo_array`."""
    from scipy.io import mmread
    from scipy.sparse import coo_array

    try:
        if "," in text and (cell := _CELL_WITH_COMMA.search(text)):  # SciPy would read 1,5 as 1
            raise ValueError(f"{cell[0]!r:.40} has a comma, so write decimal points")
        return coo_array(mmread(io.BytesIO(f"{text.strip()}\n".encode())))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{name} is no valid Matrix Market file: {error}") from error

"""Files with a vector for each text, written a batch at a time: .npy, Parquet and JSON lines."""

import json
from collections.abc import Iterable
from itertools import chain
from typing import IO, Any

import numpy as np

from fastlm._base.arrays import Float32s
from fastlm._base.extras import import_extra
from fastlm._native.files.rows import format_rows

COLUMN = "vector"

_ROW_GROUP_BYTES = 16 << 20


def format_values(vectors: Float32s, separator: bytes) -> bytes:
    """Return each row as a line of numbers that lose no bit."""
    # The native writer starts each row with a word, so each gets "\0", which is then removed.
    placeholders = np.zeros(len(vectors), np.uint8), np.arange(len(vectors) + 1)
    text = format_rows(*placeholders, vectors, False).tobytes()
    return text.replace(b"\0 ", b"").replace(b" ", separator)


def write_npy_header(file: IO[bytes], shape: tuple[int, ...]) -> None:
    """Start a .npy file of float32."""
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)


def json_lines(vectors: Float32s, records: Iterable[dict[str, Any]] | None = None) -> bytes:
    """Return an object for each vector, which has the keys of its record too."""
    rows = format_values(vectors, b",").splitlines()
    lines: list[bytes] = []
    for record, row in zip(records or [{}] * len(rows), rows, strict=True):
        others = {key: value for key, value in record.items() if key != COLUMN}
        start = json.dumps(others | {COLUMN: []}).removesuffix("]}")
        lines += start.encode(), row, b"]}\n"
    return b"".join(lines)


def write_json_lines(file: IO[bytes], batches: Iterable[bytes], size: int) -> None:
    for lines in batches:
        file.write(lines)
        file.flush()  # for a program that waits for each answer


def write_npy(file: IO[bytes], batches: Iterable[bytes], size: int) -> None:
    """Write rows of `size` floats. The header is padded, so it has room for their final number."""
    write_npy_header(file, (0, size))
    written = sum(map(file.write, batches))
    file.seek(0)
    write_npy_header(file, (written // (4 * size), size))


def write_parquet(file: IO[bytes], batches: Iterable[bytes], size: int) -> None:
    """Write rows of `size` floats as one column of lists."""
    arrow = import_extra("pyarrow", "arrow")
    parquet = import_extra("pyarrow.parquet", "arrow")
    schema = arrow.schema({COLUMN: arrow.list_(arrow.float32(), size)})
    group = bytearray()
    with parquet.ParquetWriter(file, schema, compression="none", use_dictionary=False) as writer:
        for batch in chain(batches, [None]):
            group += batch or b""
            if group and (batch is None or len(group) >= _ROW_GROUP_BYTES):
                rows = arrow.FixedSizeListArray.from_arrays(np.frombuffer(group, np.float32), size)
                writer.write_table(arrow.table([rows], schema=schema))
                group = bytearray()

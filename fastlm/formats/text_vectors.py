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


def json_lines(vectors: Float32s, records: Iterable[dict[str, Any]] | None = None) -> bytes:
    """Return an object for each vector, which has the keys of its record too."""
    no_words = np.zeros(len(vectors), np.uint8), np.arange(len(vectors) + 1)
    rows = format_rows(*no_words, vectors, False).tobytes().replace(b" ", b",").splitlines()
    lines: list[bytes] = []
    for record, row in zip(records or [{}] * len(rows), rows, strict=True):
        others = {key: value for key, value in record.items() if key != COLUMN}
        start = json.dumps(others | {COLUMN: []}).removesuffix("]}")
        lines += start.encode(), row.removeprefix(b"\0,"), b"]}\n"
    return b"".join(lines)


def write_json_lines(file: IO[bytes], batches: Iterable[bytes], size: int) -> None:
    for lines in batches:
        file.write(lines)
        file.flush()  # for a program that waits for each answer


def write_npy(file: IO[bytes], batches: Iterable[bytes], size: int) -> None:
    """Write rows of `size` floats. The header is padded, so it has room for their final number."""

    def write_header(rows: int) -> None:
        header = {"descr": "<f4", "fortran_order": False, "shape": (rows, size)}
        np.lib.format.write_array_header_1_0(file, header)

    write_header(0)
    written = sum(map(file.write, batches))
    file.seek(0)
    write_header(written // (4 * size))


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

"""fastText's .bin and .ftz files, part by part. This module knows bytes, and no model."""

import math
import mmap
import os
import struct
from collections.abc import Iterator
from typing import IO, Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastlm._base.arrays import Bytes, Int32s
from fastlm._base.errors import InputError
from fastlm._base.memory import spare_memory
from fastlm._base.spool import Spool
from fastlm._native.files.entries import format_entries, parse_entries
from fastlm.io.files import PathLike, Reader, is_compressed, local_name, write_bytes
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.compression.product_quantisation import CENTROIDS, Quantised

SIGNATURE, VERSION = struct.pack("<i", 793712314), 12
# fastText's losses, in the order of their codes, and our names for them.
OBJECTIVES = {"hs": "hierarchical", "ns": "negative", "softmax": "softmax", "ova": "ova"}
LOSSES = {objective: loss for loss, objective in OBJECTIVES.items()}
MODELS = ("cbow", "skipgram", "supervised")
MAX_BUCKETS = 100_000_000
MAX_N = 100  # characters or words in an n-gram

_HEADER, _COUNTS = "<12id", "<3iq"
_BLOCK_VALUES = 1 << 21


class Header(NamedTuple):
    vector_size: int
    window: int
    epochs: int
    min_count: int
    negative: int
    word_ngrams: int
    loss: str
    model: str
    buckets: int
    min_n: int
    max_n: int
    update_rate: int
    sample: float


class FastTextFile(NamedTuple):
    """Words and labels may be any bytes. A matrix has a `shape`, and gives rows when it is sliced.

    The input rows are those of the words, and then those of the buckets.
    """

    header: Header
    words: Vocabulary
    labels: Vocabulary
    tokens: int
    pruned: Int32s | None  # a row for each bucket that is kept: its number, and its place
    inputs: Any
    outputs: Any


def starts_as_fasttext(start: bytes) -> bool:
    """The oldest files have no signature, but their small numbers are like no text."""
    if start.startswith(SIGNATURE) or len(start) < struct.calcsize(_HEADER) + 12:
        return start.startswith(SIGNATURE)
    size, *_, loss, model = struct.unpack_from("<8i", start)
    entries, words, labels = struct.unpack_from("<3i", start, struct.calcsize(_HEADER))
    return size > 0 and loss in (1, 2, 3) and model in (1, 2, 3) and entries == words + labels > 0


def read_fasttext(file: Reader, path: PathLike) -> FastTextFile:
    """Check the whole layout. Dense matrices are views of a map: copy what should outlive it."""
    if os.path.isfile(local_name(path)) and not is_compressed(path):
        with open(local_name(path), "rb") as plain:
            data = np.frombuffer(mmap.mmap(plain.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
    else:
        with Spool(np.uint8, spare_memory() // 8, None) as spool:
            for block in iter(file.read, b""):
                spool.extend(np.frombuffer(block, np.uint8))
            data = spool.finish()
    return _Parser(data, file.name).file()


def read_start(start: bytes, name: str) -> tuple[Header, int, int, int]:
    """Return the header, and the numbers of words, labels and tokens, from the first bytes."""
    header, (_, words, labels, tokens) = _Parser(np.frombuffer(start, np.uint8), name).start()
    return header, words, labels, tokens


class _Parser:
    def __init__(self, data: Bytes, name: str) -> None:
        self._data, self._name, self._at = data, name, 0
        self._is_signed = data[:4].tobytes() == SIGNATURE

    def start(self) -> tuple[Header, tuple[int, ...]]:
        return self._header(), self._fields(_COUNTS, "counts")

    def file(self) -> FastTextFile:
        header, (entries, words, labels, tokens) = self.start()
        (kept,) = self._fields("<q", "counts") if self._is_signed else (-1,)
        self._expect("number of words", words, range(2**31))
        self._expect("number of labels", labels, range(header.model == "supervised", 2**31))
        self._expect("number of entries", entries, words + labels)
        known = self._entries(words, 0), self._entries(labels, 1)
        pruned = self._pruned(kept, header.buckets) if kept >= 0 else None
        is_quantised = self._flag()
        if pruned is not None and not is_quantised:
            self._refuse("its buckets are pruned, and its input matrix is not quantised")
        rows = words + (header.buckets if pruned is None else kept)
        inputs = self._matrix("input matrix", is_quantised, rows, header.vector_size)
        rows = labels if header.model == "supervised" else words
        is_quantised = self._flag() and is_quantised
        outputs = self._matrix("output matrix", is_quantised, rows, header.vector_size)
        self._expect("size in bytes", len(self._data), self._at)
        return FastTextFile(header, *known, tokens, pruned, inputs, outputs)

    def _header(self) -> Header:
        version = self._fields("<2i", "signature")[1] if self._is_signed else 0
        if version > VERSION:
            raise InputError(
                f"{self._name} has version {version} of fastText's format, and the newest that "
                f"fastlm reads is {VERSION}: upgrade fastlm, or copy the file again"
            )
        raw: Any = Header(*self._fields(_HEADER, "settings"))
        self._expect("number of dimensions", raw.vector_size, range(1, 2**31))
        self._expect("code of the loss", raw.loss, range(1, len(LOSSES) + 1))
        self._expect("code of the model", raw.model, range(1, len(MODELS) + 1))
        self._expect("number of buckets", raw.buckets, range(MAX_BUCKETS + 1))
        self._expect("longest n-gram", max(raw.max_n, raw.word_ngrams), range(MAX_N + 1))
        header = raw._replace(loss=[*OBJECTIVES][raw.loss - 1], model=MODELS[raw.model - 1])
        # Old classifiers wrote down a length that they did not use.
        is_unused = not header.buckets or (version < VERSION and header.model == "supervised")
        return header._replace(max_n=0) if is_unused else header

    def _entries(self, count: int, kind: int) -> Vocabulary:
        words, counts, kinds, size = parse_entries(self._data[self._at :], count)
        self._expect(f"number of {'labels' if kind else 'words'} that follow", len(counts), count)
        if (kinds != kind).any() or (counts < 0).any():
            self._refuse("its dictionary has a negative count, or an entry of the wrong type")
        self._at += size
        return Vocabulary(*words, counts)

    def _pruned(self, kept: int, buckets: int) -> Int32s:
        pairs = self._array("list of buckets", "<i4", kept, 2).copy()
        if ((pairs < 0) | (pairs >= (buckets, kept))).any():
            self._refuse("its list of buckets names one that it does not have")
        return pairs

    def _flag(self) -> bool:
        return self._is_signed and bool(self._fields("<B", "matrices")[0])

    def _matrix(self, part: str, is_quantised: bool, rows: int, columns: int) -> Any:
        has_norms = is_quantised and self._flag()
        found = self._fields("<2q", part)
        self._expect(f"number of rows of the {part}", found[0], rows)
        self._expect(f"number of columns of the {part}", found[1], columns)
        if not is_quantised:
            return self._array(part, "<f4", rows, columns)
        (size,) = self._fields("<i", part)
        self._expect(f"number of codes of the {part}", size, range(2**31))
        matrix = self._quantiser(part, self._array(part, np.uint8, size), rows, columns)
        if not has_norms:
            return matrix
        norms = self._quantiser(part, self._array(part, np.uint8, rows), rows, 1)
        return Quantised(matrix.codes, matrix.centroids, matrix.width, norms)

    def _quantiser(self, part: str, codes: Bytes, rows: int, columns: int) -> Quantised:
        size, slices, width, last = self._fields("<4i", part)
        self._expect("number of dimensions of a quantiser", size, columns)
        self._expect("width of a slice", width, range(1, 2**31))
        self._expect("number of slices", slices, -(-columns // width))
        self._expect("width of the last slice", last, columns - (slices - 1) * width)
        self._expect(f"number of codes of the {part}", len(codes), rows * slices)
        values = self._array(part, "<f4", CENTROIDS * columns)
        books = np.split(values, CENTROIDS * width * np.arange(1, slices))
        centroids = np.hstack([book.reshape(CENTROIDS, -1) for book in books])
        return Quantised(codes.reshape(rows, slices).copy(), centroids, width)

    def _fields(self, layout: str, part: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self._array(part, np.uint8, struct.calcsize(layout)).data)

    def _array(self, part: str, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
        start, self._at = self._at, self._at + math.prod(shape) * np.dtype(dtype).itemsize
        if self._at > len(self._data):
            self._refuse(
                f"its {part} should end at byte {self._at:,}, and it has {len(self._data):,} bytes"
            )
        return self._data[start : self._at].view(dtype).reshape(shape)

    def _expect(self, what: str, found: int, wanted: int | range) -> None:
        if isinstance(wanted, int) and found != wanted:
            self._refuse(f"the {what} should be {wanted:,}, and is {found:,}")
        if isinstance(wanted, range) and found not in wanted:
            self._refuse(f"the {what} should be {wanted[0]} to {wanted[-1]:,}, and is {found:,}")

    def _refuse(self, symptom: str) -> NoReturn:
        raise InputError(
            f"{self._name} is a fastText model that is cut short or damaged: {symptom}. "
            "Copy it again"
        )


def check_entries(words: Vocabulary) -> None:
    """Refuse a word that the format cannot hold."""
    if len(zeros := np.flatnonzero(words.text == 0)):
        word = words.words[int(np.searchsorted(words.offsets, zeros[0], "right")) - 1]
        raise InputError(f"fastText's format cannot hold the NUL in {word!r}: save a .fastlm file")


def write_fasttext(path: PathLike, model: FastTextFile) -> None:
    header, words, labels, tokens, pruned, inputs, outputs = model
    check_entries(words)
    check_entries(labels)
    loss = [*OBJECTIVES].index(header.loss) + 1
    codes: Any = {"loss": loss, "model": MODELS.index(header.model) + 1}
    counts = len(words) + len(labels), len(words), len(labels), tokens
    with write_bytes(path) as file:
        file.write(SIGNATURE + struct.pack("<i", VERSION))
        file.write(struct.pack(_HEADER, *header._replace(**codes)) + struct.pack(_COUNTS, *counts))
        file.write(struct.pack("<q", -1 if pruned is None else len(pruned)))
        for kind, entries in enumerate((words, labels)):
            file.write(format_entries(entries.text, entries.offsets, entries.counts, kind))
        file.write(b"" if pruned is None else pruned.astype("<i4").tobytes())
        _write_matrix(file, inputs)
        _write_matrix(file, outputs)


def _write_matrix(file: IO[bytes], matrix: Any) -> None:
    if isinstance(matrix, Quantised):
        has_norms = matrix.norms is not None
        file.write(struct.pack("<2?2qi", True, has_norms, *matrix.shape, matrix.codes.size))
        for part in filter(None, (matrix, matrix.norms)):
            file.writelines(_quantised_bytes(part))
        return
    file.write(struct.pack("<?2q", False, *matrix.shape))
    rows, step = matrix.shape[0], max(1, _BLOCK_VALUES // matrix.shape[1])
    for start in range(0, rows, step):
        file.write(np.ascontiguousarray(matrix[start : min(start + step, rows)], "<f4").data)


def _quantised_bytes(matrix: Quantised) -> Iterator[bytes]:
    columns, width = matrix.shape[1], matrix.width
    books = np.split(matrix.centroids, range(width, columns, width), axis=1)
    yield matrix.codes.tobytes()
    yield struct.pack("<4i", columns, len(books), width, books[-1].shape[1])
    yield from (book.astype("<f4").tobytes() for book in books)

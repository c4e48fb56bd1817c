"""Reads and writes fastText's .bin and .ftz files. This module knows bytes, and no model.

A file has a header, a dictionary of words and labels, the buckets that pruning has kept, and the
input and output matrices. In an .ftz, those are product-quantised (Joulin et al., 2016,
"FastText.zip: Compressing text classification models").
"""

import math
import mmap
import os
import struct
from dataclasses import dataclass, replace
from functools import cached_property
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastlm._base.arrays import Bytes, Float32s, Int32s, Int64s, slices
from fastlm._base.errors import InputError
from fastlm._base.memory import require_memory, usable_memory
from fastlm._base.spill import SpillArray
from fastlm._native.algebra.codes import decode
from fastlm._native.files.fasttext_dictionary import format_entries, parse_entries
from fastlm.formats.word2vec import refuse_other_formats
from fastlm.formats.words import refuse_bytes
from fastlm.io.files import ByteReader, PathLike, is_compressed, local_name, open_bytes, write_bytes
from fastlm.text.vocab.vocabulary import Vocabulary

SIGNATURE = struct.pack("<i", 793712314)
VERSION = 12
LOSSES = ("hs", "ns", "softmax", "ova")  # a file numbers these from 1
MODELS = ("cbow", "skipgram", "supervised")  # and these
MAX_BUCKETS = 100_000_000
MAX_N = 100  # characters or words in an n-gram
CENTROIDS = 256  # in the codebook of each subvector

_HEADER = "<12id"  # struct formats
_COUNTS = "<3iq"
_FLOATS_PER_BLOCK = 1 << 21


class Header(NamedTuple):
    """The arguments that the model was trained with."""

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


@dataclass(frozen=True, eq=False)
class QuantisedMatrix:
    """A product-quantised matrix. Subvectors have `width` columns, but the last may have fewer."""

    codes: Bytes  # rows x subvectors
    centroids: Float32s  # CENTROIDS x columns: the codebooks, side by side
    width: int
    norms: "QuantisedMatrix | None" = None  # one column that scales the rows

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), self.centroids.shape[1]

    @cached_property
    def _subvector_of_column(self) -> Int64s:
        return np.arange(self.shape[1], dtype=np.int64) // self.width

    def __getitem__(self, rows: Any) -> Float32s:
        """Decode a slice or a one-dimensional array of rows."""
        codes = np.ascontiguousarray(self.codes[rows])
        matrix = decode(codes, np.ascontiguousarray(self.centroids), self._subvector_of_column)
        if self.norms is not None:
            matrix *= self.norms[rows]
        return matrix

    def row(self, index: int) -> Float32s:
        return self[index : index + 1][0]

    def decode(self) -> Float32s:
        """Decode all rows, a block at a time."""
        require_memory(4 * math.prod(self.shape), "the decoded rows", "use a pruned model")
        dense = np.empty(self.shape, np.float32)
        with np.errstate(all="ignore"):
            for block in _row_blocks(*self.shape):
                dense[block] = self[block]
        return dense

    def with_zero_row(self) -> "QuantisedMatrix":
        """Append a row of exact zeros. The centroids that are nearest to zero are moved there."""
        starts = np.arange(0, self.shape[1], self.width)
        code = np.add.reduceat(self.centroids**2, starts, axis=1).argmin(axis=0).astype(np.uint8)
        codes = np.vstack([self.codes, code])
        if self.norms is not None:
            return QuantisedMatrix(codes, self.centroids, self.width, self.norms.with_zero_row())
        centroids = self.centroids.copy()
        centroids[code[self._subvector_of_column], np.arange(self.shape[1])] = 0
        return QuantisedMatrix(codes, centroids, self.width)

    def take(self, rows: NDArray[np.integer]) -> "QuantisedMatrix":
        """Select rows without decoding them."""
        norms = self.norms and self.norms.take(rows)
        return QuantisedMatrix(self.codes[rows], self.centroids, self.width, norms)


@dataclass(frozen=True, eq=False)
class SparseInputMatrix:
    """A file's input matrix, made a slice at a time from a model without empty buckets."""

    word_rows: Float32s
    ngram_rows: Float32s
    row_of_bucket: Int32s  # in `ngram_rows`, or -1 for zeros
    center: Float32s | float = 0.0  # is subtracted from `ngram_rows`

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.word_rows) + len(self.row_of_bucket), self.word_rows.shape[1]

    def __getitem__(self, part: slice) -> Float32s:
        start, stop = (max(0, end - len(self.word_rows)) for end in (part.start, part.stop))
        rows = self.row_of_bucket[start:stop]
        buckets = np.zeros((len(rows), self.shape[1]), np.float32)
        buckets[rows >= 0] = self.ngram_rows[rows[rows >= 0]] - self.center
        return np.concatenate([self.word_rows[part], buckets])

    def row(self, index: int) -> Float32s:
        if index < len(self.word_rows):
            return self.word_rows[index].copy()
        row = self.row_of_bucket[index - len(self.word_rows)]
        return self.ngram_rows[row] - self.center if row >= 0 else np.zeros(self.shape[1], "f4")


class FastTextFile(NamedTuple):
    """The parts of a file. Words and labels may be any bytes."""

    header: Header
    words: Vocabulary
    labels: Vocabulary
    tokens: int
    pruned: Int32s | None  # for each bucket that was kept: its number, and its index among those
    inputs: Any  # the words' rows and then the buckets': an array, or one of the two classes above
    outputs: Any


def starts_as_fasttext(start: bytes) -> bool:
    """The oldest files have no signature, but no text starts like their small numbers."""
    if start.startswith(SIGNATURE) or len(start) < struct.calcsize(_HEADER) + 12:
        return start.startswith(SIGNATURE)
    size, *_, loss, model = struct.unpack_from("<8i", start)
    entries, words, labels = struct.unpack_from("<3i", start, struct.calcsize(_HEADER))
    return size > 0 and loss in (1, 2, 3) and model in (1, 2, 3) and entries == words + labels > 0


def is_fasttext_file(path: PathLike) -> bool:
    """A stream is not looked at, since it can be read only once."""
    if not os.path.isfile(local_name(path)):
        return False
    with open_bytes(path) as file:
        return starts_as_fasttext(file.peek())


def open_fasttext(path: PathLike) -> FastTextFile:
    """Read a model that fastlm did not save, and so has to be fastText's."""
    with open_bytes(path) as file:
        if starts_as_fasttext(file.peek()):
            return read_fasttext(file, path)
        refuse_other_formats(file.peek(), file.name)
    raise InputError(
        f"{file.name} is not a file that fastlm saved, nor in fastText's format; other vector "
        "files open with WordVectors.load, and ARPA files with NGram.load_arpa"
    )


def read_fasttext(file: ByteReader, path: PathLike) -> FastTextFile:
    """Parse a file. Dense matrices are views of a memory map: copy what should outlive it."""
    if os.path.isfile(local_name(path)) and not is_compressed(path):
        with open(local_name(path), "rb") as plain:
            data = np.frombuffer(mmap.mmap(plain.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
    else:
        with SpillArray(np.uint8, usable_memory() // 8, None) as spill:
            for block in iter(file.read, b""):
                spill.extend(np.frombuffer(block, np.uint8))
            data = spill.finish()
    return FastTextParser(data, file.name).file()


def read_start(start: bytes, name: str) -> tuple[Header, int, int, int]:
    """Return the header, and the numbers of words, labels and tokens, from the first bytes."""
    return FastTextParser(np.frombuffer(start, np.uint8), name).start()


class FastTextParser:
    """Reads the parts of a file in order, and checks each against the header and the size."""

    def __init__(self, data: Bytes, name: str) -> None:
        self._data = data
        self._name = name
        self._position = 0
        self._has_signature = data[:4].tobytes() == SIGNATURE

    def start(self) -> tuple[Header, int, int, int]:
        header = self._header()
        entries, words, labels, tokens = self._fields(_COUNTS)
        self._check(min(words, labels) >= 0 and entries == words + labels, "counts")
        self._check(labels > 0 or header.model != "supervised", "counts")
        return header, words, labels, tokens

    def file(self) -> FastTextFile:
        header, word_count, label_count, tokens = self.start()
        (kept,) = self._fields("<q") if self._has_signature else (-1,)
        words = self._dictionary(word_count, kind=0)
        labels = self._dictionary(label_count, kind=1)
        pruned = self._array("<i4", kept, 2).copy() if kept >= 0 else None
        is_quantised = self._flag()
        if pruned is not None:
            in_range = (pruned >= 0) & (pruned < (header.buckets, kept))
            self._check(is_quantised and bool(in_range.all()), "pruned buckets")
        rows = word_count + (header.buckets if pruned is None else kept)
        inputs = self._matrix(is_quantised, rows, header.vector_size)
        rows = label_count if header.model == "supervised" else word_count
        outputs = self._matrix(self._flag() and is_quantised, rows, header.vector_size)
        self._check(self._position == len(self._data), "size")
        return FastTextFile(header, words, labels, tokens, pruned, inputs, outputs)

    def _header(self) -> Header:
        version = self._fields("<2i")[1] if self._has_signature else 0
        if version > VERSION:
            raise InputError(
                f"{self._name} has version {version} of fastText's format, and the newest that "
                f"fastlm reads is {VERSION}: upgrade fastlm, or copy the file again"
            )
        raw: Any = Header(*self._fields(_HEADER))
        self._check(0 < raw.loss <= len(LOSSES) and 0 < raw.model <= len(MODELS), "loss or model")
        self._check(
            raw.vector_size > 0 and 0 <= raw.buckets <= MAX_BUCKETS, "dimensions or buckets"
        )
        self._check(0 <= max(raw.max_n, raw.word_ngrams) <= MAX_N, "longest n-gram")
        header = raw._replace(loss=LOSSES[raw.loss - 1], model=MODELS[raw.model - 1])
        # Old classifiers recorded a `max_n` that they did not use.
        is_unused = not header.buckets or (version < VERSION and header.model == "supervised")
        return header._replace(max_n=0) if is_unused else header

    def _dictionary(self, count: int, kind: int) -> Vocabulary:
        words, counts, kinds, size = parse_entries(self._data[self._position :], count)
        is_valid = (kinds == kind) & (counts >= 0)
        self._check(len(counts) == count and bool(is_valid.all()), "dictionary")
        self._position += size
        return Vocabulary(*words, counts)

    def _flag(self) -> bool:
        return self._has_signature and bool(self._fields("<B")[0])

    def _matrix(self, is_quantised: bool, rows: int, columns: int) -> Any:
        has_norms = is_quantised and self._flag()
        self._check(self._fields("<2q") == (rows, columns), "matrix shape")
        if not is_quantised:
            return self._array("<f4", rows, columns)
        matrix = self._quantised(self._fields("<i")[0], rows, columns)
        return replace(matrix, norms=self._quantised(rows, rows, 1)) if has_norms else matrix

    def _quantised(self, code_count: int, rows: int, columns: int) -> QuantisedMatrix:
        codes = self._array(np.uint8, code_count)
        size, subvectors, width, last_width = self._fields("<4i")
        covers_columns = 0 < last_width <= width and (subvectors - 1) * width + last_width == size
        self._check(covers_columns and size == columns and len(codes) == rows * subvectors, "codes")
        values = self._array("<f4", CENTROIDS * columns)
        codebooks = np.split(values, CENTROIDS * width * np.arange(1, subvectors))
        centroids = np.hstack([codebook.reshape(CENTROIDS, -1) for codebook in codebooks])
        return QuantisedMatrix(codes.reshape(rows, subvectors).copy(), centroids, width)

    def _fields(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self._array(np.uint8, struct.calcsize(layout)).data)

    def _array(self, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
        start = self._position
        self._position += math.prod(shape) * np.dtype(dtype).itemsize
        self._check(start <= self._position <= len(self._data), "size")
        return self._data[start : self._position].view(dtype).reshape(shape)

    def _check(self, is_valid: bool, part: str) -> None:
        if not is_valid:
            raise InputError(
                f"{self._name} is a fastText model that is cut short or damaged: wrong {part} at "
                f"byte {self._position:,} of {len(self._data):,}. Copy it again"
            )


def check_entries(words: Vocabulary) -> None:
    """Refuse a word that the format cannot hold."""
    refuse_bytes(
        words, b"\0", "has a NUL, which fastText's format cannot hold: save a .fastlm file"
    )


def write_fasttext(path: PathLike, model: FastTextFile) -> None:
    check_entries(model.words)
    check_entries(model.labels)
    with write_bytes(path) as file:
        dump_fasttext(file, model)


def dump_fasttext(file: IO[bytes], model: FastTextFile) -> None:
    header, words, labels, tokens, pruned, inputs, outputs = model
    codes: Any = {"loss": LOSSES.index(header.loss) + 1, "model": MODELS.index(header.model) + 1}
    file.write(SIGNATURE + struct.pack("<i", VERSION))
    file.write(struct.pack(_HEADER, *header._replace(**codes)))
    file.write(struct.pack(_COUNTS, len(words) + len(labels), len(words), len(labels), tokens))
    file.write(struct.pack("<q", -1 if pruned is None else len(pruned)))
    for kind, entries in enumerate((words, labels)):
        file.write(format_entries(entries.text, entries.offsets, entries.counts, kind))
    file.write(b"" if pruned is None else pruned.astype("<i4").tobytes())
    _write_matrix(file, inputs)
    _write_matrix(file, outputs)


def _write_matrix(file: IO[bytes], matrix: Any) -> None:
    if not isinstance(matrix, QuantisedMatrix):
        file.write(struct.pack("<?2q", False, *matrix.shape))
        for block in _row_blocks(*matrix.shape):
            file.write(np.ascontiguousarray(matrix[block], "<f4").data)
        return
    has_norms = matrix.norms is not None
    file.write(struct.pack("<2?2qi", True, has_norms, *matrix.shape, matrix.codes.size))
    for part in filter(None, (matrix, matrix.norms)):
        columns = part.shape[1]
        codebooks = np.split(part.centroids, range(part.width, columns, part.width), axis=1)
        file.write(part.codes.tobytes())
        file.write(struct.pack("<4i", columns, len(codebooks), part.width, codebooks[-1].shape[1]))
        file.writelines(codebook.astype("<f4").tobytes() for codebook in codebooks)


def _row_blocks(rows: int, columns: int) -> list[slice]:
    return slices(rows, max(1, _FLOATS_PER_BLOCK // columns))

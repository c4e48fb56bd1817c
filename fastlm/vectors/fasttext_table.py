"""The word vectors that a fastText file holds."""

from itertools import pairwise

import numpy as np

from fastlm._base.arrays import Int32s
from fastlm._base.errors import InputError
from fastlm._base.memory import require_memory
from fastlm._base.warning import warn
from fastlm._native.text.strings import pack
from fastlm.formats.fasttext import FastTextFile, QuantisedMatrix
from fastlm.formats.words import drop_empty_and_repeated
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.subword_rows import LazyWordVectors, NGramHasher, SubwordIndex, SubwordVectors
from fastlm.vectors.vector_table import VectorTable


def ngram_rows(file: FastTextFile) -> SubwordIndex:
    """Return the input row of each bucket that the file has kept."""
    header = file.header
    buckets, indices = [np.arange(header.buckets)] * 2 if file.pruned is None else file.pruned.T
    hashing = NGramHasher(max(header.min_n, 0), max(header.max_n, 0), header.buckets)
    rows = (len(file.words) + indices).astype(np.int32)
    return SubwordIndex(hashing, buckets.astype(np.uint32), rows, from_fasttext=True)


def decode_words(
    words: Vocabulary, name: str, encoding: str = "utf-8", errors: str = "strict"
) -> tuple[Vocabulary, Int32s]:
    """Decode words of any bytes, and drop empty and repeated ones. Return them and their rows."""
    if encoding not in ("utf-8", "utf8") or not _is_utf8(words):
        words = _decode(words, name, encoding, errors)
    words, rows = drop_empty_and_repeated(words, name)
    return words, rows.astype(np.int32)


def _is_utf8(words: Vocabulary) -> bool:
    try:
        str(words.text.data, "utf-8")
    except UnicodeDecodeError:
        return False
    first_bytes = words.text[words.offsets[words.offsets < len(words.text)]]
    return not (first_bytes & 0xC0 == 0x80).any()  # no word starts inside a character


def _decode(words: Vocabulary, name: str, encoding: str, errors: str) -> Vocabulary:
    text = words.text.tobytes()
    raw = [text[start:end] for start, end in pairwise(words.offsets.tolist())]
    # fastText splits its text as bytes, so even published models have a few broken words.
    handler = "backslashreplace" if errors == "strict" else errors
    decoded = [word.decode(encoding, handler) for word in raw]
    broken = [s for w, s in zip(raw, decoded, strict=True) if s != w.decode(encoding, "ignore")]
    if broken and errors == "strict":
        warn(
            f"{name} has {len(broken):,} words that are not valid {encoding}, such as "
            f"{broken[0][:40]!r}: their bad bytes are escaped, unless you name their `encoding`"
        )
    return Vocabulary(*pack(s.encode(errors="replace").decode() for s in decoded), words.counts)


def table_of(
    file: FastTextFile,
    name: str,
    *,
    mapped: bool,
    limit: int | None = None,
    encoding: str = "utf-8",
    errors: str = "strict",
) -> VectorTable:
    """Return the file's word vectors. Unless `mapped`, they keep no reference to the file."""
    matrix = file.inputs
    if isinstance(matrix, QuantisedMatrix):
        matrix = matrix.decode()
    elif not mapped:
        require_memory(matrix.nbytes, f"the rows of {name}", "open it with `mmap`")
        matrix = matrix.copy()
    is_read = matrix is not file.inputs
    if is_read and not np.isfinite([matrix.min(initial=0), matrix.max(initial=0)]).all():
        raise InputError(f"{name} has values that are not finite: it is damaged, or diverged")
    raw = file.words if limit is None else file.words.take(np.arange(min(limit, len(file.words))))
    words, rows = decode_words(raw, name, encoding, errors)
    center = np.zeros(matrix.shape[1], np.float32)
    subwords = SubwordVectors(ngram_rows(file), matrix, center, encoding)
    return VectorTable(words, LazyWordVectors(subwords, raw.take(rows), rows), subwords)

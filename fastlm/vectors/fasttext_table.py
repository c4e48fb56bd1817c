"""The word vectors that a fastText file holds."""

from itertools import pairwise

import numpy as np

from fastlm._base.arrays import Int32s
from fastlm._base.errors import InputError
from fastlm._base.memory import require_memory
from fastlm._base.warning import warn
from fastlm._native.text.strings import pack
from fastlm._native.text.tokens import find_all
from fastlm.formats.fasttext import FastTextFile
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.compression.product_quantisation import Quantised
from fastlm.vectors.subword_rows import ComposedRows, Hashing, NGramRows, Subwords
from fastlm.vectors.vector_table import VectorTable


def ngram_rows(file: FastTextFile) -> NGramRows:
    header, every = file.header, np.arange(file.header.buckets if file.pruned is None else 0)
    buckets, places = (every, every) if file.pruned is None else file.pruned.T
    hashing = Hashing(max(header.min_n, 0), max(header.max_n, 0), header.buckets)
    rows = (len(file.words) + places).astype(np.int32)
    return NGramRows(hashing, buckets.astype(np.uint32), rows, from_fasttext=True)


def readable(
    words: Vocabulary, name: str, encoding: str = "utf-8", errors: str = "strict"
) -> tuple[Vocabulary, Int32s]:
    """Spell words of any bytes as distinct strings. Return those, and where each was."""
    if encoding not in ("utf-8", "utf8") or not _is_utf8(words):
        words = _decoded(words, name, encoding, errors)
    places = np.flatnonzero(np.diff(words.offsets))
    kept = words if len(places) == len(words) else words.take(places)
    numbers = find_all(kept.text, kept.offsets, kept.text, kept.offsets)  # of the distinct ones
    places = places[np.diff(np.maximum.accumulate(numbers), prepend=-1) > 0]
    if len(places) < len(words):
        warn(
            f"{name} has {len(words) - len(places):,} words that are empty or repeat an earlier "
            "one: those are left out"
        )
        words = words.take(places)
    return words, places.astype(np.int32)


def _is_utf8(words: Vocabulary) -> bool:
    try:
        str(words.text.data, "utf-8")
    except UnicodeDecodeError:
        return False
    return not (words.text[words.offsets[words.offsets < len(words.text)]] & 0xC0 == 0x80).any()


def _decoded(words: Vocabulary, name: str, encoding: str, errors: str) -> Vocabulary:
    text = words.text.tobytes()
    raw = [text[start:end] for start, end in pairwise(words.offsets.tolist())]
    # fastText cuts its text at bytes, so even published models have a few broken words.
    spelt = [w.decode(encoding, "backslashreplace" if errors == "strict" else errors) for w in raw]
    broken = [s for w, s in zip(raw, spelt, strict=True) if s != w.decode(encoding, "ignore")]
    if broken and errors == "strict":
        warn(
            f"{name} has {len(broken):,} words that are not valid {encoding}, such as "
            f"{broken[0][:40]!r}: their bytes are spelt out so, unless you name their `encoding`"
        )
    return Vocabulary(*pack(word.encode(errors="replace").decode() for word in spelt), words.counts)


def table_of(
    file: FastTextFile,
    name: str,
    *,
    mapped: bool,
    limit: int | None = None,
    encoding: str = "utf-8",
    errors: str = "strict",
) -> VectorTable:
    """Unless it is `mapped`, the table keeps no hold on the file."""
    matrix = file.inputs
    if isinstance(matrix, Quantised) or not mapped:
        size = 4 * matrix.shape[0] * matrix.shape[1]
        require_memory(size, f"the rows of {name}", "open it with `mmap`")
        with np.errstate(all="ignore"):
            matrix = matrix[:] if isinstance(matrix, Quantised) else matrix.copy()
        if not np.isfinite([matrix.min(initial=0), matrix.max(initial=0)]).all():
            raise InputError(f"{name} has values that are not finite: it is damaged, or diverged")
    raw = file.words if limit is None else file.words.take(np.arange(min(limit, len(file.words))))
    words, own = readable(raw, name, encoding, errors)
    subwords = Subwords(ngram_rows(file), matrix, np.zeros(matrix.shape[1], np.float32), encoding)
    return VectorTable(words, ComposedRows(subwords, raw.take(own), own), subwords)

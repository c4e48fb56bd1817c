"""Words and their counts."""

import zlib
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlm._base.arrays import Bytes, Int32s, Int64s
from fastlm._base.crc32 import crc32
from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.memory import pass_over
from fastlm._base.readonly import ReadOnlyDict, ReadOnlyList, read_only
from fastlm._base.threads import run_in_threads
from fastlm._native.text import strings
from fastlm._native.text.tokens import Types, find_all, hash_all
from fastlm.io.container import Contents

Word = str | int

_SCANS_BEFORE_INDEX = 16  # together they cost a fraction of building the index
_TABLE_TYPES = 1 << 22  # more are not put in a table just to be checked


class Vocabulary:
    """Distinct words in the order of their ids, with their `counts`.

    Words are all strings or all integers. They are kept as packed UTF-8, and become Python objects
    only when asked for: most types of a large corpus never are. Make your own with `of`.
    """

    def __init__(self, text: Bytes, offsets: Int64s, counts: Int64s, integer: bool = False) -> None:
        self.text, self.offsets = read_only(text), read_only(offsets)
        self.counts, self.integer, self._scans = read_only(counts), integer, 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Vocabulary, (self.text, self.offsets, self.counts, self.integer)

    @staticmethod
    def of(words: Sequence[Word], counts: ArrayLike | None = None) -> "Vocabulary":
        """Make a vocabulary of given words. Counts that are not known are 0."""
        integer = len(words) > 0 and all(isinstance(word, int | np.integer) for word in words)
        integer = integer and not any(isinstance(word, bool) for word in words)
        if isinstance(words, str) or not (integer or all(isinstance(w, str) for w in words)):
            raise WrongTypeError("words must be a list of strings, or of integers")
        if "" in words:
            raise InputError("a word cannot be the empty string")
        counts = np.zeros(len(words), np.int64) if counts is None else _as_counts(counts)
        if counts.shape != (len(words),):
            raise InputError(f"there are {len(words):,} words and {counts.size:,} counts")
        try:
            vocabulary = Vocabulary(*strings.pack(map(str, words)), counts, integer)
        except UnicodeEncodeError as error:
            raise InputError(f"the word {error.object!r} is not valid Unicode") from error
        if len(set(words)) < len(words):
            again = next(w for i, w in enumerate(vocabulary.words) if vocabulary.index[w] != i)
            raise InputError(f"the word {again!r} is there twice")
        return vocabulary

    def __len__(self) -> int:
        return len(self.counts)

    def __iter__(self) -> Iterator[Word]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self.index

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} words>"

    @cached_property
    def words(self) -> list[Any]:
        """The word of each id."""
        words = strings.unpack(self.text, self.offsets)
        return ReadOnlyList(map(int, words) if self.integer else words)

    @cached_property
    def index(self) -> dict[Word, int]:
        """The id of each word."""
        return ReadOnlyDict(zip(self.words, range(len(self)), strict=True))

    def _as_key(self, word: Word | np.integer) -> Word:
        """Spell a word as ours are. Text spells integers as strings, so either finds the other."""
        if not isinstance(word, str):
            return int(word) if self.integer else str(word)
        is_number = self.integer and len(word) < 99 and word.removeprefix("-").isdecimal()
        return int(word) if is_number else word

    def find(self, word: Word) -> int | None:
        """Return a word's id. A few look-ups among millions of words do not wait for `index`."""
        if "index" in vars(self) or self.integer or self._scans >= _SCANS_BEFORE_INDEX:
            return self.index.get(word)
        if not isinstance(word, str):
            return None
        self._scans += 1
        spelling = word.encode(errors="surrogatepass")
        ids = np.flatnonzero(np.diff(self.offsets) == len(spelling))
        for place, byte in enumerate(spelling):
            if not len(ids := ids[self.text[self.offsets[ids] + place] == byte]):
                break
        return int(ids[0]) if len(ids) else None

    def take(self, ids: ArrayLike) -> "Vocabulary":
        """Return the words at `ids` with their counts, numbered anew in that order."""
        ids = np.ascontiguousarray(ids, np.int64)
        counts = self.counts[ids]
        return Vocabulary(*strings.take(self.text, self.offsets, ids), counts, self.integer)

    def ids_in(self, other: "Vocabulary") -> Int32s:
        """Return the id that each of our words has in `other`, or -1."""
        size = len(other)
        if np.array_equal(self.offsets[: size + 1], other.offsets) and np.array_equal(
            self.text[: len(other.text)], other.text
        ):  # a model's words are mostly the first types of its corpus
            ids = np.full(len(self), -1, np.int32)
            ids[:size] = np.arange(size)
            return ids
        return find_all(self.text, self.offsets, other.text, other.offsets)

    def plus(self, other: "Vocabulary") -> "Vocabulary":
        """Add the counts of `other`. Our words keep their ids, and its new words follow."""
        if len(self) and len(other) and self.integer != other.integer:
            raise WrongTypeError("words cannot mix strings and integers")
        ids = other.ids_in(self)
        counts = self.counts.copy()
        counts[ids[ids >= 0]] += other.counts[ids >= 0]
        old = Vocabulary(self.text, self.offsets, counts, self.integer)
        return joined([old, other.take(np.flatnonzero(ids < 0))])

    def _sorted_by_count(self) -> "Vocabulary":
        """Put the most frequent first. Ties keep their order."""
        return self.take(order_by_count(self.counts))

    @property
    def fingerprint(self) -> str:
        """A checksum of the words and their counts."""
        return streamed_fingerprint(self.text, self.offsets, self.counts)

    def _frequent(self, min_count: int, stop_words: Collection[Word] = ()) -> NDArray[np.bool_]:
        """Mark the words that are seen often enough and are no stop words."""
        kept = np.zeros(len(self), bool)  # whose pages cost nothing until they are written
        for part in pass_over(len(self), self.counts):
            if (often := self.counts[part] >= min_count).any():
                kept[part] = often
        kept[locate_words(stop_words, self)] = False
        return kept

    def _store(self, contents: Contents, prefix: str = "") -> None:
        contents.facts[prefix + "integer_words"] = self.integer
        contents.arrays[prefix + "word_bytes"] = self.text
        contents.arrays[prefix + "word_offsets"] = self.offsets
        contents.arrays[prefix + "word_counts"] = self.counts

    @staticmethod
    def _restore(contents: Contents, prefix: str = "") -> "Vocabulary":
        text = contents.array(prefix + "word_bytes", np.uint8, None)
        offsets = contents.offsets(prefix + "word_offsets", len(text))
        counts = contents.array(prefix + "word_counts", np.int64, len(offsets) - 1)
        vocabulary = Vocabulary(text, offsets, counts, contents.facts[prefix + "integer_words"])
        for part in pass_over(len(counts), text):
            cuts = offsets[part.start : part.stop + 1]
            if (np.diff(cuts) == 0).any() or (counts[part] < 0).any():
                raise ValueError("a word is empty, or its count is negative")
            str(text[cuts[0] : cuts[-1]].data, "utf-8")  # raises a ValueError
            if (text[cuts[:-1]] & 0xC0 == 0x80).any():
                raise ValueError("a word starts inside a character")
        if _has_repeats(vocabulary):
            raise ValueError("a word is there twice")
        return vocabulary


def _has_repeats(words: Vocabulary) -> bool:
    if words.integer and not _are_plain_integers(words):  # "7" and "07" are one integer
        return len(words.index) < len(words)
    if len(words) > _TABLE_TYPES:
        words = words.take(_sharing_hashes(words))
    return len(Types.of(words.text, words.offsets)) < len(words)


def _are_plain_integers(words: Vocabulary) -> bool:
    cuts = (words.offsets[p.start : p.stop + 1] for p in pass_over(len(words), words.text))
    spellings = map(partial(strings.unpack, words.text), cuts)
    return all(each == list(map(str, map(int, each))) for each in spellings)


def _sharing_hashes(words: Vocabulary) -> Int64s:
    """Find the words whose hash another has too. That takes a tenth of a table's memory."""

    def hashes(part: slice) -> NDArray[np.uint64]:
        return hash_all(words.text, words.offsets[part.start : part.stop + 1])

    every = np.empty(len(words), np.uint64)
    for part in pass_over(len(words), words.text):
        every[part] = hashes(part)
    every.sort()
    if not len(shared := every[1:][every[1:] == every[:-1]]):
        return np.zeros(0, np.int64)
    parts = pass_over(len(words), words.text)
    return np.concatenate([np.flatnonzero(np.isin(hashes(p), shared)) + p.start for p in parts])


def joined(pieces: Sequence[Vocabulary], threads: int = 1) -> Vocabulary:
    """Put vocabularies that have no word in common one after another."""
    *ids, types = accumulate(map(len, pieces), initial=0)
    *starts, size = accumulate((len(piece.text) for piece in pieces), initial=0)
    text, counts = np.empty(size, np.uint8), np.empty(types, np.int64)
    offsets = np.zeros(types + 1, np.int64)

    def place(piece: Vocabulary, first: int, start: int) -> None:
        text[start : start + len(piece.text)] = piece.text
        counts[first : first + len(piece)] = piece.counts
        np.add(piece.offsets[1:], start, out=offsets[first + 1 : first + 1 + len(piece)])

    places = (partial(place, *each) for each in zip(pieces, ids, starts, strict=True))
    run_in_threads(places, min(threads, len(pieces)))
    return Vocabulary(text, offsets, counts, any(piece.integer for piece in pieces))


def locate(words: Vocabulary, types: Vocabulary) -> tuple[Int64s, Int32s]:
    """Find a few words among any number of types. Return their ids there, ascending, and here."""
    table = Types.of(words.text, words.offsets)
    there, here = [np.zeros(0, np.int64)], [np.zeros(0, np.int32)]
    for part in pass_over(len(types) if len(words) else 0, types.text, types.offsets):
        ids = table.find_all(types.text, types.offsets[part.start : part.stop + 1])
        there.append(np.flatnonzero(ids >= 0) + part.start)
        here.append(ids[ids >= 0])
    return np.concatenate(there), np.concatenate(here)


def locate_words(words: Collection[Word], types: Vocabulary) -> Int64s:
    """Return the ids of those `words` that are among the types, ascending."""
    return locate(Vocabulary.of(list({str(word) for word in words})), types)[0]


def first_marked(marks: NDArray[np.bool_], most: int | None) -> Int64s:
    """Return the places of the first `most` marks, without listing all others."""
    found, size = [np.zeros(0, np.int64)], 0
    for part in pass_over(len(marks)):
        if most is None or size < most:
            found.append(np.flatnonzero(marks[part]) + part.start)
            size += len(found[-1])
    return np.concatenate(found)[:most]


def streamed_fingerprint(*arrays: NDArray[Any]) -> str:
    """Return `fingerprint_of` the arrays, without holding those that are mapped."""
    checksums = [0] * len(arrays)
    for number, array in enumerate(arrays):
        for part in pass_over(len(array), array):
            checksums[number] = zlib.crc32(array[part].data, checksums[number])
    return "".join(f"{checksum:08x}" for checksum in checksums)


def fingerprint_of(*arrays: NDArray[Any], threads: int = 1) -> str:
    return "".join(f"{crc32(array, threads):08x}" for array in arrays)


def order_by_count(counts: NDArray[np.int64]) -> NDArray[np.intp]:
    """A stable sort, largest first. NumPy sorts 16 bits in linear time, and few counts are more."""
    capped = np.minimum(counts, 0xFFFF).astype(np.uint16)
    order = np.argsort(~capped, kind="stable")
    top = order[: np.count_nonzero(capped == 0xFFFF)]
    top[:] = top[np.argsort(-counts[top], kind="stable")]
    return order


def _as_counts(counts: ArrayLike) -> Int64s:
    try:
        with np.errstate(invalid="raise"):
            whole = np.array(counts, np.int64)
    except (TypeError, ValueError, ArithmeticError) as error:
        raise InputError("`counts` must be integers below 2^63, one for each word") from error
    if (whole < 0).any():
        raise InputError(f"`counts` cannot be negative, and one is {whole.min():,}")
    return whole

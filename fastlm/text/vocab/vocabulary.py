"""Words and their counts."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlm._base.arrays import Bytes, Int32s, Int64s
from fastlm._base.crc32 import crc32
from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.pages import scan_slices
from fastlm._base.readonly import read_only
from fastlm._base.threads import run_in_threads
from fastlm._native.readonly import ReadOnlyDict, ReadOnlyList
from fastlm._native.text import strings
from fastlm._native.text.reader import StringTable
from fastlm._native.text.tokens import hash_all
from fastlm.io.container import Contents, container_bytes
from fastlm.io.dataframes import plain_column
from fastlm.io.saved import from_pickle

Word = str | int

_SCANS_BEFORE_TABLE = 8  # together they cost about as much as building the hash table
QUICK_TO_HASH = 1 << 15  # words; fewer are hashed within a millisecond
_MAX_TABLE_WORDS = 1 << 22  # more are not put in a hash table just to find duplicates
_MAX_UINT16 = 0xFFFF
_MAX_DIGITS = 98  # `int` refuses a very long string


class Vocabulary:
    """Distinct words with their counts, in the order of their ids.

    Corpora and models have one as `vocabulary`. Make your own with `Vocabulary.of`; the constructor
    checks nothing. Words are all strings or all integers. They are kept as packed UTF-8, and become
    Python objects only when asked for.

    Args:
        text: the UTF-8 of all words, as one uint8 array.
        offsets: word i is `text[offsets[i]:offsets[i + 1]]`. The array is int64.
        counts: how often each word occurs, as an int64 array.
        integer: whether the words are integers, which `text` holds as decimal digits.

    Example:
        >>> import fastlm
        >>> vocabulary = fastlm.Vocabulary.of(["the", "ox"], counts=[5, 2])
        >>> vocabulary.index["ox"], vocabulary.counts.tolist()
        (1, [5, 2])
    """

    def __init__(self, text: Bytes, offsets: Int64s, counts: Int64s, integer: bool = False) -> None:
        self.text = read_only(text)
        self.offsets = read_only(offsets)
        self.counts = read_only(counts)
        self.integer = integer
        self._scans = 0

    @staticmethod
    def of(words: Sequence[Word], counts: ArrayLike | None = None) -> "Vocabulary":
        """Make a vocabulary of given words.

        Args:
            words: distinct strings, or distinct integers.
            counts: one for each word. By default they are 0.

        Returns:
            The words, with ids in the given order.

        Raises:
            InputError: if a word is empty, repeated or invalid Unicode, or the counts do not fit.
            WrongTypeError: if the words are not all strings or all integers.
        """
        words = plain_column(words)
        integer = len(words) > 0 and all(map(_is_integer, words))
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
            repeated = next(w for i, w in enumerate(vocabulary.words) if vocabulary.index[w] != i)
            raise InputError(f"the word {repeated!r} is there twice")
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
        """The word of each id, as a read-only list."""
        words = strings.unpack(self.text, self.offsets)
        return ReadOnlyList(map(int, words) if self.integer else words)

    @cached_property
    def index(self) -> dict[Word, int]:
        """The id of each word, as a read-only dict."""
        return ReadOnlyDict(zip(self.words, range(len(self)), strict=True))

    @cached_property
    def _table(self) -> StringTable:
        """The hash table that all readers of these words share."""
        return StringTable.of(self.text, self.offsets)

    @property
    def fingerprint(self) -> str:
        """A checksum of the words and their counts."""
        return fingerprint_of(self.text, self.offsets, self.counts, release=True)

    def find(self, word: Word) -> int | None:
        """Look a word up. The first few calls scan the words, and so wait for no hash table.

        Args:
            word: the word, exactly as it is stored.

        Returns:
            Its id, or None if it is unknown.
        """
        if "index" in vars(self) or self.integer:
            return self.index.get(word)
        if not isinstance(word, str):
            return None
        if "_table" in vars(self) or self._scans >= _SCANS_BEFORE_TABLE:
            id = self._table.id_of(word)
            return None if id < 0 else id
        self._scans += 1
        encoded = word.encode(errors="surrogatepass")
        candidates = np.flatnonzero(np.diff(self.offsets) == len(encoded))
        for position, byte in enumerate(encoded):
            if not len(candidates):
                break
            candidates = candidates[self.text[self.offsets[candidates] + position] == byte]
        return int(candidates[0]) if len(candidates) else None

    def take(self, ids: ArrayLike) -> "Vocabulary":
        """Select words by their ids.

        Args:
            ids: distinct ids of this vocabulary.

        Returns:
            Those words with their counts, numbered from 0 in that order.

        Raises:
            IndexError: if an id is out of range.
        """
        ids = np.ascontiguousarray(ids, np.int64)
        counts = self.counts[ids]
        return Vocabulary(*strings.take(self.text, self.offsets, ids), counts, self.integer)

    def ids_in(self, other: "Vocabulary") -> Int32s:
        """Look all of these words up in another vocabulary.

        Args:
            other: the vocabulary to search.

        Returns:
            For each of these words, its id in `other`, or -1.
        """
        size = len(other)
        # A model's words are mostly the first words of its corpus.
        same_offsets = np.array_equal(self.offsets[: size + 1], other.offsets)
        if same_offsets and np.array_equal(self.text[: len(other.text)], other.text):
            ids = np.full(len(self), -1, np.int32)
            ids[:size] = np.arange(size)
            return ids
        table = vars(other).get("_table") or StringTable.of(other.text, other.offsets)
        return table.find_all(self.text, self.offsets)

    def plus(self, other: "Vocabulary") -> "Vocabulary":
        """Add up two vocabularies.

        Args:
            other: the words and counts to add.

        Returns:
            A vocabulary with the summed counts. These words keep their ids, and new ones follow.

        Raises:
            WrongTypeError: if one has strings and the other integers.
        """
        if len(self) and len(other) and self.integer != other.integer:
            raise WrongTypeError("words cannot mix strings and integers")
        ids = other.ids_in(self)
        counts = self.counts.copy()
        counts[ids[ids >= 0]] += other.counts[ids >= 0]
        known = Vocabulary(self.text, self.offsets, counts, self.integer)
        return concatenate([known, other.take(np.flatnonzero(ids < 0))])

    def _as_key(self, word: Word | np.integer) -> Word:
        """Convert a word to the type of ours, so that 7 and "7" find each other."""
        if not isinstance(word, str):
            return int(word) if self.integer else str(word)
        is_number = self.integer and len(word) <= _MAX_DIGITS and word.removeprefix("-").isdecimal()
        return int(word) if is_number else word

    def _sorted_by_count(self) -> "Vocabulary":
        """Put the most frequent first. Ties keep their order."""
        return self.take(order_by_count(self.counts))

    def _frequent(self, min_count: int, stop_words: Collection[Word] = ()) -> NDArray[np.bool_]:
        """Return a mask of the words that reach `min_count` and are no stop words."""
        mask = np.zeros(len(self), bool)  # its pages cost nothing until they are written
        for span in scan_slices(len(self), self.counts):
            frequent = self.counts[span] >= min_count
            if frequent.any():
                mask[span] = frequent
        mask[locate_words(stop_words, self)] = False
        return mask

    def _store(self, contents: Contents, prefix: str = "") -> None:
        contents.facts[prefix + "integer_words"] = self.integer
        contents.arrays[prefix + "word_bytes"] = self.text
        contents.arrays[prefix + "word_offsets"] = self.offsets
        contents.arrays[prefix + "word_counts"] = self.counts

    @staticmethod
    def _restore(contents: Contents, prefix: str = "", *, validate: bool = True) -> "Vocabulary":
        text = contents.array(prefix + "word_bytes", np.uint8, None)
        offsets = contents.offsets(prefix + "word_offsets", len(text))
        counts = contents.array(prefix + "word_counts", np.int64, len(offsets) - 1)
        vocabulary = Vocabulary(text, offsets, counts, contents.facts[prefix + "integer_words"])
        if validate:
            _validate(vocabulary)
        if validate and (contents.is_verified or len(vocabulary) < QUICK_TO_HASH):
            _require_distinct(vocabulary)
        return vocabulary

    def __reduce__(self) -> tuple[Any, ...]:
        contents = Contents("vocabulary")
        self._store(contents)
        return from_pickle, ("Vocabulary", container_bytes(contents), None)

    @staticmethod
    def _from_contents(contents: Contents, _: object) -> "Vocabulary":
        """Unpickle. A pickle is trusted anyway, and a cluster sends many large ones."""
        return Vocabulary._restore(contents, validate=False)


def _validate(words: Vocabulary) -> None:
    """Raise a ValueError unless a file's words are non-empty and valid."""
    for span in scan_slices(len(words), words.text):
        offsets = words.offsets[span.start : span.stop + 1]
        if (np.diff(offsets) == 0).any() or (words.counts[span] < 0).any():
            raise ValueError("a word is empty, or its count is negative")
        str(words.text[offsets[0] : offsets[-1]].data, "utf-8")  # raises a ValueError
        if (words.text[offsets[:-1]] & 0xC0 == 0x80).any():
            raise ValueError("a word starts inside a character")
        digits = strings.unpack(words.text, offsets) if words.integer else []
        if digits != list(map(str, map(int, digits))):  # "07" would be a second 7
            raise ValueError("a word is not a plain integer")


def _require_distinct(words: Vocabulary) -> None:
    if len(words) > _MAX_TABLE_WORDS:
        words = words.take(_hash_collisions(words))
    if len(StringTable.of(words.text, words.offsets)) < len(words):
        raise ValueError("a word is there twice")


def _hash_collisions(words: Vocabulary) -> Int64s:
    """Find the words whose hash another has too. That takes a tenth of a hash table's memory."""

    def hash_span(span: slice) -> NDArray[np.uint64]:
        return hash_all(words.text, words.offsets[span.start : span.stop + 1])

    hashes = np.empty(len(words), np.uint64)
    for span in scan_slices(len(words), words.text):
        hashes[span] = hash_span(span)
    hashes.sort()
    repeated = hashes[1:][hashes[1:] == hashes[:-1]]
    spans = scan_slices(len(words) if len(repeated) else 0, words.text)
    found = [np.flatnonzero(np.isin(hash_span(span), repeated)) + span.start for span in spans]
    return np.concatenate([np.zeros(0, np.int64), *found])


def concatenate(pieces: Sequence[Vocabulary], threads: int = 1) -> Vocabulary:
    """Put vocabularies that have no word in common one after another."""
    *first_ids, size = accumulate(map(len, pieces), initial=0)
    *first_bytes, text_size = accumulate((len(piece.text) for piece in pieces), initial=0)
    text = np.empty(text_size, np.uint8)
    offsets = np.zeros(size + 1, np.int64)
    counts = np.empty(size, np.int64)

    def copy(piece: Vocabulary, id: int, byte: int) -> None:
        text[byte : byte + len(piece.text)] = piece.text
        counts[id : id + len(piece)] = piece.counts
        np.add(piece.offsets[1:], byte, out=offsets[id + 1 : id + 1 + len(piece)])

    tasks = (partial(copy, *task) for task in zip(pieces, first_ids, first_bytes, strict=True))
    run_in_threads(tasks, min(threads, len(pieces)))
    return Vocabulary(text, offsets, counts, any(piece.integer for piece in pieces))


def locate(few: Vocabulary, many: Vocabulary) -> tuple[Int64s, Int32s]:
    """Return the ids of the common words in `many`, ascending, and then in `few`.

    Only `few` is put in a hash table, so `many` may be larger than memory.
    """
    table = StringTable.of(few.text, few.offsets)
    in_many = [np.zeros(0, np.int64)]
    in_few = [np.zeros(0, np.int32)]
    for span in scan_slices(len(many) if len(few) else 0, many.text, many.offsets):
        ids = table.find_all(many.text, many.offsets[span.start : span.stop + 1])
        in_many.append(np.flatnonzero(ids >= 0) + span.start)
        in_few.append(ids[ids >= 0])
    return np.concatenate(in_many), np.concatenate(in_few)


def locate_words(words: Collection[Word], vocabulary: Vocabulary) -> Int64s:
    """Return the ids of those `words` that are in the vocabulary, ascending."""
    return locate(Vocabulary.of(list({str(word) for word in words})), vocabulary)[0]


def first_nonzero(mask: NDArray[np.bool_], limit: int | None) -> Int64s:
    """Return `np.flatnonzero(mask)[:limit]`, without listing all the other indices."""
    if limit is None:
        return np.flatnonzero(mask)
    found = np.zeros(0, np.int64)
    for span in scan_slices(len(mask)):
        if len(found) < limit:
            found = np.append(found, np.flatnonzero(mask[span]) + span.start)
    return found[:limit]


def fingerprint_of(*arrays: NDArray[Any], threads: int = 1, release: bool = False) -> str:
    return "".join(f"{crc32(array, threads, release):08x}" for array in arrays)


def order_by_count(counts: Int64s) -> NDArray[np.intp]:
    """A stable argsort, largest first. NumPy radix-sorts 16 bits, and few counts need more."""
    capped = np.minimum(counts, _MAX_UINT16).astype(np.uint16)
    order = np.argsort(~capped, kind="stable")
    top = order[: np.count_nonzero(capped == _MAX_UINT16)]
    top[:] = top[np.argsort(-counts[top], kind="stable")]
    return order


def _is_integer(word: object) -> bool:
    return isinstance(word, int | np.integer) and not isinstance(word, bool)


def _as_counts(counts: ArrayLike) -> Int64s:
    try:
        with np.errstate(invalid="raise"):
            integers = np.array(counts, np.int64)
    except (TypeError, ValueError, ArithmeticError) as error:
        raise InputError("`counts` must be integers below 2^63, one for each word") from error
    if (integers < 0).any():
        raise InputError(f"`counts` cannot be negative, and one is {integers.min():,}")
    return integers

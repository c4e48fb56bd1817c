"""The one pass over the text: from pieces to ids, sentence offsets and a vocabulary."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.gather import gather, new_part
from fastlm._base.memory import parse_budget, pass_over, spare_memory
from fastlm._base.progress import progress_bar
from fastlm._base.spool import Spool, check_temp_dir
from fastlm._base.threads import count_threads, map_in_threads, map_slices
from fastlm._native.text.tokens import Block, Census, Claims, release_memory, renumber
from fastlm.io.container import Contents
from fastlm.io.files import PathLike
from fastlm.text.sources.spans import Span
from fastlm.text.vocab.external_merge import Runs
from fastlm.text.vocab.vocabulary import Vocabulary, joined, order_by_count

MAX_TOKEN_BYTES = 1 << 20
SPOOL_BYTES = 128 << 20
LEAST_WORKING_BYTES = 64 << 20
_LATER_RUN_BYTES = 256 << 20
_TAKEN_TYPES = 1 << 15  # by one thread at a time
_CHECKED_TYPES = 1 << 24  # of a saved corpus, in one pass over its ids
_RENUMBER_TOKENS = 1 << 21
_RELEASE_TOKENS = 1 << 22  # for less, handing memory back is not worth its time

Piece = str | Span | Block


class Encoded(NamedTuple):
    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    vocabulary: Vocabulary

    def store(self, contents: Contents, prefix: str = "") -> None:
        contents.arrays.update({prefix + "ids": self.ids, prefix + "offsets": self.offsets})
        self.vocabulary._store(contents, prefix)

    @staticmethod
    def restore(contents: Contents, prefix: str = "") -> "Encoded":
        """Native code sizes its buffers by the counts, so a file's must be true."""
        ids = contents.array(prefix + "ids", np.int32, None)
        vocabulary = Vocabulary._restore(contents, prefix)
        _check_counts(ids, vocabulary.counts)
        return Encoded(ids, contents.offsets(prefix + "offsets", len(ids)), vocabulary)


def _check_counts(ids: NDArray[np.int32], counts: NDArray[np.int64]) -> None:
    if len(counts) <= _CHECKED_TYPES:
        inside = not len(ids) or ids.view(np.uint32).max() < len(counts)
        are_true = inside and (tally(ids, len(counts)) == counts).all()
    else:
        starts = range(0, len(counts), _CHECKED_TYPES)
        found = [_matching_tokens(ids, at, counts[at : at + _CHECKED_TYPES]) for at in starts]
        are_true = min(found) >= 0 and sum(found) == len(ids)
    if not are_true:
        raise ValueError("an id is outside the vocabulary, or the counts are not the tokens'")


def _matching_tokens(ids: NDArray[np.int32], first: int, counts: NDArray[np.int64]) -> int:
    """Return how many tokens the types from `first` on have, or -1 if their counts are false."""
    found = np.zeros(len(counts), np.int64)
    for part in pass_over(len(ids), ids):
        own = ids[part].view(np.uint32) - np.uint32(first)
        np.add.at(found, own[own < len(counts)], 1)
    return int(found.sum()) if (found == counts).all() else -1


def tally(ids: NDArray[np.integer], size: int) -> NDArray[np.int64]:
    """Count each id below `size`. `bincount` alone would copy them all as int64."""
    counts, step = np.zeros(size, np.int64), max(1 << 20, size)
    for start in range(0, len(ids), step):
        counts += np.bincount(ids[start : start + step], minlength=size)
    return counts


class Resources(NamedTuple):
    """What a pass over a corpus may use."""

    threads: int
    memory: int
    temp_dir: PathLike | None

    @staticmethod
    def of(workers: int, memory: int | str | None, temp_dir: PathLike | None) -> "Resources":
        check_temp_dir(temp_dir)
        budget = spare_memory() // 2 if memory is None else parse_budget(memory)
        return Resources(count_threads(workers), budget, temp_dir)

    @property
    def spool_bytes(self) -> int:
        """Ids that take more go to a file."""
        return min(SPOOL_BYTES, self.memory // 4)

    @property
    def working_memory(self) -> int:
        """For tables, which would only be slow in less than Python itself takes."""
        return max(self.memory, LEAST_WORKING_BYTES)

    @property
    def room_for_types(self) -> int:
        return self.working_memory - self.spool_bytes

    def can_hold(self, types: Vocabulary) -> bool:
        """Say if tables with an entry for each of these types fit in the budget."""
        return 128 * len(types) + 3 * len(types.text) <= self.room_for_types  # as in a census

    @contextmanager
    def spools(self) -> Iterator[tuple[Spool, Spool]]:
        """Open a spool for ids, and one for the offsets of sentences."""
        with (
            Spool(np.int32, self.spool_bytes, self.temp_dir) as ids,
            Spool(np.int64, self.spool_bytes // 4, self.temp_dir) as offsets,
        ):
            offsets.extend(np.zeros(1))
            yield ids, offsets


class _Merged(NamedTuple):
    """What is left of a block once a thread has counted it."""

    keys: NDArray[np.int32]
    ends: NDArray[np.int64]
    claims: Claims
    longest: int
    has_strings: bool
    has_integers: bool


def encode(
    pieces: Iterable[Any], scan: Callable[[Any], Block], resources: Resources, bar: Any
) -> Encoded:
    """`scan` makes a block of any piece that is none yet."""
    with Runs(resources.working_memory, resources.threads, resources.temp_dir) as runs:
        encoded, places = _count(pieces, scan, resources, bar, runs)
        if is_large := len(encoded.ids) > _RELEASE_TOKENS or len(runs) > 0:
            release_memory()  # the census's, before renumbering maps in all the ids
        if len(runs):
            show = not bar.disable
            bar.close()
            with progress_bar("merging", total=None, unit="steps", show=show) as steps:
                types = runs.merge(encoded.ids, encoded.vocabulary.integer, steps)
            encoded = encoded._replace(vocabulary=types)
        else:
            encoded = sort_by_count(encoded, resources.threads, places)
    if is_large:
        release_memory()
    return encoded


def _count(
    pieces: Iterable[Any], scan: Callable[[Any], Block], resources: Resources, bar: Any, runs: Runs
) -> tuple[Encoded, NDArray[np.int32]]:
    """Return the tokens as keys, the types as they first appear, and each key's place there.

    Each time that the census fills its budget, its types become one of the `runs` and a new one
    starts. If that happened, they hold all the types.
    """
    census, tokens, has_strings, has_integers = Census(), 0, False, False
    numbered, room = enumerate(pieces), resources.room_for_types

    def merge(numbered: tuple[int, Any]) -> _Merged:
        number, piece = numbered
        block = piece if isinstance(piece, Block) else scan(piece)
        claims = census.merge(block, number, keys := new_part(block.token_count))
        kinds = block.has_strings, block.has_integers
        return _Merged(keys, block.sentence_ends(), claims, block.types.longest, *kinds)

    def until_full() -> Iterator[tuple[int, Any]]:
        while census.nbytes <= room and (piece := next(numbered, None)):
            yield piece

    def merged() -> Generator[_Merged, None, None]:
        nonlocal census, room
        while True:
            yield from map_in_threads(merge, until_full(), resources.threads, ahead=1)
            is_full = census.nbytes > room
            if is_full or len(runs):
                run = listed_types(census, resources.threads)
                if len(runs):
                    census.clear()
                else:  # a smaller table is faster, and leaves room for writing it out
                    census, room = Census(), min(room // 4, _LATER_RUN_BYTES)
                release_memory()
                runs.add(*run, tokens)
                del run
            if not is_full:
                return

    def admit(blocks: Iterable[_Merged], offsets: Spool) -> Iterator[NDArray[np.int32]]:
        nonlocal tokens, has_strings, has_integers
        for block in blocks:
            census.admit(block.claims)
            _check_length(block.longest, offsets.size)
            has_strings |= block.has_strings
            has_integers |= block.has_integers
            if has_strings and has_integers:
                raise WrongTypeError("tokens mix strings and integers: make them all one type")
            offsets.extend(block.ends + tokens)
            tokens += len(block.keys)
            bar.update(len(block.keys))
            yield block.keys

    with resources.spools() as (_, offsets), closing(merged()) as blocks:
        parts = admit(blocks, offsets)
        keys = gather(parts, resources.spool_bytes, resources.temp_dir, resources.threads)
        types, places = listed_types(census, resources.threads, has_integers)
        return Encoded(keys, offsets.finish(), types), places


def listed_types(
    census: Census, threads: int, integer: bool = False
) -> tuple[Vocabulary, NDArray[np.int32]]:
    """Return the types as they first appear, and each key's place among them."""
    size, places = len(census), np.zeros(census.key_limit, np.int32)
    offsets, counts = np.zeros(size + 1, np.int64), np.empty(size, np.int64)
    text, sizes = np.empty(census.text_size, np.uint8), offsets[1:]
    map_slices(lambda p: census.measure(p, sizes, counts, places), size, _TAKEN_TYPES, threads)
    np.cumsum(sizes, out=sizes)
    map_slices(lambda p: census.spell(p, offsets, text), size, _TAKEN_TYPES, threads)
    return Vocabulary(text, offsets, counts, integer), places


def invalid_unicode(error: UnicodeEncodeError) -> InputError:
    around = error.object[max(0, error.start - 20) : error.start + 20]
    return InputError(f"the text {around!r} is not valid Unicode: decode it anew")


def _check_length(longest: int, sentence: int) -> None:
    if longest > MAX_TOKEN_BYTES:
        raise InputError(
            f"a token at or after sentence {sentence:,} has {longest:,} bytes, and the limit "
            f"is {MAX_TOKEN_BYTES:,}: remove it, or choose a `tokenizer` that cuts it, such as "
            "words or chinese"
        )


def sort_by_count(
    encoded: Encoded, threads: int, types: NDArray[np.int32] | None = None
) -> Encoded:
    """Renumber in place, the most frequent type first. Ties keep their order.

    `types` gives each id's place in the vocabulary, if that is not the id itself, and is used up.
    """
    ids, offsets, vocabulary = encoded
    order = order_by_count(vocabulary.counts)
    new_ids = np.empty(len(order), np.int32)

    def take(part: slice) -> Vocabulary:
        new_ids[order[part]] = np.arange(part.start, part.stop, dtype=np.int32)
        return vocabulary.take(order[part])

    pieces = map_slices(take, len(order), _TAKEN_TYPES, threads)
    if types is not None:
        _renumber(types, new_ids, _TAKEN_TYPES, threads)
    _renumber(ids, new_ids if types is None else types, _RENUMBER_TOKENS, threads)
    return Encoded(ids, offsets, joined(pieces, threads) if pieces else vocabulary)


def _renumber(ids: NDArray[np.int32], new_ids: NDArray[np.int32], step: int, threads: int) -> None:
    map_slices(lambda part: renumber(ids[part], new_ids), len(ids), step, threads)

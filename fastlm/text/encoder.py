"""The one pass over the text: from pieces to ids, sentence offsets and a vocabulary."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.container import Contents
from fastlm._base.errors import InputError, MemoryLimitError, WrongTypeError
from fastlm._base.files import PathLike
from fastlm._base.gather import gather, new_part
from fastlm._base.memory import describe_size, parse_budget, spare_memory
from fastlm._base.spool import Spool, check_temp_dir
from fastlm._base.threads import count_threads, map_in_threads, map_slices
from fastlm._native.text.tokens import Block, Census, Claims, release_memory, renumber
from fastlm.text.spans import Span
from fastlm.text.vocabulary import Vocabulary, order_by_count

MAX_TOKEN_BYTES = 1 << 20
SPOOL_BYTES = 128 << 20
_RENUMBER_TOKENS = 1 << 21
_RELEASE_TOKENS = 1 << 22  # for less, handing memory back is not worth its time

Piece = str | Span | Block


class Encoded(NamedTuple):
    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    vocabulary: Vocabulary

    def store(self, contents: Contents, prefix: str = "") -> None:
        contents.arrays.update({prefix + "ids": self.ids, prefix + "offsets": self.offsets})
        self.vocabulary.store(contents, prefix)

    @staticmethod
    def restore(contents: Contents, prefix: str = "") -> "Encoded":
        """Native code sizes its buffers by the counts, so a file's must be true."""
        ids = contents.array(prefix + "ids", np.int32, None)
        vocabulary = Vocabulary.restore(contents, prefix)
        if len(ids) and ids.view(np.uint32).max() >= len(vocabulary):
            raise ValueError("an id is outside the vocabulary")
        if (tally(ids, len(vocabulary)) != vocabulary.counts).any():
            raise ValueError("the counts are not those of the tokens")
        return Encoded(ids, contents.offsets(prefix + "offsets", len(ids)), vocabulary)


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
    pieces: Iterable[Piece], scan: Callable[[str | Span], Block], resources: Resources, bar: Any
) -> Encoded:
    encoded, places = _count(pieces, scan, resources, bar)
    if is_large := len(encoded.ids) > _RELEASE_TOKENS:
        release_memory()  # the census's, before renumbering maps in all the ids
    encoded = sort_by_count(encoded, resources.threads, places)
    if is_large:
        release_memory()
    return encoded


def _count(
    pieces: Iterable[Piece], scan: Callable[[str | Span], Block], resources: Resources, bar: Any
) -> tuple[Encoded, NDArray[np.int32]]:
    """Return the tokens as keys, the types as they first appear, and each key's place there."""
    census, has_strings, has_integers = Census(), False, False

    def merge(numbered: tuple[int, Piece]) -> _Merged:
        number, piece = numbered
        block = piece if isinstance(piece, Block) else scan(piece)
        claims = census.merge(block, number, keys := new_part(block.token_count))
        kinds = block.has_strings, block.has_integers
        return _Merged(keys, block.sentence_ends(), claims, block.types.longest, *kinds)

    def admit(blocks: Iterable[_Merged], offsets: Spool) -> Iterator[NDArray[np.int32]]:
        nonlocal has_strings, has_integers
        tokens = 0
        for block in blocks:
            census.admit(block.claims)
            _check_limits(block.longest, census, resources.memory, offsets.size)
            has_strings |= block.has_strings
            has_integers |= block.has_integers
            if has_strings and has_integers:
                raise WrongTypeError("tokens mix strings and integers: make them all one type")
            offsets.extend(block.ends + tokens)
            tokens += len(block.keys)
            bar.update(len(block.keys))
            yield block.keys

    blocks = map_in_threads(merge, enumerate(pieces), resources.threads, ahead=1)
    with resources.spools() as (_, offsets), closing(blocks):
        parts = admit(blocks, offsets)
        keys = gather(parts, resources.spool_bytes, resources.temp_dir, resources.threads)
        types, places = census.finish()
        return Encoded(keys, offsets.finish(), Vocabulary(*types, has_integers)), places


def invalid_unicode(error: UnicodeEncodeError) -> InputError:
    around = error.object[max(0, error.start - 20) : error.start + 20]
    return InputError(f"the text {around!r} is not valid Unicode: decode it anew")


def _check_limits(longest: int, types: Census, memory: int, sentence: int) -> None:
    if longest > MAX_TOKEN_BYTES:
        raise InputError(
            f"a token at or after sentence {sentence:,} has {longest:,} bytes, and the limit "
            f"is {MAX_TOKEN_BYTES:,}: remove it, or choose a `tokenizer` that cuts it, such as "
            "words or chinese"
        )
    if 2 * types.nbytes > memory:  # growing the table, and sorting it, hold it twice
        raise MemoryLimitError(
            f"counting the first {len(types):,} distinct tokens has used up the `memory` budget of "
            f"{describe_size(memory)}: raise it"
        )


def sort_by_count(
    encoded: Encoded, threads: int, types: NDArray[np.int32] | None = None
) -> Encoded:
    """Renumber in place, the most frequent type first. Ties keep their order.

    `types` gives each id's place in the vocabulary, if that is not the id itself.
    """
    ids, offsets, vocabulary = encoded
    order = order_by_count(vocabulary.counts)
    new_ids = np.empty(len(order), np.int32)
    new_ids[order] = np.arange(len(order), dtype=np.int32)
    if types is not None:
        new_ids = new_ids[types]
    map_slices(lambda part: renumber(ids[part], new_ids), len(ids), _RENUMBER_TOKENS, threads)
    return Encoded(ids, offsets, vocabulary.take(order))

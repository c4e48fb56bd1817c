"""The one pass over the text: from pieces to ids, sentence offsets and a vocabulary."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.container import Contents
from fastlm._base.errors import InputError, MemoryLimitError, WrongTypeError
from fastlm._base.files import PathLike
from fastlm._base.memory import describe_size, parse_budget, spare_memory
from fastlm._base.spool import Spool, check_temp_dir
from fastlm._base.threads import count_threads, map_in_threads
from fastlm._native.text.tokens import Block, Types, release_memory, renumber
from fastlm.text.vocabulary import Vocabulary

MAX_TOKEN_BYTES = 1 << 20
SPOOL_BYTES = 128 << 20
_RENUMBER_TOKENS = 1 << 22
_RELEASE_TOKENS = 1 << 22  # for less, handing memory back is not worth its time

Piece = str | Block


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

    @contextmanager
    def spools(self) -> Iterator[tuple[Spool, Spool]]:
        """Open a spool for ids, and one for the offsets of sentences."""
        in_memory = min(SPOOL_BYTES, self.memory // 4)
        with (
            Spool(np.int32, in_memory, self.temp_dir) as ids,
            Spool(np.int64, in_memory // 4, self.temp_dir) as offsets,
        ):
            offsets.extend(np.zeros(1))
            yield ids, offsets


def encode(
    pieces: Iterable[Piece], scan: Callable[[str], Block], resources: Resources, bar: Any
) -> Encoded:
    def as_block(piece: Piece) -> Block:
        return scan(piece) if isinstance(piece, str) else piece

    types, has_strings, has_integers = Types(), False, False
    next_release = _RELEASE_TOKENS
    with resources.spools() as (ids, offsets):
        for block in map_in_threads(as_block, pieces, resources.threads, ahead=1):
            block_ids, ends = types.absorb(block)
            _check_limits(types, resources.memory, offsets.size)
            has_strings |= block.has_strings
            has_integers |= block.has_integers
            if has_strings and has_integers:
                raise WrongTypeError("tokens mix strings and integers: make them all one type")
            offsets.extend(ends + ids.size)
            ids.extend(block_ids)
            bar.update(len(block_ids))
            if ids.size > next_release:  # as the spool grows, it leaves its old places behind
                release_memory()
                next_release = ids.size * 5 // 4
        encoded = Encoded(ids.finish(), offsets.finish(), Vocabulary(*types.arrays(), has_integers))
    del types
    encoded = sort_by_count(encoded, resources.threads)
    if ids.size > _RELEASE_TOKENS:
        release_memory()
    return encoded


def invalid_unicode(error: UnicodeEncodeError) -> InputError:
    around = error.object[max(0, error.start - 20) : error.start + 20]
    return InputError(f"the text {around!r} is not valid Unicode: decode it anew")


def _check_limits(types: Types, memory: int, sentence: int) -> None:
    if types.longest > MAX_TOKEN_BYTES:
        raise InputError(
            f"a token at or after sentence {sentence:,} has {types.longest:,} bytes, and the limit "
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
    order = np.argsort(-vocabulary.counts, kind="stable")
    new_ids = np.empty(len(order), np.int32)
    new_ids[order] = np.arange(len(order))
    if types is not None:
        new_ids = new_ids[types]
    parts = (ids[at : at + _RENUMBER_TOKENS] for at in range(0, len(ids), _RENUMBER_TOKENS))
    for _ in map_in_threads(lambda part: renumber(part, new_ids), parts, threads):
        pass
    return Encoded(ids, offsets, vocabulary.take(order))

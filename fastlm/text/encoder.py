"""The one pass over the text: from pieces to ids, sentence offsets and a vocabulary."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.errors import InputError, MemoryLimitError, WrongTypeError
from fastlm._base.files import PathLike
from fastlm._base.memory import describe_size
from fastlm._base.spool import Spool
from fastlm._base.threads import map_in_threads
from fastlm._native.tokens import Block, Types, renumber
from fastlm.text.sources import Piece
from fastlm.text.tokenizers import Tokenizer
from fastlm.text.vocabulary import Vocabulary

MAX_TOKEN_BYTES = 1 << 20
SPOOL_BYTES = 128 << 20
_RENUMBER_TOKENS = 1 << 22


class Encoded(NamedTuple):
    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    vocabulary: Vocabulary


def encode(
    pieces: Iterable[Piece],
    tokenizer: Tokenizer,
    *,
    threads: int,
    memory: int,
    temp_dir: PathLike | None,
    bar: Any,
) -> Encoded:
    def scan(piece: Piece) -> Block:
        return tokenizer.scan(piece) if isinstance(piece, str) else piece

    types, has_strings, has_integers = Types(), False, False
    in_memory = min(SPOOL_BYTES, memory // 4)
    with (
        Spool(np.int32, in_memory, temp_dir) as ids,
        Spool(np.int64, in_memory // 4, temp_dir) as offsets,
    ):
        offsets.extend(np.zeros(1))
        try:
            for block in map_in_threads(scan, pieces, threads, ahead=1):
                block_ids, ends = types.absorb(block)
                _check_limits(types, memory, offsets.size)
                has_strings |= block.has_strings
                has_integers |= block.has_integers
                if has_strings and has_integers:
                    raise WrongTypeError("tokens mix strings and integers: make them all one type")
                offsets.extend(ends + ids.size)
                ids.extend(block_ids)
                bar.update(len(block_ids))
        except UnicodeEncodeError as error:
            around = error.object[max(0, error.start - 20) : error.end + 20]
            raise InputError(f"the text {around!r} is not valid Unicode: decode it anew") from error
        encoded = Encoded(ids.finish(), offsets.finish(), Vocabulary(*types.arrays(), has_integers))
    del types
    return sort_by_count(encoded, threads)


def _check_limits(types: Types, memory: int, sentence: int) -> None:
    if types.longest > MAX_TOKEN_BYTES:
        raise InputError(
            f"a token at or after sentence {sentence:,} has {types.longest:,} bytes, and the limit "
            f"is {MAX_TOKEN_BYTES:,}: remove it, or choose a `tokenizer` that cuts it"
        )
    if 2 * types.nbytes > memory:  # growing the table, and sorting it, hold it twice
        raise MemoryLimitError(
            f"counting the first {len(types):,} distinct tokens has used up the `memory` budget of "
            f"{describe_size(memory)}: raise it"
        )


def sort_by_count(encoded: Encoded, threads: int) -> Encoded:
    """Renumber in place, the most frequent type first. Ties keep their order."""
    ids, offsets, vocabulary = encoded
    order = np.argsort(-vocabulary.counts, kind="stable")
    new_ids = np.empty(len(order), np.int32)
    new_ids[order] = np.arange(len(order))
    parts = (ids[at : at + _RENUMBER_TOKENS] for at in range(0, len(ids), _RENUMBER_TOKENS))
    for _ in map_in_threads(lambda part: renumber(part, new_ids), parts, threads):
        pass
    return Encoded(ids, offsets, vocabulary.take(order))

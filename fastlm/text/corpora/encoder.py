"""The one pass over the text: from its pieces to token ids, sentence offsets and a vocabulary.

Threads tokenise the pieces and count their words in a `ShardedWordCounter`, which gives each word a
provisional key. At the end the words are sorted by count, and the keys are renumbered to ids.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Int32s, Int64s, slices
from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.pages import scan_slices
from fastlm._base.progress import ProgressBar, progress_bar
from fastlm._base.spill import SpillArray, concatenate_chunks, empty_chunk
from fastlm._base.threads import map_in_threads, map_slices
from fastlm._native.text.tokens import (
    NewWords,
    ShardedWordCounter,
    TokenBlock,
    add_counts,
    renumber,
    trim_heap,
)
from fastlm.io.container import Contents
from fastlm.text.corpora.resources import Resources
from fastlm.text.sources.spans import Span
from fastlm.text.vocab.grace_hash import GraceHashMerge
from fastlm.text.vocab.vocabulary import Vocabulary, concatenate, order_by_count

MAX_TOKEN_BYTES = 1 << 20
_LATER_SPILL_BYTES = 256 << 20
_WORDS_PER_TASK = 1 << 15
_TOKENS_PER_TASK = 1 << 21
_IDS_PER_COUNT = 1 << 20
_WORDS_PER_CHECK = 1 << 24  # of a saved corpus, in one pass over its ids
_MIN_RELEASE_TOKENS = 1 << 22  # for fewer, returning memory to the system is not worth its time

Utf8 = bytes | memoryview
Piece = Utf8 | Span | TokenBlock


class Encoded(NamedTuple):
    """Sentence i is the words of `vocabulary` at `ids[offsets[i]:offsets[i + 1]]`."""

    ids: Int32s
    offsets: Int64s
    vocabulary: Vocabulary

    def store(self, contents: Contents, prefix: str = "") -> None:
        contents.arrays.update({prefix + "ids": self.ids, prefix + "offsets": self.offsets})
        self.vocabulary._store(contents, prefix)

    @staticmethod
    def restore(contents: Contents, prefix: str = "") -> "Encoded":
        ids = contents.array(prefix + "ids", np.int32, None)
        vocabulary = Vocabulary._restore(contents, prefix)
        # Native code sizes its buffers by the counts, so a file's must be true.
        if not _counts_match(ids, vocabulary.counts):
            raise ValueError("an id is outside the vocabulary, or the counts are not the tokens'")
        return Encoded(ids, contents.offsets(prefix + "offsets", len(ids)), vocabulary)


def _counts_match(ids: Int32s, counts: Int64s) -> bool:
    for first in range(0, len(counts), _WORDS_PER_CHECK):
        differences = -counts[first : first + _WORDS_PER_CHECK]
        for span in scan_slices(len(ids), ids):
            add_counts(ids[span], first, differences)
        if differences.any():
            return False
    return counts.sum() == len(ids)


def count_ids(ids: NDArray[np.integer], size: int) -> Int64s:
    """Count each id below `size`. `bincount` alone would copy them all as int64."""
    counts = np.zeros(size, np.int64)
    for span in slices(len(ids), max(_IDS_PER_COUNT, size)):
        counts += np.bincount(ids[span], minlength=size)
    return counts


class _CountedBlock(NamedTuple):
    """What is left of a block once a thread has counted it."""

    keys: Int32s
    sentence_ends: Int64s
    new_words: NewWords
    longest_token: int
    has_strings: bool
    has_integers: bool


def encode(
    pieces: Iterable[Any],
    scan: Callable[[Any], TokenBlock],
    resources: Resources,
    progress: bool = False,
) -> Encoded:
    """Encode a text. On any thread, `scan` tokenises each piece that is not a block yet."""
    with GraceHashMerge(resources) as spills:
        with progress_bar("reading", total=None, unit="tokens", show=progress) as bar:
            encoded, indices = _count_words(pieces, scan, resources, bar, spills)
        is_large = len(encoded.ids) > _MIN_RELEASE_TOKENS or len(spills) > 0
        if is_large:
            trim_heap()  # the counter's, before renumbering maps in all the ids
        if len(spills):
            with progress_bar("merging", total=None, unit="steps", show=progress) as bar:
                words = spills.merge(encoded.ids, encoded.vocabulary.integer, bar)
            encoded = encoded._replace(vocabulary=words)
        else:
            encoded = sort_by_count(encoded, resources.threads, indices)
    if is_large:
        trim_heap()
    return encoded


def _count_words(
    pieces: Iterable[Any],
    scan: Callable[[Any], TokenBlock],
    resources: Resources,
    bar: ProgressBar,
    spills: GraceHashMerge,
) -> tuple[Encoded, Int32s]:
    """Return the tokens as keys, the words as they first occur, and each key's index among them.

    Whenever the counter fills its budget, its words go to `spills` and it starts anew. If that
    happened at all, `spills` has all the words.
    """
    counter = ShardedWordCounter()
    budget = resources.vocabulary_memory
    numbered_pieces = enumerate(pieces)
    token_count = 0
    has_strings = has_integers = False

    def count(numbered: tuple[int, Any]) -> _CountedBlock:
        number, piece = numbered
        block = piece if isinstance(piece, TokenBlock) else scan(piece)
        keys = empty_chunk(block.token_count)
        new_words = counter.add_block(block, number, keys)
        kinds = block.has_strings, block.has_integers
        return _CountedBlock(keys, block.sentence_ends(), new_words, block.words.longest, *kinds)

    def pieces_until_full() -> Iterator[tuple[int, Any]]:
        while counter.nbytes <= budget and (numbered := next(numbered_pieces, None)):
            yield numbered

    def count_and_spill() -> Generator[_CountedBlock, None, None]:
        nonlocal counter, budget
        is_full = True
        while is_full:
            yield from map_in_threads(count, pieces_until_full(), resources.threads, ahead=1)
            is_full = counter.nbytes > budget
            if is_full or len(spills):
                exported = export_words(counter, resources.threads)
                if len(spills):
                    counter.clear()
                else:  # a smaller table is faster, and leaves room for writing it out
                    counter = ShardedWordCounter()
                    budget = min(budget // 4, _LATER_SPILL_BYTES)
                trim_heap()
                spills.add(*exported, token_count)
                del exported

    def collect(blocks: Iterable[_CountedBlock], offsets: SpillArray) -> Iterator[Int32s]:
        nonlocal token_count, has_strings, has_integers
        for block in blocks:
            counter.list_words(block.new_words)
            _check_token_length(block.longest_token, offsets.size)
            has_strings |= block.has_strings
            has_integers |= block.has_integers
            if has_strings and has_integers:
                raise WrongTypeError("tokens mix strings and integers: make them all one type")
            offsets.extend(block.sentence_ends + token_count)
            token_count += len(block.keys)
            bar.update(len(block.keys))
            yield block.keys

    with resources.open_arrays() as (_, offsets), closing(count_and_spill()) as blocks:
        chunks = collect(blocks, offsets)
        keys = concatenate_chunks(
            chunks, resources.id_memory, resources.temp_dir, resources.threads
        )
        words, indices = export_words(counter, resources.threads, has_integers)
        return Encoded(keys, offsets.finish(), words), indices


def export_words(
    counter: ShardedWordCounter, threads: int, integer: bool = False
) -> tuple[Vocabulary, Int32s]:
    """Return the words in the order of first occurrence, and each key's index among them."""
    size = len(counter)
    text = np.empty(counter.text_size, np.uint8)
    offsets = np.zeros(size + 1, np.int64)
    counts = np.empty(size, np.int64)
    indices = np.zeros(counter.key_limit, np.int32)
    lengths = offsets[1:]  # summed in place
    tasks = size, _WORDS_PER_TASK, threads
    map_slices(lambda span: counter.export_counts(span, lengths, counts, indices), *tasks)
    np.cumsum(lengths, out=lengths)
    map_slices(lambda span: counter.export_text(span, offsets, text), *tasks)
    return Vocabulary(text, offsets, counts, integer), indices


def _check_token_length(length: int, sentence: int) -> None:
    if length > MAX_TOKEN_BYTES:
        raise InputError(
            f"a token at or after sentence {sentence:,} has {length:,} bytes, and the limit "
            f"is {MAX_TOKEN_BYTES:,}: remove it, or choose a `tokenizer` that splits it, such as "
            "words or chinese"
        )


def sort_by_count(encoded: Encoded, threads: int, indices: Int32s | None = None) -> Encoded:
    """Renumber the tokens in place, the most frequent word first. Ties keep their order.

    `indices` gives each id's index in the vocabulary, if that is not the id. It is overwritten.
    """
    ids, offsets, vocabulary = encoded
    order = order_by_count(vocabulary.counts)
    new_ids = np.empty(len(order), np.int32)

    def take(span: slice) -> Vocabulary:
        new_ids[order[span]] = np.arange(span.start, span.stop, dtype=np.int32)
        return vocabulary.take(order[span])

    pieces = map_slices(take, len(order), _WORDS_PER_TASK, threads)
    if indices is not None:
        _renumber(indices, new_ids, _WORDS_PER_TASK, threads)
    _renumber(ids, new_ids if indices is None else indices, _TOKENS_PER_TASK, threads)
    return Encoded(ids, offsets, concatenate(pieces, threads) if pieces else vocabulary)


def _renumber(ids: Int32s, new_ids: Int32s, step: int, threads: int) -> None:
    map_slices(lambda span: renumber(ids[span], new_ids), len(ids), step, threads)

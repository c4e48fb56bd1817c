"""fastText's lines, in which any word that starts with a prefix is a label."""

import re
from collections.abc import Iterator

import numpy as np

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.errors import InputError
from fastlm._native.text.tokens import renumber
from fastlm.text.corpora.encoder import Encoded, count_ids, sort_by_count
from fastlm.text.corpora.resources import Resources
from fastlm.text.vocab.vocabulary import Vocabulary

PREFIX = "__label__"

_CHUNK_TOKENS = 1 << 20


def line_advice(prefix: str) -> str:
    return f"Each line must be like '{prefix}sport The match ended in a draw'"


class LabelSplitter:
    """Takes the labels out of a line before a tokeniser can split them."""

    def __init__(self, prefix: str) -> None:
        literal = re.escape(prefix)  # a pattern that starts with it is searched for far faster
        self._split = re.compile(rf"{literal}(?<!\S{literal})(\S*)\s?").split

    def __call__(self, line: str) -> tuple[str, list[str]]:
        if not isinstance(line, str):  # for the corpus to refuse
            return line, []
        parts = self._split(line)
        return "".join(parts[::2]), parts[1::2]


def check_names(names: list[str], ids: Int32s, prefix: str) -> None:
    """Refuse labels that a wrong separator has made. `ids` are their occurrences."""
    has_separator = re.compile(f"[,;].|{re.escape(prefix)}").search
    joined = np.array([bool(has_separator(name)) for name in names], bool)
    if "" in names:
        fault = f"{prefix!r} stands alone, without a label"
    elif 2 * np.count_nonzero(joined[ids]) > len(ids):
        fault = f"the label {(prefix + names[joined.argmax()])[:60]!r} runs into what follows it"
    else:
        return
    raise InputError(f"{fault}. {line_advice(prefix)}")


def find_labels(encoded: Encoded, prefix: str) -> tuple[Int64s, list[str], Int32s, Int64s]:
    """Return the types that are labels, their names, and as CSR each line's indices into them."""
    ids, offsets, vocabulary = encoded
    types = types_starting_with(vocabulary, prefix)
    numbers = np.full(len(vocabulary), -1, np.int32)
    numbers[types] = np.arange(len(types))
    is_label = numbers >= 0
    found = [np.flatnonzero(is_label.take(ids[part])) + part.start for part in _chunks(len(ids))]
    positions = np.concatenate(found)
    names = [str(word).removeprefix(prefix) for word in vocabulary.take(types)]
    return types, names, numbers[ids[positions]], np.searchsorted(positions, offsets)


def types_starting_with(vocabulary: Vocabulary, prefix: str) -> Int64s:
    start = prefix.encode()
    types = np.flatnonzero(np.diff(vocabulary.offsets) >= len(start))
    for index, byte in enumerate(start):
        types = types[vocabulary.text[vocabulary.offsets[types] + index] == byte]
    return types


def _chunks(tokens: int) -> Iterator[slice]:
    return (slice(at, at + _CHUNK_TOKENS) for at in range(0, max(1, tokens), _CHUNK_TOKENS))


def drop_types_and_lines(
    encoded: Encoded, types: Int64s, lines: Int64s, resources: Resources
) -> Encoded:
    """Return what would have been read without these types and lines."""
    ids, offsets, vocabulary = encoded
    is_kept_type = np.ones(len(vocabulary), bool)
    is_kept_type[types] = False
    starts = offsets[lines]
    ends = offsets[lines + 1]
    removed = np.zeros(len(offsets), np.int64)  # tokens of the line before each offset
    with resources.open_arrays() as (spool, _):
        for part in _chunks(len(ids)):
            kept = is_kept_type.take(ids[part])
            near = slice(np.searchsorted(ends, part.start), np.searchsorted(starts, part.stop))
            if len(starts[near]):  # stretches of kept and of dropped tokens alternate
                edges = np.column_stack([starts[near], ends[near]]).ravel() - part.start
                lengths = np.diff(edges.clip(0, len(kept)), prepend=0, append=len(kept))
                kept &= np.repeat(np.arange(len(lengths)) % 2 == 0, lengths)
            np.add.at(removed, offsets.searchsorted(np.flatnonzero(~kept) + part.start, "right"), 1)
            spool.extend(ids[part][kept])
        ids = spool.finish()
    offsets = np.delete(offsets - removed.cumsum(), lines + 1)
    if not (ends > starts).any():  # then the other types keep their counts, and their order
        renumber(ids, np.cumsum(is_kept_type, dtype=np.int32) - 1)
        return Encoded(ids, offsets, vocabulary.take(np.flatnonzero(is_kept_type)))
    counts = count_ids(ids, len(vocabulary))
    counted = Vocabulary(vocabulary.text, vocabulary.offsets, counts, vocabulary.integer)
    ids, offsets, counted = sort_by_count(Encoded(ids, offsets, counted), resources.threads)
    bounds = counted.offsets[: np.count_nonzero(counts) + 1]  # the types that are gone come last
    left = counted.text[: bounds[-1]], bounds, counted.counts[: len(bounds) - 1], counted.integer
    return Encoded(ids, offsets, Vocabulary(*left))

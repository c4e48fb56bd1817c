"""Batches of texts for a fitted model's reader, which needs no corpus."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence, Set, ValuesView
from itertools import chain
from operator import length_hint
from typing import Any, TypeVar

import numpy as np

from fastlm._base.arrays import Int64s, offsets_of
from fastlm._base.threads import count_threads, map_in_threads
from fastlm._native.text.batches import FEW_CHARACTERS, are_few, batch_ends, plain_texts

__all__ = ["are_few", "copy_if_mutable", "join_batches", "list_texts", "map_batches", "plain_texts"]

Result = TypeVar("Result")

_BATCH_CHARACTERS = 1 << 19
_MAX_LISTED_ITEMS = 256  # of an iterator
_STREAMS = Iterator, Set, ValuesView, deque


def copy_if_mutable(item: Any) -> Any:
    """Copy an item that is to be kept, since a generator may fill one list again and again."""
    return item.copy() if isinstance(item, list | np.ndarray) else item


def list_texts(source: Any) -> tuple[list[Any] | None, Any]:
    """Return what `plain_texts` does, even for a short iterator; and the source to use from now."""
    texts = plain_texts(source)
    if texts or not isinstance(source, _STREAMS):
        return texts, source
    items = []
    size = 0
    rest = iter(source)
    for item in rest:
        items.append(copy_if_mutable(item))
        size += length_hint(item)
        if len(items) == _MAX_LISTED_ITEMS or size > FEW_CHARACTERS:
            return None, chain(items, rest)
    return plain_texts(items), items


def map_batches(
    function: Callable[[list[Any]], Result], texts: list[Any], workers: int
) -> list[Result]:
    """Map over consecutive batches, which do not depend on `workers`. One starts no thread."""
    ends = batch_ends(texts, _BATCH_CHARACTERS)
    if len(ends) == 1:
        return [function(texts)]
    batches = (texts[start:end] for start, end in zip([0, *ends], ends, strict=False))
    threads = count_threads(workers)
    if threads == 1:
        return list(map(function, batches))
    return list(map_in_threads(function, batches, threads))


def join_batches(batches: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
    """Concatenate tuples of arrays, of which the last is the offsets of rows in the others."""
    if len(batches) == 1:
        return batches[0]
    *arrays, offsets = zip(*batches, strict=True)
    sizes: Int64s = np.concatenate([np.diff(part) for part in offsets])
    return *map(np.concatenate, arrays), offsets_of(sizes)

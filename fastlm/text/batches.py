"""Batches of texts for a fitted model's reader, which needs no corpus."""

import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from fastlm._base.arrays import Int64s, offsets_of
from fastlm._base.threads import count_threads, map_in_threads
from fastlm._native.text.batches import are_plain, batch_ends
from fastlm.io.decoding import BYTE_ORDER_MARK

Result = TypeVar("Result")

_BATCH_CHARACTERS = 1 << 19
_SAMPLED_LISTS = 21
_MAX_NAME_CHARACTERS = 1024  # of a file


def plain_texts(source: Any) -> list[Any] | None:
    """Return a source as a list, if it is only texts or token lists that are in memory.

    With None it needs a corpus, which knows files, tables, rows, printed lists and missing values.
    """
    if type(source) is list:
        texts = source
    elif type(source) is tuple:
        texts = list(source)
    elif getattr(source, "ndim", None) == 1 and hasattr(source, "tolist"):  # an array or a series
        texts = source.tolist()
    else:
        return None
    if not texts or not are_plain(texts):
        return None
    first = texts[0]
    if not isinstance(first, str):
        return None if _may_be_rows(texts[:_SAMPLED_LISTS]) else texts
    names_file = len(first) < _MAX_NAME_CHARACTERS and os.path.isfile(first)
    return None if names_file or first.startswith(BYTE_ORDER_MARK) else texts


def _may_be_rows(sample: list[Any]) -> bool:
    """Rows of a table are equally long, and have texts where token lists have words."""
    if len(sample) == 1 or len(set(map(len, sample))) > 1:
        return False
    return any(isinstance(cell, str) and " " in cell for row in sample for cell in row)


def map_batches(
    function: Callable[[list[Any]], Result], texts: list[Any], workers: int
) -> list[Result]:
    """Map over consecutive batches, which do not depend on `workers`. One starts no thread."""
    ends = batch_ends(texts, _BATCH_CHARACTERS)
    if len(ends) == 1:
        return [function(texts)]
    batches = (texts[start:end] for start, end in zip([0, *ends], ends, strict=False))
    threads = count_threads(workers)
    return list(
        map_in_threads(function, batches, threads) if threads > 1 else map(function, batches)
    )


def join_batches(batches: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
    """Concatenate tuples of arrays, of which the last is the offsets of rows in the others."""
    if len(batches) == 1:
        return batches[0]
    *arrays, offsets = zip(*batches, strict=True)
    sizes: Int64s = np.concatenate([np.diff(part) for part in offsets])
    return *map(np.concatenate, arrays), offsets_of(sizes)

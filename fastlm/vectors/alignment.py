"""Rotates one set of vectors onto another: orthogonal Procrustes (Schönemann, 1966)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastlm._base.arrays import Float32s, Int64s
from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm.text.vocab.vocabulary import Word
from fastlm.vectors.compression.matrices import Rows, row_blocks
from fastlm.vectors.search.exact import normalize_rows
from fastlm.vectors.subword_rows import LazyWordVectors
from fastlm.vectors.vector_table import VectorTable, as_words, is_sequence

Anchors = Iterable[Word | Sequence[Word]] | Mapping[Any, Any]


def as_pairs(anchors: Anchors) -> Iterator[Sequence[Any]]:
    """Yield each anchor as its word in one set of vectors and its word in the other."""
    for anchor in anchors.items() if isinstance(anchors, Mapping) else as_words(anchors):
        pair = list(anchor) if is_sequence(anchor) else [anchor, anchor]
        if len(pair) != 2:
            raise InputError(f"an anchor is a word or a pair of words, not {anchor!r:.60}")
        yield pair


def find_rotation(source: VectorTable, target: VectorTable, pairs: Int64s) -> Float32s:
    """Return the orthogonal matrix that gives these pairs of rows the largest sum of cosines."""
    if source.size != target.size:
        raise InputError(
            f"vectors of {source.size:,} dimensions cannot be aligned with {target.size:,}"
        )
    if not len(pairs):
        raise InputError("the two sets of vectors have no word in common to align them by")
    if len(pairs) < source.size:
        warn(
            f"{len(pairs):,} words cannot determine a rotation in {source.size:,} dimensions, so "
            "other words may land anywhere: align by more"
        )
    covariance = np.zeros((source.size, source.size))
    for block in row_blocks((len(pairs), source.size)):
        before = normalize_rows(source.rows[pairs[block, 0]])
        covariance += before.T @ normalize_rows(target.rows[pairs[block, 1]])
    left, _, right = np.linalg.svd(covariance)
    return (left @ right).astype(np.float32)


def rotated(table: VectorTable, rotation: Float32s) -> VectorTable:
    def rotate(rows: Rows | LazyWordVectors) -> Float32s:
        result = np.empty(rows.shape, np.float32)
        for block in row_blocks(rows.shape):
            result[block] = rows[block] @ rotation
        return result

    if subwords := table.subwords:
        center = subwords.center @ rotation
        subwords = replace(subwords, matrix=rotate(subwords.matrix), center=center)
    return VectorTable(table.vocabulary, rotate(table.rows), subwords)


def cosine_distances(
    source: VectorTable, target: VectorTable, pairs: Int64s, rotation: Float32s
) -> Float32s:
    """Return 1 less the cosine of each pair of rows, after the rotation."""
    cosines = np.empty(len(pairs), np.float32)
    for block in row_blocks((len(pairs), source.size)):
        before = normalize_rows(source.rows[pairs[block, 0]])
        after = normalize_rows(target.rows[pairs[block, 1]])
        are_zero = ~(before.any(1) | after.any(1))  # as padding is, which has not moved
        cosines[block] = np.where(are_zero, 1, np.einsum("ij,ij->i", before @ rotation, after))
    return (1 - cosines).clip(0, 2)

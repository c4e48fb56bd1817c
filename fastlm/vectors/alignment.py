"""Lays one set of vectors over another: the orthogonal Procrustes problem."""

from typing import Any

import numpy as np

from fastlm._base.arrays import Int64s
from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm.vectors.compression.matrices import row_blocks
from fastlm.vectors.search.exact import Matrix, unit
from fastlm.vectors.vector_table import VectorTable


def shared_rows(own: VectorTable, other: VectorTable) -> Int64s:
    """Return both rows of each word that both tables have."""
    theirs = own.vocabulary.ids_in(other.vocabulary)
    return np.stack([np.flatnonzero(theirs >= 0), theirs[theirs >= 0]], 1)


def find_rotation(own: VectorTable, other: VectorTable, pairs: Int64s) -> Matrix:
    """Return the orthogonal matrix that gives these pairs of rows the largest sum of cosines."""
    if own.size != other.size:
        raise InputError(
            f"vectors of {own.size:,} dimensions cannot be rotated onto ones of {other.size:,}"
        )
    if not len(pairs):
        raise InputError("the two sets of vectors have no word in common to align them by")
    if len(pairs) < own.size:
        warn(
            f"{len(pairs):,} words cannot settle a rotation in {own.size:,} dimensions, so other "
            "words may land anywhere: align by more"
        )
    products = np.zeros((own.size, own.size))
    for block in row_blocks((len(pairs), own.size)):
        products += unit(own.rows[pairs[block, 0]]).T @ unit(other.rows[pairs[block, 1]])
    left, _, right = np.linalg.svd(products)
    return (left @ right).astype(np.float32)


def rotated(table: VectorTable, rotation: Matrix) -> VectorTable:
    def turn(rows: Any) -> Matrix:
        turned = np.empty(rows.shape, np.float32)
        for block in row_blocks(rows.shape):
            turned[block] = rows[block] @ rotation
        return turned

    if subwords := table.subwords:
        center = subwords.center @ rotation
        subwords = subwords._replace(matrix=turn(subwords.matrix), center=center)
    return VectorTable(table.vocabulary, turn(table.rows), subwords)


def distances(own: VectorTable, other: VectorTable, pairs: Int64s, rotation: Matrix) -> Matrix:
    """Return 1 less the cosine of each pair of rows, after the rotation."""
    cosines = np.empty(len(pairs), np.float32)
    for block in row_blocks((len(pairs), own.size)):
        ours, theirs = unit(own.rows[pairs[block, 0]]), unit(other.rows[pairs[block, 1]])
        are_zero = ~(ours.any(1) | theirs.any(1))  # as padding is, which has not moved
        cosines[block] = np.where(are_zero, 1, np.einsum("ij,ij->i", ours @ rotation, theirs))
    return (1 - cosines).clip(0, 2)

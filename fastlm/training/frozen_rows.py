"""Words whose vectors must not change."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.readonly import read_only
from fastlm.io.container import Contents


@dataclass(frozen=True)
class FrozenRows:
    """The kernels leave the input rows of these words alone. Their output rows and the mean still
    move, so the vectors that the words show are kept here."""

    mask: NDArray[np.uint8]
    vectors: NDArray[np.float32]
    plain: bool  # they began as input rows, so the other words should show theirs too

    @staticmethod
    def of(rows: Any, matrix: NDArray[np.float32], plain: bool) -> "FrozenRows":
        mask = np.zeros(len(matrix), np.uint8)
        mask[rows] = 1
        return FrozenRows(read_only(mask), matrix[mask == 1], plain and len(rows) > 0)

    @property
    def rows(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.mask)

    def store(self, contents: Contents) -> None:
        contents.arrays["frozen"], contents.facts["frozen_plain"] = self.mask, self.plain

    @staticmethod
    def restore(contents: Contents, words: int, size: int) -> "FrozenRows":
        mask = contents.array("frozen", np.uint8, words)
        if not mask.any():  # and the model may have no word vectors
            return FrozenRows(read_only(mask), np.empty((0, size), np.float32), False)
        vectors = contents.array("vectors", np.float32, words, size)
        return FrozenRows(read_only(mask), vectors[mask != 0], contents.facts["frozen_plain"])

"""Words whose vectors must not change."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlm._base.arrays import Bytes, Float32s
from fastlm._base.readonly import read_only
from fastlm.io.container import Contents


@dataclass(frozen=True)
class FrozenRows:
    """The kernels leave the input rows of these words alone.

    Their output rows and the mean of all words still move, so their word vectors are kept here.
    """

    mask: Bytes  # over all words
    vectors: Float32s  # of the frozen ones
    plain: bool  # those are plain input rows, so other words are not summed or centred by default

    @staticmethod
    def of(rows: ArrayLike, vectors: Float32s, plain: bool) -> "FrozenRows":
        """Freeze some `rows`, given the `vectors` of all words."""
        mask = np.zeros(len(vectors), np.uint8)
        mask[np.asarray(rows, np.intp)] = 1
        return FrozenRows(read_only(mask), vectors[mask == 1], plain)

    @staticmethod
    def none(words: int, size: int) -> "FrozenRows":
        return FrozenRows.of([], np.broadcast_to(np.float32(0), (words, size)), plain=False)

    @property
    def rows(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.mask)

    def store(self, contents: Contents) -> None:
        contents.arrays["frozen"] = self.mask
        contents.facts["frozen_plain"] = self.plain

    @staticmethod
    def restore(contents: Contents, words: int, size: int) -> "FrozenRows":
        rows = np.flatnonzero(contents.array("frozen", np.uint8, words))
        if not len(rows):  # and the model may have no word vectors
            return FrozenRows.none(words, size)
        vectors = contents.array("vectors", np.float32, words, size)
        return FrozenRows.of(rows, vectors, contents.facts["frozen_plain"])

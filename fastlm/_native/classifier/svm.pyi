import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Int32s, Int64s
from fastlm._native.classifier.records import Bags

BLOCK_COLUMNS: int

class BagReader:
    def __init__(self, bags: Bags) -> None: ...

class BlockSolver(BagReader):
    def clear(self) -> None: ...
    def add_weights(self, rows: Int32s, columns: Int32s, values: Float32s) -> None: ...
    def add_texts(self, texts: Int64s, duals: Float32s) -> None: ...
    def descend(
        self,
        texts: Int64s,
        order: Int64s,
        costs: Float32s,
        intercepts: Float32s,
        duals: Float32s,
        is_support: NDArray[np.uint8],
    ) -> tuple[float, float]: ...
    def scores(self, texts: Int64s) -> Float32s: ...
    def prune(
        self, importance: Float32s, fraction: float, width: int
    ) -> tuple[Int32s, Int32s, Float32s]: ...

class CentroidIndex(BagReader):
    def __init__(self, bags: Bags, texts: Int64s, offsets: Int64s) -> None: ...
    def nearest(self, first: int, end: int, count: int, fraction: float) -> Int32s: ...

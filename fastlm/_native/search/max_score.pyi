from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Float64s, Int32s, Int64s

class WeightedPostings:
    def __init__(
        self, offsets: Int64s, documents: Int32s, weights: Float32s, size: int
    ) -> None: ...
    def prepare_all(self) -> None: ...
    def top(
        self,
        terms: Int64s,
        query_weights: Float64s,
        is_coordinated: NDArray[np.bool_] | None,
        offsets: Sequence[int],
        k: int,
    ) -> list[tuple[list[int], list[float]]]: ...
    def scores(
        self,
        terms: Int64s,
        query_weights: Float64s,
        is_coordinated: NDArray[np.bool_] | None,
        documents: Int64s,
    ) -> Float32s: ...
